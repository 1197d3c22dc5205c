/* Which events are counted and which are sampled, given the options and this machine. */
#pragma once

#include "events/pmu_capacity.h"
#include "profile/profile.h"
#include "record/options.h"

/* Fills `events`, and adds them under the same ids to a profile that has none, with their flags and
 * rates. What had to be left out becomes one of its warnings. */
MUST_CHECK struct error *plan_events(const struct record_options *options, event_list *events,
                                     struct profile *profile);

/* All that the choice asks of a machine, so that it can be tested on made-up ones. */
struct machine {
    struct error *(*probe)(struct event_spec *event);
    const char *(*probe_sampling)(struct event_spec *event);
    struct error *(*fits)(const event_demand *demand, bool as_group, bool *fits);
    bool (*has_watchdog)(void);
};

MUST_CHECK struct error *plan_events_on(const struct machine *machine,
                                        const struct record_options *options, event_list *events,
                                        struct profile *profile);
