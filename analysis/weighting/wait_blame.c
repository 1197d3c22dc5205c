#include "analysis/weighting/wait_blame.h"

/* From a process's last record to its parent's running: its memory is freed in between. */
#define LONGEST_EXIT (50 * NS_PER_MS)
#define LONGEST_RETRY NS_PER_MS /* between two tries; HotSpot spins there */

static bool delivers_own_packet(const struct profile *profile, uint32_t stack)
{
    bool delivers = false;
    for (; stack >= STACK_ROOTS; stack = profile->stacks.at[stack].parent) {
        const struct location *at = &profile->locations.at[profile->stacks.at[stack].location];
        if (profile->objects.at[at->object].kind != OBJECT_KERNEL || !at->frame_count)
            break;
        uint32_t function = profile->frames.at[at->first_frame + at->frame_count - 1].function;
        const char *name = profile_string(profile, profile->functions.at[function].name);
        delivers |= starts_with(name, "process_backlog");
        if (strstr(name, "irq_exit"))
            break;
        if (delivers && starts_with(name, "__dev_queue_xmit"))
            return true;
    }
    return false;
}

static bool is_bystander(struct blames *blames, uint32_t waker)
{
    enum { SENDER = 1, BYSTANDER };
    const struct profile *profile = blames->kinds.profile;
    uint8_t *known = &blames->of_waker.at[waker];
    if (!*known)
        *known = waker != NO_WAKER && delivers_own_packet(profile, profile->wakers.at[waker].stack)
                     ? SENDER
                     : BYSTANDER;
    return *known == BYSTANDER;
}

static int compare_endings(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    return a->awaited_by != b->awaited_by ? COMPARE(a->awaited_by, b->awaited_by)
                                          : COMPARE(a->time, b->time);
}

/* The last child to end during a wait for children. A process is also awaited through SIGCHLD or a
 * pipe, so it counts too for a wait for I/O that ended soon after it. */
