#include "record/sources/off_cpu/off_cpu.h"

#include "base/procfs.h"
#include "profile/stack_edits.h"
#include "record/live/sleeper_memory.h"
#include "record/sources/cpu.h"
#include "record/sources/off_cpu/sleepers.h"
#include "record/sources/off_cpu/unmapped_waits.h"
#include "record/sources/off_cpu/wakeups.h"
#include "symbols/kernel/kallsyms.h"

/* Switches come far faster than samples, and the ring is charged for each one's whole copy. */
#define WAIT_STACK_COPY (32 * KIB)
#define LARGE_RING (16 * MIB)
#define DELAYS_PAUSE (20 * NS_PER_MS) /* the least between two readings of a thread's delays */
#define EAGER_PAUSE NS_PER_MS         /* the same while they are notable */
#define EAGER_FOR (500 * NS_PER_MS)
#define NOTABLE_DELAY (500 * NS_PER_US) /* in the mean of one reading's waits */
#define LONGEST_READING NS_PER_MS       /* of all threads' */

enum { REST_FOR_READING = 10 };

struct switch_ring {
    const struct ring *ring;
    uint64_t lost;          /* as far as the tracker knows */
    uint64_t last, read_at; /* its last record's time, and when that was read */
    uint32_t left;          /* the last thread to leave its CPU */
};

struct off_cpu {
    const struct source_context *context;
    struct switch_tracker tracker;
    struct unmapped_waits unmapped;
    struct sleepers sleepers;
    struct wakeups wakeups;
    bool sees_wakeups;
    VEC(struct switch_ring) rings;
    struct reader_turns *reader_turns; /* by ring */
    uint64_t lost_task_records;
    struct look_timer timer;
    uint64_t delays_due, eager_until;

    uint32_t waits, wall; /* events; both are NO_ID with -n, and `wall` without privilege */
    uint32_t clock;       /* the user's event that `wall` repeats, or NO_ID to sample its own */
    /* The kernel's code for switching, in which every wait ends. Both are 0 if it is hidden. */
    uint64_t scheduler_start, scheduler_end;
};

static struct perf_event_attr software_attr(uint64_t config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(struct perf_event_attr), .config = config};
}

/* The leaf should say why the thread waits. So a blocked thread's stack loses the scheduler's
 * frames, and a preempted one's loses the kernel's and ends in "[preempted]". */
static struct error *shape_stack(const struct off_cpu *off_cpu, enum thread_state state,
                                 uint32_t *stack)
{
    struct pipeline *pipeline = off_cpu->context->pipeline;
    if (state == STATE_BLOCKED) {
        *stack = pipeline_trim_kernel(pipeline, *stack, off_cpu->scheduler_start,
                                      off_cpu->scheduler_end);
        return *stack < STACK_ROOTS ? pipeline_add_marker(pipeline, "[blocked]", stack) : NULL;
    }
    if (stack_ends_in_marker(pipeline_profile(pipeline), *stack, READ_MARKER))
        return NULL;
    *stack = pipeline_trim_kernel(pipeline, *stack, 0, UINT64_MAX);
    if (*stack == WAIT_AT_BIRTH)
        TRY(pipeline_add_marker(pipeline, "[new thread]", stack));
    return pipeline_add_marker(pipeline, "[preempted]", stack);
}

static struct error *add_wait(void *self, uint32_t pid, uint32_t tid, const struct wait *logged)
{
    struct off_cpu *off_cpu = self;
    struct wait wait = *logged;
    bool slept = wait.cause != WAKE_BY_BIRTH && wait.cause != WAKE_NOT_NEEDED;
    if (wait.cause == WAKE_UNKNOWN && off_cpu->sees_wakeups)
        wait.cause = WAKE_BY_OUTSIDER;
    uint32_t thread;
    TRY(pipeline_get_thread(off_cpu->context->pipeline, pid, tid, wait.from, &thread));
    TRY(shape_stack(off_cpu, slept ? STATE_BLOCKED : STATE_PREEMPTED, &wait.stack));
    return pipeline_add_wait(off_cpu->context->pipeline, thread, wait);
}

