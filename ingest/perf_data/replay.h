/* Feeds the records of a perf.data file to the pipeline in time order, as a recorder would have. */
#pragma once

#include "ingest/perf_data/deferred_chains.h"
#include "ingest/perf_data/description.h"
#include "ingest/perf_data/off_cpu.h"
#include "ingest/perf_data/queue.h"
#include "ingest/perf_data/recorded_files.h"
#include "ingest/pipeline.h"

struct replay {
    struct description *description;
    struct memory_sink output;
    struct recorded_files files;
    struct queue queue;
    struct deferred_chains deferred;
    struct buffer joined_chain;
    struct held_exits exits;

    /* It starts with the first record of the kernel's, when a pipe has described itself. */
    uint32_t source; /* NO_ID until then */
    struct pipeline *pipeline;
    uint64_t time_offset;
    bool foreign; /* it is from another architecture */
    size_t known_events, known_build_ids;
    struct id_map event_of_name;

    struct id_map place_of_counter; /* in `last_values` */
    u64_vec last_values;

    uint64_t sample_records, lost_in_rings, lost_by_event, filtered_out, malformed;
    unsigned skipped; /* a bit for each kind of data that is not decoded */
    bool named_idle, has_off_cpu, made_up_times;
    bool high_kernel; /* it lies in the upper half of a 64-bit address space */
};

/* The arguments must outlive it. Deinit is safe on a zeroed one. */
void replay_init(struct replay *replay, struct description *description, const char *symfs,
                 const struct sample_sink *sink, struct warnings *warnings);
void replay_deinit(struct replay *replay);

/* One whole record, the kernel's or perf's own, in the order of the file. */
MUST_CHECK struct error *replay_add(struct replay *replay, struct cursor record);
/* Delivers the rest, and leaves a warning on each thing that it could not use. */
MUST_CHECK struct error *replay_finish(struct replay *replay);
