#include "events/topdown.h"

struct error *topdown_mark(const struct pmu *pmu, struct event_part *part)
{
    enum { FIRST_METRIC = 0x8000, METRIC_BITS = 0x0700 };
    if (part->attr.type != pmu->type ||
        (part->attr.config & ~(uint64_t)METRIC_BITS) != FIRST_METRIC)
        return NULL;
    uint64_t slots;
    TRY(pmu_find_code(pmu, "slots", &slots));
    part->needs_slots = slots == SLOTS_CODE;
    return NULL;
}

static const struct event_part *metric_part(const struct event_spec *event)
{
    vec_for_each (part, &event->parts) {
        if (part->needs_slots)
            return part;
    }
    return NULL;
}

bool event_needs_slots(const struct event_spec *event)
{
    return metric_part(event) != NULL;
}

static bool is_slots(const struct event_spec *event, uint32_t pmu_type)
{
    vec_for_each (part, &event->parts) {
        if (part->attr.type == pmu_type && part->attr.config == SLOTS_CODE)
            return true;
    }
    return false;
}

static bool follows_another(const event_list *events, const struct event_spec *event)
{
    for (const struct event_spec *other = events->at; event->group && other < event; other++) {
        if (other->group == event->group)
            return true;
    }
    return false;
}

size_t topdown_find_leader(const event_list *events, const struct event_spec *metric)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < events->len; i++) {
        const struct event_spec *event = &events->at[i];
        if (is_slots(event, metric_part(metric)->attr.type) && !follows_another(events, event) &&
            (found == SIZE_MAX || event->group == metric->group))
            found = i;
    }
    return found;
}
