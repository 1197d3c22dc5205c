/* Every event that has a name on this machine, whether or not it can be opened. */
#pragma once

#include "events/event.h"

enum event_kind {
    KIND_HARDWARE,
    KIND_CACHE,
    KIND_SOFTWARE,
    KIND_PMU,
    KIND_VENDOR,
    KIND_TRACEPOINT,
    EVENT_KINDS
};

struct catalog_entry {
    enum event_kind kind;
    char *name; /* as -e takes it */
    char *description;
};

typedef VEC(struct catalog_entry) event_catalog;

MUST_CHECK struct error *catalog_load(const struct event_roots *roots, event_catalog *catalog);
void catalog_deinit(event_catalog *catalog);
const char *event_kind_name(enum event_kind kind);
