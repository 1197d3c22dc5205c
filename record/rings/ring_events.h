/* The events that write to one ring: one for each watched task, all on the ring's CPU. */
#pragma once

#include "record/rings/ring.h"

/* Opens the event that is to own the ring's mapping, and stores whether `task` has ended. Older
 * kernels lack parts of the ring's attributes, which this takes out. */
MUST_CHECK struct error *ring_open_first(struct ring *ring, pid_t task, int group_fd, bool *ended);
/* The same for a ring whose tasks come later. It is owned by an event on prof that never runs. */
MUST_CHECK struct error *ring_open_placeholder(struct ring *ring);
/* Sets `ended` if the task has. */
MUST_CHECK struct error *ring_add_task(struct ring *ring, pid_t task, bool *ended);
/* Whatever the task has started loses the event too. */
void ring_remove_task(struct ring *ring, pid_t task);
void ring_close_events(struct ring *ring);

/* Opens a sampling ring's event once more for each task, now and later, with another period, and
 * off. */
MUST_CHECK struct error *ring_open_side_sampler(struct ring *ring, enum side side, uint64_t period);

/* For one of the samplers of a ring that has side samplers, and so no extra descriptors. */
void task_events_toggle(const task_events *events, bool enable);
/* For all but the side samplers. */
void ring_enable(struct ring *ring, bool enable);
/* Has each sample send SIGIO to one of prof's threads; for 0, to none. */
void ring_signal_samples(const struct ring *ring, pid_t tid);
/* The records that the kernel has had no room for, where it counts them. */
MUST_CHECK struct error *ring_read_refused(const struct ring *ring, uint64_t *refused);
