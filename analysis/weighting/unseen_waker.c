#include "analysis/weighting/unseen_waker.h"

enum {
    WAITS_SEEN = 64,   /* of the loop, to each side */
    THREADS_SEEN = 16, /* to each side of a known worker: a pool's threads are born in a row */
};

struct search {
    const struct stretches *stretches;
    uint32_t loop;
    uint64_t from, until;
    const struct wait *found;
};

static void search_thread(struct search *search, uint32_t thread)
{
    const struct stretches *stretches = search->stretches;
    const struct stretch *stretch = stretches_before(stretches, thread, search->until);
    for (; stretch && stretch->from > search->from;
         stretch = stretches_before(stretches, thread, stretch->from)) {
        const struct wait *wait = stretches_wait(stretches, stretch->first);
        if (wait->blocked && !wait_is_hole(wait) && !stretches_is_summed(stretches, stretch)) {
            search->found = wait;
            search->from = wait->from;
        }
    }
}

static void search_pool(struct search *search, uint32_t worker)
{
    const struct profile *profile = search->stretches->profile;
    const struct thread *known = &profile->threads.at[worker];
    for (uint32_t id = worker - MIN(worker, THREADS_SEEN);
         id < MIN((size_t)worker + THREADS_SEEN, profile->threads.len); id++) {
        const struct thread *thread = &profile->threads.at[id];
        /* Unnamed threads have the loop's name, and may be anything. */
        bool is_alike = thread->pid == known->pid && thread->name == known->name &&
                        thread->name != profile->threads.at[search->loop].name;
        if (id == worker || is_alike)
            search_thread(search, id);
    }
}

const struct wait *unseen_waker_stop(struct stretches *stretches, const struct stretch *stretch,
                                     uint64_t until)
{
    const struct wait *wait = stretches_wait(stretches, stretch->first);
    struct search search = {.stretches = stretches,
                            .loop = stretches->profile->tasks.at[wait->task].thread,
                            .from = wait->from + wait->blocked,
                            .until = until};
    const size_t at = (size_t)(stretch - stretches->all.at);
    const size_t end = MIN(at + WAITS_SEEN, stretches->first.at[search.loop + 1]);
    uint32_t searched = NO_ID;
    for (size_t i = MAX(at - MIN(at, WAITS_SEEN), stretches->first.at[search.loop]); i < end; i++) {
        const struct wait *other = stretches_wait(stretches, stretches->all.at[i].first);
        uint32_t worker = other->stack == wait->stack ? stretches_link_of(stretches, other) : NO_ID;
        if (worker != NO_ID && worker != searched)
            search_pool(&search, searched = worker);
    }
    return search.found;
}
