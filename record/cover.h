/* Opens the events on every thread of running processes, exactly once, without stopping any.
 *
 * A thread on which they are opened is a *root*, and whatever it starts later inherits them. But a
 * child copies its parent's events early in clone(), and shows in /proc and in a FORK record only
 * at its end. So one whose clone() overlaps the opening has some, all or none, and nothing tells
 * which.
 *
 * 1. The events that report births are opened first. So a thread that has inherited any other event
 *    has a FORK record, and one without a record can safely be made a root.
 * 2. A root has *settled* once it is known to have left any such clone(): it has been seen asleep,
 *    or has had a child, or has run for a while. A child from before that is *in doubt*, and so is
 *    all that it starts.
 * 3. A thread in doubt gets a moment to end. If it does not, its root's events are closed, which
 *    takes them from all its offspring, and those are covered afresh.
 *
 * It is over when /proc lists no other threads than roots and their sure offspring. */
#pragma once

#include "record/measurement.h"

/* The measurement is open, on no task. More processes may be added to `pids`: with `tree`, all
 * their descendants. Stores the threads
 * that live at the end, up to which it has taken the thread records out of the rings. If threads
 * start too fast to be caught, that is a warning, and the totals are incomplete. */
MUST_CHECK struct error *cover_processes(struct measurement *measurement, int_vec *pids, bool tree,
                                         task_list *threads);
