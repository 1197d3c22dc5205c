/* A result keeps the words as they were read. Values are worked out when they are asked for, so
 * reading is cheap and a difference is scaled by its own times. */
#pragma once

#include "libprof/prof.h"
#include "libprof/row.h"

struct prof_result {
    struct plan *plan;
    size_t rows;
    bool filled;
    struct row_label *labels;
    uint64_t words[]; /* row after row */
};

MUST_CHECK struct error *result_create(prof_result **result, struct plan *plan, size_t rows);
