/* A function without a name goes by its line or its turn, as "<lambda:12>" or "main.func2", and a
 * twin by its line, as "run (app.js:12)". An edit above it changes that, so those of one function
 * or edited file are paired anew (shifts.h). */
#pragma once

#include "analysis/load.h"

/* Gives the old side's routines the new side's names, and filters both again if it has to. */
MUST_CHECK struct error *renumbered_align(struct loaded *old, struct loaded *fresh);
