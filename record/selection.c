#include "record/selection.h"

#include "base/file.h"
#include "counters/open.h"

#include <inttypes.h>

static struct error *probe_all(event_list *events)
{
    vec_for_each (event, events)
        TRY(event_probe(event));
    return NULL;
}

static struct error *choose_defaults(const struct record_options *options, event_list *events,
                                     struct profile *profile)
{
    TRY(events_parse(events, "cycles,instructions,task-clock,page-faults"));
    TRY(probe_all(events));
    if (events->at[0].unavailable)
        TRY(profile_add_remark(profile, "no hardware counters here (a VM?), so %s",
                               options->sampling.off ? "cycles and instructions are left out"
                                                     : "task-clock is sampled instead of cycles"));
    for (size_t i = events->len; i-- > 0;) {
        if (events->at[i].unavailable)
            events_remove(events, i);
    }
    return events->len ? NULL : error_new(ERROR_UNSUPPORTED, "this kernel can count no event");
}

static struct error *set_rate(const struct sampling_options *options, const struct event_spec *spec,
                              struct event *event, struct profile *profile)
{
    bool has_term = spec->period || spec->frequency;
    event->period = has_term ? spec->period : options->period;
    if (event->period)
        return NULL;
    event->frequency = has_term ? spec->frequency : options->frequency;
    if (!event->frequency)
        event->frequency = DEFAULT_FREQUENCY;
    uint64_t limit = (uint64_t)file_read_long("/proc/sys/kernel/perf_event_max_sample_rate", -1);
    if (event->frequency <= limit)
        return NULL;
    event->frequency = limit;
    return profile_add_remark(
        profile, "sampling at %" PRIu64 " Hz, the limit in kernel.perf_event_max_sample_rate",
        limit);
}

static struct error *add_event(const struct sampling_options *options,
                               const struct event_spec *spec, struct profile *profile)
{
    struct event event = {.flags = EVENT_COUNTED};
    TRY(profile_intern(profile, spec->name, &event.name));
    if (event_is_clock(spec))
        event.flags |= EVENT_CLOCK;
    if (event_leaves_out_kernel(spec))
        event.flags |= EVENT_USER_SAMPLES | (event_is_clock(spec) ? 0 : EVENT_USER_COUNTS);
    if (spec->narrowed)
        event.flags |= EVENT_NARROWED;

    bool sampled = !options->off && (!profile->events.len || spec->period || spec->frequency);
    if (spec->unavailable && sampled)
        return error_new(ERROR_UNSUPPORTED,
                         "cannot sample %s: %s\nPut an event that works here first, such as "
                         "-e task-clock,%s.",
                         spec->name, spec->unavailable, spec->name);
    if (spec->unavailable)
        TRY(profile_add_remark(profile, "%s is unavailable: %s", spec->name, spec->unavailable));
    if (sampled) {
        event.flags |= EVENT_SAMPLED;
        TRY(set_rate(options, spec, &event, profile));
    }
    return vec_push(&profile->events, event);
}

struct error *select_events(const struct record_options *options, event_list *events,
                            struct profile *profile)
{
    vec_for_each (list, &options->events)
        TRY(events_parse(events, *list));
    TRY(events->len ? probe_all(events) : choose_defaults(options, events, profile));
    bool narrowed = false;
    vec_for_each (spec, events) {
        TRY(add_event(&options->sampling, spec, profile));
        narrowed |= spec->narrowed && !spec->unavailable &&
                    !(options->sampling.off && event_is_clock(spec));
    }
    if (narrowed)
        TRY(profile_add_remark(profile, "user space only (:u); the kernel needs root or "
                                        "kernel.perf_event_paranoid=1"));
    return NULL;
}
