/* Finds the calls of a region that its workers do nothing for, as with an `if` clause. */
#pragma once

#include "analysis/pools/sightings.h"

/* Takes their sightings out, so that they draw no work. */
MUST_CHECK struct error *serial_sites_drop(struct sightings *sightings, const sample_vec *samples);
