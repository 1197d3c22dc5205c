#include "analysis/weighting/likely_waker.h"

#include "profile/stack_edits.h"

#define JUST_BEFORE NS_PER_MS
#define A_WHILE (20 * NS_PER_MS)

enum { VOTES = 16, MOST_SAMPLES_SEEN = 256, MOST_WAITS_SEEN = 128 };

/* Waits are written soon after they end, so those that ended just before lie near. */
static bool follows_outside_event(struct wait_kinds *kinds, const struct wait *wait)
{
    const struct profile *profile = kinds->profile;
    size_t place = (size_t)(wait - profile->waits.at);
    const size_t end = MIN(place + MOST_WAITS_SEEN, profile->waits.len);
    for (size_t at = place - MIN(place, MOST_WAITS_SEEN); at < end; at++) {
        const struct wait *other = &profile->waits.at[at];
        if (!other->blocked || other->task == wait->task ||
            other->from + other->span > wait->from + wait->span ||
            other->from + other->span + JUST_BEFORE < wait->from + wait->blocked ||
            task_thread(profile, other->task)->pid != task_thread(profile, wait->task)->pid)
            continue;
        enum wait_kind kind = wait_kind_of(kinds, other);
        if (kind == WAIT_SLEEP || (kind == WAIT_IO && !wait_traits_of(kinds, other).on_pipe))
            return true;
    }
    return false;
}

/* Whether the thread of `last` was sampled shortly before `time`, and then not for a while. */
static bool stops_at(const sample_vec *samples, const struct sample *last, uint64_t time)
{
    const struct sample *end = samples->at + samples->len;
    for (const struct sample *next = last + 1;
         next < end && next < last + MOST_SAMPLES_SEEN && next->time < time + 2 * A_WHILE; next++) {
        if (next->task == last->task && next->time > time + JUST_BEFORE)
            return false;
    }
    return last->time + A_WHILE > time;
}

const struct sample *likely_waker(struct wait_kinds *kinds, const sample_vec *samples,
                                  const struct wait *wait)
{
    const struct profile *profile = kinds->profile;
    const struct thread *waiter = task_thread(profile, wait->task);
    enum wait_kind kind = wait_kind_of(kinds, wait);
    struct wait_traits traits = wait_traits_of(kinds, wait);
    /* A stack that the kernel sampled does not say whether there was a timeout. */
    traits.has_timeout |= stack_trim_kernel(profile, wait->stack, 0, UINT64_MAX) != wait->stack;
    if ((!wait_kind_is_lock(kind) && kind != WAIT_CONDITION && !traits.on_pipe) ||
        follows_outside_event(kinds, wait))
        return NULL;

    const struct sample *voters[VOTES], *best = NULL;
    size_t end = vec_upper_bound(samples, time, wait->from + wait->blocked), count = 0, most = 0;
    for (size_t back = 1; back <= MIN(end, MOST_SAMPLES_SEEN) && count < VOTES; back++) {
        const struct sample *sample = &samples->at[end - back];
        const struct thread *thread = task_thread(profile, sample->task);
        if (sample->time <= wait->from)
            break;
        if (thread != waiter && (traits.on_pipe || thread->pid == waiter->pid))
            voters[count++] = sample;
    }
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t k = i; k < count; k++)
            votes += task_thread(profile, voters[k]->task) == task_thread(profile, voters[i]->task);
        best = votes > most ? voters[i] : best;
        most = MAX(most, votes);
    }
    bool may_be_timer =
        best && traits.has_timeout && !stops_at(samples, best, wait->from + wait->blocked);
    return may_be_timer ? NULL : best;
}
