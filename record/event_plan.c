#include "record/event_plan.h"

#include "base/file.h"
#include "base/text.h"
#include "events/event_list.h"
#include "events/modifiers.h"
#include "events/open.h"
#include "events/topdown.h"
#include "record/rings/budget.h"

#include <inttypes.h>
#include <sys/sysinfo.h>

struct event_plan {
    const struct machine *machine;
    const struct record_options *options;
    event_list *events;
    struct profile *profile;
    uint32_t main; /* sampled at the rate of the options; NO_ID if none is */
};

static bool has_rate(const struct event_spec *spec)
{
    return spec->period || spec->frequency;
}

static bool is_sampled(const struct event_plan *plan, const struct event_spec *spec)
{
    return !plan->options->sampling.off &&
           (has_rate(spec) || (size_t)(spec - plan->events->at) == plan->main);
}

/* The name gets the modifier too, so that every report shows it. */
static struct error *probe(const struct event_plan *plan, struct event_spec *event)
{
    const char *scope = plan->options->scope;
    if (event->function)
        event->unavailable = NULL;
    if (scope && !event->scope_given) {
        TRY(modifiers_apply(scope, event));
        AUTO_FREE char *given = event->name;
        TRY_ALLOC(event->name =
                      text_format("%s%s%s", given, ends_with(given, "/") ? "" : ":", scope));
    }
    return plan->machine->probe(event);
}

static struct error *probe_all(const struct event_plan *plan)
{
    vec_for_each (event, plan->events) {
        if (event->whole_cpu && !record_watches_cpus(plan->options))
            event->unavailable = "it belongs to a socket and not to a thread, so it needs -a";
        TRY(probe(plan, event));
    }
    return NULL;
}

static struct error *choose_defaults(struct event_plan *plan)
{
    event_list *events = plan->events;
    bool sampling = !plan->options->sampling.off;
    TRY(events_parse(events, "cycles,instructions,task-clock,page-faults"));
    TRY(probe_all(plan));
    if (events->at[0].unavailable) {
        TRY(warnings_add(&plan->profile->warnings, WARNING_NO_PMU,
                         "no hardware counters here (a VM?), so %s",
                         sampling ? "task-clock is sampled instead of cycles"
                                  : "cycles and instructions are left out"));
    } else if (sampling && plan->machine->probe_sampling(&events->at[0])) {
        TRY(warnings_add(&plan->profile->warnings, WARNING_NO_PMU,
                         "the hardware counters here cannot interrupt, "
                         "so task-clock is sampled instead of cycles"));
    } else {
        plan->main = 0;
    }
    for (size_t i = events->len; i-- > 0;) {
        if (events->at[i].unavailable)
            events_remove(events, i);
    }
    return events->len ? NULL : error_new(ERROR_UNSUPPORTED, "this kernel can count no event");
}

/* Makes the list's own clock the main event, or one that is added for it. */
static struct error *sample_clock(struct event_plan *plan)
{
    event_list *events = plan->events;
    const char *scope = plan->options->scope;
    const char *name = !scope ? "task-clock" : *scope == 'u' ? "task-clock:u" : "task-clock:k";
    for (plan->main = 0; plan->main < events->len; plan->main++) {
        if (strcasecmp(events->at[plan->main].name, name) == 0)
            return NULL;
    }
    TRY(events_parse(events, "task-clock"));
    return probe(plan, vec_last(events));
}

static struct error *add_extra_events(const struct event_plan *plan)
{
    event_list *events = plan->events;
    size_t asked = events->len;
    AUTO_BUFFER struct buffer missing = {0};
    TRY(events_parse(events, plan->options->extra_events));
    for (size_t i = asked; i < events->len;) {
        TRY(probe(plan, &events->at[i]));
        bool known = false;
        for (size_t other = 0; other < asked; other++)
            known |= strcasecmp(events->at[other].name, events->at[i].name) == 0;
        if (events->at[i].unavailable && !known)
            buffer_printf(&missing, "%s%s", missing.len ? ", " : "", events->at[i].name);
        if (events->at[i].unavailable || known)
            events_remove(events, i);
        else
            i++;
    }
    if (!missing.len)
        return buffer_check(&missing);
    return warnings_add(&plan->profile->warnings, WARNING_EVENT_UNAVAILABLE,
                        "left out, since they cannot be counted here: %s", buffer_text(&missing));
}

