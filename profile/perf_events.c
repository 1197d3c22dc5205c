#include "profile/perf_events.h"

struct error *warn_of_made_up_times(struct profile *profile)
{
    return warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                        "perf adds up " PERF_OFF_CPU_EVENT " without saying when it was spent, so "
                        "those sums stand at the end of the run");
}

static const char *name_of(const struct profile *profile, uint32_t event)
{
    return profile_string(profile, profile->events.at[event].name);
}

static bool is_of_waits(const char *event)
{
    return strcmp(event, "off-cpu") == 0 || strcmp(event, "wall") == 0;
}

void prefer_work_to_waits(struct profile *profile)
{
    const uint32_t first = profile_choose_event(profile, NULL, EVENT_SAMPLED);
    if (first == NO_ID || !is_of_waits(name_of(profile, first)))
        return;
    for (uint32_t id = 0; id < profile->events.len; id++) {
        if (profile->events.at[id].flags & EVENT_SAMPLED && !is_of_waits(name_of(profile, id))) {
            profile->events.at[id].flags |= EVENT_PREFERRED;
            return;
        }
    }
}

struct error *prefer_busiest_kind_of_core(struct profile *profile, const u64_vec *samples)
{
    uint32_t first = profile_choose_event(profile, NULL, EVENT_SAMPLED), busiest = first;
    const char *after_pmu = first < samples->len ? strchr(name_of(profile, first), '/') : NULL;
    uint64_t all = 0;
    for (uint32_t id = 0; after_pmu && id < samples->len; id++) {
        const char *other = strchr(name_of(profile, id), '/');
        if (!other || strcmp(other, after_pmu) != 0)
            continue;
        all += samples->at[id];
        /* Of several files, the first decides. */
        if (samples->at[id] > samples->at[busiest] && profile->sources.len == 1)
            busiest = id;
    }
    if (!after_pmu || all == samples->at[busiest])
        return NULL;
    profile->events.at[busiest].flags |= EVENT_PREFERRED;
    return warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                        "perf records each kind of core as an event of its own, and a report shows "
                        "one: %s, with %.1f%% of the samples, unless -e chooses another",
                        name_of(profile, busiest),
                        100 * (double)samples->at[busiest] / (double)all);
}
