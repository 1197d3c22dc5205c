#include "record/rings/ring_events.h"

#include "events/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

typedef void event_action(const struct task_event *event, void *context);

struct visit {
    const task_events *events;
    event_action *act;
    void *context;
};

static void visit_all(void *argument)
{
    const struct visit *visit = argument;
    vec_for_each (event, visit->events)
        visit->act(event, visit->context);
}

static void for_each_steady(const struct ring *ring, event_action *act, void *context)
{
    struct visit visit = {.act = act, .context = context};
    vec_for_each (extra, &ring->extra_fds) {
        visit.events = &extra->fds;
        fd_table_run(extra->table, visit_all, &visit);
    }
    visit.events = &ring->fds;
    visit_all(&visit);
}

static void for_each_event(const struct ring *ring, event_action *act, void *context)
{
    for (enum side side = 0; side < SIDE_SAMPLERS; side++)
        visit_all(
            &(struct visit){.events = &ring->sides[side].fds, .act = act, .context = context});
    for_each_steady(ring, act, context);
}

/* Does without what older kernels lack: loss counts before 6.0, build ids before 5.12. */
static int open_as_possible(struct perf_event_attr *attr, pid_t task, int cpu, int group_fd)
{
    for (;;) {
        int fd = perf_open(attr, task, cpu, group_fd);
        if (fd >= 0 || errno != EINVAL)
            return fd;
        if (attr->read_format & PERF_FORMAT_LOST)
            attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        else if (attr->build_id)
            attr->build_id = 0;
        else
            return -1;
    }
}

struct error *ring_open_first(struct ring *ring, pid_t task, int group_fd, bool *ended)
{
    TRY(vec_reserve(&ring->fds, 1));
    ring->fd = open_as_possible(&ring->attr, task, (int)ring->cpu, group_fd);
    *ended = ring->fd < 0 && errno == ESRCH;
    if (ring->fd >= 0)
        ring->fds.at[ring->fds.len++] = (struct task_event){.fd = ring->fd, .task = task};
    else if (errno == EINVAL && group_fd >= 0)
        return error_advise(perf_open_error(errno, ring->name),
                            "Its group does not fit the counters. Make the group smaller.");
    return ring->fd >= 0 || *ended ? NULL : perf_open_error(errno, ring->name);
}

struct error *ring_open_placeholder(struct ring *ring)
{
    const struct perf_event_attr wanted = ring->attr;
    ring->attr.disabled = 1;
    ring->attr.inherit = 0;
    ring->fd = open_as_possible(&ring->attr, 0, (int)ring->cpu, -1);
    ring->attr.disabled = wanted.disabled;
    ring->attr.inherit = wanted.inherit;
    ring->has_placeholder = ring->fd >= 0;
    return ring->fd >= 0 ? NULL : perf_open_error(errno, ring->name);
}

struct joining {
    const struct ring *ring;
    const struct perf_event_attr *attr;
    task_events *events; /* has room for one more */
    pid_t task;
    int errnum;
};

static void join_ring(void *argument)
{
    struct joining *joining = argument;
    const struct ring *ring = joining->ring;
    AUTO_CLOSE int fd = perf_open(joining->attr, joining->task, (int)ring->cpu, -1);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        joining->errnum = errno;
    else
        joining->events->at[joining->events->len++] =
            (struct task_event){.fd = take_fd(&fd), .task = joining->task};
}

/* `table` is NULL for prof's own. */
static struct error *join(struct joining joining, struct fd_table *table, bool *ended)
{
    TRY(vec_reserve(joining.events, joining.events->len + 1));
    if (table)
        fd_table_run(table, join_ring, &joining);
    else
        join_ring(&joining);
    *ended |= joining.errnum == ESRCH;
    if (!joining.errnum || joining.errnum == ESRCH)
        return NULL;
    return perf_open_error(joining.errnum, joining.ring->name);
}

static struct error *add_side_sampler(struct ring *ring, struct side_sampler *side, pid_t task,
                                      bool *ended)
{
    struct perf_event_attr attr = ring->attr;
    attr.sample_period = side->period;
    attr.disabled = 1;
    attr.enable_on_exec = 0;
    return join((struct joining){.ring = ring, .attr = &attr, .events = &side->fds, .task = task},
                NULL, ended);
}

