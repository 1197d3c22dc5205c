/* The CPU makers' own event names, through libpfm4. Its tables are set up at the first call here,
 * and calls take turns, since the library is not thread-safe. */
#pragma once

#include "events/event.h"

enum vendor_match {
    VENDOR_UNKNOWN,
    VENDOR_MALFORMED, /* the event exists, but not with these unit masks or attributes */
    VENDOR_OTHER_CPU,
    VENDOR_FOUND,
};

struct vendor_event {
    enum vendor_match match;
    const char *problem;         /* if it is malformed */
    struct perf_event_attr attr; /* with any rate and precision that its attributes ask for */
};

struct vendor_event vendor_parse(const char *name);

struct vendor_visitor {
    struct error *(*visit)(void *context, const char *name, const char *description);
    void *context;
};

/* Visits "PMU::EVENT[:MASK]" for this machine's CPU. The visitor must not call back here. */
MUST_CHECK struct error *vendor_walk(struct vendor_visitor visitor);
/* What libpfm4 takes this machine's CPU for, or NULL. */
const char *vendor_cpu(void);
