/* Feeds the records of a perf.data file to the pipeline in time order, as a recorder would have. */
#pragma once

#include "ingest/perf_data/description.h"
#include "ingest/perf_data/queue.h"
#include "ingest/pipeline.h"

struct replay {
    struct description *description;
    const char *symfs;
    struct sample_sink sink;
    const struct notes *notes;
    struct queue queue;
    uint64_t written; /* when the file was last written, if the caller knows */

    /* It starts with the first record of the kernel's, when a pipe has described itself. */
    uint32_t source; /* NO_ID until then */
    struct pipeline pipeline;
    size_t known_events, known_build_ids;
    struct id_map event_of_name;

    struct id_map place_of_counter; /* in `last_values` */
    u64_vec last_values;

    uint64_t sample_records, lost_in_rings, lost_by_event, malformed;
    unsigned skipped; /* a bit for each kind of data that is not decoded */
    bool named_idle;
    bool high_kernel; /* it lies in the upper half of a 64-bit address space */
};

/* The arguments must outlive it. Deinit is safe on a zeroed one. */
void replay_init(struct replay *replay, struct description *description, const char *symfs,
                 const struct sample_sink *sink, const struct notes *notes);
void replay_deinit(struct replay *replay);

/* One whole record, the kernel's or perf's own, in the order of the file. */
MUST_CHECK struct error *replay_add(struct replay *replay, struct cursor record);
/* Delivers the rest, and leaves a remark on each thing that it could not use. */
MUST_CHECK struct error *replay_finish(struct replay *replay);
