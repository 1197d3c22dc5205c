/* How much of a view is spent in code that has no names, and what would give it some. */
#pragma once

#include "analysis/view.h"

/* Appends a sentence as raw text, unless that share is too small to matter. */
MUST_CHECK struct error *unnamed_describe(const struct view *view, struct buffer *out);
