#include "analysis/weighting/wait_blame.h"

/* From a process's last record to its parent's running: its memory is freed in between. */
#define LONGEST_EXIT (50 * NS_PER_MS)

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
    const struct thread *waiter = &profile->threads.at[profile->tasks.at[wait->task].thread];
    const struct ending key = {.awaited_by = waiter->pid, .time = wait->from + wait->blocked};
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

struct blame blame_for(struct blames *blames, const struct wait *wait)
{
    const struct profile *profile = blames->kinds.profile;
    struct blame blame = {.cause = wait->cause, .thread = NO_ID, .stack = NO_ID};
    if (blame.cause == WAKE_BY_SOFTIRQ)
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
    return NULL;
}

void blames_deinit(struct blames *blames)
{
    wait_kinds_deinit(&blames->kinds);
    vec_free(&blames->of_waker);
    vec_free(&blames->endings);
}