static struct error *check_samplers(const struct event_plan *plan)
{
    vec_for_each (spec, plan->events) {
        const char *why = is_sampled(plan, spec) ? plan->machine->probe_sampling(spec) : NULL;
        if (why && has_rate(spec))
            return error_new(ERROR_UNSUPPORTED,
                             "cannot sample %s: %s\nLeave out its period or freq, and put an event "
                             "that works here first, such as task-clock.",
                             spec->name, why);
        if (why)
            return error_new(ERROR_UNSUPPORTED,
                             "cannot sample %s: %s\nPut an event that works here first, such as "
                             "-e task-clock,%s.",
                             spec->name, why, spec->name);
    }
    return NULL;
}

/* A group that can never be scheduled would count nothing at all, so it is taken apart. */
static struct error *settle_group(const struct event_plan *plan, unsigned group)
{
    AUTO_VEC event_demand members = {0};
    bool fits = true;
    vec_for_each (spec, plan->events) {
        if (spec->group != group || spec->unavailable)
            continue;
        TRY(vec_push(&members, spec));
        fits &= spec->parts.len == members.at[0]->parts.len && !spec->whole_cpu;
    }
    if (members.len > 1 && fits)
        TRY(plan->machine->fits(&members, true, &fits));
    if (members.len > 1 && !fits)
        TRY(warnings_add(&plan->profile->warnings, WARNING_EVENT_CHANGED,
                         "the group of %s cannot be counted as one here, so its %zu events "
                         "are counted apart",
                         members.at[0]->name, members.len));
    vec_for_each (spec, plan->events) {
        if (spec->group != group || (!spec->unavailable && members.len > 1 && fits))
            continue;
        spec->group = 0;
        if (event_needs_slots(spec) && !spec->unavailable)
            spec->unavailable = "it counts only in the group of slots, which does not fit";
    }
    return NULL;
}

static struct error *settle_groups(const struct event_plan *plan)
{
    unsigned groups = 0;
    vec_for_each (spec, plan->events)
        groups = MAX(groups, spec->group);
    for (unsigned group = 1; group <= groups; group++)
        TRY(settle_group(plan, group));
    return NULL;
}

/* Breakpoints too have only a few slots. */
static bool takes_slot(const struct event_spec *spec)
{
    return !spec->unavailable && !spec->whole_cpu &&
           (event_uses_pmu(spec) || spec->parts.at[0].attr.type == PERF_TYPE_BREAKPOINT);
}

enum demand_part { ALL_COUNTERS = 1, PINNED_COUNTERS = 2, SAMPLERS = 4 };

static struct error *check_fit(const struct event_plan *plan, unsigned parts, bool *fits)
{
    AUTO_VEC event_demand demand = {0};
    vec_for_each (spec, plan->events) {
        if (!takes_slot(spec))
            continue;
        if ((parts & SAMPLERS) && is_sampled(plan, spec))
            TRY(vec_push(&demand, spec));
        if ((parts & ALL_COUNTERS) || ((parts & PINNED_COUNTERS) && spec->parts.at[0].attr.pinned))
            TRY(vec_push(&demand, spec));
    }
    *fits = true;
    return demand.len > 1 ? plan->machine->fits(&demand, false, fits) : NULL;
}

static const char *watchdog_advice(const struct event_plan *plan)
{
    return plan->machine->has_watchdog()
               ? "; `sudo sysctl kernel.nmi_watchdog=0` frees one more counter"
               : "";
}

static struct error *warn_of_crowding(const struct event_plan *plan)
{
    AUTO_VEC event_demand demand = {0};
    size_t fitting = 0;
    bool fits = true;
    vec_for_each (spec, plan->events) {
        if (!takes_slot(spec) || !event_uses_pmu(spec))
            continue;
        TRY(vec_push(&demand, spec));
        if (fits)
            TRY(plan->machine->fits(&demand, false, &fits));
        fitting += fits;
    }
    if (fits) /* the breakpoints are too many, which opening them will say */
        return NULL;
    return warnings_add(&plan->profile->warnings, WARNING_MULTIPLEXED,
                        "only %zu of the %zu hardware events fit the PMU at once, so they "
                        "take turns and are estimated; name fewer for exact counts%s",
                        fitting, demand.len, watchdog_advice(plan));
}

