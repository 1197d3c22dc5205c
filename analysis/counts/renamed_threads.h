/* A thread has one count for all its names, so where --comm keeps only some, its samples share it
 * out. The few that a child takes before its exec belong to the program that it becomes. */
#pragma once

#include "analysis/view.h"

struct renamed_thread {
    uint32_t thread;
    double share;     /* of its counts; under 1 */
    bool is_left_out; /* only such a few are kept */
};

typedef VEC(struct renamed_thread) renamed_threads;

/* Lists the threads that the view does not keep whole. */
MUST_CHECK struct error *renamed_threads_find(const struct view *view, renamed_threads *found);
