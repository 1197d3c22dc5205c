/* How the user wants samples taken. Zero is the default everywhere. */
#pragma once

#include "base/util.h"

enum { DEFAULT_FREQUENCY = 999 };

enum call_graph_mode { CALL_GRAPH_DWARF, CALL_GRAPH_NONE, CALL_GRAPH_FP };

struct sampling_options {
    bool off;
    bool off_cpu;
    bool native; /* leave out the frames of language runtimes */
    uint64_t frequency, period;
    enum call_graph_mode call_graph;
    uint64_t stack_copy; /* bytes */
    uint64_t ring_size;  /* bytes; a power of two */
};
