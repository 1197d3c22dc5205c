/* Events are opened on the CPUs that are online at the start. This notices when that set changes.
 */
#pragma once

#include "record/sources/counts/counts.h"

/* Warns, once, if the change costs samples or counts, and marks such counts incomplete. */
MUST_CHECK struct error *hotplug_check(struct counts *counts);
