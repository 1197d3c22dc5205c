/* The ways of getting each thread's counts. docs/counts.md says when each is chosen. */
#pragma once

#include "record/sources/counts/counts.h"

extern const struct counts_engine kernel_engine; /* exiting threads report their counts */
extern const struct counts_engine
    births_engine;                              /* a counter set on each thread, soon after birth */
extern const struct counts_engine trace_engine; /* the same, with ptrace holding it until then */
extern const struct counts_engine family_engine; /* one on each watched thread and its offspring */
extern const struct counts_engine totals_engine; /* the same, with no rows */
extern const struct counts_engine cpu_engine;    /* one on each CPU */

/* Whether this kernel reports each exiting thread's counts. It starts a child process, so call it
 * before any event is open. */
MUST_CHECK struct error *kernel_engine_probe(const int_vec *cpus, bool *works);
/* Stores the births engine; or, with a warning, the family engine if the CPU has no room for it. */
MUST_CHECK struct error *births_engine_if_fitting(const struct source_context *context,
                                                  const struct counts_engine **engine);
/* The same, after ptrace was refused for a process. */
MUST_CHECK struct error *counts_do_without_tracing(const struct source_context *context, pid_t pid,
                                                   const struct counts_engine **engine);
