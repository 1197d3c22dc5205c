#include "record/sources/off_cpu/hidden_delays.h"

static struct error *move_to_delay(struct hidden_delays *delays, struct state_window *open,
                                   const struct unsplit_wait *unsplit, uint64_t delay)
{
    struct state_window *window =
        unsplit->window < delays->windows.len ? &delays->windows.at[unsplit->window] : open;
    window->spent[STATE_BLOCKED] -= delay;
    window->spent[STATE_PREEMPTED] += delay;
    delays->known += delay;
    if (unsplit->wait < delays->waits.len) {
        delays->waits.at[unsplit->wait].blocked -= delay;
        delays->waits.at[unsplit->wait].delayed += delay;
    }
    struct off_cpu_sum *blocked = state_window_find(window, unsplit->stack, STATE_BLOCKED);
    if (!blocked || !delay)
        return NULL;
    blocked->length -= delay;
    return state_window_add_wait(window, (struct off_cpu_sum){.stack = unsplit->stack,
                                                              .state = STATE_PREEMPTED,
                                                              .from = unsplit->end - delay,
                                                              .length = delay});
}

static int compare_lengths(const void *left, const void *right)
{
    const struct unsplit_wait *a = left, *b = right;
    return COMPARE(a->length, b->length);
}

struct error *hidden_delays_split(struct hidden_delays *delays, struct state_window *open)
{
    const uint64_t expected = delays->total + delays->known;
    uint64_t left = delays->has_total ? delays->read_total - MIN(delays->read_total, expected) : 0;
    size_t count = delays->unsplit.len;
    delays->mean = count ? left / count : delays->mean;
    /* What the short ones cannot take goes to the longer. */
    vec_sort(&delays->unsplit, compare_lengths);
    vec_for_each (unsplit, &delays->unsplit) {
        const uint64_t delay = MIN(left / count, unsplit->length - 1);
        TRY(move_to_delay(delays, open, unsplit, delay));
        left -= delay;
        count--;
    }
    delays->unsplit.len = 0;
    delays->has_total = true;
    delays->total = delays->read_total;
    delays->known = delays->read_at = 0;
    return NULL;
}

struct error *hidden_delays_guess(struct hidden_delays *delays, struct state_window *open)
{
    vec_for_each (unsplit, &delays->unsplit)
        TRY(move_to_delay(delays, open, unsplit, MIN(delays->mean, unsplit->length - 1)));
    delays->unsplit.len = 0;
    return NULL;
}

void hidden_delays_deinit(struct hidden_delays *delays)
{
    vec_for_each (window, &delays->windows)
        vec_free(&window->waits);
    vec_free(&delays->windows);
    vec_free(&delays->waits);
    vec_free(&delays->unsplit);
}
