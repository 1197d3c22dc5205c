#include "record/sources/cpu.h"

#include "record/sources/sampler.h"

struct cpu_source {
    const struct source_context *context;
    VEC(struct sampler) samplers; /* one for each sampled event */
};

static uint64_t expected_rate(const struct event *event)
{
    enum { UNKNOWN_RATE = 4000, HIGHEST_RATE = 100000 };
    if (event->frequency)
        return event->frequency;
    return event->unit == UNIT_NANOSECONDS ? MIN(NS_PER_S / event->period, HIGHEST_RATE)
                                           : UNKNOWN_RATE;
}

static void state_needs(void *self, struct ring_needs *needs)
{
    const struct source_context *context = ((struct cpu_source *)self)->context;
    const struct sampling_options *options = context->options;
    vec_for_each (event, &context->description->events) {
        if (event->flags & EVENT_SAMPLED) {
            needs->samplers++;
            needs->rate = MAX(needs->rate, expected_rate(event));
        }
    }
    needs->sample_ring = options->ring_size;
    needs->stack_copy_fixed = options->stack_copy > 0;
    if (options->call_graph == CALL_GRAPH_DWARF)
        needs->stack_copy = options->stack_copy ? options->stack_copy : MAX_STACK_COPY;
    else if (options->call_graph == CALL_GRAPH_FP)
        needs->stack_copy = FRAME_POINTER_COPY;
}

/* It comes before the page is there. If that is the one at sp, the kernel can copy no stack. */
static bool is_fault_begun(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_PAGE_FAULTS;
}

void ask_for_samples(const struct sampling_options *options, const struct event *event,
                     const struct ring_plan *plan, struct perf_event_attr *attr)
{
    attr->sample_type = PERF_SAMPLE_IP;
    attr->freq = event->frequency > 0;
    attr->sample_period = attr->freq ? event->frequency : event->period;
    /* With a fixed period, PERF_SAMPLE_PERIOD would make a software event sample every time. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (options->call_graph == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = host_arch.sample_mask;
    attr->sample_stack_user = (uint32_t)plan->stack_copy;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->exclude_callchain_user = options->call_graph != CALL_GRAPH_FP && !is_fault_begun(attr);
    if (!attr->exclude_callchain_kernel || !attr->exclude_callchain_user)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
}

static struct error *open_samplers(const struct cpu_source *source, const struct ring_plan *plan,
                                   int cpu)
{
    const struct source_context *context = source->context;
    vec_for_each (sampler, &source->samplers) {
        uint32_t id = sampler->event;
        const struct event *event = &context->description->events.at[id];
        const struct perf_event_attr *attr = event_attr_on(&context->events->at[id], cpu);
        if (!attr)
            continue;
        struct ring_request request = {
            .attr = *attr,
            .name = context->events->at[id].name,
            .cpu = cpu,
            .size = plan->sample_ring,
            .watermark = plan->sample_watermark,
            .event = id,
            .loss_kind = LOSS_SAMPLES,
        };
        event_prepare_sampler(&context->events->at[id], &request.attr);
        ask_for_samples(context->options, event, plan, &request.attr);
        TRY(sampler_open_ring(sampler, &request));
    }
    return NULL;
}

static struct error *open_task_ring(const struct source_context *context,
                                    const struct ring_plan *plan, int cpu)
{
    bool sampling = !context->options->off;
    struct ring_request request = {
        .attr = perf_dummy_attr(),
        .name = "the event that follows threads",
        .cpu = cpu,
        .size = plan->task_ring,
        /* A mapped file must be opened at once, before it can be deleted or replaced. */
        .watermark = sampling ? 1 : plan->task_ring / 4,
        .handler = context->task_records,
        .loss_kind = LOSS_TASK_RECORDS,
    };
    request.attr.task = request.attr.comm = request.attr.comm_exec = 1;
    request.attr.mmap = request.attr.mmap2 = request.attr.build_id = sampling;
    return rings_open(context->rings, context->watch, &request, NULL);
}

/* Only the first event that can have bursts gets them. */
static struct error *init_samplers(struct cpu_source *source)
{
    const struct source_context *context = source->context;
    TRY(vec_reserve(&source->samplers, context->events->len)); /* they must not move */
    bool may_burst = true;
    for (uint32_t id = 0; id < context->events->len; id++) {
        if (!(context->description->events.at[id].flags & EVENT_SAMPLED))
            continue;
        TRY(vec_push(&source->samplers, (struct sampler){0}));
        TRY(sampler_init(vec_last(&source->samplers), context, id, may_burst));
        may_burst &= !vec_last(&source->samplers)->bursts;
    }
    return NULL;
}

static struct error *open_cpu(void *self, const struct ring_plan *plan)
{
    struct cpu_source *source = self;
    const struct source_context *context = source->context;
    if (context->options->off && context->watch->chosen_cpus.len) /* CPUs' counts need no threads */
        return NULL;

    TRY(init_samplers(source));
    vec_for_each (cpu, &context->watch->cpus) {
        TRY(open_task_ring(context, plan, *cpu));
        TRY(open_samplers(source, plan, *cpu));
    }
    return NULL;
}

static struct error *enable(void *self, bool enable, uint64_t time)
{
    struct cpu_source *source = self;
    vec_for_each (sampler, &source->samplers)
        sampler_enable(sampler, enable);
    return NULL;
}

static struct error *see_record(void *self, const struct record *record)
{
    struct cpu_source *source = self;
    vec_for_each (sampler, &source->samplers)
        sampler_see_record(sampler, record);
    return NULL;
}

static struct error *drained(void *self)
{
    struct cpu_source *source = self;
    vec_for_each (sampler, &source->samplers)
        TRY(sampler_drained(sampler));
    return NULL;
}

static struct error *tick(void *self)
{
    struct cpu_source *source = self;
    vec_for_each (sampler, &source->samplers)
        sampler_tick(sampler);
    return NULL;
}

static struct error *forget_threads(void *self, const thread_set *needed)
{
    struct cpu_source *source = self;
    vec_for_each (sampler, &source->samplers)
        sampler_forget_threads(sampler, needed);
    return NULL;
}

static void close_cpu(void *self)
{
    struct cpu_source *source = self;
    vec_for_each (sampler, &source->samplers)
        sampler_close(sampler);
    vec_free(&source->samplers);
}

struct error *cpu_source_create(const struct source_context *context, struct record_source *result)
{
    static const struct source_ops ops = {.needs = state_needs,
                                          .open = open_cpu,
                                          .enable = enable,
                                          .see_record = see_record,
                                          .drained = drained,
                                          .tick = tick,
                                          .forget_threads = forget_threads,
                                          .close = close_cpu,
                                          .destroy = free};
    struct cpu_source *source = malloc(sizeof(*source));
    TRY_ALLOC(source);
    *source = (struct cpu_source){.context = context};
    *result = (struct record_source){.ops = &ops, .self = source};
    return NULL;
}
