/* One step with all registers, through libunwind. */
#pragma once

#include "unwind/walk.h"

MUST_CHECK struct error *general_walker_create(struct general_walker **general);
void general_walker_destroy(struct general_walker *general);

/* Replaces a frame's registers with its caller's, and returns whether it could. Their ip is the
 * address to look up: for a caller, the return address minus one. */
bool general_step(struct general_walker *general, const address_space *space,
                  struct stack_memory *memory, struct registers *registers);
