#include "events/event.h"

#include "events/cpus.h"

const struct event_roots host_event_roots = {
    "/sys/bus/event_source/devices",
    {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"},
};

void event_deinit(struct event_spec *event)
{
    vec_for_each (part, &event->parts)
        vec_free(&part->cpus);
    vec_free(&event->parts);
    free(event->name);
    free(event->unit);
    free(event->function);
}

void events_remove(event_list *events, size_t at)
{
    event_deinit(&events->at[at]);
    events->len--;
    memmove(&events->at[at], &events->at[at + 1], (events->len - at) * sizeof(*events->at));
}

void events_deinit(event_list *events)
{
    vec_for_each (event, events)
        event_deinit(event);
    vec_free(events);
}

const struct event_part *event_part_on(const struct event_spec *event, int cpu)
{
    vec_for_each (part, &event->parts) {
        if (!part->cpus.len || cpus_contain(&part->cpus, cpu))
            return part;
    }
    return NULL;
}

const struct perf_event_attr *event_attr_on(const struct event_spec *event, int cpu)
{
    const struct event_part *part = event_part_on(event, cpu);
    return part ? &part->attr : NULL;
}

/* On a hybrid CPU, the upper half of the config names the PMU. */
bool event_is_generic(const struct event_spec *event, uint32_t type, uint64_t config)
{
    vec_for_each (part, &event->parts) {
        if (!part->filler)
            return (part->recoded ? part->generic_type : part->attr.type) == type &&
                   (uint32_t)(part->recoded ? part->generic_config : part->attr.config) == config;
    }
    return false;
}

bool event_is_clock(const struct event_spec *event)
{
    const struct perf_event_attr *attr = &event->parts.at[0].attr;
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

bool event_leaves_out_kernel(const struct event_spec *event)
{
    vec_for_each (part, &event->parts) {
        if (!part->filler)
            return part->attr.exclude_kernel;
    }
    return false;
}

bool event_uses_pmu(const struct event_spec *event)
{
    uint32_t type = event->parts.at[0].attr.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

void event_prepare_sampler(const struct event_spec *event, struct perf_event_attr *attr)
{
    bool filler = attr->exclude_user && attr->exclude_kernel && attr->exclude_hv;
    attr->precise_ip = filler ? 0 : MIN(event->precise, 3) & 3;
    attr->pinned = event->pin_sampler;
    attr->exclusive = 0;
}
