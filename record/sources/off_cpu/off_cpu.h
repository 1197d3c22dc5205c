/* --off-cpu: where each thread's time goes. Switch records give any user the counts `running`,
 * `blocked` and `preempted`. A user who may sample the kernel also gets the stack of each wait, as
 * the event `off-cpu`, and with the running stacks as `wall`.
 *
 * Without the option `waits` is NULL, and every function here does nothing. Times are the
 * profile's. */
#pragma once

#include "record/sources/cpu.h"

struct off_cpu;

/* Adds its events to the pipeline's profile, after those that the user chose. */
MUST_CHECK struct error *off_cpu_create(const struct record_options *options,
                                        struct pipeline *pipeline, struct sample_sink sink,
                                        struct off_cpu **waits);
void off_cpu_destroy(struct off_cpu *waits);

/* Opens its rings. It may be called again after all rings were closed. */
MUST_CHECK struct error *off_cpu_open(struct off_cpu *waits, const struct sampler_setup *setup,
                                      const struct ring_plan *plan);
/* Call this once the pipeline knows the watched threads, before any record is drained. */
MUST_CHECK struct error *off_cpu_start(struct off_cpu *waits, uint64_t time);
/* Starts or pauses the measuring, from `time` on. A failure is told when the tracker close. */
void off_cpu_enable(struct off_cpu *waits, bool enable, uint64_t time);

/* These take each record about threads after the pipeline has, and each of its samples. */
MUST_CHECK struct error *off_cpu_see_record(struct off_cpu *waits, const struct record *record);
MUST_CHECK struct error *off_cpu_see_sample(struct off_cpu *waits, const struct sample *sample);

/* Ends a recording at `time`, up to which the rings were drained: adds what is still open, and the
 * totals. Waits in progress go on from there. */
MUST_CHECK struct error *off_cpu_close_interval(struct off_cpu *waits, uint64_t time);
/* After that, once the pipeline has a fresh profile with the same events and the living threads:
 * copies the stacks of waits in progress from the old one. */
MUST_CHECK struct error *off_cpu_carry_over(struct off_cpu *waits, const struct profile *old);