static uint32_t find_ended_child(struct blames *blames, const struct wait *wait)
{
    const struct profile *profile = blames->kinds.profile;
    const struct thread *waiter = task_thread(profile, wait->task);
    /* Without a wake-up, the end of the blocking is only estimated. */
    const struct ending key = {.awaited_by = waiter->pid, .time = wait->from + wait->span};
    enum wait_kind kind = wait_kind_of(&blames->kinds, wait);
    if (kind != WAIT_CHILD && kind != WAIT_IO && kind != WAIT_OTHER)
        return NO_ID;
    size_t low = 0, high = blames->endings.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_endings(&blames->endings.at[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct ending *last = low ? &blames->endings.at[low - 1] : NULL;
    if (!last || last->awaited_by != key.awaited_by || last->time <= wait->from)
        return NO_ID;
    const struct thread *child = &profile->threads.at[last->thread];
    bool fits =
        kind == WAIT_CHILD || (child->pid != waiter->pid && key.time - last->time <= LONGEST_EXIT);
    return fits && child->host == waiter->host ? last->thread : NO_ID;
}

static bool may_be_timer(enum wake_cause cause)
{
    return cause == WAKE_BY_INTERRUPT || cause == WAKE_BY_OUTSIDER;
}

/* The wait of the thread that gave up the GIL when this one had timed out and asked for it. */
static const struct wait *find_yielder(struct blames *blames, const struct wait *wait)
{
    const struct profile *profile = blames->kinds.profile;
    const uint64_t end = wait->from + wait->span;
    if (!blames->gil_waits.len || !wait_is_single(wait) ||
        wait_kind_of(&blames->kinds, wait) != WAIT_GIL)
        return NULL;
    for (size_t i = vec_upper_bound(&blames->gil_waits, from, wait->from + wait->blocked);
         i < blames->gil_waits.len && blames->gil_waits.at[i].from < end + LONGEST_RETRY; i++) {
        const struct wait *other = blames->gil_waits.at[i].wait;
        if (task_thread(profile, other->task) != task_thread(profile, wait->task) &&
            task_thread(profile, other->task)->pid == task_thread(profile, wait->task)->pid)
            return other;
    }
    return NULL;
}

struct blame blame_for(struct blames *blames, const struct wait *wait)
{
    const struct profile *profile = blames->kinds.profile;
    uint32_t last_try = id_map_get(&blames->last_try, (uintptr_t)wait);
    wait = last_try == NO_ID ? wait : &profile->waits.at[last_try];
    const struct wait *yielder = may_be_timer(wait->cause) ? find_yielder(blames, wait) : NULL;
    if (yielder)
        return (struct blame){.cause = WAKE_BY_THREAD,
                              .thread = profile->tasks.at[yielder->task].thread,
                              .stack = yielder->stack};
    struct blame blame = {.cause = wait->cause, .thread = NO_ID, .stack = NO_ID};
    if (blame.cause == WAKE_BY_BUSY_THREAD)
        blame.cause = WAKE_BY_THREAD;
    if (blame.cause == WAKE_BY_SOFTIRQ || blame.cause == WAKE_BY_BUSY_SOFTIRQ)
        blame.cause = is_bystander(blames, wait->waker) ? WAKE_BY_INTERRUPT : WAKE_BY_THREAD;
    if (wait->waker != NO_WAKER && blame.cause != WAKE_BY_INTERRUPT) {
        blame.thread = profile->tasks.at[profile->wakers.at[wait->waker].task].thread;
        blame.stack = profile->wakers.at[wait->waker].stack;
    } else if (blame.cause == WAKE_UNKNOWN || blame.cause == WAKE_BY_OUTSIDER) {
        blame.thread = wait_is_single(wait) ? find_ended_child(blames, wait) : NO_ID;
        /* An outsider is what is left when no thread was seen to do it, which a loss also gives. */
        if (blame.thread != NO_ID)
            blame.cause = WAKE_BY_THREAD;
        else if (profile->losses[LOSS_WAIT_STACKS])
            blame.cause = WAKE_UNKNOWN;
    }
    return blame;
}

/* Goes back through each thread's waits, which lie in order. */
static struct error *find_retries(struct blames *blames)
{
    const struct profile *profile = blames->kinds.profile;
    AUTO_VEC id_vec next_of_thread = {0};
    TRY(vec_extend(&next_of_thread, profile->threads.len, FILL_NO_ID));
    for (uint32_t id = (uint32_t)profile->waits.len; id-- > 0;) {
        const struct wait *wait = &profile->waits.at[id];
        if (!wait->blocked)
            continue;
        uint32_t *place = &next_of_thread.at[profile->tasks.at[wait->task].thread], next = *place;
        *place = id;
        if (next == NO_ID || !wait_is_single(wait) || !may_be_timer(wait->cause))
            continue;
        const struct wait *again = &profile->waits.at[next];
        enum wait_kind kind = wait_kind_of(&blames->kinds, wait);
        if (!wait_is_single(again) || again->from - (wait->from + wait->span) > LONGEST_RETRY ||
            !wait_kind_is_lock(kind) || wait_kind_of(&blames->kinds, again) != kind)
            continue;
        uint32_t last = id_map_get(&blames->last_try, (uintptr_t)again);
        TRY(id_map_put(&blames->last_try, (uintptr_t)wait, last == NO_ID ? next : last));
    }
    return NULL;
}

static int compare_gil_waits(const void *left, const void *right)
{
    const struct gil_wait *a = left, *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->wait, b->wait);
}

/* Only first tries: a thread that tries again has not held it meanwhile. */
static struct error *list_gil_waits(struct blames *blames)
{
    const struct profile *profile = blames->kinds.profile;
    AUTO_VEC u64_vec timed_out_at = {0};
    TRY(vec_extend(&timed_out_at, profile->threads.len, 0));
    vec_for_each (wait, &profile->waits) {
        if (!wait->blocked || !wait_is_single(wait) ||
            wait_kind_of(&blames->kinds, wait) != WAIT_GIL)
            continue;
        uint64_t *last = &timed_out_at.at[profile->tasks.at[wait->task].thread];
        if (wait->from - *last > LONGEST_RETRY)
            TRY(vec_push(&blames->gil_waits, (struct gil_wait){.from = wait->from, .wait = wait}));
        *last = may_be_timer(wait->cause) ? wait->from + wait->span : 0;
    }
    vec_sort(&blames->gil_waits, compare_gil_waits);
    return NULL;
}

struct error *blames_init(struct blames *blames, const struct profile *profile)
{
    *blames = (struct blames){0};
    TRY(wait_kinds_init(&blames->kinds, profile));
    TRY(vec_extend(&blames->of_waker, profile->wakers.len, 0));
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        uint32_t awaited_by = thread->tid == thread->pid ? thread->ppid : thread->pid;
        if (thread->end)
            TRY(vec_push(
                &blames->endings,
                (struct ending){.awaited_by = awaited_by, .thread = id, .time = thread->end}));
    }
    vec_sort(&blames->endings, compare_endings);
    TRY(find_retries(blames));
    return list_gil_waits(blames);
}

void blames_deinit(struct blames *blames)
{
    wait_kinds_deinit(&blames->kinds);
    vec_free(&blames->of_waker);
    vec_free(&blames->endings);
    vec_free(&blames->gil_waits);
    id_map_deinit(&blames->last_try);
}
