#include "analysis/pools/spin_ends.h"

enum {
    RECENT_PERIODS = 3,
    MOST_SAMPLES_SEEN = 1024,
    /* Outside a pool, a spin may be for a lock that an unrelated thread held for a moment. */
    LEAST_SPIN = 3,  /* samples in a row */
    INCIDENTAL = 50, /* it spins for under one part in so many of its time */
};

struct spinner {
    uint64_t samples, spinning;
    size_t latest; /* of its samples so far */
    uint32_t in_a_row;
    bool in_pool;
};

typedef VEC(struct spinner) spinner_vec;

static int compare_ends(const void *left, const void *right)
{
    const struct spin_end *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->time, b->time);
}

/* The thread of the same team that was last seen at work, and has not spun since; or NO_ID. */
static uint32_t last_at_work(const struct profile *profile, const sample_vec *samples, size_t at,
                             const spinner_vec *threads, uint64_t period)
{
    const struct sample *spin = &samples->at[at];
    const bool in_pool = threads->at[task_thread_id(profile, spin->task)].in_pool;
    for (size_t back = 1; back <= MIN(at, MOST_SAMPLES_SEEN); back++) {
        const struct sample *sample = spin - back;
        const uint32_t id = task_thread_id(profile, sample->task);
        const struct thread *thread = &profile->threads.at[id];
        if (sample->time + RECENT_PERIODS * period < spin->time)
            break;
        if (threads->at[id].latest == at - back && !threads->at[id].in_a_row &&
            threads->at[id].in_pool == in_pool &&
            thread->pid == task_thread(profile, spin->task)->pid &&
            (!thread->end || thread->end > spin->time))
            return id;
    }
    return NO_ID;
}

struct error *spin_ends_find(const struct profile *profile, const sample_vec *samples,
                             const struct spinning *spinning, uint64_t period, spin_ends *ends)
{
    AUTO_VEC spinner_vec threads = {0};
    if (!spinning->of_stack.len)
        return NULL;
    TRY(vec_extend(&threads, profile->threads.len, 0));
    vec_for_each (sample, samples) {
        struct spinner *thread = &threads.at[task_thread_id(profile, sample->task)];
        thread->samples++;
        thread->spinning += sample_spins(spinning, sample);
        thread->in_pool |= (spinning->of_stack.at[sample->stack] & STACK_IN_POOL) != 0;
    }
    for (size_t at = 0; at < samples->len; at++) {
        const struct sample *sample = &samples->at[at];
        const uint32_t id = task_thread_id(profile, sample->task);
        struct spinner *thread = &threads.at[id];
        thread->latest = at;
        thread->in_a_row = sample_spins(spinning, sample) ? thread->in_a_row + 1 : 0;
        const bool waits =
            spinning->of_stack.at[sample->stack] & STACK_IN_POOL ||
            (thread->in_a_row >= LEAST_SPIN && thread->spinning * INCIDENTAL >= thread->samples);
        const uint32_t waker = thread->in_a_row && waits
                                   ? last_at_work(profile, samples, at, &threads, period)
                                   : NO_ID;
        if (waker != NO_ID)
            TRY(vec_push(ends, (struct spin_end){id, waker, sample->time, thread->in_a_row == 1}));
    }
    vec_sort(ends, compare_ends);
    return NULL;
}

const struct spin_end *spin_end_before(const spin_ends *ends, uint32_t thread, uint64_t time)
{
    const size_t first = thread ? vec_upper_bound(ends, thread, thread - 1) : 0;
    const spin_ends own = {.at = ends->at + first,
                           .len = vec_upper_bound(ends, thread, thread) - first};
    const size_t before = time ? vec_upper_bound(&own, time, time - 1) : 0;
    return before ? &own.at[before - 1] : NULL;
}
