#include "cli/load.h"

#include "cli/input.h"
#include "cli/messages.h"

static struct error *linked_names(void *style, const char *value)
{
    *(enum name_style *)style = NAME_LINKED;
    return NULL;
}

static struct error *full_names(void *style, const char *value)
{
    *(enum name_style *)style = NAME_FULL;
    return NULL;
}

#define AT(member) offsetof(struct load_options, member)

const struct option_spec load_option_specs[] = {
    {'i', "input", "FILE", option_list, AT(inputs),
     "the recording (prof.data); several are merged"},
    {'e', "event", "EVENT", option_string, AT(view.event),
     "which sampled event to show (the first)"},
    {0, "no-inline", NULL, option_flag, AT(view.no_inline), "leave out inlined functions"},
    {0, "no-demangle", NULL, linked_names, AT(view.style), "show names as they were linked"},
    {0, "full-names", NULL, full_names, AT(view.style), "keep parameters and template arguments"},
    {0, "debug-dir", "DIR", option_list, AT(symbols.debug_directories),
     "also look for debug files here"},
    {0, "symfs", "DIR", option_string, AT(symbols.symfs), "look for programs under this root"},
    {0},
};

void load_options_deinit(struct load_options *options)
{
    vec_free(&options->inputs);
    vec_free(&options->symbols.debug_directories);
}

struct error *load(const struct load_options *options, struct loaded *loaded)
{
    TRY(profile_init(&loaded->profile));
    loaded->tally =
        (struct tally){.by_cpu = options->by_cpu, .keep_samples = options->keep_samples};
    struct sample_sink sink = tally_sink(&loaded->tally);
    if (!options->inputs.len)
        TRY(input_read_file("prof.data", &loaded->profile, &sink));
    vec_for_each (path, &options->inputs)
        TRY(input_read_file(*path, &loaded->profile, &sink));

    struct symbolize_options symbols = options->symbols;
    symbols.depth = options->view.no_inline && !options->lines ? DEBUG_NONE : DEBUG_ALL;
    TRY(symbolize(&loaded->profile, &symbols, &stderr_notes));
    return view_init(&loaded->view, &loaded->profile, &loaded->tally, &options->view);
}

void loaded_deinit(struct loaded *loaded)
{
    view_deinit(&loaded->view);
    tally_deinit(&loaded->tally);
    profile_deinit(&loaded->profile);
}
