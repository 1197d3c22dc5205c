/* Events are opened on the CPUs that are online at the start. This notices when that set changes.
 */
#pragma once

#include "record/sources/counts/counts.h"

/* Adds a remark if the change costs samples or counts, and marks such counts incomplete. `told`
 * starts as false, and keeps it to one remark. */
MUST_CHECK struct error *hotplug_check(const struct watch *watch, struct counts *counts,
                                       bool *told);
