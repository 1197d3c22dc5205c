/* Counting all threads of a process that goes on running meanwhile. */
#pragma once

#include "libprof/row.h"

/* Gives an empty row a site for each thread of the process that its label names. */
MUST_CHECK struct error *row_attach(struct row *row);
