/* Whose frame record fp points at.
 *
 * A function without a record leaves fp at its caller's, and following that skips the caller. The
 * return address into the caller then lies below the record, and gives it away. */
#pragma once

#include "unwind/address_space.h"
#include "unwind/memory.h"

/* What is known of the return address in a slot of the stack, which `ip` gets. The rule is
 * RULE_FALSE if the slot holds none into `mapping`. */
MUST_CHECK struct error *rule_in_slot(const struct mapping *mapping,
                                      const struct stack_memory *memory, uint64_t slot,
                                      struct cached_rule *rule, uint64_t *ip);

/* For code without a table, which is in `present` and has these registers. */
MUST_CHECK struct error *record_is_a_callers(const address_space *space,
                                             const struct mapping *present,
                                             const struct stack_memory *memory, uint64_t sp,
                                             uint64_t fp, bool *is_callers);
/* Whether a word from sp up to fp may be a return address in the mapping, or cannot be seen. */
bool stack_points_into(const struct mapping *mapping, const struct stack_memory *memory,
                       uint64_t sp, uint64_t fp);
