/* A function without a name goes by its line, as "<lambda:12>", and an edit above it changes that.
 * So among those of one function or file, the old lines are shifted by what makes the most of them
 * meet a new one. Those that are then left over on both sides lose their lines and are compared as
 * one, since nothing tells which is which. */
#pragma once

#include "analysis/diff/item.h"

/* Renames items, and leaves them in any order. */
MUST_CHECK struct error *moved_lines_follow(item_vec *items, struct strings *names);