static struct error *add_sum(void *self, uint32_t thread, const struct off_cpu_sum *wait)
{
    struct off_cpu *off_cpu = self;
    struct sample sample = {.time = wait->from,
                            .weight = wait->length,
                            .stack = wait->stack,
                            .event = (uint16_t)off_cpu->waits,
                            .cpu = NO_CPU};
    TRY(shape_stack(off_cpu, wait->state, &sample.stack));
    TRY(pipeline_add_sample(off_cpu->context->pipeline, thread, sample));
    if (off_cpu->wall == NO_ID)
        return NULL;
    sample.event = (uint16_t)off_cpu->wall;
    return pipeline_add_sample(off_cpu->context->pipeline, thread, sample);
}

/* A ring loses records from its last one until it is read, however late it tells of that. */
static struct error *check_ring(struct off_cpu *off_cpu, struct switch_ring *ring, uint64_t lost,
                                uint64_t time)
{
    if (lost <= ring->lost)
        return NULL;
    ring->lost = lost;
    return switch_tracker_lose(&off_cpu->tracker, MIN(ring->last, time), MIN(ring->read_at, time));
}

/* Comes before the tracker is moved on to `time`. An exit may be among the lost thread records. */
static struct error *reach(struct off_cpu *off_cpu, uint64_t time)
{
    const struct source_context *context = off_cpu->context;
    TRY(unmapped_waits_retry(&off_cpu->unmapped, &off_cpu->tracker, time - context->time_offset));
    uint64_t lost = context->rings->losses[LOSS_TASK_RECORDS];
    bool more = lost > off_cpu->lost_task_records;
    off_cpu->lost_task_records = lost;
    return more ? switch_tracker_doubt(&off_cpu->tracker, time) : NULL;
}

static struct error *see_switch_in(struct off_cpu *off_cpu, const struct switch_ring *ring,
                                   const struct record *record)
{
    const uint64_t offset = off_cpu->context->time_offset;
    if (off_cpu->unmapped.all.len)
        TRY(unmapped_waits_remove(&off_cpu->unmapped, record->tid));
    if (off_cpu->sees_wakeups)
        TRY(switch_tracker_see_handover(&off_cpu->tracker, ring->left, record->tid,
                                        record->time + offset));
    struct reader_turn turn = reader_turns_before(ring->ring->reader_turns, record->time);
    if (!turn.to)
        return NULL;
    turn = (struct reader_turn){.from = turn.from + offset, .to = turn.to + offset};
    return switch_tracker_see_return(&off_cpu->tracker, record->tid, turn, record->time + offset);
}

static struct error *handle_switch(void *self, uint32_t place, const struct record *record)
{
    struct off_cpu *off_cpu = self;
    struct switch_ring *ring = &off_cpu->rings.at[place];
    uint64_t time = record->time + off_cpu->context->time_offset;
    TRY(check_ring(off_cpu, ring, ring->ring->lost, time));
    TRY(reach(off_cpu, time));
    ring->last = time;
    ring->read_at = source_now(off_cpu->context);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        ring->left = record->tid;
    else
        TRY(see_switch_in(off_cpu, ring, record));
    return switch_tracker_see(&off_cpu->tracker, record, time);
}

static bool is_of_thread(const struct record *record)
{
    return record->type == PERF_RECORD_SAMPLE && record->tid && record->tid != NO_ID &&
           record->pid != NO_ID;
}

static struct error *handle_stack(void *self, uint32_t event, const struct record *record)
{
    struct off_cpu *off_cpu = self;
    if (!is_of_thread(record))
        return NULL;
    struct found_stack found;
    uint64_t time = record->time + off_cpu->context->time_offset;
    TRY(reach(off_cpu, time));
    CLEANUP(sleeper_memory_deinit) struct sleeper_memory memory;
    sleeper_memory_init(&memory, off_cpu->context->rings, record->tid, record->time);
    struct record readable = *record;
    readable.sample.snapshot = &memory.snapshot;
    TRY(pipeline_find_stack(off_cpu->context->pipeline, &readable, SAMPLE_AT_SWITCH, &found));
    if (found.lacks_mappings)
        TRY(unmapped_waits_add(&off_cpu->unmapped, record, found.stack, clock_ns(CLOCK_MONOTONIC)));
    return switch_tracker_see_stack(&off_cpu->tracker, record->tid, found.stack, time);
}

