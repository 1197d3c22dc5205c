#include "analysis/weighting/lock_hold.h"

#include "profile/stack_edits.h"

enum { MOST_SAMPLES_SEEN = 4096 }; /* of other threads, between two of the holder's */

/* A time at which the holder's stack is known: a sample, or a whole wait. */
struct sighting {
    uint64_t from, to;
    uint32_t stack; /* NO_ID if there is no such time */
};

struct holder {
    const struct stretches *stretches;
    const sample_vec *samples;
    uint32_t thread;
};

/* The holder's first sample after a time, or with a `step` of -1 its last up to then. */
static struct sighting sample_from(const struct holder *holder, uint64_t time, int step)
{
    const sample_vec *samples = holder->samples;
    size_t at = vec_upper_bound(samples, time, time) - (step < 0);
    for (size_t seen = 0; at < samples->len && seen < MOST_SAMPLES_SEEN; at += (size_t)step) {
        const struct sample *sample = &samples->at[at];
        if (holder->stretches->profile->tasks.at[sample->task].thread == holder->thread)
            return (struct sighting){sample->time, sample->time, sample->stack};
        seen++;
    }
    return (struct sighting){.stack = NO_ID};
}

/* The last that began before a time. A wait for a CPU tells no more than the samples. */
static struct sighting sighting_before(const struct holder *holder, uint64_t time)
{
    struct sighting sample = sample_from(holder, time - 1, -1);
    const struct stretch *stretch = stretches_before(holder->stretches, holder->thread, time);
    if (!stretch || stretch->to < sample.to || stretches_is_summed(holder->stretches, stretch))
        return sample;
    const struct wait *wait = stretches_wait(holder->stretches, stretch->first);
    return wait->blocked ? (struct sighting){stretch->from, stretch->to, wait->stack} : sample;
}

static uint32_t ancestor_at(const struct profile *profile, uint32_t stack, uint32_t depth)
{
    while (profile->stacks.at[stack].depth > depth)
        stack = profile->stacks.at[stack].parent;
    return stack;
}

/* The outermost call of one stack that the other lacks. NO_ID if they differ only in where the
 * innermost function is, or have nothing in common. */
static uint32_t call_left(const struct profile *profile, uint32_t held, uint32_t released)
{
    held = stack_trim_kernel(profile, held, 0, UINT64_MAX);
    uint32_t depth = MIN(profile->stacks.at[held].depth, profile->stacks.at[released].depth);
    uint32_t call = NO_ID, own = ancestor_at(profile, held, depth);
    for (uint32_t other = ancestor_at(profile, released, depth); own != other;) {
        if (own < STACK_ROOTS)
            return NO_ID;
        call = own;
        own = profile->stacks.at[own].parent;
        other = profile->stacks.at[other].parent;
    }
    return call == held ? NO_ID : call;
}

static bool is_in_call(const struct profile *profile, struct sighting sighting, uint32_t call)
{
    return sighting.stack != NO_ID &&
           ancestor_at(profile, sighting.stack, profile->stacks.at[call].depth) == call;
}

static uint32_t call_in_lock(const struct holder *holder, const struct wait *wait, uint32_t held)
{
    const struct profile *profile = holder->stretches->profile;
    uint32_t call = wait->waker == NO_WAKER
                        ? NO_ID
                        : call_left(profile, held, profile->wakers.at[wait->waker].stack);
    if (call != NO_ID)
        return call;
    uint32_t after = sample_from(holder, wait->from + wait->blocked, 1).stack;
    return after == NO_ID ? NO_ID : call_left(profile, held, after);
}

uint64_t lock_hold_start(const struct stretches *stretches, const sample_vec *samples,
                         struct lock_wait lock)
{
    const struct holder holder = {stretches, samples, lock.holder};
    const struct wait *wait = lock.wait;
    const uint64_t woken = wait->from + wait->blocked;
    struct sighting held = sample_from(&holder, wait->from, 1);
    if (held.stack == NO_ID || held.from >= woken)
        held = sighting_before(&holder, wait->from + wait->blocked / 2);
    bool is_seen = held.stack != NO_ID && held.to > wait->from;
    uint32_t call = is_seen ? call_in_lock(&holder, wait, held.stack) : NO_ID;
    uint64_t start = is_seen ? MIN(held.from, wait->from) : wait->from;
    if (call == NO_ID && start == wait->from)
        start -= MIN(start, wait->blocked);
    while (call != NO_ID && start > lock.earliest) {
        struct sighting before = sighting_before(&holder, start);
        if (!is_in_call(stretches->profile, before, call))
            break;
        start = before.from;
    }
    return MIN(MAX(start, lock.earliest), wait->from);
}
