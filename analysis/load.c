#include "analysis/load.h"

#include "base/text.h"
#include "cli/messages.h"
#include "profile/merge.h"

#include <sys/stat.h>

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

static struct error *parse_numbers(void *set, const char *value)
{
    return number_set_parse(value, set);
}

static struct error *parse_window(void *window, const char *value)
{
    return time_window_parse(value, window);
}

#define AT(member) offsetof(struct load_options, member)

const struct option_spec load_option_specs[] = {
    {'i', "input", "FILE", option_files, AT(inputs),
     "the recording (prof.data); several are merged"},
    {'e', "event", "EVENT", option_string, AT(view.event),
     "which sampled event to show (the first)"},
    {0, "pid", "PID,...", parse_numbers, AT(view.filter.pids), "only these processes"},
    {0, "tid", "TID,...", parse_numbers, AT(view.filter.tids), "only these threads"},
    {0, "comm", "NAME,...", option_list, AT(view.filter.comms), "only threads with these names"},
    {0, "comms", "NAME,...", option_list, AT(view.filter.comms), NULL},
    {0, "dsos", "NAME,...", option_list, AT(view.filter.dsos), "only samples in these objects"},
    {0, "cpu", "CPU,...", parse_numbers, AT(view.filter.cpus), "only samples on these CPUs"},
    {0, "time", "FROM,TO", parse_window, AT(view.filter.time),
     "only this part, in seconds from the start"},
    {0, "focus", "PATTERN", option_string, AT(view.filter.focus),
     "only stacks with a matching function"},
    {0, "ignore", "PATTERN", option_string, AT(view.filter.ignore),
     "no stacks with a matching function"},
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
    filter_deinit(&options->view.filter);
    vec_free(&options->symbols.debug_directories);
}

static struct error *check_times(const struct profile *profile)
{
    vec_for_each (source, &profile->sources) {
        if (!source->end)
            return error_new(ERROR_FAILED, "--time needs samples that have times, and folded text "
                                           "has none\nLeave it out, or read the recording itself.");
    }
    return NULL;
}

struct error *load(const struct load_options *options, struct loaded *loaded)
{
    const char *usual = "prof.data";
    const string_vec *inputs = &options->inputs;
    if (!inputs->len && access(usual, F_OK) != 0 && access("perf.data", F_OK) == 0) {
        usual = "perf.data";
        print_message("there is no prof.data here, so reading perf.data");
    }
    return load_files(options, inputs->len ? inputs->at : &usual, MAX(inputs->len, 1), loaded);
}

static struct error *spare_input(const char *input, const char *output)
{
    struct stat read, written;
    if (!output || strcmp(output, "-") == 0 || stat(output, &written) != 0 ||
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) != 0 ||
        !S_ISREG(read.st_mode) || read.st_dev != written.st_dev || read.st_ino != written.st_ino)
        return NULL;
    return error_new(
        ERROR_USAGE,
        "%s is a recording that is being read, and -o would overwrite it\nName another file.",
        output);
}

static void check_folder(const char *option, const char *path)
{
    struct stat status;
    if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
        print_message("%s %s is not a folder, so nothing will be found there", option, path);
}

/* A recording is known by its start on its host, so a copy counts too; folded text by its file. */
static struct error *check_repeats(const struct profile *profile, const char *const *paths,
                                   size_t count)
{
    CLEANUP(id_map_deinit) struct id_map first_with = {0};
    for (size_t i = 0; i < MIN(count, profile->sources.len); i++) {
        const struct source *source = &profile->sources.at[i];
        struct stat status = {0};
        if (!source->start && stat(paths[i], &status) != 0)
            continue;
        uint64_t key = source->start
                           ? hash_mix(source->start, pair_key(source->host, source->command))
                           : hash_mix(status.st_dev, status.st_ino);
        uint32_t first = id_map_get(&first_with, key);
        if (first == NO_ID)
            TRY(id_map_put(&first_with, key, (uint32_t)i));
        else
            print_message(
                "%s and %s are the same recording, so its samples and counts are added twice",
                paths[first], paths[i]);
    }
    return NULL;
}

/* A long wait is written in pieces, and the last of them only when the recording ends. */
static struct error *doubt_open_waits(struct profile *profile)
{
    vec_for_each (event, &profile->events) {
        if (!(event->flags & EVENT_WAITS) || profile_finished(profile))
            continue;
        event->flags &= ~(uint32_t)EVENT_TIMED;
        TRY(profile_add_remark(profile, "the recording is unfinished, so waits that were still "
                                        "open at its end are too short, and their shares too low"));
    }
    return NULL;
}

struct error *load_files(const struct load_options *options, const char *const *paths, size_t count,
                         struct loaded *loaded)
{
    for (size_t i = 0; i < count; i++)
        TRY(spare_input(paths[i], options->output));
    check_folder("--symfs", options->symbols.symfs);
    vec_for_each (folder, &options->symbols.debug_directories)
        check_folder("--debug-dir", *folder);
    TRY(profile_init(&loaded->profile));
    loaded->aggregate = (struct aggregate){.batched = true,
                                           .by_cpu = options->by_cpu,
                                           .keep_samples = options->keep_samples,
                                           .filter = &options->view.filter,
                                           .profile = &loaded->profile};
    struct sample_sink sink = aggregate_sink(&loaded->aggregate);
    TRY(merge_files(paths, count, options->view.event, options->symbols.symfs, &loaded->profile,
                    &sink));
    TRY(aggregate_flush(&loaded->aggregate));
    TRY(check_repeats(&loaded->profile, paths, count));
    TRY(doubt_open_waits(&loaded->profile));
    if (options->view.filter.time.text)
        TRY(check_times(&loaded->profile));

    struct symbolize_options symbols = options->symbols;
    symbols.depth = options->view.no_inline && !options->lines ? DEBUG_NONE : DEBUG_ALL;
    TRY(symbolize(&loaded->profile, &symbols, &stderr_notes));
    struct view_options shown = options->view;
    shown.notes = &stderr_notes;
    TRY(view_init(&loaded->view, &loaded->profile, &loaded->aggregate, &shown));
    if (loaded->view.unfiltered.samples && !loaded->view.total.samples)
        print_message(
            "the filters keep none of the %s samples; `prof report -s comm,pid,tid,cpu,dso` shows "
            "what there is",
            text_count(loaded->view.unfiltered.samples).text);
    return NULL;
}

void loaded_deinit(struct loaded *loaded)
{
    view_deinit(&loaded->view);
    aggregate_deinit(&loaded->aggregate);
    profile_deinit(&loaded->profile);
}
