/* Since Linux 6.19 a sample's call chain can end in PERF_CONTEXT_USER_DEFERRED and a cookie. The
 * user frames come when the thread next returns to user space, in a record with that cookie, and
 * belong to every sample of that stay in the kernel. Such samples wait here for them. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/index.h"
#include "ingest/record.h"

enum { RECORD_CALLCHAIN_DEFERRED = 22 };

struct deferred_thread {
    uint64_t cookie;
    struct buffer samples; /* each is its event, its size and its bytes */
};

/* Zeroed but for `deliver` and `context`, it is ready. */
struct deferred_chains {
    /* Gets a sample back. `user` has the words of its user frames, or is NULL if they never came.
     */
    struct error *(*deliver)(void *context, uint32_t event, struct cursor sample,
                             const struct cursor *user);
    void *context;
    VEC(struct deferred_thread) threads;
    struct id_map place_of_tid;
    size_t held;
};

bool sample_is_deferred(const struct sample_record *sample);

/* Copies a deferred sample; `record` is what `bytes` decode to. */
MUST_CHECK struct error *deferred_hold(struct deferred_chains *chains, uint32_t event,
                                       const struct record *record, struct cursor bytes);
/* Takes the whole of a RECORD_CALLCHAIN_DEFERRED. */
MUST_CHECK struct error *deferred_complete(struct deferred_chains *chains, uint32_t tid,
                                           struct cursor bytes);
/* Delivers all that still waits. */
MUST_CHECK struct error *deferred_give_up(struct deferred_chains *chains);
void deferred_chains_deinit(struct deferred_chains *chains);

/* Makes the chain of a deferred sample whole, in `room`. */
MUST_CHECK struct error *deferred_join(struct sample_record *sample, struct cursor user,
                                       struct buffer *room);
