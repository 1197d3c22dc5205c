#include "record/rings/rings.h"

#include "events/cpus.h"
#include "record/rings/budget.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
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
    epoll_ctl(rings->epoll_fd, listen ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, ring->fd, &ready);
    rings_wake(rings); /* it may have filled while nobody waited */
}

static void ring_destroy(struct ring **pointer)
{
    struct ring *ring = *pointer;
    if (!ring)
        return;
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    ring_close_events(ring);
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

static struct error *map_ring(struct rings *rings, struct ring *ring)
{
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED) {
        rings->mapping_refused = errno == EPERM || errno == ENOMEM;
        const char *remedy =
            errno == ENOMEM ? "Free some memory or raise its limit (ulimit -v)"
            : budget_lacks_capability()
                ? "Give prof CAP_IPC_LOCK (docker run --cap-add IPC_LOCK), stop your other "
                  "profilers"
                : "Raise the limit on locked memory (ulimit -l), stop your other profilers";
        return error_advise(error_errno(errno, "cannot map the kernel's ring buffers"),
                            "%s, or ask for smaller rings with -m.", remedy);
    }
    ring->page = memory;
    ring->data = (uint8_t *)memory + page;
    return NULL;
}

/* The kernel wakes all of a ring's events together, so waiting on one is enough. */
static struct error *open_events(struct rings *rings, struct ring *ring, const struct watch *watch,
                                 const struct ring *leader)
{
    bool ended = false;
    TRY(watch->tasks.len
            ? ring_open_first(ring, watch->tasks.at[0], leader ? leader->fd : -1, &ended)
            : ring_open_placeholder(ring));
    if (ended)
        return error_new(ERROR_NOT_FOUND, "the target ended before it could be measured");
    TRY(map_ring(rings, ring));
    /* Edge-triggered, because an event whose task has gone stays ready for ever. */
    struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, ring->fd, &ready) != 0)
        return error_errno(errno, "cannot wait on %s", ring->name);
    for (size_t i = 1; i < watch->tasks.len; i++)
        TRY(ring_add_task(ring, watch->tasks.at[i], &ended));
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
        .name = request->name,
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
    bool prompt = watch->prompt_births && request->loss_kind == LOSS_TASK_RECORDS;
    attr->wakeup_watermark = prompt ? 1 : (uint32_t)request->watermark;

    TRY(open_events(rings, ring, watch, request->leader));
    TRY(vec_push(&rings->all, ring));
    if (result)
        *result = ring;
    ring = NULL;
    return NULL;
}

static bool is_among(const struct ring *ring, enum ring_choice choice)
{
    return (ring->loss_kind == LOSS_TASK_RECORDS) == (choice == RINGS_OF_TASKS);
}

struct error *rings_add_task(struct rings *rings, pid_t task, enum ring_choice choice, bool *ended)
{
    vec_for_each (ring, &rings->all) {
        if (is_among(*ring, choice) && !*ended)
            TRY(ring_add_task(*ring, task, ended));
    }
    return NULL;
}

void rings_remove_task(struct rings *rings, pid_t task)
{
    vec_for_each (ring, &rings->all)
        ring_remove_task(*ring, task);
}

void rings_enable(const struct rings *rings, bool enable)
{
    vec_for_each (ring, &rings->all) {
        if ((*ring)->pausable)
            ring_enable(*ring, enable);
    }
}

void rings_stop(struct rings *rings)
{
    rings->stopped = true;
    vec_for_each (ring, &rings->all) {
        if ((*ring)->pausable || is_among(*ring, RINGS_OF_TASKS))
            ring_enable(*ring, false);
    }
}

static struct error *count_refused(struct ring *ring)
{
    uint64_t refused;
    TRY(ring_read_refused(ring, &refused));
    ring->refused = MAX(ring->refused, refused);
    ring->refused_at = clock_ns(CLOCK_MONOTONIC);
    return NULL;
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

void rings_skip_measured(struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        if (is_among(*ring, OTHER_RINGS))
            ring_skip(*ring);
    }
}

struct error *rings_skip(struct rings *rings, const struct record_handler *handler)
{
    rings_skip_measured(rings);
    AUTO_VEC ring_vec of_tasks = {0};
    vec_for_each (ring, &rings->all) {
        if (is_among(*ring, RINGS_OF_TASKS)) {
            TRY(notice_overflow(*ring));
            TRY(vec_push(&of_tasks, *ring));
        }
    }
    if (!of_tasks.len)
        return NULL;
    const struct record_handler usual = of_tasks.at[0]->handler;
    vec_for_each (ring, &of_tasks)
        (*ring)->handler = *handler;
    struct error *error = rings_merge(&of_tasks, clock_ns(CLOCK_MONOTONIC), &rings->heap);
    vec_for_each (ring, &of_tasks)
        (*ring)->handler = usual;
    return error;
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

static bool has_high_watermark(const struct ring *ring)
{
    return ring->attr.wakeup_watermark > ring->size / 4;
}

static void see_backlogs(struct rings *rings, uint64_t now)
{
    rings->fills_quickly = false;
    vec_for_each (each, &rings->all) {
        const struct ring *ring = *each;
        if (!has_high_watermark(ring))
            continue;
        rings->young_until = rings->young_until ? rings->young_until : now + NS_PER_S / 2;
        uint64_t backlog = ring_present_head(ring) - ring->tail;
        rings->came_late |= backlog > ring->attr.wakeup_watermark + ring->size / 8;
        rings->fills_quickly |= backlog >= ring->size / 8;
    }
}

uint64_t rings_wake_at(const struct rings *rings, uint64_t now)
{
    bool by_clock = now < rings->young_until || (rings->came_late && rings->fills_quickly);
    return by_clock ? now + 15 * NS_PER_MS : UINT64_MAX;
}

/* Unless it is checked here too, a ring seems to hold this batch and the next at once. */
static struct error *end_drain(struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        if (has_high_watermark(*ring))
            TRY(notice_overflow(*ring));
    }
    total_losses(rings);
    return NULL;
}

/* It goes by slices of the records' time, and looks up between them. */
static struct error *drain(struct rings *rings, uint64_t patience)
{
    const uint64_t slice = 2 * NS_PER_MS, shed_after = 10 * NS_PER_MS;
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    see_backlogs(rings, start);
    vec_for_each (ring, &rings->all)
        TRY(notice_overflow(*ring));
    for (uint64_t until = 0;;) {
        TRY(rings_merge(&rings->all, until, &rings->heap));
        uint64_t oldest = oldest_waiting(rings), spent = clock_ns(CLOCK_MONOTONIC) - start;
        rings->behind = oldest <= start;
        rings->drained_until = MIN(oldest, start);
        if (!rings->behind || (until && spent > patience))
            return end_drain(rings);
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
        /* A clock's count of lost samples can rise while its ring is nearly empty (Linux 7.3). No
         * larger ring would help, and [unsampled] has whatever time that stands for. */
        const struct perf_event_attr *attr = &(*ring)->attr;
        bool is_clock =
            attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
        TRY(is_clock ? notice_overflow(*ring) : count_refused(*ring));
        (*ring)->lost = ring_all_lost(*ring);
    }
    total_losses(rings);
    return NULL;
}
