/* From a sample to its frames: the kernel's chain, then the user stack. */
#pragma once

#include "record/unwind/walk.h"

/* Zeroed but for `modules`, it is ready. */
struct unwinder {
    struct modules *modules;
    struct general_walker *general;
    struct unwound result;
};

/* Replaces `result`, which always gets at least one frame. */
MUST_CHECK struct error *unwind_sample(struct unwinder *unwinder, const address_space *space,
                                       const struct record *record);
void unwinder_deinit(struct unwinder *unwinder);
