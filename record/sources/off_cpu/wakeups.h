/* Who woke whom, from the tracepoint sched:sched_waking, which fires in the waker.
 *
 * It is opened on the recorded threads only, so it also tells of the interrupts that happen to hit
 * them, and of no others. Some kernels give it to the events of the thread that is woken as well
 * (__perf_task in include/trace/events/sched.h; Linux 7.3 does not). There it tells of every
 * wake-up, and one between two recorded threads comes twice. */
#pragma once

#include "record/sources/off_cpu/sched_tracepoints.h"
#include "record/sources/off_cpu/switch_tracker.h"
#include "record/sources/source.h"

struct wakeups {
    const struct source_context *context;
    struct switch_tracker *tracker;
    struct sched_tracepoints tracepoints;
    int probe; /* stays open: closing the last event of a tracepoint waits for the whole machine */
    /* A tracepoint's fields number threads as the first pid namespace does. In any other, each
     * switch shows both numbers of its thread. */
    bool translates;
    struct id_map tid_of_global;
};

/* False if this user cannot have the tracepoint. */
bool wakeups_init(struct wakeups *wakeups, const struct source_context *context,
                  struct switch_tracker *tracker);
void wakeups_deinit(struct wakeups *wakeups);

enum { MOST_WAKEUP_RINGS = 2 };

/* Stores the rings to open on a CPU, the first of `size`, and returns how many they are. */
size_t wakeups_plan(struct wakeups *wakeups, struct ring_plan plan, int cpu, size_t size,
                    struct ring_request requests[MOST_WAKEUP_RINGS]);
