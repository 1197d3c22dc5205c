/* The types of core of a hybrid CPU, each of which has a PMU of its own. */
#pragma once

#include "events/pmu.h"

#include <sched.h>

/* What a filler counts: cycles, at no privilege level. */
struct perf_event_attr filler_attr(void);
/* For a part whose type of core turns out to lack its event. */
void part_make_filler(struct event_part *part);

/* Before Linux 6.6, Arm's PMUs refuse a generic event that names one of them. They take their own
 * code for it, which sysfs gives. */
MUST_CHECK struct error *core_codes_find(const struct pmu *pmu, const struct perf_event_attr *attr,
                                         struct core_codes *codes);
/* False if the part has no such code, or has taken it already. */
bool part_take_own_code(struct event_part *part);

/* A thread's event gets a counter only while the thread is on its type of core, so a trial has to
 * go there. Zeroed, it has not moved the thread. */
struct core_visit {
    cpu_set_t allowed[8];
    bool moved;
};

/* Moves the calling thread to one of `cpus` that it may use. Returns it, or -1. */
int core_visit_move(struct core_visit *visit, const int_vec *cpus);
MUST_CHECK struct error *core_visit_end(struct core_visit *visit);
