#include "record/rings/rings.h"

#include "events/cpus.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

struct error *rings_init(struct rings *rings)
{
    AUTO_CLOSE int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
    *rings = (struct rings){.epoll_fd = -1};
    if (epoll_fd < 0 || wake_fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, wake_fd, &ready) != 0)
        return error_errno(errno, "cannot create an epoll descriptor");
    rings->epoll_fd = take_fd(&epoll_fd);
    rings->wake_fd = take_fd(&wake_fd);
    return NULL;
}

void rings_wake(const struct rings *rings)
{
    eventfd_write(rings->wake_fd, 1);
}

void rings_listen(const struct rings *rings, const struct ring *ring, bool listen)
{
    struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
    epoll_ctl(rings->epoll_fd, listen ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, ring->fds.at[0], &ready);
    rings_wake(rings); /* it may have filled while nobody waited */
}

struct visit {
    const int_vec *fds;
    void (*act)(int fd, void *context);
    void *context;
};

static void visit_all(void *argument)
{
    const struct visit *visit = argument;
    vec_for_each (fd, visit->fds)
        visit->act(*fd, visit->context);
}

static void for_each_event(const struct ring *ring, void (*act)(int, void *), void *context)
{
    vec_for_each (extra, &ring->extra_fds)
        fd_table_run(extra->table, visit_all, &(struct visit){&extra->fds, act, context});
    visit_all(&(struct visit){&ring->fds, act, context});
}

static void close_event(int fd, void *context)
{
    close(fd);
}

static void ring_destroy(struct ring **pointer)
{
    struct ring *ring = *pointer;
    if (!ring)
        return;
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    visit_all(&(struct visit){&ring->burst_fds, close_event});
    vec_free(&ring->burst_fds);
    for_each_event(ring, close_event, NULL);
    vec_for_each (extra, &ring->extra_fds) {
        fd_table_destroy(extra->table);
        vec_free(&extra->fds);
    }
    vec_free(&ring->extra_fds);
    vec_free(&ring->fds);
    free(ring->wrapped);
    free(ring);
}

void rings_deinit(struct rings *rings)
{
    vec_for_each (ring, &rings->all)
        ring_destroy(ring);
    vec_free(&rings->all);
    vec_free(&rings->heap);
    if (rings->epoll_fd >= 0)
        close_fd(&rings->wake_fd);
    close_fd(&rings->epoll_fd);
}

/* Does without what older kernels lack: loss counts before 6.0, build ids before 5.12. */
static int open_event(struct perf_event_attr *attr, pid_t task, int cpu, int group_fd)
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

static struct error *map_ring(struct rings *rings, struct ring *ring, int fd)
{
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        rings->mapping_refused = errno == EPERM || errno == ENOMEM;
        const char *remedy =
            errno == ENOMEM
                ? "Free some memory or raise its limit (ulimit -v)"
                : "Raise the limit on locked memory (ulimit -l), stop your other profilers";
        return error_advise(error_errno(errno, "cannot map the kernel's ring buffers"),
                            "%s, or ask for smaller rings with -m.", remedy);
    }
    ring->page = memory;
    ring->data = (uint8_t *)memory + page;
    return NULL;
}

/* The kernel wakes all of a ring's events together, so waiting on one is enough. */
static struct error *add_first_task(struct rings *rings, struct ring *ring, pid_t task,
                                    const struct ring_request *request)
{
    int group_fd = request->leader ? request->leader->fds.at[0] : -1;
    AUTO_CLOSE int fd = open_event(&ring->attr, task, (int)ring->cpu, group_fd);
    if (fd < 0 && errno == ESRCH) /* it has just exited */
        return NULL;
    if (fd < 0 && errno == EINVAL && request->leader)
        return error_advise(perf_open_error(errno, request->name),
                            "Its group does not fit the counters. Make the group smaller.");
    if (fd < 0)
        return perf_open_error(errno, request->name);
    TRY(map_ring(rings, ring, fd));
    /* Edge-triggered, because an event whose task has gone stays ready for ever. */
    struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &ready) != 0)
        return error_errno(errno, "cannot wait on %s", request->name);
    TRY(vec_push(&ring->fds, fd));
    take_fd(&fd);
    return NULL;
}

struct joining {
    const struct ring *ring;
    const struct perf_event_attr *attr;
    int_vec *fds; /* has room for one more */
    pid_t task;
    int errnum;
};

