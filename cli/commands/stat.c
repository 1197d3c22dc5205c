#include "report/text/stat.h"

#include "analysis/counts/repeated_runs.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/live/stat_intervals.h"
#include "cli/messages.h"
#include "cli/run_options.h"
#include "cli/stat/counted_run.h"
#include "cli/stat/versus.h"
#include "record/output/output_file.h"
#include "report/text/count_output.h"
#include "report/text/stat_comparison.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

struct arguments {
    struct record_options record;
    uint64_t repeat, intervals;
    unsigned detail;
    const char *output, *separator, *old_command;
    bool json, quiet, all_threads;
};

static void arguments_deinit(struct arguments *arguments)
{
    run_options_deinit(&arguments->record);
}

static struct error *add_detail(void *detail, const char *value)
{
    ++*(unsigned *)detail;
    return NULL;
}

static struct error *parse_milliseconds(void *field, const char *value)
{
    TRY(run_options_parse_time(value, NS_PER_MS, field));
    return *(uint64_t *)field >= NS_PER_MS ? NULL
                                           : error_new(ERROR_USAGE, "the time must be 1ms or more");
}

#define DETAIL_1                                                                                   \
    "context-switches,cpu-migrations,branches,branch-misses,L1-dcache-loads,L1-dcache-load-"       \
    "misses,LLC-loads,LLC-load-misses"
#define DETAIL_2                                                                                   \
    DETAIL_1 ",L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-" \
             "load-misses"
#define DETAIL_3 DETAIL_2 ",L1-dcache-prefetches,L1-dcache-prefetch-misses"

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'r', "repeat", "N", option_positive, AT(repeat), "run it N times, and give mean and spread"},
    {0, "vs", "COMMAND", option_string, AT(old_command),
     "compare with this older one, in quotes, over N rounds (10)"},
    {'d', "detailed", NULL, add_detail, AT(detail),
     "also switches, branches and data caches; -dd and -ddd add more"},
    {'I', "interval-print", "MS", parse_milliseconds, AT(record.rotate),
     "print the counts of each such interval"},
    {0, "interval-count", "N", option_positive, AT(intervals), "stop after N of them"},
    {0, "timeout", "MS", parse_milliseconds, AT(record.duration), NULL},
    {'T', "threads", NULL, option_flag, AT(all_threads), "a row for every thread, however many"},
    {0, "per-thread", NULL, option_flag, AT(all_threads), NULL},
    {'j', "json", NULL, option_flag, AT(json), "print JSON"},
    {'x', "field-separator", "SEP", option_string, AT(separator), "print separated values"},
    {'o', "output", "FILE", option_string, AT(output),
     "print there, not to standard error; - is standard output"},
    {'q', "quiet", NULL, option_flag, AT(quiet), "print no notes"},
    {0},
};

static struct error *check_arguments(const struct arguments *arguments)
{
    if (arguments->json && arguments->separator)
        return error_new(ERROR_USAGE, "--json and -x are two formats\nUse one of them.");
    if (arguments->separator && (!*arguments->separator || strpbrk(arguments->separator, "\"\r\n")))
        return error_new(ERROR_USAGE, "-x takes a separator that is not empty, and has no quote or "
                                      "line break\nWrite it like -x, or -x';'.");
    if (arguments->record.rotate && arguments->repeat > 1)
        return error_new(ERROR_USAGE, "-I follows one run, and -r makes several\nUse one of them.");
    if (arguments->old_command && !record_has_command(&arguments->record))
        return error_new(ERROR_USAGE, "--vs needs a second command\n"
                                      "Write it like prof stat --vs './old input' -- ./new input");
    if (arguments->old_command && arguments->repeat == 1)
        return error_new(ERROR_USAGE, "one run of each cannot tell a change from noise\n"
                                      "Use -r 5 or more with --vs.");
    if (arguments->old_command && (arguments->record.rotate || arguments->all_threads))
        return error_new(ERROR_USAGE,
                         "--vs compares the totals of whole runs\nLeave out -I and -T.");
    if (arguments->intervals && (!arguments->record.rotate || arguments->record.duration ||
                                 arguments->intervals > INT64_MAX / arguments->record.rotate))
        return error_new(ERROR_USAGE,
                         "--interval-count needs -I MS, and takes the place of --duration");
    return run_options_check(&stat_command, &arguments->record);
}

