#include "report/export/script.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/profile_warnings.h"

struct arguments {
    struct input_options input;
    struct script_options script;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
}

static struct error *parse_fields(void *show_pid, const char *value)
{
    if (strcmp(value, "+pid") != 0)
        return error_new(ERROR_USAGE,
                         "only +pid is supported, not %s\nFor other fields, use "
                         "`prof export -f rows`.",
                         value);
    *(bool *)show_pid = true;
    return NULL;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'G', "hide-call-graph", NULL, option_flag, AT(script.hide_chains), "one line for each sample"},
    {'D', "dump-raw-trace", NULL, option_flag, AT(script.dump),
     "every record, with each thread's counts"},
    {'F', "fields", "+pid", parse_fields, AT(script.show_pid), "show PID/TID in place of TID"},
    {0, "ns", NULL, option_flag, AT(script.nanoseconds), "show times to the nanosecond"},
    {'o', "output", "FILE", option_string, AT(input.output), "where to write (standard output)"},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.input.load.keep_samples = true};
    TRY(options_parse_only(&script_command, argc, argv, &arguments));
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load_inputs(&arguments.input, &loaded));
    if (!arguments.script.dump)
        print_warnings(&loaded.profile);
    struct destination out;
    TRY(destination_open(&out, arguments.input.output));
    return destination_close(&out, script_write(&loaded.view, &arguments.script, out.screen.out));
}

const struct command script_command = {
    .name = "script",
    .rank = 80,
    .summary = "Print every sample as text, in the layout of perf script",
    .example = "prof script -F +pid > for-firefox.txt",
    .groups = {{"Options", options, 0}, INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
