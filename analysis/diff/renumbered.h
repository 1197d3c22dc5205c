/* A function without a name goes by its line or its turn, as "<lambda:12>" or "main.func2", and an
 * edit above it changes that. So among those of one function or edited file, the old numbers are
 * shifted by what makes the most of them meet a new one. Those that are then left over on both
 * sides lose their numbers and are compared as one, since nothing tells which is which. */
#pragma once

#include "analysis/load.h"

/* Gives the old side's routines the new side's names, and filters both again if it has to. */
MUST_CHECK struct error *renumbered_align(struct loaded *old, struct loaded *fresh);
