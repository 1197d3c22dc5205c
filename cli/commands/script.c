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

static struct error *parse_fields(void *fields, const char *value)
{
    return script_fields_parse(value, fields);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'G', "hide-call-graph", NULL, option_flag, AT(script.hide_chains), "one line for each sample"},
    {'D', "dump-raw-trace", NULL, option_flag, AT(script.dump),
     "every record, with each thread's counts"},
    {'F', "fields", "FIELDS", parse_fields, AT(script.fields),
     "these, or +more and -fewer: comm,pid,tid,cpu,time,period,event,ip,sym,dso,srcline",
     .repeats = true},
    {0, "max-stack", "N", option_positive, AT(script.most_frames), "only the innermost N frames"},
    {0, "header", NULL, option_flag, AT(script.header),
     "first say where, when and how it was recorded"},
    {0, "header-only", NULL, option_flag, AT(script.header_only), "say only that"},
    {0, "ns", NULL, option_flag, AT(script.nanoseconds), "show times to the nanosecond"},
    {'o', "output", "FILE", option_string, AT(input.output), "where to write (standard output)"},
    {0},
};

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit)
    struct arguments arguments = {.input.load.keep_samples = true, .script.fields = USUAL_FIELDS};
    TRY(options_parse_only(&script_command, argc, argv, &arguments));
    arguments.input.load.lines = arguments.script.fields & FIELD_SRCLINE;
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
