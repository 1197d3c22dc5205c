/* What the user asked the recorder for. Zero is the default everywhere. */
#pragma once

#include "base/vec.h"

enum call_graph { CALL_GRAPH_DWARF, CALL_GRAPH_NONE };

enum count_engine { ENGINE_AUTO, ENGINE_KERNEL, ENGINE_OFF };

struct sampling_options {
    bool off;
    uint64_t frequency, period;
    enum call_graph call_graph;
    uint64_t stack_copy; /* bytes */
    uint64_t ring_size;  /* bytes; a power of two */
};

struct record_options {
    char **command;
    string_vec events; /* each a list, as -e takes it */
    struct sampling_options sampling;
    enum count_engine engine;
    const char *output; /* NULL writes no file */
};