static struct error *handle_clock(void *self, uint32_t event, const struct record *record)
{
    const struct source_context *context = ((struct off_cpu *)self)->context;
    if (record->type == PERF_RECORD_THROTTLE)
        return pipeline_handle(context->pipeline, event, record);
    if (!is_of_thread(record))
        return NULL;
    struct found_stack found;
    TRY(pipeline_find_stack(context->pipeline, record, SAMPLE_ON_CPU, &found));
    return pipeline_add_sample(context->pipeline, found.thread,
                               (struct sample){.time = record->time + context->time_offset,
                                               .weight = record->sample.period,
                                               .stack = found.stack,
                                               .event = (uint16_t)event,
                                               .cpu = sample_cpu(record->cpu)});
}

/* These go on through a pause, so that a wait that began in it has its stack afterwards. */
static struct error *open_unpaused(const struct source_context *context,
                                   const struct ring_request *request, struct ring **ring)
{
    struct watch watch = *context->watch;
    watch.paused = false;
    TRY(rings_open(context->rings, &watch, request, ring));
    (*ring)->pausable = false;
    return NULL;
}

static struct error *open_switches(struct off_cpu *off_cpu, const struct ring_plan *plan, int cpu)
{
    size_t size = MAX(plan->sample_ring / 4, plan->task_ring * 2);
    size = off_cpu->context->options->ring_size ? plan->sample_ring : size;
    struct ring_request request = {
        .attr = perf_dummy_attr(),
        .name = "the event that follows switches",
        .cpu = cpu,
        .size = size,
        .watermark = size / 4,
        .handler = {handle_switch, off_cpu},
        .event = (uint32_t)off_cpu->rings.len,
        .loss_kind = LOSS_SWITCHES,
    };
    request.attr.context_switch = 1;
    struct ring *ring;
    TRY(open_unpaused(off_cpu->context, &request, &ring));
    ring->reader_turns = &off_cpu->reader_turns[off_cpu->rings.len];
    return vec_push(&off_cpu->rings, (struct switch_ring){.ring = ring});
}

static struct error *open_stacks(struct off_cpu *off_cpu, struct ring_plan plan, int cpu)
{
    enum { FEW_CPUS = 16 };
    const struct sampling_options *options = off_cpu->context->options;
    if (!options->stack_copy)
        plan.stack_copy = MIN(plan.stack_copy, WAIT_STACK_COPY);
    bool large = !options->ring_size && plan.stack_copy == WAIT_STACK_COPY &&
                 budget_is_unlimited() && off_cpu->context->watch->cpus.len <= FEW_CPUS;
    size_t size = large ? LARGE_RING : plan.sample_ring;
    struct ring_request request = {
        .attr = software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES),
        .name = "context-switches",
        .cpu = cpu,
        .size = size,
        .watermark = size / 8,
        .handler = {handle_stack, off_cpu},
        .loss_kind = LOSS_WAIT_STACKS,
    };
    ask_for_samples(options, &(struct event){.period = 1}, &plan, &request.attr);
    struct ring *ring;
    TRY(open_unpaused(off_cpu->context, &request, &ring));
    if (!off_cpu->sees_wakeups)
        return NULL;
    struct ring_request more[MOST_WAKEUP_RINGS];
    size_t count = wakeups_plan(&off_cpu->wakeups, plan, cpu, large ? size / 2 : size, more);
    for (size_t i = 0; i < count; i++)
        TRY(open_unpaused(off_cpu->context, &more[i], &ring));
    return NULL;
}

static struct error *open_clock(struct off_cpu *off_cpu, const struct ring_plan *plan, int cpu)
{
    const struct source_context *context = off_cpu->context;
    struct ring_request request = {
        .attr = software_attr(PERF_COUNT_SW_TASK_CLOCK),
        .name = "the clock for wall",
        .cpu = cpu,
        .size = plan->sample_ring,
        .watermark = plan->sample_ring / 4,
        .handler = {handle_clock, off_cpu},
        .event = off_cpu->wall,
        .loss_kind = LOSS_SAMPLES,
    };
    ask_for_samples(context->options, &context->description->events.at[off_cpu->wall], plan,
                    &request.attr);
    return rings_open(context->rings, context->watch, &request, NULL);
}

