#include "record/sources/off_cpu/wakeups.h"

#include <sys/stat.h>

#include "record/sources/cpu.h"

/* Only the waker's innermost functions are shown, and the ring is charged for the whole copy. */
#define WAKER_STACK_COPY (8 * KIB)
#define FIRST_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */

/* struct trace_entry, with which the fields of every tracepoint start. */
enum { FLAGS_OFFSET = 2, GLOBAL_TID_OFFSET = 4 };
enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, IN_NMI = 0x40 };

static struct perf_event_attr tracepoint_attr(uint64_t id)
{
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = id,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_RAW};
}

bool wakeups_init(struct wakeups *wakeups, const struct source_context *context,
                  struct switch_tracker *tracker)
{
    struct stat namespace;
    *wakeups = (struct wakeups){.context = context,
                                .tracker = tracker,
                                .translates = stat("/proc/self/ns/pid", &namespace) == 0 &&
                                              namespace.st_ino != FIRST_PID_NAMESPACE,
                                .probe = -1};
    if (!sched_tracepoints_find(&wakeups->tracepoints))
        return false;
    struct perf_event_attr attr = tracepoint_attr(wakeups->tracepoints.waking);
    attr.disabled = 1;
    wakeups->probe = perf_open(&attr, 0, -1, -1);
    return wakeups->probe >= 0;
}

void wakeups_deinit(struct wakeups *wakeups)
{
    if (wakeups->context)
        close_fd(&wakeups->probe);
    id_map_deinit(&wakeups->tid_of_global);
}

static bool read_tid(const struct record *record, uint32_t offset, uint32_t *tid)
{
    if (record->type != PERF_RECORD_SAMPLE || record->sample.raw_size < offset + sizeof(*tid))
        return false;
    memcpy(tid, record->sample.raw + offset, sizeof(*tid));
    return true;
}

static struct error *handle_switch(void *self, uint32_t event, const struct record *record)
{
    struct wakeups *wakeups = self;
    uint32_t global;
    if (!read_tid(record, GLOBAL_TID_OFFSET, &global) || record->tid == NO_ID)
        return NULL;
    return id_map_put(&wakeups->tid_of_global, global, record->tid);
}

/* An interrupt borrows whichever thread it finds on its CPU, so that thread is not its cause. */
static struct error *find_waker(const struct wakeups *wakeups, const struct record *record,
                                uint64_t time, struct wakeup *wakeup)
{
    struct pipeline *pipeline = wakeups->context->pipeline;
    uint8_t flags = record->sample.raw[FLAGS_OFFSET];
    uint32_t thread = record->tid ? pipeline_find_thread(pipeline, record->tid) : NO_ID;
    bool ended = thread != NO_ID && pipeline_thread(pipeline, thread)->end;
    if (thread != NO_ID && pipeline_thread(pipeline, thread)->pid != record->pid)
        thread = NO_ID;
    *wakeup = (struct wakeup){.time = time, .cause = WAKE_BY_INTERRUPT, .waker = NO_WAKER};
    if (flags & (IN_HARDIRQ | IN_NMI) || ((flags & IN_SOFTIRQ) && (thread == NO_ID || ended)))
        return NULL;
    wakeup->cause = flags & IN_SOFTIRQ ? WAKE_BY_SOFTIRQ
                    : thread == NO_ID  ? WAKE_BY_OUTSIDER
                                       : WAKE_BY_THREAD;
    if (thread == NO_ID)
        return NULL;
    wakeup->waker_tid = record->tid;
    struct found_stack found = {.stack = STACK_WHOLE};
    if (ended)
        TRY(pipeline_add_marker(pipeline, "[exit]", &found.stack));
    else
        TRY(pipeline_find_stack(pipeline, record, SAMPLE_COPIED, &found));
    return pipeline_add_waker(pipeline, thread, found.stack, &wakeup->waker);
}

static struct error *handle_waking(void *self, uint32_t event, const struct record *record)
{
    struct wakeups *wakeups = self;
    uint32_t tid;
    if (!read_tid(record, wakeups->tracepoints.wakee_offset, &tid))
        return NULL;
    tid = wakeups->translates ? id_map_get(&wakeups->tid_of_global, tid) : tid;
    if (!switch_tracker_may_be_woken(wakeups->tracker, tid))
        return NULL;
    struct wakeup wakeup;
    TRY(find_waker(wakeups, record, record->time + wakeups->context->time_offset, &wakeup));
    return switch_tracker_wake(wakeups->tracker, tid, &wakeup);
}

size_t wakeups_plan(struct wakeups *wakeups, struct ring_plan plan, int cpu, size_t size,
                    struct ring_request requests[MOST_WAKEUP_RINGS])
{
    plan.stack_copy = MIN(plan.stack_copy, WAKER_STACK_COPY);
    requests[0] = (struct ring_request){.attr = tracepoint_attr(wakeups->tracepoints.waking),
                                        .name = "sched:sched_waking",
                                        .cpu = cpu,
                                        .size = size,
                                        .watermark = size / 8,
                                        .handler = {handle_waking, wakeups},
                                        .loss_kind = LOSS_WAIT_STACKS};
    ask_for_samples(wakeups->context->options, &(struct event){.period = 1}, &plan,
                    &requests[0].attr);
    requests[0].attr.sample_type |= PERF_SAMPLE_RAW;
    requests[1] = (struct ring_request){.attr = tracepoint_attr(wakeups->tracepoints.switching),
                                        .name = "sched:sched_switch",
                                        .cpu = cpu,
                                        .size = plan.sample_ring,
                                        .watermark = plan.sample_ring / 4,
                                        .handler = {handle_switch, wakeups},
                                        .loss_kind = LOSS_WAIT_STACKS};
    return wakeups->translates ? 2 : 1;
}