/* Counts come first: where only the sampler's own counter is one too many, a clock is sampled. */
static struct error *make_room(struct event_plan *plan)
{
    bool fits;
    TRY(check_fit(plan, ALL_COUNTERS | SAMPLERS, &fits));
    if (fits)
        return NULL;
    TRY(check_fit(plan, PINNED_COUNTERS, &fits));
    if (!fits)
        return error_new(ERROR_UNSUPPORTED, "the pinned events do not fit the PMU at once\n"
                                            "Take the modifier D off some of them.");
    TRY(check_fit(plan, ALL_COUNTERS, &fits));
    if (!fits || plan->options->sampling.off)
        return warn_of_crowding(plan);

    uint32_t first = plan->main;
    const struct event_spec *spec = &plan->events->at[first];
    fits = false;
    if (takes_slot(spec) && !has_rate(spec) && !plan->options->sampling.period) {
        plan->main = NO_ID;
        TRY(check_fit(plan, ALL_COUNTERS | SAMPLERS, &fits));
        plan->main = first;
    }
    if (!fits)
        return warnings_add(&plan->profile->warnings, WARNING_MULTIPLEXED,
                            "sampling takes a counter that the PMU cannot spare, so the "
                            "counts take turns and are estimated; for exact ones name an "
                            "event fewer, or leave out -c and any period or freq%s",
                            watchdog_advice(plan));
    TRY(warnings_add(&plan->profile->warnings, WARNING_EVENT_CHANGED,
                     "the counts take every counter, so task-clock is sampled instead of %s "
                     "and they stay exact; to sample it, name an event fewer%s",
                     spec->name, event_uses_pmu(spec) ? watchdog_advice(plan) : ""));
    return sample_clock(plan);
}

/* A pinned event that finds no counter stops for good, so samplers are pinned only if all fit. */
static struct error *pin_samplers(const struct event_plan *plan)
{
    bool fits;
    TRY(check_fit(plan, PINNED_COUNTERS | SAMPLERS, &fits));
    vec_for_each (spec, plan->events)
        spec->pin_sampler = fits && is_sampled(plan, spec) && event_uses_pmu(spec);
    return NULL;
}

/* The kernel would sample a clock less often than this asks, but weigh each sample as it asks. */
static struct error *slow_clock_down(struct event *event, struct profile *profile)
{
    enum { SHORTEST_PERIOD = 10000, HIGHEST_FREQUENCY = NS_PER_S / SHORTEST_PERIOD };
    if (event->period ? event->period >= SHORTEST_PERIOD : event->frequency <= HIGHEST_FREQUENCY)
        return NULL;
    if (event->period)
        event->period = SHORTEST_PERIOD;
    else
        event->frequency = HIGHEST_FREQUENCY;
    return warnings_add(&profile->warnings, WARNING_EVENT_CHANGED,
                        "sampling %s every %d ns, the kernel's shortest period for a clock",
                        profile_string(profile, event->name), SHORTEST_PERIOD);
}

/* For an event that software counts, each thread starts at a period of 1, which the kernel then
 * raises by leaps to meet the frequency. So short threads that do the same are all sampled at the
 * same few points. At 999 Hz one sample stands for half of a thread's 400 page faults. The higher
 * rate is reached only while such events are that many. See also sources/sampling/slowdown.h. */
static uint64_t default_frequency(const struct event_spec *spec, uint64_t limit)
{
    enum { FOR_SOFTWARE_COUNTS = 9999 };
    const uint32_t type = spec->parts.at[0].attr.type;
    if (event_is_clock(spec) || (type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_BREAKPOINT))
        return DEFAULT_FREQUENCY;
    limit = MIN(limit, budget_affordable_rate((size_t)get_nprocs()));
    return MAX(MIN(limit, FOR_SOFTWARE_COUNTS), DEFAULT_FREQUENCY);
}

static struct error *set_rate(const struct sampling_options *options, const struct event_spec *spec,
                              struct event *event, struct profile *profile)
{
    event->period = has_rate(spec) ? spec->period : options->period;
    event->frequency = has_rate(spec) ? spec->frequency : options->frequency;
    if (!event->period && !event->frequency && spec->parts.at[0].attr.type == PERF_TYPE_TRACEPOINT)
        event->period = 1;
    if (event->period)
        return NULL;
    uint64_t limit = (uint64_t)file_read_long("/proc/sys/kernel/perf_event_max_sample_rate", -1);
    if (!event->frequency)
        event->frequency = default_frequency(spec, limit);
    if (event->frequency <= limit)
        return NULL;
    event->frequency = limit;
    return warnings_add(
        &profile->warnings, WARNING_EVENT_CHANGED,
        "sampling at %" PRIu64 " Hz, the limit in kernel.perf_event_max_sample_rate", limit);
}

