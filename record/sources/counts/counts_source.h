/* The counts as a source of records. */
#pragma once

#include "record/sources/counts/counts.h"

/* Zeroed but for its context, it needs only an engine before each opening. */
struct counts_source {
    const struct source_context *context;
    const struct counts_engine *engine;
    bool many_exits; /* prof may end all threads at once */
    struct counts counts;
};

struct record_source counts_source(struct counts_source *source);
