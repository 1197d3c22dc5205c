#include "analysis/pools/spin_ends.h"

enum {
    MOST_SAMPLES_SEEN = 1024,
    LEAST_IN_MPI = 3, /* samples in a row; fewer are often MPI's own work */
};

struct member {
    size_t latest;     /* of its samples so far */
    uint32_t spinning; /* how many of the last were */
    uint8_t teams;     /* STACK_IN_POOL and STACK_IN_MPI, if any of its stacks was */
};

struct team_search {
    const struct profile *profile;
    const sample_vec *samples;
    VEC(struct member) threads;
    spin_ends preempted; /* in time order, and without wakers as yet */
};

static void team_search_deinit(struct team_search *search)
{
    vec_free(&search->threads);
    vec_free(&search->preempted);
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct spin_end *)left)->time, ((const struct spin_end *)right)->time);
}

static int compare_ends(const void *left, const void *right)
{
    const struct spin_end *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->time, b->time);
}

/* The kind of team that the stack spins for, or 0. */
static uint8_t team_awaited(const struct spinning *spinning, uint32_t stack)
{
    const uint8_t flags = stack < spinning->of_stack.len ? spinning->of_stack.at[stack] : 0;
    return flags & STACK_IN_MPI ? STACK_IN_MPI : flags & STACK_SPINS ? flags & STACK_IN_POOL : 0;
}

/* The slowest rank may never be seen in MPI, but it runs the same program. */
static bool is_of_team(const struct team_search *search, const struct spin_end *end)
{
    const struct thread *spinner = &search->profile->threads.at[end->thread];
    const struct thread *other = &search->profile->threads.at[end->waker];
    const bool was_seen = search->threads.at[end->waker].teams & end->team;
    if (end->team == STACK_IN_POOL)
        return was_seen && other != spinner && other->pid == spinner->pid;
    return other->pid != spinner->pid &&
           (was_seen || (other->name == spinner->name && other->tid == other->pid));
}

/* Its waker is the thread of the team that was last seen at work, and has not spun since. `seen`
 * samples have come by then. */
static struct error *add_end(const struct team_search *search, size_t seen, struct spin_end end,
                             spin_ends *ends)
{
    const struct profile *profile = search->profile;
    for (size_t back = 1; back <= MIN(seen, MOST_SAMPLES_SEEN); back++) {
        end.waker = task_thread_id(profile, search->samples->at[seen - back].task);
        const struct member *member = &search->threads.at[end.waker];
        const struct thread *thread = &profile->threads.at[end.waker];
        if (member->latest == seen - back && !member->spinning && is_of_team(search, &end) &&
            (!thread->end || thread->end > end.time))
            return vec_push(ends, end);
    }
    return NULL;
}

/* A spinner that yields to other programs may have few samples. It was spinning all the same,
 * unless the wait was ended meanwhile; so this takes the moment at which it left the CPU. */
static struct error *list_preempted(struct team_search *search, const struct spinning *spinning)
{
    vec_for_each (wait, &search->profile->waits) {
        if (wait->cause == WAKE_NOT_NEEDED && wait_is_single(wait) &&
            team_awaited(spinning, wait->stack) == STACK_IN_POOL)
            TRY(vec_push(&search->preempted,
                         (struct spin_end){.thread = task_thread_id(search->profile, wait->task),
                                           .time = wait->from - 1,
                                           .team = STACK_IN_POOL}));
    }
    vec_sort(&search->preempted, compare_times);
    return NULL;
}

struct error *spin_ends_find(const struct profile *profile, const sample_vec *samples,
                             const struct spinning *spinning, spin_ends *ends)
{
    CLEANUP(team_search_deinit) struct team_search search = {profile, samples};
    if (!spinning->of_stack.len)
        return NULL;
    TRY(vec_extend(&search.threads, profile->threads.len, 0));
    TRY(list_preempted(&search, spinning));
    vec_for_each (sample, samples)
        search.threads.at[task_thread_id(profile, sample->task)].teams |=
            spinning->of_stack.at[sample->stack];
    for (size_t at = 0, next = 0; at < samples->len; at++) {
        const struct sample *sample = &samples->at[at];
        for (; next < search.preempted.len && search.preempted.at[next].time < sample->time; next++)
            TRY(add_end(&search, at, search.preempted.at[next], ends));
        const uint32_t id = task_thread_id(profile, sample->task);
        struct member *member = &search.threads.at[id];
        member->latest = at;
        const uint8_t team = team_awaited(spinning, sample->stack);
        member->spinning = team ? member->spinning + 1 : 0;
        if (member->spinning >= (team == STACK_IN_MPI ? LEAST_IN_MPI : 1))
            TRY(add_end(&search, at,
                        (struct spin_end){.thread = id,
                                          .time = sample->time,
                                          .team = team,
                                          .is_brief = member->spinning == 1},
                        ends));
    }
    vec_sort(ends, compare_ends);
    return NULL;
}

const struct spin_end *spin_end_before(const spin_ends *ends, uint32_t thread, uint64_t time)
{
    if (!ends->len)
        return NULL;
    const size_t first = thread ? vec_upper_bound(ends, thread, thread - 1) : 0;
    const spin_ends own = {.at = ends->at + first,
                           .len = vec_upper_bound(ends, thread, thread) - first};
    const size_t before = time ? vec_upper_bound(&own, time, time - 1) : 0;
    return before ? &own.at[before - 1] : NULL;
}
