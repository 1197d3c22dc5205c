/* Samples as text in the layout of `perf script`, and a dump of all else that a recording holds. */
#pragma once

#include "analysis/view.h"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_IP = 1 << 7, /* without it, no frame is shown */
    FIELD_SYM = 1 << 8,
    FIELD_DSO = 1 << 9,
    FIELD_SRCLINE = 1 << 10,
    USUAL_FIELDS = (FIELD_SRCLINE - 1) & ~FIELD_PID
};

/* "comm,tid" replaces the fields, and "+pid,-dso" changes them. */
MUST_CHECK struct error *script_fields_parse(const char *text, unsigned *fields);

struct script_options {
    unsigned fields;
    uint64_t most_frames; /* of a chain, without its inline frames; 0 for all */
    bool hide_chains, nanoseconds, header, header_only;
    bool dump;
};

/* The aggregate must have kept its samples. */
MUST_CHECK struct error *script_write(const struct view *view, const struct script_options *options,
                                      FILE *out);
