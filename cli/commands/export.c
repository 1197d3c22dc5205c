#include "report/export/export.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/input_options.h"
#include "cli/messages.h"
#include "cli/profile_warnings.h"
#include "report/export/arguments.h"
#include "report/export/folded.h"
#include "report/export/pprof.h"
#include "report/export/sample_rows.h"
#include "report/export/speedscope.h"
#include "report/export/trace.h"

#define FORMATS "folded|pprof|speedscope|rows|trace"

enum format { NO_FORMAT = -1, FOLDED, PPROF, SPEEDSCOPE, ROWS, TRACE };

struct arguments {
    struct input_options input;
    int format;
    bool threads, show_arguments;
};

static void arguments_deinit(struct arguments *arguments)
{
    input_options_deinit(&arguments->input);
}

static struct error *parse_format(void *format, const char *value)
{
    return option_choice(FORMATS, value, format);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'f', "format", FORMATS, parse_format, AT(format), "what to write"},
    {'o', "output", "FILE", option_string, AT(input.output), "where to write (standard output)"},
    {'T', "threads", NULL, option_flag, AT(threads),
     "start each folded stack with NAME-TID; the other formats always have threads"},
    {0, "show-arguments", NULL, option_flag, AT(show_arguments),
     "name the command with its arguments, which may be secret"},
    {0},
};

static struct error *check(const struct arguments *arguments)
{
    if (arguments->format == NO_FORMAT)
        return error_new(ERROR_USAGE,
                         "name the format: -f folded, pprof, speedscope, rows or trace");
    if (arguments->format == PPROF && !arguments->input.output && isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE, "pprof's format is binary, and this is a terminal\n"
                                      "Name a file: -o profile.pb.gz");
    return NULL;
}

static void warn_of_times(const struct profile *profile)
{
    vec_for_each (source, &profile->sources) {
        if (!is_wall_time(source->start)) {
            print_message("the input has no time of day, so its times count from boot or are 0; "
                          "`perf record -k monotonic` stores it");
            return;
        }
    }
}

static struct error *write_format(const struct arguments *arguments, const struct view *view,
                                  FILE *out)
{
    switch (arguments->format) {
    case PPROF:
        return pprof_write(view, out);
    case SPEEDSCOPE:
        return speedscope_write(view, out);
    case TRACE:
        return trace_write(view, arguments->show_arguments, out);
    case ROWS:
        warn_of_times(view->profile);
        return sample_rows_write(view, out);
    default:
        return folded_write(view, arguments->threads, out);
    }
}

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.format = NO_FORMAT};
    TRY(options_parse_only(&export_command, argc, argv, &arguments));
    TRY(check(&arguments));
    arguments.input.load.keep_samples = arguments.format >= SPEEDSCOPE;
    arguments.input.load.lines = arguments.format == PPROF;
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    TRY(load_inputs(&arguments.input, &loaded));
    if (!arguments.show_arguments)
        TRY(hide_arguments(&loaded.profile));
    print_warnings(&loaded.profile);
    struct destination out;
    TRY(destination_open(&out, arguments.input.output));
    return destination_close(&out, write_format(&arguments, &loaded.view, out.screen.out));
}

const struct command export_command = {
    .name = "export",
    .rank = 70,
    .summary = "Write a recording in another tool's format",
    .example = "prof export -f pprof -o profile.pb.gz",
    .groups = {{"Options", options, 0}, INPUT_OPTIONS(struct arguments, input)},
    .run = run,
};
