#include "analysis/times/awake.h"

static bool is_of_waiting(const struct profile *profile, const struct count *count)
{
    const struct event *event = &profile->events.at[count->event];
    return (event->flags & EVENT_STATE) && count->owner == COUNT_OF_THREAD &&
           strcmp(profile_string(profile, event->name), "running") != 0;
}

static int compare_rests(const void *left, const void *right)
{
    const struct thread_rest *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->to, b->to);
}

struct error *awake_init(struct awake *awake, const struct profile *profile)
{
    *awake = (struct awake){.profile = profile};
    vec_for_each (rest, &profile->rests)
        TRY(vec_push(&awake->rests, *rest));
    vec_for_each (count, &profile->counts) {
        if (count->value && is_of_waiting(profile, count))
            TRY(vec_push(&awake->rests, (struct thread_rest){.thread = count->id,
                                                             .from = count->from,
                                                             .to = count->to,
                                                             .length = count->value}));
    }
    TRY(vec_reserve(&awake->rests, 1));
    vec_sort(&awake->rests, compare_rests);
    TRY(vec_extend(&awake->first, profile->threads.len + 1, 0));
    vec_for_each (rest, &awake->rests)
        awake->first.at[rest->thread + 1]++;
    for (size_t thread = 1; thread < awake->first.len; thread++)
        awake->first.at[thread] += awake->first.at[thread - 1];
    return NULL;
}

void awake_deinit(struct awake *awake)
{
    vec_free(&awake->rests);
    vec_free(&awake->first);
}

static double overlap(uint64_t from, uint64_t to, uint64_t other_from, uint64_t other_to)
{
    from = MAX(from, other_from);
    to = MIN(to, other_to);
    return (double)(to - MIN(from, to));
}

/* A rest is taken to be spread evenly over its span. */
uint64_t awake_time(const struct awake *awake, uint32_t thread, uint64_t from, uint64_t to)
{
    const struct profile *profile = awake->profile;
    const struct {
        const struct thread_rest *at;
        size_t len;
    } own = {awake->rests.at + awake->first.at[thread],
             awake->first.at[thread + 1] - awake->first.at[thread]};
    double rested = 0, paused = 0;
    for (size_t i = vec_upper_bound(&own, to, from); i < own.len && own.at[i].from < to; i++) {
        const struct thread_rest *rest = &own.at[i];
        rested += (double)rest->length * overlap(from, to, rest->from, rest->to) /
                  (double)MAX(rest->to - rest->from, 1);
    }
    for (size_t i = vec_upper_bound(&profile->pauses, to, from);
         i < profile->pauses.len && profile->pauses.at[i].from < to; i++) {
        const struct pause *pause = &profile->pauses.at[i];
        if (profile->sources.at[pause->source].host == profile->threads.at[thread].host)
            paused += overlap(from, to, pause->from, pause->to);
    }
    return (uint64_t)MAX(overlap(from, to, from, to) - MAX(rested, paused), 0);
}
