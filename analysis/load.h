/* What every reading command does first: read the files, name them, and make the view. */
#pragma once

#include "analysis/view.h"
#include "cli/options.h"
#include "symbols/symbolize.h"

struct load_options {
    string_vec inputs;
    struct view_options view;
    struct symbolize_options symbols;

    /* What the command needs. */
    bool lines, by_cpu, keep_samples;
    const char *output; /* what it will write, if anything; that must not be an input */
};

/* The option group for a load_options. */
extern const struct option_spec load_option_specs[];
#define LOAD_OPTIONS(arguments, member)                                                            \
    {                                                                                              \
        "Input", load_option_specs, offsetof(arguments, member)                                    \
    }

void load_options_deinit(struct load_options *options);

struct loaded {
    struct profile profile;
    struct aggregate aggregate;
    struct view view;
};

/* `loaded` starts zeroed, and needs its deinit after a failure too. */
MUST_CHECK struct error *load(const struct load_options *options, struct loaded *loaded);
/* The same options on other files, such as the old side of a comparison. `options` must outlive
 * `loaded` in both. */
MUST_CHECK struct error *load_files(const struct load_options *options, const char *const *paths,
                                    size_t count, struct loaded *loaded);
void loaded_deinit(struct loaded *loaded);
