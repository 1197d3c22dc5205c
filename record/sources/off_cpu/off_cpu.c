#include "record/sources/off_cpu/off_cpu.h"

#include "record/event_plan.h"
#include "record/sources/off_cpu/wait_stacks.h"
#include "record/target/proc_records.h"

/* Switches come far faster than samples, and the ring is charged for each one's whole copy. */
#define WAIT_STACK_COPY (32 * KIB)
#define LARGE_RING (16 * MIB)

struct switch_ring {
    const struct ring *ring;
    uint64_t lost;          /* as far as the tracker know */
    uint64_t last, read_at; /* its last record's time, and when that was read */
};

struct off_cpu {
    const struct record_options *options;
    struct pipeline *pipeline;
    struct sample_sink sink;
    struct switch_tracker tracker;
    VEC(struct switch_ring) rings;
    uint64_t lost_task_records;
    struct error *failure;

    uint32_t off_cpu, wall; /* events; NO_ID without stacks */
    uint32_t clock;         /* the user's event that `wall` repeats, or NO_ID to sample its own */
    struct scheduler_code scheduler;
};

static struct perf_event_attr software_attr(uint64_t config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(struct perf_event_attr), .config = config};
}

static struct error *add_event(struct profile *profile, const char *name, struct event event,
                               uint32_t *id)
{
    if (profile->events.len >= MAX_EVENTS || profile_find_event(profile, name) != NO_ID)
        return error_new(ERROR_USAGE, "--off-cpu cannot add its event %s\nName fewer events.",
                         name);
    TRY(profile_intern(profile, name, &event.name));
    event.flags |= EVENT_CLOCK;
    *id = (uint32_t)profile->events.len;
    return vec_push(&profile->events, event);
}

static struct error *emit(struct off_cpu *waits, uint32_t thread, struct sample sample)
{
    TRY(tasks_task(&waits->pipeline->tasks, thread, &sample.task));
    return waits->sink.add(waits->sink.context, &sample);
}

static struct error *add_wait(void *context, uint32_t thread, const struct wait *wait)
{
    struct off_cpu *waits = context;
    struct sample sample = {wait->from, wait->length, waits->off_cpu, .cpu = NO_ID};
    TRY(wait_stack_shape(waits->pipeline->profile, waits->scheduler, wait, &sample.stack));
    TRY(emit(waits, thread, sample));
    sample.event = waits->wall;
    return emit(waits, thread, sample);
}

/* Only a clock says where running time goes: cycles vary in length, and other events more so. */
static struct event plan_wall(struct off_cpu *waits)
{
    const struct profile *profile = waits->pipeline->profile;
    struct event wall = {.flags = EVENT_SAMPLED | EVENT_WAITS};
    for (uint32_t id = 0; id < profile->events.len && waits->clock == NO_ID; id++) {
        const struct event *event = &profile->events.at[id];
        if (!(event->flags & EVENT_SAMPLED))
            continue;
        wall.frequency = wall.frequency ? wall.frequency : event->frequency;
        if ((event->flags & EVENT_CLOCK) && !(event->flags & EVENT_USER_SAMPLES) &&
            !strchr(profile_string(profile, event->name), ':')) {
            waits->clock = id;
            wall.frequency = event->frequency;
            wall.period = event->period;
        }
    }
    if (!wall.frequency && !wall.period)
        wall.period = NS_PER_S / DEFAULT_FREQUENCY;
    return wall;
}

static struct error *add_stack_events(struct off_cpu *waits)
{
    struct profile *profile = waits->pipeline->profile;
    struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES);
    attr.disabled = 1;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    if (fd < 0)
        return profile_add_remark(
            profile, "-T shows how long each thread waited, but not where (the events off-cpu and "
                     "wall): threads switch in the kernel, which only root or "
                     "kernel.perf_event_paranoid=1 may sample");
    struct event wall = plan_wall(waits), off_cpu = wall;
    off_cpu.flags |= EVENT_TIMED;
    TRY(add_event(profile, "off-cpu", off_cpu, &waits->off_cpu));
    TRY(add_event(profile, "wall", wall, &waits->wall));
    waits->tracker.add_wait = add_wait;
    waits->scheduler = scheduler_code_find();
    return NULL;
}

struct error *off_cpu_create(const struct record_options *options, struct pipeline *pipeline,
                             struct sample_sink sink, struct off_cpu **result)
{
    static const char *const names[THREAD_STATES] = {"running", "blocked", "preempted"};
    if (!options->sampling.off_cpu)
        return NULL;
    if (options->cpus.len)
        return error_new(ERROR_USAGE, "--off-cpu cannot tell a wait from work on a CPU that -C "
                                      "leaves out\nUse -a, or -p.");
    if (options->all_cpus && options->sampling.off)
        return error_new(ERROR_USAGE, "-a with -n follows no threads, so --off-cpu has none to "
                                      "time\nLeave out -n.");
    struct off_cpu *waits = *result = malloc(sizeof(*waits));
    TRY_ALLOC(waits);
    *waits = (struct off_cpu){
        options,
        pipeline,
        sink,
        {&pipeline->tasks, (uint32_t)pipeline->profile->events.len, NULL, waits, !options->delay},
        .off_cpu = NO_ID,
        .wall = NO_ID,
        .clock = NO_ID,
    };
    for (uint32_t state = 0, id; state < THREAD_STATES; state++)
        TRY(add_event(pipeline->profile, names[state],
                      (struct event){.flags = EVENT_COUNTED | EVENT_STATE}, &id));
    return options->sampling.off ? NULL : add_stack_events(waits);
}

