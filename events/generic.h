/* The names that the kernel knows on every machine: hardware, cache and software events. */
#pragma once

#include "events/event.h"

struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* Steps through the hardware and software events, from NULL to NULL. */
const struct generic_event *generic_event_after(const struct generic_event *previous);

enum { CACHE_EVENTS = PERF_COUNT_HW_CACHE_MAX * PERF_COUNT_HW_CACHE_OP_MAX * 2 };

struct cache_name {
    char text[32];
};
/* The usual name of each cache event below CACHE_EVENTS, such as L1-dcache-load-misses. */
struct cache_name generic_cache_name(unsigned number);

/* Sets the type and config, if `name` is a hardware, software or cache event. */
bool generic_parse(const char *name, struct perf_event_attr *attr);
/* The same for "r1a8". */
bool generic_parse_raw(const char *name, struct perf_event_attr *attr);
