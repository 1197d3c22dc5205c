/* The options that every reading command shares, and loading what they name. */
#pragma once

#include "analysis/load.h"
#include "cli/options.h"

struct input_options {
    string_vec inputs;
    struct load_options load;
    const char *output; /* what the command will write, if anything; that must not be an input */
};

extern const struct option_spec input_option_specs[];
#define INPUT_OPTIONS(arguments, member)                                                           \
    {                                                                                              \
        "Input", input_option_specs, offsetof(arguments, member)                                   \
    }

void input_options_deinit(struct input_options *options);

/* As load(), with the warnings printed. Without -i, it reads prof.data or else perf.data. */
MUST_CHECK struct error *load_inputs(const struct input_options *options, struct loaded *loaded);
/* The same options on other files, such as the old side of a comparison. */
MUST_CHECK struct error *load_files(const struct input_options *options, const char *const *paths,
                                    size_t count, struct loaded *loaded);
/* What is read without -i. */
const char *usual_input(void);
