/* Stacks that are made from others that a profile already has. */
#pragma once

#include "profile/profile.h"

/* Adds a leaf that stands for no code, such as "[preempted]". */
MUST_CHECK struct error *stack_add_marker(struct profile *profile, const char *name,
                                          uint32_t *stack);
bool stack_ends_in_marker(const struct profile *profile, uint32_t stack, const char *name);
/* Drops the kernel's frames between two addresses from the leaf's end, but never the last frame. */
uint32_t stack_trim_kernel(const struct profile *profile, uint32_t stack, uint64_t start,
                           uint64_t end);
