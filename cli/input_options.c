#include "cli/input_options.h"

#include "cli/messages.h"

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

static struct error *choose_weighting(enum weighting *field, enum weighting weighting)
{
    if (*field != WEIGHTING_NONE && *field != weighting)
        return error_new(ERROR_USAGE,
                         "--latency and --critical-path are two weightings; choose one");
    *field = weighting;
    return NULL;
}

static struct error *weigh_by_elapsed(void *field, const char *value)
{
    return choose_weighting(field, WEIGHTING_ELAPSED);
}

static struct error *weigh_by_path(void *field, const char *value)
{
    return choose_weighting(field, WEIGHTING_CRITICAL_PATH);
}

#define AT(member) offsetof(struct input_options, member)

const struct option_spec input_option_specs[] = {
    {'i', "input", "FILE", option_files, AT(inputs),
     "the recording (prof.data); several are merged"},
    {'e', "event", "EVENT", option_string, AT(load.view.event),
     "which sampled event to show (the first)"},
    {0, "latency", NULL, weigh_by_elapsed, AT(load.weighting),
     "shares of elapsed time, not of CPU time"},
    {0, "critical-path", NULL, weigh_by_path, AT(load.weighting),
     "shares of what decided when the run ended"},
    {0, "pid", "PID,...", parse_numbers, AT(load.view.filter.pids), "only these processes",
     .repeats = true},
    {0, "tid", "TID,...", parse_numbers, AT(load.view.filter.tids), "only these threads",
     .repeats = true},
    {0, "comm", "NAME,...", option_list, AT(load.view.filter.comms),
     "only threads with these names"},
    {0, "comms", "NAME,...", option_list, AT(load.view.filter.comms), NULL},
    {0, "dsos", "NAME,...", option_list, AT(load.view.filter.dsos),
     "only samples in these objects"},
    {0, "cpu", "CPU,...", parse_numbers, AT(load.view.filter.cpus), "only samples on these CPUs",
     .repeats = true},
    {0, "time", "FROM,TO", parse_window, AT(load.view.filter.time),
     "only this part, in seconds from the start"},
    {0, "focus", "PATTERN", option_list, AT(load.view.filter.focus),
     "only stacks with a matching function"},
    {0, "ignore", "PATTERN", option_list, AT(load.view.filter.ignore),
     "no stacks with a matching function"},
    {0, "inline", NULL, option_ignored, 0, "accepted: inlined functions are shown by default"},
    {0, "no-inline", NULL, option_flag, AT(load.naming.no_inline), "leave out inlined functions"},
    {0, "own-stacks", NULL, option_flag, AT(load.own_stacks),
     "leave a thread pool's work on its own stacks"},
    {0, "no-demangle", NULL, linked_names, AT(load.naming.style), "show names as they were linked"},
    {0, "full-names", NULL, full_names, AT(load.naming.style),
     "keep parameters and template arguments"},
    {0, "debug-dir", "DIR", option_list, AT(load.symbols.debug_directories),
     "also look for debug files here"},
    {0, "symfs", "DIR", option_string, AT(load.symbols.symfs), "look for programs under this root"},
    {0},
};

void input_options_deinit(struct input_options *options)
{
    vec_free(&options->inputs);
    filter_deinit(&options->load.view.filter);
    vec_free(&options->load.symbols.debug_directories);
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

struct error *load_files(const struct input_options *options, const char *const *paths,
                         size_t count, struct loaded *loaded)
{
    for (size_t i = 0; i < count; i++)
        TRY(spare_input(paths[i], options->output));
    return load(&options->load, paths, count, user_warnings(), loaded);
}

const char *usual_input(void)
{
    return access("prof.data", F_OK) != 0 && access("perf.data", F_OK) == 0 ? "perf.data"
                                                                            : "prof.data";
}

struct error *load_inputs(const struct input_options *options, struct loaded *loaded)
{
    const char *usual = usual_input();
    const string_vec *inputs = &options->inputs;
    if (!inputs->len && strcmp(usual, "perf.data") == 0)
        print_message("there is no prof.data here, so reading perf.data");
    return load_files(options, inputs->len ? inputs->at : &usual, MAX(inputs->len, 1), loaded);
}
