/* Which events are counted and which are sampled, given the options and this machine. */
#pragma once

#include "counters/event.h"
#include "profile/profile.h"
#include "record/options.h"

enum { DEFAULT_FREQUENCY = 999 };

/* Fills `events`, and adds them under the same ids to a profile that has none, with their flags and
 * rates. What had to be left out becomes a remark there. */
MUST_CHECK struct error *select_events(const struct record_options *options, event_list *events,
                                       struct profile *profile);
