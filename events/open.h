/* The thin layer over perf_event_open: opening, explaining a refusal, reading and scaling. */
#pragma once

#include "events/event.h"

/* A close-on-exec descriptor, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);
/* The error for a failed perf_open() of `what`, with the remedy. */
RETURNS_ERROR struct error *perf_open_error(int errnum, const char *what);

/* An event that counts nothing, which any user may open: a carrier for other records. */
struct perf_event_attr perf_dummy_attr(void);

/* Tries the event on this process, and sets `narrowed` and `unavailable`. It is an error only if
 * the user may not open events at all, or asked for privilege levels that they may not have. */
MUST_CHECK struct error *event_probe(struct event_spec *event);
/* After event_probe(): why the event cannot be sampled, or NULL. It settles `precise`. */
const char *event_probe_sampling(struct event_spec *event);

#define READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct reading {
    uint64_t value, enabled, running;
};

/* Reads a counter opened with READING_FORMAT. `lost` may be NULL; it gets the number of records
 * that the counter's ring dropped, if PERF_FORMAT_LOST was set, and otherwise 0. */
MUST_CHECK struct error *counter_read(int fd, struct reading *reading, uint64_t *lost);

/* Joins the parts of one thread's counter, on several CPUs or PMUs. Each part is enabled for the
 * whole time but runs only while the thread is there, so enabled time is the maximum. */
void reading_join(struct reading *sum, const struct reading *part);
/* Whether the counter had to share the PMU, so that its value is an estimate. */
bool reading_multiplexed(const struct reading *reading);
/* The value, extrapolated to the enabled time. Scale once, after joining. */
uint64_t reading_scaled(const struct reading *reading);