static bool reads_sleepers(const struct off_cpu *off_cpu)
{
    return off_cpu->waits != NO_ID && off_cpu->wall == NO_ID;
}

/* Every sampled event has been given a ring's worth, but stacks from /proc need none. */
static void state_needs(void *self, struct ring_needs *needs)
{
    needs->samplers -= reads_sleepers(self) && needs->samplers > 1;
}

static struct error *open_rings(void *self, const struct ring_plan *plan)
{
    struct off_cpu *off_cpu = self;
    off_cpu->rings.len = 0;
    free(off_cpu->reader_turns);
    off_cpu->reader_turns = calloc(off_cpu->context->watch->cpus.len, sizeof(struct reader_turns));
    TRY_ALLOC(off_cpu->reader_turns);
    vec_for_each (cpu, &off_cpu->context->watch->cpus) {
        TRY(open_switches(off_cpu, plan, *cpu));
        if (off_cpu->wall != NO_ID)
            TRY(open_stacks(off_cpu, *plan, *cpu));
        if (off_cpu->wall != NO_ID && off_cpu->clock == NO_ID)
            TRY(open_clock(off_cpu, plan, *cpu));
    }
    return NULL;
}

static bool read_delay(void *self, uint32_t tid, uint64_t *total, uint64_t *time)
{
    const struct task_runs runs = procfs_runs((pid_t)tid);
    *total = runs.delay;
    *time = source_now(((struct off_cpu *)self)->context);
    return runs.known;
}

/* The waits between two readings share alike, so while there is much to share, readings come often
 * enough to tell most waits apart. Looking for sleepers wakes the loop that often anyway. */
static struct error *read_delays(struct off_cpu *off_cpu)
{
    const struct source_context *context = off_cpu->context;
    const uint64_t now = source_now(context);
    if (!off_cpu->tracker.has_readings || now < off_cpu->delays_due || context->rings->behind)
        return NULL;
    TRY(switch_tracker_read_delays(&off_cpu->tracker, read_delay, now + LONGEST_READING));
    if (off_cpu->tracker.longest_hidden >= NOTABLE_DELAY || !off_cpu->delays_due)
        off_cpu->eager_until = now + (off_cpu->delays_due ? EAGER_FOR : DELAYS_PAUSE);
    off_cpu->tracker.longest_hidden = 0;
    const bool is_eager = now < off_cpu->eager_until;
    const uint64_t spent = MIN(source_now(context) - now, LONGEST_READING);
    const uint64_t pause = MAX(is_eager ? EAGER_PAUSE : DELAYS_PAUSE, spent * REST_FOR_READING);
    off_cpu->delays_due = now + pause;
    return is_eager && !off_cpu->sleepers.pause
               ? look_timer_set(&off_cpu->timer, context->rings, pause)
               : NULL;
}

/* A thread that is there at an attach has no switch to tell its state, so /proc is asked. */
static struct error *start(void *self, uint64_t time)
{
    struct off_cpu *off_cpu = self;
    const struct source_context *context = off_cpu->context;
    switch_tracker_open(&off_cpu->tracker, source_now(context));
    bool with_stacks = off_cpu->waits != NO_ID && context->options->call_graph != CALL_GRAPH_NONE;
    if (with_stacks && reads_sleepers(off_cpu))
        TRY(sleepers_start(&off_cpu->sleepers));
    if (context->watch->start_at_exec)
        return NULL;
    const id_vec *threads = pipeline_threads(context->pipeline);
    for (size_t i = 0; i < threads->len; i++) {
        const struct thread_info *thread = pipeline_thread(context->pipeline, threads->at[i]);
        struct task_id task = {.pid = (pid_t)thread->pid, .tid = (pid_t)thread->tid};
        char state = task.tid ? procfs_status(task.tid).state : '\0';
        if (!state || state == 'Z' || state == 'X')
            continue;
        uint32_t stack = WAIT_UNSEEN;
        if (state != 'R' && with_stacks)
            TRY(sleeper_stack(context->pipeline, (uint32_t)task.pid, (uint32_t)task.tid, &stack));
        TRY(switch_tracker_guess(&off_cpu->tracker, (uint32_t)task.pid, (uint32_t)task.tid,
                                 state == 'R' ? STATE_RUNNING : STATE_BLOCKED, stack,
                                 source_now(context)));
    }
    return read_delays(off_cpu);
}

