/* What every file of a run says about it: the command, the machine and the labels. */
#pragma once

#include "profile/profile.h"
#include "record/options.h"

/* Gives an empty profile its source and labels. */
MUST_CHECK struct error *describe_run(const struct record_options *options,
                                      struct profile *description);
