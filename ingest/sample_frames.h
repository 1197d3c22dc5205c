/* From a sample to its frames: the kernel's chain, then the user stack. */
#pragma once

#include "ingest/record.h"
#include "ingest/runtimes.h"
#include "unwind/walk.h"

/* Zeroed but for its two modules, it is ready. */
struct unwinder {
    struct unwind_module *kernel, *unknown; /* for frames that lie in no mapping */
    struct walker walker;
    struct unwound result;
};

struct sample_context {
    const address_space *space;
    struct memory_reader memory;     /* as it is now; its `read` may be NULL */
    bool foreign;                    /* the registers are another architecture's */
    bool loading;                    /* the process may still be inside execve */
    struct process_runtime *runtime; /* may be NULL */
    struct call_paths *paths;        /* may be NULL */
};

/* Replaces `result`, which always gets at least one frame. */
MUST_CHECK struct error *unwind_sample(struct unwinder *unwinder,
                                       const struct sample_context *context,
                                       const struct record *record);
/* The same for a sample that the kernel has dropped, from its runtime's innermost frame on. It gets
 * no frame if that is unknown. */
MUST_CHECK struct error *unwind_dropped_sample(struct unwinder *unwinder,
                                               const struct sample_context *context,
                                               const struct record *record);
void unwinder_deinit(struct unwinder *unwinder);
