/* The ways of getting each thread's counts. docs/counts.md says when each is chosen. */
#pragma once

#include "record/sources/counts/counts.h"

extern const struct counts_engine kernel_engine; /* exiting threads report their counts */
extern const struct counts_engine trace_engine;  /* a counter set on each thread, from its birth */
extern const struct counts_engine family_engine; /* one on each watched thread and its offspring */
extern const struct counts_engine totals_engine; /* the same, with no rows */
extern const struct counts_engine cpu_engine;    /* one on each CPU */

/* Whether this kernel reports each exiting thread's counts. It starts a child process, so call it
 * before any event is open. */
MUST_CHECK struct error *kernel_engine_probe(const int_vec *cpus, bool *works);
