/* The PMUs that sysfs describes, with their named events and the terms that fill in a config. */
#pragma once

#include "events/event.h"
#include "events/sysfs.h"

struct pmu {
    char *name, *path;
    uint32_t type;
    int_vec cpus;   /* empty for all */
    bool core;      /* it takes the generic hardware events */
    bool whole_cpu; /* it belongs to a socket or a device, and `cpus` are where to open it */
};

/* Zeroed but for `roots`, it has not been read yet. */
struct pmus {
    const struct event_roots *roots;
    bool loaded;
    VEC(struct pmu) all;
    size_t cores; /* above 1 on a hybrid CPU */
};

/* Does nothing the second time. */
MUST_CHECK struct error *pmus_load(struct pmus *pmus);
void pmus_deinit(struct pmus *pmus);

/* The names of its events that match `pattern`. */
MUST_CHECK struct error *pmu_list_events(const struct pmu *pmu, const char *pattern,
                                         name_vec *names);

/* The config of the event that sysfs calls `name`, or NO_CODE. */
MUST_CHECK struct error *pmu_find_code(const struct pmu *pmu, const char *name, uint64_t *code);

/* Applies "period=N,event=0xc0,edge,..." to an event and one of its parts. Without a `pmu`, only
 * the terms that every event has are known. ERROR_NOT_FOUND means that a term is unknown. */
MUST_CHECK struct error *pmu_apply_terms(const struct pmu *pmu, const char *terms,
                                         struct event_spec *event, struct perf_event_attr *attr);
