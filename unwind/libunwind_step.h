/* One step with all registers, through libunwind. */
#pragma once

#include "unwind/address_space.h"
#include "unwind/memory.h"

struct libunwind_walker;

MUST_CHECK struct error *libunwind_walker_create(struct libunwind_walker **libunwind);
void libunwind_walker_destroy(struct libunwind_walker *libunwind);

/* Replaces a frame's registers with its caller's, and returns whether it could. Their ip is the
 * address to look up: for a caller, the return address minus one. */
bool libunwind_step(struct libunwind_walker *libunwind, const address_space *space,
                    struct stack_memory *memory, struct registers *registers);
