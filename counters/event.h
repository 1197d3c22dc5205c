/* Event names as -e takes them, turned into what perf_event_open wants. */
#pragma once

#include "base/vec.h"

#include <linux/perf_event.h>

/* An event on one PMU. A hybrid CPU has a part for each type of core, and their counts add up. */
struct event_part {
    struct perf_event_attr attr; /* what to count and at which privilege levels; nothing else */
    int_vec cpus;                /* where it can count; empty for everywhere */
};

struct event_spec {
    char *name; /* as typed */
    VEC(struct event_part) parts;
    uint64_t period, frequency; /* from a term, which asks for samples; else 0 */
    unsigned group;             /* members of one {...} share a number above 0 */
    bool scope_given;           /* a modifier chose the privilege levels */

    /* Set by event_probe(). */
    bool narrowed;           /* the kernel is left out, for lack of privilege */
    const char *unavailable; /* why it cannot count here, or NULL */
};

typedef VEC(struct event_spec) event_list;

/* Appends the events of "A,B,...". An event that the list already has by name is not repeated. */
MUST_CHECK struct error *events_parse(event_list *events, const char *text);
void events_remove(event_list *events, size_t at);
void events_deinit(event_list *events);

/* The part that counts on `cpu`, or NULL. */
const struct perf_event_attr *event_attr_on(const struct event_spec *event, int cpu);
/* Whether it measures nanoseconds. A clock counts kernel time even when it may not sample there. */
bool event_is_clock(const struct event_spec *event);
bool event_leaves_out_kernel(const struct event_spec *event);