static void join_ring(void *argument)
{
    struct joining *joining = argument;
    const struct ring *ring = joining->ring;
    AUTO_CLOSE int fd = perf_open(joining->attr, joining->task, (int)ring->cpu, -1);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.at[0]) != 0)
        joining->errnum = errno;
    else
        joining->fds->at[joining->fds->len++] = take_fd(&fd);
}

/* Half of prof's own table stays free for other rings, counters and mapped files. */
static struct error *make_room(struct ring *ring)
{
    size_t capacity = fd_table_capacity();
    if (ring->extra_fds.len ? vec_last(&ring->extra_fds)->fds.len < capacity
                            : (size_t)*vec_last(&ring->fds) < capacity / 2)
        return NULL;
    TRY(vec_reserve(&ring->extra_fds, ring->extra_fds.len + 1));
    struct ring_extra_fds extra = {0};
    TRY(fd_table_create(ring->fds.at[0], &extra.table));
    ring->extra_fds.at[ring->extra_fds.len++] = extra;
    return NULL;
}

static struct error *add_task(struct ring *ring, pid_t task, const char *name)
{
    TRY(make_room(ring));
    struct ring_extra_fds *extra = ring->extra_fds.len ? vec_last(&ring->extra_fds) : NULL;
    struct joining joining = {ring, &ring->attr, extra ? &extra->fds : &ring->fds, task};
    TRY(vec_reserve(joining.fds, joining.fds->len + 1));
    if (extra)
        fd_table_run(extra->table, join_ring, &joining);
    else
        join_ring(&joining);
    return joining.errnum && joining.errnum != ESRCH ? perf_open_error(joining.errnum, name) : NULL;
}

struct error *ring_open_burst_sampler(struct ring *ring, const struct watch *watch, uint64_t period,
                                      const char *name)
{
    struct perf_event_attr attr = ring->attr;
    attr.sample_period = period;
    attr.disabled = 1;
    attr.enable_on_exec = 0;
    TRY(vec_reserve(&ring->burst_fds, watch->tasks.len));
    vec_for_each (task, &watch->tasks) {
        struct joining joining = {
            .ring = ring, .attr = &attr, .fds = &ring->burst_fds, .task = *task};
        join_ring(&joining);
        if (joining.errnum && joining.errnum != ESRCH)
            return perf_open_error(joining.errnum, name);
    }
    return NULL;
}

static void set_start(const struct watch *watch, const struct ring_request *request,
                      struct ring *ring)
{
    bool follows = request->loss_kind == LOSS_TASK_RECORDS;
    bool idle = watch->chosen_cpus.len && !cpus_contain(&watch->chosen_cpus, request->cpu);
    bool waits = !follows && (watch->paused || idle);
    ring->attr.inherit = watch->inherit;
    ring->attr.mmap |= follows; /* even without samples, they show that an exec went through */
    if (request->leader) {      /* a member runs whenever its leader does */
        ring->attr.pinned = 0;
        return;
    }
    ring->pausable = !follows && !idle;
    ring->attr.enable_on_exec = watch->start_at_exec && !waits;
    ring->attr.disabled = watch->start_at_exec || waits;
}

struct error *rings_open(struct rings *rings, const struct watch *watch,
                         const struct ring_request *request, struct ring **result)
{
    CLEANUP(ring_destroy) struct ring *ring = malloc(sizeof(*ring));
    TRY_ALLOC(ring);
    *ring = (struct ring){
        .attr = request->attr,
        .handler = request->handler,
        .event = request->event,
        .cpu = (uint32_t)request->cpu,
        .loss_kind = request->loss_kind,
        .size = request->size,
    };
    struct perf_event_attr *attr = &ring->attr;
    set_start(watch, request, ring);
    attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->read_format = READING_FORMAT | PERF_FORMAT_LOST;
    attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->wakeup_watermark = (uint32_t)request->watermark;

    vec_for_each (task, &watch->tasks)
        TRY(ring->fds.len ? add_task(ring, *task, request->name)
                          : add_first_task(rings, ring, *task, request));
    if (!ring->fds.len)
        return error_new(ERROR_NOT_FOUND, "the target ended before it could be measured");
    TRY(vec_push(&rings->all, ring));
    if (result)
        *result = ring;
    ring = NULL;
    return NULL;
}

