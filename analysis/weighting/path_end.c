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
