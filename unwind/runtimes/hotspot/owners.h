/* Chooses the inlined method for code that takes long and has no scope: a loop, or the call of a
 * stub. It goes by the scopes around it and their methods' bytecodes. The choice may be too far
 * out, but is seldom a method that the code is not in.
 *
 * `next` is the scope that follows the address in the flow of control, or 0. The owner's bytecode
 * is NO_BYTECODE if only its method is known. */
#pragma once

#include "unwind/runtimes/hotspot/metadata.h"

/* The owner's method is 0 if the address is in no loop. */
MUST_CHECK struct error *owner_of_loop(struct metadata *metadata, struct blob *blob,
                                       uint64_t address, uint32_t next, struct scope *owner);
MUST_CHECK struct error *owner_of_call(struct metadata *metadata, struct blob *blob,
                                       uint64_t address, uint32_t next, struct scope *owner);
