/* The option group for a struct sampling_options. */
#pragma once

#include "cli/options.h"
#include "record/options.h"

extern const struct option_spec sampling_option_specs[];

/* Refuses options that contradict each other. */
MUST_CHECK struct error *sampling_options_check(const struct sampling_options *options);
