/* How a language's functions get into a profile.
 *
 * Their code has no lasting address, and no file to name it from later. So a location's address is
 * a hash of its function, file and line, and it is named as soon as it is met. Code that is freed
 * and made again, or that runs in many processes or recordings, is then one location, and the
 * recorder keeps nothing for it but what the profile holds. */
#pragma once

#include "ingest/modules.h"
#include "unwind/runtimes/runtime.h"

/* Makes the frame a named location of the profile, and stores its address in `module`. */
MUST_CHECK struct error *interpreted_name(struct modules *modules, struct profile *profile,
                                          struct unwind_module *module,
                                          const struct interpreted_frame *frame, uint64_t *address);

/* Names the interpreted frames of a stack that was carried over from an earlier profile. */
MUST_CHECK struct error *interpreted_carry_names(struct profile *profile, uint32_t stack,
                                                 const struct profile *old, uint32_t old_stack);
