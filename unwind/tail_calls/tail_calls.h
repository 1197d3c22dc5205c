/* A function that ends by jumping to another leaves no frame. These are found again from the code
 * alone (search.h), once for each pair of a caller's and a callee's address. */
#pragma once

#include "unwind/tail_calls/search.h"

struct restored_frames {
    const struct unwound_frame *at; /* outermost first; valid until the next search */
    size_t count;
    bool by_name; /* they hold only for processes with the same libraries */
};

/* Zeroed, it is empty. It must not outlive the modules of the frames that it was asked about. */
struct tail_calls {
    VEC(struct searched_pair) pairs;
    struct index index;
    frame_vec frames;
};

/* The frames that are missing between two neighbours on a stack. */
MUST_CHECK struct error *tail_calls_between(struct tail_calls *known, const address_space *space,
                                            const struct unwound_frame *caller,
                                            const struct unwound_frame *callee,
                                            struct restored_frames *restored);
void tail_calls_deinit(struct tail_calls *known);
