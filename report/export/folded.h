/* Folded stacks: "frame;frame;leaf WEIGHT", a line for each distinct stack, root first. */
#pragma once

#include "analysis/view.h"

MUST_CHECK struct error *folded_write(const struct view *view, bool by_thread, FILE *out);
