/* A flame graph as a standalone SVG, with zoom, search and tooltips. */
#pragma once

#include "report/tree.h"

MUST_CHECK struct error *flamegraph_write(const struct view *view,
                                          const struct tree_options *options, FILE *out);
