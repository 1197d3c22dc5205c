/* The two kinds of line that `perf script` and `prof script` print: a sample's heading, and a
 * frame.
 *
 *     Web Content  4821/4825  [001] 1234.103211:    1001001 cycles:u:
 *             1180 parse+0x20 (/usr/bin/app)
 *
 * perf's -F can leave out any field. The parsers cut up their line, and point into it. */
#pragma once

#include "base/util.h"

struct script_heading {
    const char *thread, *event; /* "" if absent */
    uint32_t pid, tid, cpu;     /* the last is NO_ID if absent */
    uint64_t time, period;      /* 0 if absent */
    char *rest;                 /* the leaf, if there is no call chain; or what a tracepoint says */
};

struct script_frame {
    uint64_t address;
    const char *name, *object; /* "" if absent */
    bool inlined, has_offset;
};

/* Whether the line has a time, or an event after a number: no other kind of line does. */
bool script_line_is_heading(const char *line);
/* Without either, the line is taken for a thread's name and ids. */
void script_parse_heading(char *line, struct script_heading *heading);

/* Whether it is indented, and starts with an address. */
bool script_line_is_frame(const char *line);
void script_parse_frame(char *line, struct script_frame *frame);
