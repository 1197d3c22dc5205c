#include "record/live/needs.h"

/* A wake-up at each sample costs the thread a few percent, so it has to earn them: each stack that
 * leaves the copy adds to the time for which it is read. One that comes alone earns little.
 * Whenever a need comes back soon after it has run out, all earn more. */
#define LEAST_EARNING (16 * NS_PER_MS)
#define MOST_EARNING (64 * NS_PER_MS)
#define SOON (250 * NS_PER_MS)
#define EARNED_AT_MOST (2 * NS_PER_S)

enum { DEEPEST_NEWCOMER = 128 * KIB };

void live_needs_deinit(struct live_needs *needs)
{
    vec_free(&needs->threads);
    vec_free(&needs->processes);
    id_map_deinit(&needs->thread_at);
    id_map_deinit(&needs->process_at);
}

static struct error *put_thread(struct live_needs *needs, uint32_t tid,
                                const struct stack_hint *hint)
{
    struct thread_need *need;
    TRY(id_map_item(&needs->thread_at, &needs->threads, tid, &need,
                    (struct thread_need){.tid = tid}));
    need->hint = *hint;
    return NULL;
}

struct error *live_needs_learn(struct live_needs *needs, uint32_t tid, uint64_t time,
                               const struct unwound *stack)
{
    uint32_t at = id_map_get(&needs->thread_at, tid);
    struct stack_hint hint = at == NO_ID ? (struct stack_hint){0} : needs->threads.at[at].hint;
    if (!stack_hint_learn(&hint, stack))
        return NULL;
    /* A reader that has to wait for the lock loses its sample, so it is taken only for a change. */
    if (at == NO_ID || memcmp(&hint, &needs->threads.at[at].hint, sizeof(hint)) != 0) {
        pthread_rwlock_wrlock(&needs->lock);
        struct error *error = put_thread(needs, tid, &hint);
        pthread_rwlock_unlock(&needs->lock);
        TRY(error);
    }
    if (at == NO_ID && hint.depth) {
        needs->newcomer_depth = MIN(hint.depth, DEEPEST_NEWCOMER);
        needs->newcomer_until = time + SOON;
    }
    if (at == NO_ID)
        needs->earning = needs->ran_out && time < needs->ran_out + SOON
                             ? MIN(2 * needs->earning, MOST_EARNING)
                         : needs->threads.len > 1 ? needs->earning
                                                  : LEAST_EARNING;
    struct thread_need *need = at == NO_ID ? vec_last(&needs->threads) : &needs->threads.at[at];
    need->until = MIN(MAX(need->until, time) + needs->earning, time + EARNED_AT_MOST);
    return NULL;
}

static struct error *put_process(struct live_needs *needs, uint32_t pid,
                                 const struct capture *capture)
{
    struct process_need *need;
    TRY(id_map_item(&needs->process_at, &needs->processes, pid, &need,
                    (struct process_need){.pid = pid}));
    if (capture) {
        need->capture = *capture;
        return NULL;
    }
    return id_map_remove_item(&needs->process_at, &needs->processes, need, pid);
}

struct error *live_needs_set_capture(struct live_needs *needs, uint32_t pid,
                                     const struct capture *capture)
{
    if (!capture && id_map_get(&needs->process_at, pid) == NO_ID)
        return NULL;
    pthread_rwlock_wrlock(&needs->lock);
    struct error *error = put_process(needs, pid, capture);
    pthread_rwlock_unlock(&needs->lock);
    return error;
}

struct error *live_needs_expire(struct live_needs *needs, uint64_t time)
{
    if (needs->newcomer_depth && time > needs->newcomer_until)
        needs->newcomer_depth = 0;
    for (size_t at = needs->threads.len; at-- > 0;) {
        if (needs->threads.at[at].until >= time)
            continue;
        needs->ran_out = time;
        pthread_rwlock_wrlock(&needs->lock);
        struct error *error =
            id_map_remove_item(&needs->thread_at, &needs->threads, &needs->threads.at[at], tid);
        pthread_rwlock_unlock(&needs->lock);
        TRY(error);
    }
    return NULL;
}

bool live_needs_include(const struct live_needs *needs, uint32_t pid, uint32_t tid)
{
    return id_map_get(&needs->process_at, pid) != NO_ID ||
           id_map_get(&needs->thread_at, tid) != NO_ID;
}

void live_needs_look_up(struct live_needs *needs, uint32_t pid, uint32_t tid,
                        struct stack_hint *hint, struct capture *capture)
{
    pthread_rwlock_rdlock(&needs->lock);
    uint32_t thread = id_map_get(&needs->thread_at, tid);
    uint32_t process = id_map_get(&needs->process_at, pid);
    if (thread != NO_ID)
        *hint = needs->threads.at[thread].hint;
    if (process != NO_ID)
        *capture = needs->processes.at[process].capture;
    pthread_rwlock_unlock(&needs->lock);
}
