#include "analysis/weighting/stretches.h"

void stretches_deinit(struct stretches *stretches)
{
    blames_deinit(&stretches->blames);
    vec_free(&stretches->order);
    vec_free(&stretches->all);
    vec_free(&stretches->first);
}

uint32_t stretches_link_of(struct stretches *stretches, const struct wait *wait)
{
    uint32_t thread = blame_for(&stretches->blames, wait).thread;
    return thread == task_thread_id(stretches->profile, wait->task) ? NO_ID : thread;
}

bool stretches_is_for_lock(struct stretches *stretches, const struct wait *wait)
{
    return wait->cause != WAKE_NOT_NEEDED &&
           wait_kind_is_lock(wait_kind_of(&stretches->blames.kinds, wait));
}

static int compare_starts(const void *left, const void *right, void *waits)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct wait *all = waits;
    return all[a].from != all[b].from ? COMPARE(all[a].from, all[b].from) : COMPARE(a, b);
}

/* One file has each thread's waits in order, but files may be given in any. */
static struct error *add_stretches(struct stretches *stretches, uint32_t first, uint32_t end)
{
    for (uint32_t place = first + 1; place < end; place++) {
        if (stretches_wait(stretches, place)->from < stretches_wait(stretches, place - 1)->from) {
            qsort_r(stretches->order.at + first, end - first, sizeof(uint32_t), compare_starts,
                    stretches->profile->waits.at);
            break;
        }
    }
    struct blocked_time blocked = {0};
    for (uint32_t place = first; place < end; place++) {
        const struct wait *wait = stretches_wait(stretches, place);
        if (place == first || vec_last(&stretches->all)->from != wait->from)
            TRY(vec_push(&stretches->all, (struct stretch){.from = wait->from,
                                                           .to = wait->from + wait->span,
                                                           .first = place,
                                                           .own = wait->span,
                                                           .before = blocked}));
        struct stretch *stretch = vec_last(&stretches->all);
        stretch->count++;
        const bool is_linked = stretches_link_of(stretches, wait) != NO_ID;
        const uint64_t length =
            wait->blocked + (is_linked && wait_is_behind_waker(wait) ? wait->delayed : 0);
        if (is_linked) {
            stretch->links += wait->count;
            stretch->own -= MIN(stretch->own, length);
            stretch->has_birth |= wait->cause == WAKE_BY_BIRTH;
            blocked.on_others += length;
            blocked.on_locks += stretches_is_for_lock(stretches, wait) ? wait->blocked : 0;
        }
        blocked.all += length;
        stretch->until = blocked;
    }
    return NULL;
}

struct error *stretches_init(struct stretches *stretches, const struct profile *profile)
{
    stretches->profile = profile;
    TRY(blames_init(&stretches->blames, profile));
    AUTO_VEC id_vec next = {0};
    TRY(vec_extend(&next, profile->threads.len + 1, 0));
    TRY(vec_extend(&stretches->order, profile->waits.len, 0));
    vec_for_each (wait, &profile->waits)
        next.at[task_thread_id(profile, wait->task) + 1]++;
    for (size_t thread = 1; thread < next.len; thread++)
        next.at[thread] += next.at[thread - 1];
    for (uint32_t id = 0; id < profile->waits.len; id++)
        stretches->order.at[next.at[task_thread_id(profile, profile->waits.at[id].task)]++] = id;
    for (size_t thread = 0; thread < profile->threads.len; thread++) {
        TRY(vec_push(&stretches->first, (uint32_t)stretches->all.len));
        TRY(add_stretches(stretches, thread ? next.at[thread - 1] : 0, next.at[thread]));
    }
    return vec_push(&stretches->first, (uint32_t)stretches->all.len);
}

bool stretches_is_summed(const struct stretches *stretches, const struct stretch *stretch)
{
    return stretch->count > 1 || !wait_is_single(stretches_wait(stretches, stretch->first));
}

struct stretch *stretches_before(const struct stretches *stretches, uint32_t thread, uint64_t time)
{
    uint32_t first = stretches->first.at[thread], end = stretches->first.at[thread + 1];
    if (first == end)
        return NULL;
    const struct {
        struct stretch *at;
        size_t len;
    } own = {.at = stretches->all.at + first, .len = end - first};
    size_t count = vec_upper_bound(&own, from, time - 1);
    return count ? &own.at[count - 1] : NULL;
}

static bool has_slept(struct stretches *stretches, uint32_t thread, uint64_t time)
{
    enum { WAITS_SEEN = 16 };
    const struct stretch *stretch = stretches_before(stretches, thread, time);
    for (int seen = 0; stretch && seen < WAITS_SEEN; seen++) {
        for (uint32_t i = 0; i < stretch->count; i++) {
            const struct wait *wait = stretches_wait(stretches, stretch->first + i);
            if (wait->blocked && wait_kind_of(&stretches->blames.kinds, wait) == WAIT_SLEEP)
                return true;
        }
        stretch = stretches_before(stretches, thread, stretch->from);
    }
    return false;
}

/* A thread that is told to stop by a flag, and then joined, ends its round first. No wake-up shows
 * that, so the join of a thread that has long been working and sleeping counts as incidental
 * sooner. */
static uint64_t incidental_part(struct stretches *stretches, const struct stretch *stretch)
{
    enum { OF_JOINS = 5 };
    const struct profile *profile = stretches->profile;
    const struct wait *wait = stretches_wait(stretches, stretch->first);
    const uint32_t link = stretches_link_of(stretches, wait);
    if (link == NO_ID || stretches_is_summed(stretches, stretch) ||
        wait_kind_of(&stretches->blames.kinds, wait) != WAIT_CHILD)
        return INCIDENTAL;
    const struct thread *joined = &profile->threads.at[link];
    bool is_old = joined->start + OF_JOINS * wait->blocked < wait->from &&
                  joined->pid == profile->threads.at[task_thread_id(profile, wait->task)].pid;
    return is_old && has_slept(stretches, link, wait->from) ? OF_JOINS : INCIDENTAL;
}

bool stretches_is_incidental(struct stretches *stretches, const struct stretch *stretch,
                             uint64_t start)
{
    const uint32_t thread =
        task_thread_id(stretches->profile, stretches_wait(stretches, stretch->first)->task);
    const struct blocked_time until = stretch->until;
    const uint64_t part = incidental_part(stretches, stretch);
    uint64_t window = 2 * (until.on_others - stretch->before.on_others) * part;
    window = MIN(MAX(window, LEAST_LOOK_BACK), stretch->to - MIN(start, stretch->to));
    if (!stretch->links || stretch->has_birth || window < LEAST_LOOK_BACK)
        return false;
    uint64_t from = MIN(stretch->to - window, stretch->from);
    const struct stretch *first = from ? stretches_before(stretches, thread, from) : NULL;
    struct blocked_time before = {0};
    if (first) {
        before = first->to <= from ? first->until : first->before;
        from = first->to <= from ? from : first->from;
    }
    uint64_t span = stretch->to - from, unblocked = span - MIN(span, until.all - before.all);
    uint64_t waited = until.on_others - before.on_others;
    if (until.on_locks == stretch->before.on_locks) /* sharing a lock is not waiting for a result */
        waited -= until.on_locks - before.on_locks;
    return waited < unblocked / part;
}
