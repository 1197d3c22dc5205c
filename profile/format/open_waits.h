/* A wait is written when it ends, so a file that was cut off would show a sleeping thread as one
 * that runs. The recorder therefore also tells of waits that are under way. A later item of the
 * thread usually takes that back; what is left in the end lasted until the file does. */
#pragma once

#include "profile/profile.h"

typedef VEC(struct wait) open_waits; /* by thread; a count of 0 is none */

/* Takes each wait of a file, and adds it to the profile unless it is only under way. */
MUST_CHECK struct error *open_waits_see(open_waits *open, struct profile *profile,
                                        const struct wait *wait);
/* For a file without an end. */
MUST_CHECK struct error *open_waits_close(const open_waits *open, struct profile *profile,
                                          uint64_t end);
