/* Intel's top-down metrics, such as topdown-retiring, have no counters of their own. They are read
 * from a register that goes with the event `slots`, which must lead their group. */
#pragma once

#include "events/pmu.h"

enum { SLOTS_CODE = 0x0400 };

/* Sets the part's `needs_slots`. */
MUST_CHECK struct error *topdown_mark(const struct pmu *pmu, struct event_part *part);
bool event_needs_slots(const struct event_spec *event);
/* The place of a `slots` that leads the metric's group, or else of one that could; or SIZE_MAX. */
size_t topdown_find_leader(const event_list *events, const struct event_spec *metric);
