#include "analysis/weighting/path_end.h"

#define EXIT_SPREAD (100 * NS_PER_MS) /* between the ends of the threads that one exit ends */

static struct error *choose_busiest(const struct profile *profile, uint64_t start, uint64_t end,
                                    uint32_t *best)
{
    AUTO_VEC VEC(double) waited = {0};
    TRY(vec_extend(&waited, profile->threads.len, 0));
    vec_for_each (wait, &profile->waits)
        waited.at[profile->tasks.at[wait->task].thread] += (double)(wait->blocked + wait->delayed);
    *best = 0;
    double most = -1;
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        if (!thread->tid || (thread->end && thread->end + EXIT_SPREAD < end))
            continue;
        double running = (double)end - (double)MAX(thread->start, start) - waited.at[id];
        *best = running > most ? id : *best;
        most = MAX(most, running);
    }
    return NULL;
}

/* An exit also ends the process's idle threads, a little after the one that called it. */
struct error *path_end_choose(const struct profile *profile, uint64_t start, uint64_t end,
                              uint32_t *thread)
{
    const struct thread *threads = profile->threads.at;
    uint32_t leader = NO_ID, latest = 0;
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        if (threads[id].pid != threads[0].pid || threads[id].host != threads[0].host)
            continue;
        if (!threads[id].end)
            return choose_busiest(profile, start, end, thread);
        leader = threads[id].tid == threads[id].pid ? id : leader;
        latest = threads[id].end > threads[latest].end ? id : latest;
    }
    bool leader_was_last =
        leader != NO_ID && threads[leader].end + EXIT_SPREAD >= threads[latest].end;
    *thread = leader_was_last ? leader : latest;
    return NULL;
}

bool path_end_suits(struct stretches *stretches, uint32_t thread, uint64_t time)
{
    const struct stretch *stretch = stretches_before(stretches, thread, time);
    if (!stretch)
        return stretches->profile->threads.at[thread].start < time;
    const struct wait *wait = stretches_wait(stretches, stretch->first);
    return wait->cause != WAKE_NOT_YET ||
           wait_kind_of(&stretches->blames.kinds, wait) == WAIT_SLEEP;
}

static uint64_t blocked_until(const struct stretches *stretches, uint32_t thread, uint64_t time)
{
    const struct stretch *last = stretches_before(stretches, thread, time);
    return last ? last->until.all : 0;
}

uint32_t path_end_before_pause(const struct stretches *stretches, uint64_t from, uint64_t to)
{
    uint32_t best = NO_ID;
    double most = 0;
    for (uint32_t id = 0; id < stretches->profile->threads.len; id++) {
        const struct thread *thread = &stretches->profile->threads.at[id];
        if (!thread->tid || thread->start >= to || (thread->end && thread->end < to))
            continue;
        const double awake = (double)(to - MAX(thread->start, from)) -
                             (double)blocked_until(stretches, id, to) +
                             (double)blocked_until(stretches, id, from);
        if (best == NO_ID || awake > most) {
            best = id;
            most = awake;
        }
    }
    return best;
}
