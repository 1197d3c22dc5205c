/* Interpreted code has no build id. Whether a file was edited between two recordings shows in the
 * lines at which its named functions make their calls: an edit moves those below it. */
#pragma once

#include "analysis/call_graph.h"
#include "analysis/verdict.h"

/* A call from a function without a number in its name. Both sides number files and names alike. */
struct call_line {
    uint32_t file, caller, callee, line;
    enum side side;
};

typedef VEC(struct call_line) call_lines;

/* Sorts the calls, and puts into `edited` each file of whose last calls most have moved. */
MUST_CHECK struct error *edited_files_find(call_lines *calls, struct id_map *edited);
