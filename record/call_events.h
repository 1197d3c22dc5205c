/* `-e calls:FUNCTION` is a hardware breakpoint on the function's first instruction. Any user may
 * have one, it changes no code, and the kernel counts it for each thread like any other event. A
 * uprobe event would need root, and new threads cannot inherit it.
 *
 * A breakpoint needs an address, so a command first loads its libraries (load_pause.h). */
#pragma once

#include "record/measurement.h"

bool any_call_events(const event_list *events);

/* Gives each its address, before the measurement opens, and its function's whole name. If the
 * subject is a command that is not static, that is left waiting after its exec. */
MUST_CHECK struct error *call_events_prepare(const struct record_options *options,
                                             struct measurement *measurement,
                                             struct target *target);
