/* The samples of `perf record --off-cpu`. A BPF program adds up the time of each stack, and perf
 * writes the sums at its end, when the processes have gone. Since Linux 6.16 a long wait is a
 * sample of its own too, and each sample has its real fields inside its raw data. */
#pragma once

#include "base/cursor.h"
#include "base/index.h"
#include "ingest/record.h"

/* Takes thread, weight and call chain from the raw data, if `attr` has any. `bytes` are those of
 * the whole record. False if they are malformed. */
bool off_cpu_unpack(const struct perf_event_attr *attr, struct cursor bytes, struct record *record);

/* An exit frees the mappings that the sums need for their names, so exits wait until the end.
 * Zeroed, it holds none. */
struct held_exits {
    VEC(struct record) records; /* one whose tid has been used again has the type 0 */
    struct id_map place_of_tid;
};

MUST_CHECK struct error *held_exits_add(struct held_exits *exits, const struct record *exit);
/* Stores the exit of the thread that last had `tid`, and forgets it. False if none is held. */
bool held_exits_take(struct held_exits *exits, uint32_t tid, struct record *exit);
void held_exits_deinit(struct held_exits *exits);
