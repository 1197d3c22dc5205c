/* What is done after thread and mapping records were lost.
 *
 * Any process may have called exec or replaced a library meanwhile, so all mappings and names are
 * forgotten. A process or thread that is sampled again is looked up in /proc. That tells of the
 * present, and the records are behind it, so it is used only once they have caught up. Samples in
 * between have no names. */
#pragma once

#include "ingest/generated.h"
#include "ingest/threads.h"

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

/* Zeroed but for what it works on, it is ready. */
struct resync {
    const struct host *host;
    struct threads *table;
    struct modules *modules;
    struct generated *generated;
    uint64_t time_offset;

    uint64_t gap_end; /* of the last gap; 0 if there has been none */
    struct lookups processes, threads;
};

void resync_deinit(struct resync *resync);
void resync_open_gap(struct resync *resync, uint64_t gap_end);

/* Once `gap_end` is set, these come before each record is used. The first stores whether the
 * sample's process has its mappings, and the second whether the record is to be used at all. */
MUST_CHECK struct error *resync_see_sample(struct resync *resync, const struct record *sample,
                                           bool *mapped);
MUST_CHECK struct error *resync_see_task_record(struct resync *resync, const struct record *record,
                                                bool *usable);
