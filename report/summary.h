/* The one line that says how far a recording can be trusted, for recorder and reporter alike. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends samples, stack ends and losses as raw text. `ends` counts samples; `event` may be NO_ID.
 */
void summarize_samples(const struct profile *profile, uint32_t event,
                       const uint64_t ends[STACK_ROOTS], struct buffer *out);
