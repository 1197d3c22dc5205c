/* Chooses the inlined method that a loop belongs to, from the scopes around it (loops.h) and their
 * methods' bytecodes. It may be too far out, but is seldom a method that the loop is not in. */
#pragma once

#include "unwind/runtimes/hotspot/metadata.h"

/* `next` is the scope that follows the address in the flow of control, or 0. The owner's method is
 * 0 if the address is in no loop, and its bytecode NO_BYTECODE if the loop is not one of its own.
 */
MUST_CHECK struct error *loop_owner_find(struct metadata *metadata, struct blob *blob,
                                         uint64_t address, uint32_t next, struct scope *owner);