/* One or the other. */
struct outcome {
    const struct stat_result *result;
    const struct stat_comparison *comparison;
};

static struct error *print_to(FILE *stream, const struct arguments *arguments,
                              struct outcome outcome)
{
    enum { THREADS_SHOWN = 20 };
    struct screen screen = screen_for(stream);
    screen.separator = arguments->separator;
    if (screen.separator && strcmp(screen.separator, "\\t") == 0)
        screen.separator = "\t";
    if (arguments->json) {
        outcome.result ? stat_json(outcome.result, stream)
                       : stat_comparison_json(outcome.comparison, stream);
        return NULL;
    }
    if (!outcome.result)
        return stat_comparison_print(outcome.comparison, &screen);
    if (screen.separator)
        return stat_separated(outcome.result, &screen);
    return stat_text(outcome.result, arguments->all_threads ? SIZE_MAX : THREADS_SHOWN, &screen);
}

static bool writes_file(const struct arguments *arguments)
{
    return arguments->output && strcmp(arguments->output, "-") != 0;
}

/* Through a stream of its own, because standard error has no buffer. */
static struct error *print_result(const struct arguments *arguments, struct output *output,
                                  struct outcome outcome)
{
    const char *name = arguments->output ? arguments->output : "standard error";
    /* The exit status must stay the target's, also when the reader has gone. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int standard = arguments->output ? STDOUT_FILENO : STDERR_FILENO;
    AUTO_CLOSE int fd =
        fcntl(writes_file(arguments) ? output->file.fd : standard, F_DUPFD_CLOEXEC, 0);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream)
        return error_errno(errno, "cannot write %s", name);
    take_fd(&fd);
    struct destination destination = {
        .screen.out = stream, .name = name, .path = UNRESOLVED_PATH, .staged = NO_STAGED_FILE};
    TRY(destination_close(&destination, print_to(stream, arguments, outcome)));
    return writes_file(arguments) ? output_commit(output) : NULL;
}

struct series {
    const struct arguments *arguments;
    struct output *output;
    uint64_t printed;
};

static struct error *print_interval(void *context, const struct stat_result *result)
{
    struct series *series = context;
    uint64_t wanted = series->arguments->intervals;
    if (wanted && series->printed++ >= wanted) /* the moment between the last and the end */
        return NULL;
    return print_result(series->arguments, series->output, (struct outcome){result});
}

/* Scripts get the warnings inside JSON; and beside separated values, only if those go to a file. */
static struct warnings *warnings_for(const struct arguments *arguments)
{
    bool for_script = !arguments->output && (arguments->json || arguments->separator);
    return arguments->quiet || for_script ? NULL : user_warnings();
}

/* A run that was cut short would spoil the mean of the others, so it is left out and is the last.
 */
static struct error *count_repeatedly(const struct arguments *arguments,
                                      struct repeated_runs *repeated, uint64_t *paused,
                                      int *exit_status)
{
    struct warnings *warnings = warnings_for(arguments);
    struct failed_runs failed = {0};
    struct shared_input input = shared_input_find();

    for (bool cut_short = false; !cut_short && repeated->elapsed.count < arguments->repeat;) {
        CLEANUP(counted_run_deinit) struct counted_run run = {0};
        uint64_t number = repeated->elapsed.count + 1;
        TRY(shared_input_restore(&input));
        TRY(count_once(&arguments->record, NULL, &run));
        int status = run_exit_status(&run.status);
        cut_short = counted_run_is_cut_short(&run);
        if (!cut_short || number == 1) {
            TRY(repeated_runs_add(repeated, &run.counts, counted_run_elapsed(&run)));
            *paused += run.status.paused;
        }
        struct profile *means = &repeated->profile;
        if (cut_short)
            TRY(warnings_add(&means->warnings, WARNING_RUN_CUT_SHORT,
                             "run %" PRIu64 " of %" PRIu64 " was cut short%s", number,
                             arguments->repeat, number > 1 ? ", and is left out" : ""));
        else
            failed_runs_see(&failed, number, status);
        *exit_status = status ? status : *exit_status;
        TRY(warnings_copy(warnings, &means->warnings, SCOPE_USER));
    }
    TRY(failed_runs_tell(&failed, "", &repeated->profile.warnings));
    return warnings_copy(warnings, &repeated->profile.warnings, SCOPE_USER);
}

