#include "record/rings.h"

#include "counters/cpus.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

struct error *rings_init(struct rings *rings)
{
    *rings = (struct rings){.epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
    return rings->epoll_fd < 0 ? error_errno(errno, "cannot create an epoll descriptor") : NULL;
}

static void ring_destroy(struct ring **pointer)
{
    struct ring *ring = *pointer;
    if (!ring)
        return;
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    vec_for_each (fd, &ring->fds)
        close(*fd);
    vec_free(&ring->fds);
    vec_free(&ring->tasks);
    free(ring->wrapped);
    free(ring);
}

void rings_deinit(struct rings *rings)
{
    vec_for_each (ring, &rings->all)
        ring_destroy(ring);
    vec_free(&rings->all);
    vec_free(&rings->heap);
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
        return error_advise(error_errno(errno, "cannot map the kernel's ring buffers"),
                            "Raise the limit on locked memory (ulimit -l), stop your other "
                            "profilers, or ask for smaller rings with -m.");
    }
    ring->page = memory;
    ring->data = (uint8_t *)memory + page;
    return NULL;
}

/* Both rings took the tasks in the same order, so `place` is nearly always right. */
static int leader_fd(const struct ring *leader, pid_t task, size_t place)
{
    for (; leader && place < leader->tasks.len; place++) {
        if (leader->tasks.at[place] == task)
            return leader->fds.at[place];
    }
    return -1;
}

static struct error *add_task(struct rings *rings, struct ring *ring, pid_t task,
                              const struct ring_request *request)
{
    const char *name = request->name;
    int group_fd = leader_fd(request->leader, task, ring->fds.len);
    AUTO_CLOSE int fd = open_event(&ring->attr, task, (int)ring->cpu, group_fd);
    if (fd < 0 && errno == ESRCH) /* it has just exited */
        return NULL;
    if (fd < 0 && errno == EINVAL && request->leader)
        return error_advise(perf_open_error(errno, name),
                            "Its group does not fit the counters. Make the group smaller.");
    if (fd < 0)
        return perf_open_error(errno, name);
    if (!ring->fds.len)
        TRY(map_ring(rings, ring, fd));
    else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.at[0]) != 0)
        return error_errno(errno, "cannot share a ring for %s", name);
    /* Edge-triggered, because an event whose task has gone stays ready for ever. */
    struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &ready) != 0)
        return error_errno(errno, "cannot wait on %s", name);
    TRY(vec_push(&ring->tasks, task));
    TRY(vec_push(&ring->fds, fd));
    take_fd(&fd);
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
        TRY(add_task(rings, ring, *task, request));
    if (!ring->fds.len)
        return error_new(ERROR_NOT_FOUND, "the target ended before it could be measured");
    TRY(vec_push(&rings->all, ring));
    if (result)
        *result = ring;
    ring = NULL;
    return NULL;
}

static void tell_events(const struct ring *ring, unsigned long request)
{
    vec_for_each (fd, &ring->fds)
        ioctl(*fd, request, 0);
}

void rings_enable(const struct rings *rings, bool enable)
{
    vec_for_each (ring, &rings->all) {
        if ((*ring)->pausable)
            tell_events(*ring, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
    }
}

void rings_stop(const struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        if ((*ring)->pausable || (*ring)->loss_kind == LOSS_TASK_RECORDS)
            tell_events(*ring, PERF_EVENT_IOC_DISABLE);
    }
}

struct error *rings_drain(struct rings *rings)
{
    return order_drain(&rings->all, clock_ns(CLOCK_MONOTONIC), &rings->heap);
}

struct error *rings_settle_losses(struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        uint64_t total = 0, lost;
        struct reading reading;
        vec_for_each (fd, &(*ring)->fds) {
            TRY(counter_read(*fd, &reading, &lost));
            total += lost;
        }
        (*ring)->lost = MAX((*ring)->lost, total);
    }
    return NULL;
}

void rings_total_losses(const struct rings *rings, uint64_t losses[LOSS_KINDS])
{
    vec_for_each (ring, &rings->all)
        losses[(*ring)->loss_kind] = 0;
    vec_for_each (ring, &rings->all)
        losses[(*ring)->loss_kind] += (*ring)->lost;
}
