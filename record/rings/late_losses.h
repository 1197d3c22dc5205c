/* Before Linux 6.0, a ring tells what it refused only ahead of its next record. So that losses at
 * the end of a run are counted too, prof makes the kernel write one. */
#pragma once

#include "record/rings/rings.h"

/* For rings that are stopped and drained; they deliver nothing afterwards. Warns of
 * a ring that it could not reach. */
MUST_CHECK struct error *late_losses_collect(struct rings *rings, struct warnings *warnings);
