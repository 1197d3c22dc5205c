/* The source of CPU samples. It also opens the event that reports mappings and threads, which has
 * rings of its own, so that a flood of samples cannot push its records out. */
#pragma once

#include "record/sources/source.h"

MUST_CHECK struct error *cpu_source_create(const struct source_context *context,
                                           struct record_source *source);

/* Adds the rate of `event`, and what a sample is to hold. */
void ask_for_samples(const struct sampling_options *options, const struct event *event,
                     const struct ring_plan *plan, struct perf_event_attr *attr);