struct error *ring_open_side_sampler(struct ring *ring, enum side side, uint64_t period)
{
    bool ended = false;
    ring->sides[side].period = period;
    ring->period = ring->attr.sample_period;
    vec_for_each (event, &ring->fds)
        TRY(add_side_sampler(ring, &ring->sides[side], event->task, &ended));
    return NULL;
}

/* Half of prof's own table stays free for other rings, counters and mapped files. */
static struct error *make_room(struct ring *ring)
{
    size_t capacity = fd_table_capacity();
    if (ring->extra_fds.len ? vec_last(&ring->extra_fds)->fds.len < capacity
                            : !ring->fds.len || (size_t)vec_last(&ring->fds)->fd < capacity / 2)
        return NULL;
    TRY(vec_reserve(&ring->extra_fds, ring->extra_fds.len + 1));
    struct ring_extra_fds extra = {0};
    TRY(fd_table_create(ring->fd, &extra.table));
    ring->extra_fds.at[ring->extra_fds.len++] = extra;
    return NULL;
}

struct error *ring_add_task(struct ring *ring, pid_t task, bool *ended)
{
    TRY(make_room(ring));
    struct ring_extra_fds *extra = ring->extra_fds.len ? vec_last(&ring->extra_fds) : NULL;
    struct joining joining = {.ring = ring,
                              .attr = &ring->attr,
                              .events = extra ? &extra->fds : &ring->fds,
                              .task = task};
    TRY(join(joining, extra ? extra->table : NULL, ended));
    for (enum side side = 0; side < SIDE_SAMPLERS; side++) {
        if (ring->sides[side].period)
            TRY(add_side_sampler(ring, &ring->sides[side], task, ended));
    }
    return NULL;
}

/* `context` points to the task, or is NULL for all. */
static void close_event(const struct task_event *event, void *context)
{
    if (!context || event->task == *(const pid_t *)context)
        close(event->fd);
}

static void forget_task(task_events *events, pid_t task)
{
    size_t kept = 0;
    vec_for_each (event, events) {
        if (event->task != task)
            events->at[kept++] = *event;
    }
    events->len = kept;
}

void ring_remove_task(struct ring *ring, pid_t task)
{
    for_each_event(ring, close_event, &task);
    forget_task(&ring->fds, task);
    for (enum side side = 0; side < SIDE_SAMPLERS; side++)
        forget_task(&ring->sides[side].fds, task);
    vec_for_each (extra, &ring->extra_fds)
        forget_task(&extra->fds, task);
}

void ring_close_events(struct ring *ring)
{
    for_each_event(ring, close_event, NULL);
    if (ring->has_placeholder)
        close(ring->fd);
    vec_for_each (extra, &ring->extra_fds) {
        fd_table_destroy(extra->table);
        vec_free(&extra->fds);
    }
    vec_free(&ring->extra_fds);
    vec_free(&ring->fds);
    for (enum side side = 0; side < SIDE_SAMPLERS; side++)
        vec_free(&ring->sides[side].fds);
}

static void enable_event(const struct task_event *event, void *enable)
{
    ioctl(event->fd, *(const bool *)enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void task_events_toggle(const task_events *events, bool enable)
{
    vec_for_each (event, events)
        enable_event(event, &enable);
}

void ring_enable(struct ring *ring, bool enable)
{
    ring->is_paused = !enable;
    for_each_steady(ring, enable_event, &enable);
}

static void signal_samples(const struct task_event *event, void *context)
{
    pid_t tid = *(const pid_t *)context;
    if (tid)
        fcntl(event->fd, F_SETOWN_EX, &(struct f_owner_ex){.type = F_OWNER_TID, .pid = tid});
    fcntl(event->fd, F_SETFL, tid ? O_ASYNC : 0);
}

void ring_signal_samples(const struct ring *ring, pid_t tid)
{
    for_each_event(ring, signal_samples, &tid);
}

struct loss_sum {
    uint64_t lost;
    struct error *error;
};

static void add_losses(const struct task_event *event, void *context)
{
    struct loss_sum *sum = context;
    struct reading reading;
    uint64_t lost = 0;
    sum->error = error_first(sum->error, counter_read(event->fd, &reading, &lost));
    sum->lost += lost;
}

struct error *ring_read_refused(const struct ring *ring, uint64_t *refused)
{
    struct loss_sum sum = {0};
    for_each_event(ring, add_losses, &sum);
    *refused = sum.lost;
    return sum.error;
}
