/* Finds how long each thread ran, was blocked, and waited for a CPU, from the kernel's context
 * switch records: the time between a switch out and the next switch in is a wait, at the stack that
 * was sampled on the way out. A wait is blocked up to its wake-up, and preempted
 * from then on; hidden_delays.h tells when that was, if no record does. It needs no kernel.
 *
 * Nothing grows with the number of switches: short spans are added up over a window, which is a
 * fixed part of the time recorded so far, and a long span is one entry. Time whose state is not
 * known is left out, so a count that is marked incomplete is a lower bound. */
#pragma once

#include "record/rings/reader_turns.h"
#include "record/sources/off_cpu/tracker_state.h"

/* Nothing before `time` is counted. */
void switch_tracker_open(struct switch_tracker *tracker, uint64_t time);
void switch_tracker_deinit(struct switch_tracker *tracker);
/* Takes effect when the records reach `time`. */
MUST_CHECK struct error *switch_tracker_enable(struct switch_tracker *tracker, bool enable,
                                               uint64_t time);

/* A thread that was there at the start, as it was found at `time`. */
MUST_CHECK struct error *switch_tracker_guess(struct switch_tracker *tracker, uint32_t pid,
                                              uint32_t tid, enum thread_state state, uint32_t stack,
                                              uint64_t time);
/* Takes switches, births, exits and execs, after the pipeline has. */
MUST_CHECK struct error *switch_tracker_see(struct switch_tracker *tracker,
                                            const struct record *record, uint64_t time);
/* The stack at which a thread is being switched out. */
MUST_CHECK struct error *switch_tracker_see_stack(struct switch_tracker *tracker, uint32_t tid,
                                                  uint32_t stack, uint64_t time);
/* Whether a wake-up of the thread would be news. */
bool switch_tracker_may_be_woken(const struct switch_tracker *tracker, uint32_t tid);
MUST_CHECK struct error *switch_tracker_wake(struct switch_tracker *tracker, uint32_t tid,
                                             const struct wakeup *wakeup);
/* Gives a wait in progress a better stack, if it still has `stack`. Returns whether it had. */
bool switch_tracker_replace_stack(struct switch_tracker *tracker, uint32_t tid, uint32_t stack,
                                  uint32_t better);
/* A sample has found the thread on a CPU. */
MUST_CHECK struct error *switch_tracker_see_running(struct switch_tracker *tracker, uint32_t tid,
                                                    uint64_t time);
/* The thread lost its CPU at that sample, until its memory had been read. */
void switch_tracker_see_hold(struct switch_tracker *tracker, uint32_t tid,
                             const struct sample *sample);
/* Comes before the thread's switch in at `time`, with the last turn of prof's reader on that CPU.
 */
MUST_CHECK struct error *switch_tracker_see_return(struct switch_tracker *tracker, uint32_t tid,
                                                   struct reader_turn turn, uint64_t time);
/* Likewise, where the thread `from` has just left that CPU. */
MUST_CHECK struct error *switch_tracker_see_handover(struct switch_tracker *tracker, uint32_t from,
                                                     uint32_t tid, uint64_t time);
/* The time that a thread has spent in run queues, or false. It stores the time at which that held.
 */
typedef bool delay_reader(void *context, uint32_t tid, uint64_t *total, uint64_t *time);
/* Uses the readings of the last call, which the records have passed, and takes new ones until
 * `deadline`. */
MUST_CHECK struct error *switch_tracker_read_delays(struct switch_tracker *tracker,
                                                    delay_reader *read, uint64_t deadline);
/* Writes what is held back for a reading now. */
MUST_CHECK struct error *switch_tracker_release(struct switch_tracker *tracker, uint32_t tid,
                                                uint64_t time);
/* Switches of any thread may be missing between these times. */
MUST_CHECK struct error *switch_tracker_lose(struct switch_tracker *tracker, uint64_t from,
                                             uint64_t to);
/* An exit may be missing before this time, but no switch. */
MUST_CHECK struct error *switch_tracker_doubt(struct switch_tracker *tracker, uint64_t time);

/* Now and then writes what is held up to `time`, for a file that will be cut off. */
MUST_CHECK struct error *switch_tracker_catch_up(struct switch_tracker *tracker, uint64_t time);
/* Writes all up to `time`, and the totals, and starts again from there. */
MUST_CHECK struct error *switch_tracker_close(struct switch_tracker *tracker, uint64_t time);
