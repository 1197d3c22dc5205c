/* What is worked out once for each instruction of generated code: the frames that it stands for,
 * and the way to its caller. */
#pragma once

#include "unwind/runtimes/hotspot/metadata.h"

/* The address is in the blob's code. A site has no frames if it is the interpreter's, whose frames
 * are on the stack, or if its methods cannot be read. */
MUST_CHECK struct error *site_at(struct metadata *metadata, struct blob *blob, uint64_t address,
                                 bool returned_to, struct site *site);