static struct error *drained(void *self)
{
    struct off_cpu *off_cpu = self;
    TRY(read_delays(off_cpu));
    return !off_cpu->sleepers.pause ? NULL : sleepers_look(&off_cpu->sleepers);
}

static struct error *enable(void *self, bool enable, uint64_t time)
{
    return switch_tracker_enable(&((struct off_cpu *)self)->tracker, enable, time);
}

static struct error *see_rename(void *self, const struct record *record)
{
    struct off_cpu *off_cpu = self;
    return switch_tracker_release(&off_cpu->tracker, record->tid,
                                  record->time + off_cpu->context->time_offset);
}

static struct error *see_record(void *self, const struct record *record)
{
    struct off_cpu *off_cpu = self;
    if (record->type != RECORD_GAP)
        TRY(unmapped_waits_retry(&off_cpu->unmapped, &off_cpu->tracker, record->time));
    return switch_tracker_see(&off_cpu->tracker, record,
                              record->time + off_cpu->context->time_offset);
}

static struct error *see_sample(void *self, uint32_t thread, const struct sample *sample)
{
    struct off_cpu *off_cpu = self;
    struct pipeline *pipeline = off_cpu->context->pipeline;
    uint32_t tid = pipeline_thread(pipeline, thread)->tid;
    TRY(switch_tracker_see_running(&off_cpu->tracker, tid, sample->time));
    if (pipeline_last_was_held(pipeline))
        switch_tracker_see_hold(&off_cpu->tracker, tid, sample);
    if (sample->event != off_cpu->clock || !tid)
        return NULL;
    struct sample repeated = *sample;
    repeated.event = (uint16_t)off_cpu->wall;
    return pipeline_add_sample(pipeline, thread, repeated);
}

/* As reach(), where no record has come. */
static struct error *reach_unprompted(struct off_cpu *off_cpu, uint64_t time)
{
    vec_for_each (ring, &off_cpu->rings) /* it may not have had the chance to tell */
        TRY(check_ring(off_cpu, ring, ring_all_lost(ring->ring), time));
    return reach(off_cpu, time);
}

static struct error *tick(void *self)
{
    struct off_cpu *off_cpu = self;
    const uint64_t time = off_cpu->context->rings->drained_until + off_cpu->context->time_offset;
    TRY(reach_unprompted(off_cpu, time));
    return switch_tracker_catch_up(&off_cpu->tracker, time);
}

/* Adds what is still open, and the totals. Waits in progress go on from `time`. */
static struct error *finish(void *self, uint64_t time)
{
    struct off_cpu *off_cpu = self;
    TRY(reach_unprompted(off_cpu, time));
    return switch_tracker_close(&off_cpu->tracker, time);
}

static struct error *rotate(void *self, uint64_t time, thread_set *needed, stack_refs *carried)
{
    struct off_cpu *off_cpu = self;
    TRY(finish(self, time));
    vec_for_each (times, &off_cpu->tracker.threads) {
        TRY(vec_push(carried, &times->stack));
        TRY(vec_push(carried, &times->next_stack));
    }
    vec_for_each (wait, &off_cpu->unmapped.all)
        TRY(vec_push(carried, &wait->stack));
    return NULL;
}

static void destroy(void *self)
{
    struct off_cpu *off_cpu = self;
    switch_tracker_deinit(&off_cpu->tracker);
    free(off_cpu->reader_turns);
    unmapped_waits_deinit(&off_cpu->unmapped);
    close_fd(&off_cpu->timer.fd);
    wakeups_deinit(&off_cpu->wakeups);
    vec_free(&off_cpu->rings);
    free(off_cpu);
}

static struct error *add_event(struct profile *description, const char *name, struct event event,
                               uint32_t *id)
{
    if (description->events.len >= MAX_EVENTS || profile_find_event(description, name) != NO_ID)
        return error_new(ERROR_USAGE, "--off-cpu cannot add its event %s\nName fewer events.",
                         name);
    TRY(profile_intern(description, name, &event.name));
    event.unit = UNIT_NANOSECONDS;
    *id = (uint32_t)description->events.len;
    return vec_push(&description->events, event);
}

