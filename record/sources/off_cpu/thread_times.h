/* Adds one thread's time to its states and its waits, and writes them window by window. The tracker
 * says which state it is in. */
#pragma once

#include "record/sources/off_cpu/tracker_state.h"

static inline bool cause_is_hole(enum wake_cause cause)
{
    return cause == WAKE_LOST || cause == WAKE_PAUSED;
}

uint64_t tracker_window_at(const struct switch_tracker *tracker, uint64_t time);
MUST_CHECK struct error *times_close_window(struct switch_tracker *tracker,
                                            struct thread_times *times, bool last);
/* Splits the waits with unseen wake-ups, by a reading that is older than `time` or else by a guess,
 * and writes what was held back for them. */
MUST_CHECK struct error *times_release(struct switch_tracker *tracker, struct thread_times *times,
                                       uint64_t time);
MUST_CHECK struct error *times_log_open(struct switch_tracker *tracker, struct thread_times *times);
/* Writes that the present wait is under way, if that is news. */
MUST_CHECK struct error *times_tell_open(struct switch_tracker *tracker,
                                         struct thread_times *times);
/* `last` writes the present wait too, as far as it has come. */
MUST_CHECK struct error *times_flush_log(struct switch_tracker *tracker, struct thread_times *times,
                                         bool last);
/* Leaves the time up to `time` out. */
MUST_CHECK struct error *times_skip(struct switch_tracker *tracker, struct thread_times *times,
                                    uint64_t time);
/* The thread has been in its state up to `time`. `woken_unseen`: it was blocked, and now runs. */
MUST_CHECK struct error *times_advance(struct switch_tracker *tracker, struct thread_times *times,
                                       uint64_t time, bool woken_unseen);
void times_deinit(struct thread_times *times);
