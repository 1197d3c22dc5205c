#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/run_options.h"
#include "cli/sampling_options.h"
#include "report/text/summary.h"

struct arguments {
    struct record_options record;
    bool quiet;
};

static void arguments_deinit(struct arguments *arguments)
{
    run_options_deinit(&arguments->record);
}

#define AT(member) offsetof(struct arguments, member)

static struct error *parse_interval(void *field, const char *value)
{
    TRY(run_options_parse_time(value, NS_PER_S, field));
    return *(uint64_t *)field >= NS_PER_MS ? NULL
                                           : error_new(ERROR_USAGE, "the time must be 1ms or more");
}

/* perf's units are s, m, h and d for times, and B, K, M and G for sizes. */
static struct error *parse_switch(void *field, const char *value)
{
    if (!value || !*value || !strchr("smhd", value[strlen(value) - 1]))
        return error_new(ERROR_USAGE, "prof starts a new file by time, not by signal or size\n"
                                      "Write --switch-output=10s, or --rotate 10s --keep 6.");
    if (!ends_with(value, "d"))
        return parse_interval(field, value);
    AUTO_FREE char *hours = text_format("%.*sh", (int)strlen(value) - 1, value);
    TRY_ALLOC(hours);
    TRY(parse_interval(field, hours));
    *(uint64_t *)field = MIN(*(uint64_t *)field, UINT64_MAX / 48) * 24;
    return NULL;
}

static const struct option_spec options[] = {
    {'o', "output", "FILE", option_string, AT(record.output),
     "the recording (prof.data); one that exists becomes FILE.old"},
    {0, "rotate", "TIME", parse_interval, AT(record.rotate),
     "write a whole recording every 10s or 1h, as FILE.TIMESTAMP"},
    {0, "keep", "N", option_positive, AT(record.keep),
     "with --rotate, remove all but this run's last N files"},
    {0, "label", "KEY=VALUE", option_list, AT(record.labels),
     "stored in the recording, and exported"},
    {'q', "quiet", NULL, option_flag, AT(quiet), "print only errors"},
    {0, "switch-output", "[TIME]", parse_switch, AT(record.rotate), "perf's name for --rotate"},
    {0, "sample-cpu", NULL, option_ignored, 0, "accepted: every sample has its CPU"},
    {'s', "stat", NULL, option_ignored, 0, "accepted: per-thread counts are always on"},
    {0, "latency", NULL, option_ignored, 0, "accepted: report --latency needs nothing more"},
    {'z', NULL, NULL, option_ignored, 0, "accepted: compression is always on"},
    {0},
};

static const char *quote_for(const char *path)
{
    return strpbrk(path, " \t$&()*;<>?[]|\"\\") ? "'" : "";
}

static void print_intervals(const struct record_options *record, const struct record_status *status)
{
    const char *path = record->output, *quote = quote_for(path);
    char kept[64] = "";
    if (record->keep && record->keep < status->files)
        snprintf(kept, sizeof(kept), ", and kept the last %s", text_count(record->keep).text);
    print_message("wrote %s file%s (%s)%s; next: prof report%s -i %s%s%s.*Z",
                  text_count(status->files).text, status->files == 1 ? "" : "s",
                  text_size(status->file_size).text, kept, status->totals.samples ? "" : " -T",
                  quote, path, quote);
}

static struct error *print_summary(const struct record_options *record,
                                   const struct profile *profile,
                                   const struct record_status *status)
{
    uint32_t sampled = 0, event = NO_ID;
    for (uint32_t id = 0; id < profile->events.len; id++) {
        if ((profile->events.at[id].flags & (EVENT_SAMPLED | EVENT_WAITS)) == EVENT_SAMPLED)
            event = sampled++ ? NO_ID : id;
    }
    AUTO_BUFFER struct buffer summary = {0};
    summarize_samples(profile, event, status->totals.ends, &summary);
    print_message("%s", buffer_text(&summary));

    const char *path = record->output;
    if (record->rotate) {
        print_intervals(record, status);
        return buffer_check(&summary);
    }
    if (!status->wrote_file) {
        print_message("wrote %s (%s)", strcmp(path, "-") == 0 ? "standard output" : path,
                      text_size(status->file_size).text);
        return buffer_check(&summary);
    }
    bool named = strcmp(path, "prof.data") != 0;
    const char *quote = quote_for(path);
    print_message("wrote %s (%s); next: prof report%s%s%s%s%s", path,
                  text_size(status->file_size).text, status->totals.samples ? "" : " -T",
                  named ? " -i " : "", quote, named ? path : "", quote);
    return buffer_check(&summary);
}

static struct error *run(int argc, char **argv, int *exit_status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {.record.output = "prof.data"};
    TRY(options_parse(&record_command, argc, argv, &arguments, &arguments.record.command));
    TRY(sampling_options_check(&arguments.record.sampling));
    TRY(run_options_check(&record_command, &arguments.record));
    if (arguments.record.keep && !arguments.record.rotate)
        return error_new(ERROR_USAGE, "--keep limits the files of --rotate\nAdd --rotate TIME.");

    struct progress progress = {0};
    struct record_observer observer = {.warnings = user_warnings(),
                                       .progress = progress_show,
                                       .context = &progress,
                                       .is_ready = stderr_has_room};
    if (arguments.quiet)
        observer = (struct record_observer){0};
    CLEANUP(profile_deinit) struct profile profile;
    struct record_status status;
    TRY(profile_init(&profile));
    TRY(record_run(&arguments.record, &observer, &profile, &status));
    *exit_status = run_exit_status(&status);
    return arguments.quiet ? NULL : print_summary(&arguments.record, &profile, &status);
}

const struct command record_command = {
    .name = "record",
    .rank = 10,
    .operands = "[--] [COMMAND...]",
    .summary = "Sample the stacks of a command or a process, and count each thread's events",
    .example = "prof record -e cycles,instructions ./program --its-option",
    .groups = {{"Options", options, 0},
               {"What to measure", run_option_specs, AT(record)},
               {"Sampling", sampling_option_specs, AT(record.sampling)}},
    .runs_target = true,
    .run = run,
};
