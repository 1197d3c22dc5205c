#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/load.h"
#include "report/folded.h"

struct arguments {
    struct load_options load;
    const char *format, *output;
    bool threads;
};

static void arguments_deinit(struct arguments *arguments)
{
    load_options_deinit(&arguments->load);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'f', "format", "FORMAT", option_string, AT(format), "folded"},
    {'o', "output", "FILE", option_string, AT(output), "where to write (standard output)"},
    {'T', "threads", NULL, option_flag, AT(threads), "start each stack with NAME-TID"},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse_only(&export_command, argc, argv, &arguments));
    if (!arguments.format || strcmp(arguments.format, "folded") != 0)
        return error_new(ERROR_USAGE, "name the format: -f folded");
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load(&arguments.load, &loaded));
    struct destination out;
    TRY(destination_open(&out, arguments.output));
    return destination_close(&out, folded_write(&loaded.view, arguments.threads, out.screen.out));
}

const struct command export_command = {
    .name = "export",
    .rank = 70,
    .summary = "Write a recording in another tool's format",
    .example = "prof export -f folded -o stacks.txt",
    .groups = {{"Options", options, 0}, LOAD_OPTIONS(struct arguments, load)},
    .run = run,
};