static struct error *run_repeatedly(const struct arguments *arguments, struct output *output,
                                    int *exit_status)
{
    CLEANUP(repeated_runs_deinit) struct repeated_runs repeated = {0};
    uint64_t paused = 0;
    struct error *error = count_repeatedly(arguments, &repeated, &paused, exit_status);
    if (!repeated.elapsed.count)
        return error;
    /* The runs before a failure are still worth having. */
    struct error *failure = repeated_runs_finish(&repeated);
    struct stat_result result = {&repeated.counts, repeated.elapsed.count,
                                 (uint64_t)repeated.elapsed.mean,
                                 repeated.elapsed.count > 1 ? &repeated.elapsed.spread : NULL,
                                 paused / repeated.elapsed.count};
    return error_first(error, failure ? failure
                                      : print_result(arguments, output, (struct outcome){&result}));
}

static struct error *run_versus(const struct arguments *arguments, struct output *output,
                                int *exit_status)
{
    enum { DEFAULT_ROUNDS = 10 };
    CLEANUP(versus_deinit) struct versus versus = {0};
    struct error *error =
        versus_run(&versus, arguments->old_command, &arguments->record,
                   arguments->repeat ? arguments->repeat : DEFAULT_ROUNDS, warnings_for(arguments));
    *exit_status = versus.exit_status;
    if (error && !versus.paired.rounds)
        return error;
    paired_runs_judge(&versus.paired);
    const struct stat_comparison comparison = {
        {versus.commands.texts[SIDE_OLD], versus.commands.texts[SIDE_NEW]},
        &versus.profile,
        &versus.paired};
    return error_first(
        error, print_result(arguments, output, (struct outcome){.comparison = &comparison}));
}

static struct error *run(int argc, char **argv, int *exit_status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.record.sampling.off = true};
    TRY(options_parse(&stat_command, argc, argv, &arguments, &arguments.record.command));
    TRY(check_arguments(&arguments));
    static const char *const details[] = {NULL, DETAIL_1, DETAIL_2, DETAIL_3};
    arguments.record.extra_events = details[MIN(arguments.detail, ARRAY_SIZE(details) - 1)];
    if (arguments.intervals)
        arguments.record.duration = arguments.intervals * arguments.record.rotate;
    CLEANUP(output_close) struct output output = {0};
    if (writes_file(&arguments))
        TRY(output_open(&output, arguments.output));
    if (arguments.record.rotate) {
        /* Here, so that the recorder's process has no unfinished file to remove as it exits. */
        TRY(output_commit(&output));
        return stat_intervals(&arguments.record, warnings_for(&arguments), print_interval,
                              &(struct series){.arguments = &arguments, .output = &output},
                              exit_status);
    }
    if (arguments.old_command)
        return run_versus(&arguments, &output, exit_status);
    if (arguments.repeat > 1)
        return run_repeatedly(&arguments, &output, exit_status);

    CLEANUP(counted_run_deinit) struct counted_run only = {0};
    TRY(count_once(&arguments.record, warnings_for(&arguments), &only));
    *exit_status = run_exit_status(&only.status);
    struct stat_result result = {&only.counts, 1, counted_run_elapsed(&only),
                                 .paused = only.status.paused};
    return print_result(&arguments, &output, (struct outcome){&result});
}

const struct command stat_command = {
    .name = "stat",
    .rank = 20,
    .operands = "[--] COMMAND...",
    .summary = "Run a command and count its events, in total and for each thread",
    .example = "prof stat -r 5 -e cycles,instructions,branches,branch-misses ./program",
    .groups = {{"Options", options, 0}, {"What to measure", run_option_specs, AT(record)}},
    .runs_target = true,
    .run = run,
};