static void enable_event(int fd, void *enable)
{
    ioctl(fd, *(const bool *)enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void rings_enable(const struct rings *rings, bool enable)
{
    vec_for_each (ring, &rings->all) {
        if ((*ring)->pausable)
            for_each_event(*ring, enable_event, &enable);
    }
}

static void signal_samples(int fd, void *context)
{
    pid_t tid = *(const pid_t *)context;
    if (tid)
        fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){.type = F_OWNER_TID, .pid = tid});
    fcntl(fd, F_SETFL, tid ? O_ASYNC : 0);
}

void ring_signal_samples(const struct ring *ring, pid_t tid)
{
    for_each_event(ring, signal_samples, &tid);
    visit_all(&(struct visit){&ring->burst_fds, signal_samples, &tid});
}

void rings_stop(const struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        if ((*ring)->pausable || (*ring)->loss_kind == LOSS_TASK_RECORDS)
            for_each_event(*ring, enable_event, &(bool){false});
    }
}

struct loss_sum {
    uint64_t lost;
    struct error *error;
};

static void add_losses(int fd, void *context)
{
    struct loss_sum *sum = context;
    struct reading reading;
    uint64_t lost = 0;
    sum->error = error_first(sum->error, counter_read(fd, &reading, &lost));
    sum->lost += lost;
}

static struct error *count_refused(struct ring *ring)
{
    struct loss_sum sum = {0};
    for_each_event(ring, add_losses, &sum);
    visit_all(&(struct visit){&ring->burst_fds, add_losses, &sum});
    ring->refused = MAX(ring->refused, sum.lost);
    ring->refused_at = clock_ns(CLOCK_MONOTONIC);
    return sum.error;
}

static struct error *notice_overflow(struct ring *ring)
{
    if (!ring_may_have_overflowed(ring))
        return NULL;
    if (ring->attr.read_format & PERF_FORMAT_LOST)
        return count_refused(ring);
    ring_suspect_loss(ring, clock_ns(CLOCK_MONOTONIC));
    return NULL;
}

static bool holds_samples(const struct ring *ring)
{
    return ring->loss_kind == LOSS_SAMPLES || ring->loss_kind == LOSS_WAIT_STACKS;
}

/* Samples give way to the records that names and counts depend on. */
static void shed_if_pressed(const struct rings *rings, uint64_t until)
{
    bool pressed = false;
    vec_for_each (ring, &rings->all)
        pressed |= !holds_samples(*ring) && ring_is_pressed(*ring);
    vec_for_each (ring, &rings->all) {
        if (pressed && holds_samples(*ring))
            (*ring)->shed_until = until;
    }
}

static uint64_t oldest_waiting(const struct rings *rings)
{
    uint64_t oldest = UINT64_MAX;
    vec_for_each (ring, &rings->all) {
        if ((*ring)->next_size || (*ring)->gap_is_next)
            oldest = MIN(oldest, (*ring)->next.time);
    }
    return oldest;
}

static void total_losses(struct rings *rings)
{
    memset(rings->losses, 0, sizeof(rings->losses));
    vec_for_each (ring, &rings->all)
        rings->losses[(*ring)->loss_kind] += ring_all_lost(*ring);
}

/* It goes by slices of the records' time, and looks up between them. */
static struct error *drain(struct rings *rings, uint64_t patience)
{
    const uint64_t slice = 2 * NS_PER_MS, shed_after = 10 * NS_PER_MS;
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    vec_for_each (ring, &rings->all)
        TRY(notice_overflow(*ring));
    for (uint64_t until = 0;;) {
        TRY(rings_merge(&rings->all, until, &rings->heap));
        uint64_t oldest = oldest_waiting(rings), spent = clock_ns(CLOCK_MONOTONIC) - start;
        rings->behind = oldest <= start;
        if (!rings->behind || (until && spent > patience)) {
            total_losses(rings);
            return NULL;
        }
        until = MIN(oldest + slice, start);
        if (spent > shed_after)
            shed_if_pressed(rings, until);
    }
}

struct error *rings_drain(struct rings *rings)
{
    return drain(rings, UINT64_MAX);
}

struct error *rings_drain_awhile(struct rings *rings)
{
    return drain(rings, 100 * NS_PER_MS);
}

struct error *rings_drain_until(struct rings *rings, uint64_t time)
{
    TRY(rings_merge(&rings->all, time, &rings->heap));
    total_losses(rings);
    return NULL;
}

struct error *rings_settle_losses(struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        TRY(count_refused(*ring));
        (*ring)->lost = ring_all_lost(*ring);
    }
    total_losses(rings);
    return NULL;
}
