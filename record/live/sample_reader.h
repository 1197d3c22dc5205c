/* The reader on one CPU. While it is armed, each sample there wakes it, and it takes a snapshot of
 * what the sampled thread needs. The recorder's main thread finds that later, with the sample.
 *
 * A ring wakes its waiters only at its watermark, which is fixed. But an event whose descriptor has
 * O_ASYNC signals at every overflow (__perf_event_overflow() in kernel/events/core.c), and that can
 * be turned on and off at any time.
 *
 * It also makes up for the samples that an ordinary user is denied in the kernel, where a snapshot
 * alone gives the stack: see kernel_ticks.h. */
#pragma once

#include "record/live/handover.h"
#include "record/live/needs.h"
#include "record/rings/errand_thread.h"
#include "record/rings/rings.h"

struct sample_reader;

/* For the CPU's rings of samples with stacks. Stores NULL if it has none, or prof may not run
 * there. The first three outlive it. */
MUST_CHECK struct error *sample_reader_create(struct rings *rings, struct live_needs *needs,
                                              handover_vec *handovers, int cpu,
                                              struct errand_thread *parent,
                                              struct sample_reader **reader);
void sample_reader_destroy(struct sample_reader *reader);
void sample_reader_arm(struct sample_reader *reader, bool armed);
/* While this is on, it also reads above a full copy of whose thread nothing is known yet. */
void sample_reader_guess(struct sample_reader *reader, bool guesses);
/* Hands over the samples up to a time that it has made up for, and that no later one has. */
MUST_CHECK struct error *sample_reader_catch_up(struct sample_reader *reader, uint64_t time);
/* The errno of a read that was not allowed, or 0. */
int sample_reader_refusal(const struct sample_reader *reader);
