#include "report/flamegraph.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/load.h"
#include "cli/messages.h"

struct arguments {
    struct load_options load;
    struct tree_options tree;
    const char *output;
};

static void arguments_deinit(struct arguments *arguments)
{
    load_options_deinit(&arguments->load);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'o', "output", "FILE", option_string, AT(output), "where to write (flamegraph.svg)"},
    {'T', "threads", NULL, option_flag, AT(tree.by_thread), "a tower for each thread"},
    {0, "reverse", NULL, option_flag, AT(tree.reverse), "start from the leaves"},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.output = "flamegraph.svg"};
    TRY(options_parse_only(&flamegraph_command, argc, argv, &arguments));
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load(&arguments.load, &loaded));
    struct destination out;
    TRY(destination_open(&out, arguments.output));
    TRY(destination_close(&out, flamegraph_write(&loaded.view, &arguments.tree, out.screen.out)));
    if (strcmp(arguments.output, "-") != 0)
        say("wrote %s; open it in a browser", arguments.output);
    return NULL;
}

const struct command flamegraph_command = {
    .name = "flamegraph",
    .rank = 40,
    .summary = "Draw an interactive flame graph",
    .example = "prof flamegraph -o flamegraph.svg",
    .groups = {{"Options", options, 0}, LOAD_OPTIONS(struct arguments, load)},
    .run = run,
};