static struct error *add_event(const struct event_plan *plan, const struct event_spec *spec)
{
    struct profile *profile = plan->profile;
    struct event event = {.flags = EVENT_COUNTED};
    TRY(profile_intern(profile, spec->name, &event.name));
    if (event_is_clock(spec))
        event.unit = UNIT_NANOSECONDS;
    if (event_leaves_out_kernel(spec))
        event.flags |= EVENT_USER_SAMPLES | (event_is_clock(spec) ? 0 : EVENT_USER_COUNTS);
    if (spec->narrowed && !spec->unavailable)
        event.flags |= EVENT_NARROWED;
    if (spec->unit && !spec->unavailable)
        TRY(warnings_add(&profile->warnings, WARNING_EVENT_UNIT, "each count of %s is %s",
                         spec->name, spec->unit));
    if (spec->some_cores_lack && !spec->unavailable)
        TRY(warnings_add(&profile->warnings, WARNING_EVENT_CHANGED,
                         "one type of core cannot count %s, so what ran there is missing from it",
                         spec->name));
    if (is_sampled(plan, spec)) {
        event.flags |= EVENT_SAMPLED;
        TRY(set_rate(&plan->options->sampling, spec, &event, profile));
        if (event_is_clock(spec))
            TRY(slow_clock_down(&event, profile));
    }
    return vec_push(&profile->events, event);
}

/* One warning for each reason, however many events it stops. */
static struct error *warn_of_unavailable(const struct event_plan *plan,
                                         const struct event_spec *spec)
{
    enum { MOST_NAMED = 8 };
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    vec_for_each (other, plan->events) {
        if (other->unavailable && strcmp(other->unavailable, spec->unavailable) == 0 &&
            count++ < MOST_NAMED)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", other->name);
    }
    if (count > MOST_NAMED)
        buffer_printf(&names, " and %zu more", count - MOST_NAMED);
    TRY(warnings_add(&plan->profile->warnings, WARNING_EVENT_UNAVAILABLE, "%s %s unavailable: %s",
                     buffer_text(&names), count > 1 ? "are each" : "is", spec->unavailable));
    return buffer_check(&names);
}

static struct error *add_events(const struct event_plan *plan)
{
    bool narrowed = false;
    vec_for_each (spec, plan->events) {
        TRY(add_event(plan, spec));
        if (spec->unavailable)
            TRY(warn_of_unavailable(plan, spec));
        narrowed |= spec->narrowed && !spec->unavailable &&
                    (!event_is_clock(spec) || is_sampled(plan, spec));
    }
    if (!narrowed)
        return NULL;
    return warnings_add(&plan->profile->warnings, WARNING_USER_SPACE_ONLY,
                        "user space only (:u); the kernel needs root or "
                        "kernel.perf_event_paranoid=1");
}

struct error *plan_events_on(const struct machine *machine, const struct record_options *options,
                             event_list *events, struct profile *profile)
{
    struct event_plan plan = {machine, options, events, profile, NO_ID};
    vec_for_each (list, &options->events)
        TRY(events_parse(events, *list));
    if (events->len >= MAX_EVENTS)
        return error_new(ERROR_USAGE, "%zu events are too many for one run\nName fewer than %d.",
                         events->len, MAX_EVENTS);
    /* Calls are counted to divide a cost by, so they are sampled only at a period that was asked
     * for. */
    for (size_t id = events->len; id-- > 0;)
        plan.main = events->at[id].function && !options->sampling.period ? plan.main : (uint32_t)id;
    TRY(events->len ? probe_all(&plan) : choose_defaults(&plan));
    if (plan.main == NO_ID && !(options->sampling.off && options->events.len))
        TRY(sample_clock(&plan));
    if (options->extra_events)
        TRY(add_extra_events(&plan));
    TRY(check_samplers(&plan));
    TRY(settle_groups(&plan));
    TRY(make_room(&plan));
    TRY(pin_samplers(&plan));
    return add_events(&plan);
}

struct error *plan_events(const struct record_options *options, event_list *events,
                          struct profile *profile)
{
    static const struct machine host = {event_probe, event_probe_sampling, demand_fits,
                                        nmi_watchdog_is_on};
    return plan_events_on(&host, options, events, profile);
}