void off_cpu_destroy(struct off_cpu *waits)
{
    if (!waits)
        return;
    error_destroy(waits->failure);
    switch_tracker_deinit(&waits->tracker);
    vec_free(&waits->rings);
    free(waits);
}

/* A ring loses records from its last one until it is read, however late it tells of that. */
static struct error *check_ring(struct off_cpu *waits, struct switch_ring *ring, uint64_t lost,
                                uint64_t time)
{
    if (lost <= ring->lost)
        return NULL;
    ring->lost = lost;
    return switch_tracker_lose(&waits->tracker, MIN(ring->last, time), MIN(ring->read_at, time));
}

/* An exit may be among them. */
static struct error *check_task_records(struct off_cpu *waits, uint64_t time)
{
    uint64_t lost = waits->pipeline->profile->losses[LOSS_TASK_RECORDS];
    bool more = lost > waits->lost_task_records;
    waits->lost_task_records = lost;
    return more ? switch_tracker_lose(&waits->tracker, time, time) : NULL;
}

static struct error *handle_switch(void *context, uint32_t place, const struct record *record)
{
    struct off_cpu *waits = context;
    struct switch_ring *ring = &waits->rings.at[place];
    uint64_t offset = waits->pipeline->time_offset, time = record->time + offset;
    TRY(check_ring(waits, ring, ring->ring->lost, time));
    TRY(check_task_records(waits, time));
    ring->last = time;
    ring->read_at = clock_ns(CLOCK_MONOTONIC) + offset;
    return switch_tracker_see(&waits->tracker, record, time);
}

static bool is_of_thread(const struct record *record)
{
    return record->type == PERF_RECORD_SAMPLE && record->tid && record->tid != NO_ID &&
           record->pid != NO_ID;
}

static struct error *handle_stack(void *context, uint32_t event, const struct record *record)
{
    struct off_cpu *waits = context;
    uint32_t thread, stack;
    if (!is_of_thread(record))
        return NULL;
    TRY(wait_stack_unwind(waits->pipeline, record, &thread, &stack));
    return switch_tracker_see_stack(&waits->tracker, record->tid, stack,
                                    record->time + waits->pipeline->time_offset);
}

static struct error *handle_clock(void *context, uint32_t event, const struct record *record)
{
    struct off_cpu *waits = context;
    struct sample sample = {record->time + waits->pipeline->time_offset, record->sample.period,
                            event, .cpu = record->cpu};
    uint32_t thread;
    if (record->type == PERF_RECORD_THROTTLE)
        return pipeline_handle(waits->pipeline, event, record);
    if (!is_of_thread(record))
        return NULL;
    TRY(wait_stack_unwind(waits->pipeline, record, &thread, &sample.stack));
    return emit(waits, thread, sample);
}

/* These go on through a pause, so that a wait that began in it has its stack afterwards. */
static struct error *open_unpaused(const struct sampler_setup *setup,
                                   const struct ring_request *request, struct ring **ring)
{
    struct watch watch = *setup->watch;
    watch.paused = false;
    TRY(rings_open(setup->rings, &watch, request, ring));
    (*ring)->pausable = false;
    return NULL;
}

static struct error *open_switches(struct off_cpu *waits, const struct sampler_setup *setup,
                                   const struct ring_plan *plan, int cpu)
{
    size_t size = MAX(plan->sample_ring / 4, plan->task_ring * 2);
    size = setup->options->ring_size ? plan->sample_ring : size;
    struct ring_request request = {
        .attr = perf_dummy_attr(),
        .name = "the event that follows switches",
        .cpu = cpu,
        .size = size,
        .watermark = size / 4,
        .handler = {handle_switch, waits},
        .event = (uint32_t)waits->rings.len,
        .loss_kind = LOSS_SWITCHES,
    };
    request.attr.context_switch = 1;
    struct ring *ring;
    TRY(open_unpaused(setup, &request, &ring));
    return vec_push(&waits->rings, (struct switch_ring){ring});
}

static struct error *open_stacks(struct off_cpu *waits, const struct sampler_setup *setup,
                                 struct ring_plan plan, int cpu)
{
    enum { FEW_CPUS = 16 };
    const struct sampling_options *options = setup->options;
    if (!options->stack_copy)
        plan.stack_copy = MIN(plan.stack_copy, WAIT_STACK_COPY);
    bool large = !options->ring_size && plan.stack_copy == WAIT_STACK_COPY && geteuid() == 0 &&
                 setup->watch->cpus.len <= FEW_CPUS;
    size_t size = large ? LARGE_RING : plan.sample_ring;
    struct ring_request request = {
        .attr = software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES),
        .name = "context-switches",
        .cpu = cpu,
        .size = size,
        .watermark = size / 8,
        .handler = {handle_stack, waits},
        .loss_kind = LOSS_WAIT_STACKS,
    };
    sampler_ask_for_samples(options, &(struct event){.period = 1}, &plan, &request.attr);
    struct ring *ring;
    return open_unpaused(setup, &request, &ring);
}

