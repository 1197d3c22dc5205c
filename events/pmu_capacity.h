/* What fits the PMU at once. Nothing tells a program that: it depends on the model, hyperthreading,
 * the NMI watchdog, a hypervisor, and which counters each event may use. So it is tried. */
#pragma once

#include "events/event.h"

/* Counters that are wanted together. An event that is also sampled stands in it twice. */
typedef VEC(const struct event_spec *) event_demand;

/* Whether all of them run all the time, on each type of core. `as_group` asks whether the kernel
 * schedules them as one group. It opens them for a moment on the calling thread. */
MUST_CHECK struct error *demand_fits(const event_demand *demand, bool as_group, bool *fits);

bool nmi_watchdog_is_on(void);
