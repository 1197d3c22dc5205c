/* An event as perf_event_open wants it. */
#pragma once

#include "base/vec.h"
#include "events/kernel_abi.h"

#define NO_CODE UINT64_MAX

/* How one type of core of a hybrid CPU spells a generic event, and cycles; either may be NO_CODE.
 */
struct core_codes {
    uint32_t pmu_type;
    uint64_t event, cycles;
};

/* An event on one PMU. A hybrid CPU has a part for each type of core, and their counts add up. */
struct event_part {
    struct perf_event_attr attr; /* what to count and at which privilege levels; nothing else */
    int_vec cpus;                /* where it can count; empty for everywhere */
    /* It counts nothing, on a type of core that lacks the event. Its running time keeps the time
     * spent there from being taken for multiplexing. */
    bool filler;
    bool
        needs_slots; /* one of Intel's top-down metrics, which opens only in a group led by slots */
    struct core_codes own;
    uint32_t generic_type; /* with `generic_config`, what `attr` was before it took `own.event` */
    uint64_t generic_config;
    bool recoded;
};

enum { PRECISE_HIGHEST = 4 };

struct event_spec {
    char *name; /* as typed */
    VEC(struct event_part) parts;
    uint64_t period, frequency; /* from a term, which asks for samples; else 0 */
    unsigned group;             /* members of one {...} share a number above 0 */
    bool scope_given;           /* a modifier chose the privilege levels */
    bool kernel_only;           /* it never happens in user space */
    bool whole_cpu;             /* its PMU belongs to a socket, and cannot follow a thread */
    char *unit;                 /* what one count is worth, if sysfs says; else NULL */
    char *function;   /* of calls:FUNCTION, whose breakpoint has no real address yet; else NULL */
    unsigned precise; /* for the sampler: 0 to 3, or PRECISE_HIGHEST until it is probed */
    bool pin_sampler; /* the sampler keeps its counter while others take turns */

    /* Set by event_probe(), unless the name alone shows that it is unavailable. */
    bool narrowed;           /* the kernel is left out, for lack of privilege */
    bool some_cores_lack;    /* a filler stands in for it on a type of core: counts are too low */
    const char *unavailable; /* why it cannot count here, or NULL */
};

typedef VEC(struct event_spec) event_list;

/* Where the kernel describes its events. */
struct event_roots {
    const char *pmus;
    const char *tracing[2]; /* the first that can be read is used */
};

extern const struct event_roots host_event_roots;

void event_deinit(struct event_spec *event);
void events_remove(event_list *events, size_t at);
void events_deinit(event_list *events);

/* The part that counts on `cpu`, or NULL. */
const struct event_part *event_part_on(const struct event_spec *event, int cpu);
const struct perf_event_attr *event_attr_on(const struct event_spec *event, int cpu);
/* Whether it is that one of the kernel's generic events, however its PMU had to be told. */
bool event_is_generic(const struct event_spec *event, uint32_t type, uint64_t config);
/* Whether it measures nanoseconds. A clock counts kernel time even when it may not sample there. */
bool event_is_clock(const struct event_spec *event);
bool event_leaves_out_kernel(const struct event_spec *event);
/* Whether it takes one of a PMU's counters, and so can be multiplexed. */
bool event_uses_pmu(const struct event_spec *event);
/* Turns a copy of one of the event's parts into its sampler's, but for the rate and the records. */
void event_prepare_sampler(const struct event_spec *event, struct perf_event_attr *attr);
