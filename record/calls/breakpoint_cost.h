/* What a breakpoint on an instruction costs the target. That depends on the CPU and the hypervisor,
 * so it is measured, on a function of prof's own. There are two costs: the trap at each call, and
 * on some CPUs, such as AMD's, slower execution of all code near the breakpoint. */
#pragma once

#include "base/warning.h"
#include "events/open.h"

/* `attr` is any such breakpoint. It takes about a millisecond. */
MUST_CHECK struct error *breakpoint_cost_tell(const struct perf_event_attr *attr,
                                              struct warnings *warnings);
