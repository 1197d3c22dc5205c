/* What prof makes of perf's commands and options where it has none of that spelling: the option
 * means one of prof's, or asks for what prof does anyway, or is refused with prof's own way. */
#pragma once

#include "base/error.h"

struct habit {
    const char *commands;  /* prof's, with spaces between */
    const char *spellings; /* "-c= --comms= -f": an equals sign says that it takes a value */
    const char *means;     /* the long name of prof's option; or NULL */
    const char *advice;    /* it is refused with this; or NULL */
};

/* Steps through a command's habits, from NULL to NULL. Of two for one spelling the first counts,
 * and an option of the command's own comes before both. */
const struct habit *habit_after(const char *command, const struct habit *previous);

/* What to use in place of `perf NAME`, or NULL if perf has no such command. */
const char *advice_for_perf_command(const char *name);
