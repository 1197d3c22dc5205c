/* The kernel's tracepoints, "SYSTEM:NAME", as tracefs lists them. */
#pragma once

#include "events/event.h"

/* NULL if tracefs can be read; otherwise "WHY NOT (REMEDY)". */
const char *tracepoints_blocked(const struct event_roots *roots);

/* The length of the "SYSTEM:NAME" that `text` starts with, or 0. */
size_t tracepoint_name_length(const char *text);

struct tracepoint_visitor {
    struct error *(*visit)(void *context, const char *name, const char *id_path);
    void *context;
};

/* Visits, and counts, those that match the start of `pattern`: in any letter case, with * and ?. */
MUST_CHECK struct error *tracepoints_walk(const struct event_roots *roots, const char *pattern,
                                          struct tracepoint_visitor visitor, size_t *matches);

/* Whether it fires with the registers of user space, and so counts when the kernel is left out. */
bool tracepoint_in_user_space(const char *name);
