#include "record/sources/counts/counter_set.h"

#include "events/cpus.h"

#include <errno.h>
#include <sys/ioctl.h>

struct counter_set {
    struct counter_plan *plan;
    struct fd_table *table;
    bool on_cpu;
    int fds[]; /* by slot; -1 where it cannot count */
};

/* The arguments and results of work on a counter set's descriptor table. */
struct job {
    struct counter_set *set;
    struct counter_scope scope;
    bool enable;
    struct reading *readings;
    struct error *error;
    int errnum;
    uint32_t failed_slot;
};

/* A group cannot span the PMUs of a hybrid CPU, so it becomes one group on each. Its members have
 * their parts in the same order. */
static uint32_t find_leader(const struct counter_plan *plan, const struct event_spec *event,
                            const struct event_part *part)
{
    for (uint32_t i = 0; event->group && i < plan->slots.len; i++) {
        const struct counter_slot *slot = &plan->slots.at[i];
        const struct event_spec *other = &plan->events->at[slot->event];
        if (other->group == event->group && slot->part - other->parts.at == part - event->parts.at)
            return i;
    }
    return (uint32_t)plan->slots.len;
}

struct error *counter_plan_init(struct counter_plan *plan, const event_list *events)
{
    *plan = (struct counter_plan){events};
    for (uint32_t id = 0; id < events->len; id++) {
        const struct event_spec *event = &events->at[id];
        if (event->unavailable)
            continue;
        vec_for_each (part, &event->parts)
            TRY(vec_push(&plan->slots,
                         (struct counter_slot){part, id, find_leader(plan, event, part)}));
    }
    return NULL;
}

void counter_plan_deinit(struct counter_plan *plan)
{
    fd_tables_deinit(&plan->tables);
    vec_free(&plan->slots);
}

/* Members follow their leader. Leaders stop in reverse, so that their spans nest. */
static void enable_leaders(void *argument)
{
    const struct job *job = argument;
    const struct counter_set *set = job->set;
    size_t count = set->plan->slots.len;
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = job->enable ? turn : count - 1 - turn;
        if (set->fds[i] >= 0 && set->plan->slots.at[i].leader == i)
            ioctl(set->fds[i], job->enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

static void open_slots(void *argument)
{
    struct job *job = argument;
    struct counter_set *set = job->set;
    const struct counter_scope *scope = &job->scope;
    for (uint32_t i = 0; i < set->plan->slots.len; i++) {
        const struct counter_slot *slot = &set->plan->slots.at[i];
        if (scope->cpu >= 0 && slot->part->cpus.len && !cpus_contain(&slot->part->cpus, scope->cpu))
            continue;
        if (slot->leader != i && set->fds[slot->leader] < 0)
            continue;
        struct perf_event_attr attr = slot->part->attr;
        attr.read_format = READING_FORMAT;
        attr.inherit = scope->inherit;
        /* A group starts once it is complete. */
        attr.disabled = slot->leader == i;
        attr.enable_on_exec = attr.disabled && scope->start == COUNT_FROM_EXEC;
        attr.pinned &= attr.disabled;
        set->fds[i] = perf_open(&attr, scope->tid, scope->cpu, set->fds[slot->leader]);
        if (set->fds[i] < 0) {
            job->errnum = errno;
            job->failed_slot = i;
            return;
        }
    }
    if (job->enable)
        enable_leaders(job);
}

struct error *counter_set_create(struct counter_plan *plan, struct counter_scope scope,
                                 struct counter_set **result)
{
    size_t fds_size = plan->slots.len * sizeof(int);
    AUTO_FREE struct counter_set *set = malloc(sizeof(*set) + fds_size);
    TRY_ALLOC(set);
    set->plan = plan;
    set->on_cpu = scope.cpu >= 0;
    memset(set->fds, FILL_NO_ID, fds_size);
    pthread_mutex_lock(&plan->tables_lock);
    struct error *no_room = fd_tables_reserve(&plan->tables, plan->slots.len, &set->table);
    pthread_mutex_unlock(&plan->tables_lock);
    TRY(no_room);
    struct job job = {set, scope, .enable = scope.start == COUNT_FROM_NOW};
    fd_table_run(set->table, open_slots, &job);
    if (!job.errnum || job.errnum == ESRCH) {
        *result = TAKE(set);
        return NULL;
    }
    counter_set_destroy(TAKE(set));
    const struct counter_slot *slot = &plan->slots.at[job.failed_slot];
    struct error *error = perf_open_error(job.errnum, plan->events->at[slot->event].name);
    if (job.errnum == EINVAL && slot->leader != job.failed_slot)
        return error_advise(error, "Its group does not fit the counters. Make the group smaller.");
    return error;
}

static void close_slots(void *argument)
{
    struct counter_set *set = argument;
    for (size_t i = set->plan->slots.len; i-- > 0;)
        close_fd(&set->fds[i]);
}

void counter_set_destroy(struct counter_set *set)
{
    if (!set)
        return;
    fd_table_run(set->table, close_slots, set);
    pthread_mutex_lock(&set->plan->tables_lock);
    fd_table_give_back(set->table, set->plan->slots.len);
    pthread_mutex_unlock(&set->plan->tables_lock);
    free(set);
}

void counter_set_enable(struct counter_set *set, bool enable)
{
    fd_table_run(set->table, enable_leaders, &(struct job){set, .enable = enable});
}

/* A thread runs on one part at a time, while all are enabled. They were enabled one by one and are
 * read in reverse, so the span of the last lies within all the others'. What they ran beyond it is
 * dropped from the times, or else the difference of two readings could look multiplexed. */
static void read_slots(void *argument)
{
    struct job *job = argument;
    const struct counter_set *set = job->set;
    const struct counter_slot *slots = set->plan->slots.at;
    struct reading sum = {0};
    for (size_t i = set->plan->slots.len; i-- > 0;) {
        struct reading part = {0};
        if (set->fds[i] >= 0 && (job->error = counter_read(set->fds[i], &part, NULL)))
            return;
        bool last_part = i + 1 == set->plan->slots.len || slots[i + 1].event != slots[i].event;
        if (!last_part && !set->on_cpu)
            part.enabled = 0;
        reading_add(&sum, &part);
        if (i > 0 && slots[i - 1].event == slots[i].event)
            continue;
        sum.running = MIN(sum.running, sum.enabled);
        reading_add(&job->readings[slots[i].event], &sum);
        sum = (struct reading){0};
    }
}

struct error *counter_set_add_to(struct counter_set *set, struct reading *readings)
{
    struct job job = {set, .readings = readings};
    fd_table_run(set->table, read_slots, &job);
    return job.error;
}
