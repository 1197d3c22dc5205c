#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/source_options.h"

struct arguments {
    struct input_options input;
    struct annotate_options annotate;
    string_vec parents;
    struct place first;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
    vec_free(&arguments->parents);
    vec_free(&arguments->annotate.source_directories);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'p', "parent", "PATTERN", option_list, AT(parents), "start with this rollup"},
    {0, "children", NULL, option_flag, AT(first.by_total), "rank by total cost"},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    char **files;
    TRY(options_parse(&view_command, argc, argv, &arguments, &files));
    for (; *files; files++)
        TRY(vec_push(&arguments.input.inputs, *files));
    arguments.first.pane = arguments.parents.len ? PANE_ROLLUP : PANE_FUNCTIONS;
    arguments.input.load.parents = &arguments.parents;
    return browse(&arguments.input, &arguments.annotate, &arguments.parents, arguments.first);
}

const struct command view_command = {
    .name = "view",
    .rank = 35,
    .operands = "[FILE...]",
    .summary = "Browse a recording in the terminal",
    .example = "prof record ./program && prof view",
    .groups = {{"Options", options, 0},
               {"Source", source_option_specs, AT(annotate)},
               INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
