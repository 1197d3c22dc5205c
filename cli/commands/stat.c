#include "report/text/stat.h"

#include "analysis/counts/repeated_runs.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/live/stat_intervals.h"
#include "cli/messages.h"
#include "cli/run_options.h"
#include "record/output/output_file.h"
#include "report/text/count_output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

struct arguments {
    struct record_options record;
    uint64_t repeat, intervals;
    unsigned detail;
    const char *output, *separator;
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
    if (arguments->intervals && (!arguments->record.rotate || arguments->record.duration ||
                                 arguments->intervals > INT64_MAX / arguments->record.rotate))
        return error_new(ERROR_USAGE,
                         "--interval-count needs -I MS, and takes the place of --duration");
    return run_options_check(&stat_command, &arguments->record);
}

static struct error *print_to(FILE *stream, const struct arguments *arguments,
                              const struct stat_result *result)
{
    enum { THREADS_SHOWN = 20 };
    struct screen screen = screen_for(stream);
    screen.separator = arguments->separator;
    if (screen.separator && strcmp(screen.separator, "\\t") == 0)
        screen.separator = "\t";
    if (screen.separator)
        return stat_separated(result, &screen);
    if (!arguments->json)
        return stat_text(result, arguments->all_threads ? SIZE_MAX : THREADS_SHOWN, &screen);
    stat_json(result, stream);
    return NULL;
}

static bool writes_file(const struct arguments *arguments)
{
    return arguments->output && strcmp(arguments->output, "-") != 0;
}

/* Through a stream of its own, because standard error has no buffer. */
static struct error *print_result(const struct arguments *arguments, struct output *output,
                                  const struct stat_result *result)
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
    TRY(destination_close(&destination, print_to(stream, arguments, result)));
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
    return print_result(series->arguments, series->output, result);
}

/* Scripts get the warnings inside JSON; and beside separated values, only if those go to a file. */
static struct warnings *warnings_for(const struct arguments *arguments)
{
    bool for_script = !arguments->output && (arguments->json || arguments->separator);
    return arguments->quiet || for_script ? NULL : user_warnings();
}

struct run {
    struct profile profile;
    struct count_table counts;
    struct record_status status;
};

static void run_deinit(struct run *run)
{
    count_table_deinit(&run->counts);
    profile_deinit(&run->profile);
}

static struct error *count_once(const struct arguments *arguments, struct warnings *warnings,
                                struct run *run)
{
    struct record_observer observer = {.warnings = warnings, .is_ready = stderr_has_room};
    TRY(profile_init(&run->profile));
    TRY(record_run(&arguments->record, &observer, &run->profile, &run->status));
    return count_table_init(&run->counts, &run->profile, NULL);
}

/* A run that was cut short would spoil the mean of the others, so it is left out and is the last.
 */
static struct error *count_repeatedly(const struct arguments *arguments,
                                      struct repeated_runs *repeated, uint64_t *paused,
                                      int *exit_status)
{
    struct warnings *warnings = warnings_for(arguments);

    for (bool cut_short = false; !cut_short && repeated->elapsed.count < arguments->repeat;) {
        CLEANUP(run_deinit) struct run run = {0};
        uint64_t number = repeated->elapsed.count + 1;
        TRY(count_once(arguments, NULL, &run));
        int status = run_exit_status(&run.status);
        cut_short = run.status.interrupted || WIFSIGNALED(run.status.target_status);
        if (!cut_short || number == 1) {
            TRY(repeated_runs_add(repeated, &run.counts, run.status.elapsed - run.status.paused));
            *paused += run.status.paused;
        }
        struct profile *means = &repeated->profile;
        if (cut_short)
            TRY(warnings_add(&means->warnings, WARNING_RUN_CUT_SHORT,
                             "run %" PRIu64 " of %" PRIu64 " was cut short%s", number,
                             arguments->repeat, number > 1 ? ", and is left out" : ""));
        else if (status && !*exit_status)
            TRY(warnings_add(&means->warnings, WARNING_RUN_CUT_SHORT,
                             "run %" PRIu64 " ended with status %d", number, status));
        *exit_status = status ? status : *exit_status;
        TRY(warnings_copy(warnings, &means->warnings, SCOPE_USER));
    }
    return NULL;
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
    return error_first(error, failure ? failure : print_result(arguments, output, &result));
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
    if (arguments.repeat > 1)
        return run_repeatedly(&arguments, &output, exit_status);

    CLEANUP(run_deinit) struct run only = {0};
    TRY(count_once(&arguments, warnings_for(&arguments), &only));
    *exit_status = run_exit_status(&only.status);
    struct stat_result result = {&only.counts, 1, only.status.elapsed - only.status.paused,
                                 .paused = only.status.paused};
    return print_result(&arguments, &output, &result);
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
