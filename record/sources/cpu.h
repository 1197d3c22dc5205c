/* Opens the events that take samples, and the one that reports mappings and threads. That has
 * rings of its own, so that a flood of samples cannot push its records out. */
#pragma once

#include "ingest/pipeline.h"
#include "record/options.h"
#include "record/rings/budget.h"
#include "record/rings/rings.h"

struct sampler_setup {
    const struct sampling_options *options;
    const event_list *events; /* the profile has them under the same ids */
    const struct watch *watch;
    struct pipeline *pipeline;
    struct rings *rings;
};

/* Fills in what sampling asks of the budget. */
void sampler_state_needs(const struct sampler_setup *setup, struct ring_needs *needs);
/* Adds the rate of `event`, and what a sample is to hold. */
void sampler_ask_for_samples(const struct sampling_options *options, const struct event *event,
                             const struct ring_plan *plan, struct perf_event_attr *attr);
MUST_CHECK struct error *sampler_open(const struct sampler_setup *setup,
                                      const struct ring_plan *plan);