static struct error *open_clock(struct off_cpu *waits, const struct sampler_setup *setup,
                                const struct ring_plan *plan, int cpu)
{
    struct ring_request request = {
        .attr = software_attr(PERF_COUNT_SW_TASK_CLOCK),
        .name = "the clock for wall",
        .cpu = cpu,
        .size = plan->sample_ring,
        .watermark = plan->sample_ring / 4,
        .handler = {handle_clock, waits},
        .event = waits->wall,
        .loss_kind = LOSS_SAMPLES,
    };
    sampler_ask_for_samples(setup->options, &waits->pipeline->profile->events.at[waits->wall], plan,
                            &request.attr);
    return rings_open(setup->rings, setup->watch, &request, NULL);
}

struct error *off_cpu_open(struct off_cpu *waits, const struct sampler_setup *setup,
                           const struct ring_plan *plan)
{
    if (!waits)
        return NULL;
    waits->rings.len = 0;
    vec_for_each (cpu, &setup->watch->cpus) {
        TRY(open_switches(waits, setup, plan, *cpu));
        if (waits->off_cpu != NO_ID)
            TRY(open_stacks(waits, setup, *plan, *cpu));
        if (waits->wall != NO_ID && waits->clock == NO_ID)
            TRY(open_clock(waits, setup, plan, *cpu));
    }
    return NULL;
}

struct error *off_cpu_start(struct off_cpu *waits, uint64_t time)
{
    if (!waits)
        return NULL;
    struct pipeline *pipeline = waits->pipeline;
    const struct record_options *options = waits->options;
    switch_tracker_open(&waits->tracker, time);
    if (!record_attaches(options) && !record_watches_cpus(options))
        return NULL;
    bool with_stacks = waits->off_cpu != NO_ID && options->sampling.call_graph != CALL_GRAPH_NONE;
    for (uint32_t id = 0; id < pipeline->profile->threads.len; id++) {
        pid_t tid = (pid_t)pipeline->profile->threads.at[id].tid;
        char state = tid ? procfs_status(tid).state : '\0';
        if (!state || state == 'Z' || state == 'X')
            continue;
        uint32_t stack = WAIT_UNSEEN;
        if (state != 'R' && with_stacks)
            TRY(wait_stack_look_up(pipeline, id, &stack));
        TRY(switch_tracker_guess(&waits->tracker, pipeline->profile->threads.at[id].pid,
                                 (uint32_t)tid, state == 'R' ? STATE_RUNNING : STATE_BLOCKED, stack,
                                 clock_ns(CLOCK_MONOTONIC) + pipeline->time_offset));
    }
    return NULL;
}

void off_cpu_enable(struct off_cpu *waits, bool enable, uint64_t time)
{
    if (waits)
        waits->failure =
            error_first(waits->failure, switch_tracker_enable(&waits->tracker, enable, time));
}

struct error *off_cpu_see_record(struct off_cpu *waits, const struct record *record)
{
    return waits ? switch_tracker_see(&waits->tracker, record,
                                      record->time + waits->pipeline->time_offset)
                 : NULL;
}

struct error *off_cpu_see_sample(struct off_cpu *waits, const struct sample *sample)
{
    if (!waits)
        return NULL;
    const struct profile *profile = waits->pipeline->profile;
    uint32_t tid = profile->threads.at[profile->tasks.at[sample->task].thread].tid;
    switch_tracker_see_running(&waits->tracker, tid, sample->time);
    if (sample->event != waits->clock || !tid)
        return NULL;
    struct sample repeated = *sample;
    repeated.event = waits->wall;
    return waits->sink.add(waits->sink.context, &repeated);
}

struct error *off_cpu_close_interval(struct off_cpu *waits, uint64_t time)
{
    if (!waits)
        return NULL;
    TRY(TAKE(waits->failure));
    vec_for_each (ring, &waits->rings) { /* it may not have had the chance to tell */
        uint64_t refused = ring->ring->refused + ring->ring->dropped;
        TRY(check_ring(waits, ring, MAX(ring->ring->lost, refused), time));
    }
    TRY(check_task_records(waits, time));
    return switch_tracker_close(&waits->tracker, time);
}

struct error *off_cpu_carry_over(struct off_cpu *waits, const struct profile *old)
{
    if (!waits)
        return NULL;
    struct pipeline *pipeline = waits->pipeline;
    waits->lost_task_records = 0;
    vec_for_each (times, &waits->tracker.threads) {
        TRY(wait_stack_copy(old, pipeline->profile, &times->stack));
        TRY(wait_stack_copy(old, pipeline->profile, &times->next_stack));
    }
    return NULL;
}
