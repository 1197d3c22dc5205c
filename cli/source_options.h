/* The option group of every command that shows source, for a struct annotate_options. */
#pragma once

#include "cli/options.h"

extern const struct option_spec source_option_specs[];
