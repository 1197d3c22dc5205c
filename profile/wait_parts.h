/* A wait that outlasts a --rotate interval is written in parts, one to each file. Only the last
 * says what ended it. */
#pragma once

#include "profile/profile.h"

/* Makes one wait, in the place of the last, of the parts that adjoin. */
MUST_CHECK struct error *wait_parts_join(struct profile *profile);
