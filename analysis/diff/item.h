/* What one side of a diff spent under one name, before it is matched. */
#pragma once

#include "analysis/verdict.h"
#include "analysis/view.h"

struct item {
    uint32_t name, object; /* in the diff's names */
    const char *path;
    uint32_t routine; /* NO_ID for a row of a rollup that is no function */
    enum side side;
    bool same_build; /* its object is also the other side's */
    struct cost cost;
};

typedef VEC(struct item) item_vec;