/* Only a clock says where running time goes: cycles vary in length, and other events more so. */
static struct event plan_wall(struct off_cpu *off_cpu)
{
    const struct profile *description = off_cpu->context->description;
    struct event wall = {.flags = EVENT_SAMPLED | EVENT_WAITS};
    for (uint32_t id = 0; id < description->events.len && off_cpu->clock == NO_ID; id++) {
        const struct event *event = &description->events.at[id];
        if (!(event->flags & EVENT_SAMPLED))
            continue;
        wall.frequency = wall.frequency ? wall.frequency : event->frequency;
        if (event->unit == UNIT_NANOSECONDS && !(event->flags & EVENT_USER_SAMPLES) &&
            !strchr(profile_string(description, event->name), ':')) {
            off_cpu->clock = id;
            wall.frequency = event->frequency;
            wall.period = event->period;
        }
    }
    if (!wall.frequency && !wall.period)
        wall.period = NS_PER_S / DEFAULT_FREQUENCY;
    return wall;
}

static struct error *add_stack_events(struct off_cpu *off_cpu)
{
    const struct source_context *context = off_cpu->context;
    struct event wall = plan_wall(off_cpu), waits = wall;
    waits.flags |= EVENT_TIMED;
    TRY(add_event(context->description, "off-cpu", waits, &off_cpu->waits));
    off_cpu->tracker.add_wait = add_sum;
    off_cpu->tracker.logger = (struct wait_logger){.write = add_wait, .context = off_cpu};

    struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES);
    attr.disabled = 1;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    if (fd < 0) {
        off_cpu->clock = NO_ID;
        return warnings_add(context->warnings, WARNING_NO_WAIT_STACKS,
                            "only waits of over a millisecond or two have stacks; as root, all do, "
                            "and prof also sees who ended each one and adds the event wall");
    }
    TRY(add_event(context->description, "wall", wall, &off_cpu->wall));
    off_cpu->sees_wakeups = wakeups_init(&off_cpu->wakeups, context, &off_cpu->tracker);
    if (!off_cpu->sees_wakeups)
        TRY(warnings_add(
            context->warnings, WARNING_NO_WAIT_STACKS,
            "who ended each wait is not known: the tracepoint sched:sched_waking needs "
            "root, and tracefs or the right to mount it"));

    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    TRY(kallsyms_init(&symbols, "", NULL));
    off_cpu->scheduler_start = kallsyms_bound(&symbols, "__sched_text_start");
    off_cpu->scheduler_end = kallsyms_bound(&symbols, "__sched_text_end");
    return NULL;
}

struct error *off_cpu_source_create(const struct source_context *context,
                                    struct record_source *source)
{
    static const struct source_ops ops = {.needs = state_needs,
                                          .open = open_rings,
                                          .start = start,
                                          .enable = enable,
                                          .see_rename = see_rename,
                                          .see_record = see_record,
                                          .see_sample = see_sample,
                                          .drained = drained,
                                          .tick = tick,
                                          .rotate = rotate,
                                          .finish = finish,
                                          .destroy = destroy};
    static const char *const names[THREAD_STATES] = {"running", "blocked", "preempted"};
    struct off_cpu *off_cpu = malloc(sizeof(*off_cpu));
    TRY_ALLOC(off_cpu);
    *off_cpu = (struct off_cpu){
        .context = context,
        .tracker = {.pipeline = context->pipeline,
                    .ignores_births = context->watch->named_threads_only,
                    .first_event = (uint32_t)context->description->events.len,
                    .context = off_cpu,
                    .has_readings = procfs_tells_runs(),
                    .measuring = !context->watch->paused},
        .sleepers = {.context = context, .tracker = &off_cpu->tracker, .timer = &off_cpu->timer},
        .timer.fd = -1,
        .waits = NO_ID,
        .wall = NO_ID,
        .clock = NO_ID,
    };
    *source = (struct record_source){.ops = &ops, .self = off_cpu};
    for (uint32_t state = 0, id; state < THREAD_STATES; state++)
        TRY(add_event(context->description, names[state],
                      (struct event){.flags = EVENT_COUNTED | EVENT_STATE}, &id));
    return context->options->off ? NULL : add_stack_events(off_cpu);
}
