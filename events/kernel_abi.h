/* The kernel's interface for events, with what the headers of older systems lack. Whether the
 * running kernel has a feature is found by trying it. */
#pragma once

#include <linux/perf_event.h>

/* Since Linux 6.0, as a member of an enum, which the preprocessor cannot ask for. */
#define PERF_FORMAT_LOST (1U << 4)
