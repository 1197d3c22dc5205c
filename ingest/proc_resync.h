/* What is done after thread and mapping records were lost.
 *
 * Any process may have called exec or replaced a library meanwhile, so all mappings and names are
 * forgotten. A process or thread that is sampled again is looked up in /proc. That tells of the
 * present, and the records are behind it, so it is used only once they have caught up. Samples in
 * between have no names. */
#pragma once

#include "record/rings/ring.h"

struct pipeline;

/* What has been learnt of a process's mappings, or of a thread's name, since the last gap. */
struct lookup {
    uint32_t id;  /* pid or tid */
    uint64_t due; /* when /proc was read, or 0 */
    bool known;
    VEC(struct record) records; /* each owns its text */
};

struct lookups {
    VEC(struct lookup) all;
    struct id_map at;
};

struct repair {
    uint64_t doubt_until; /* the end of the last gap; 0 if there has been none */
    struct lookups processes, threads;
    bool told;
};

void repair_deinit(struct repair *repair);
/* To be called before the pipeline handles a record, if it is a RECORD_GAP or `doubt_until` is set.
 * Stores whether the pipeline should go on with it. */
MUST_CHECK struct error *repair_see(struct pipeline *pipeline, struct repair *repair,
                                    const struct record *record, bool *usable);
