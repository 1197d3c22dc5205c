/* pprof's gzipped profile.proto, fully named, in the subset that Pyroscope accepts too. */
#pragma once

#include "analysis/view.h"

MUST_CHECK struct error *pprof_write(const struct view *view, FILE *out);
