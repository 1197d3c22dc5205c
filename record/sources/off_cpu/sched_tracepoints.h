/* The ids and layouts of the scheduler's tracepoints, which only tracefs tells. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sched_tracepoints {
    uint64_t waking, switching; /* sched:sched_waking and sched:sched_switch */
    uint32_t wakee_offset;      /* of the woken thread's id in the fields of sched_waking */
};

/* Where tracefs is not mounted, a thread mounts it in a namespace that ends with that thread. False
 * if it cannot be read even so. */
bool sched_tracepoints_find(struct sched_tracepoints *found);
