#include "cli/run_options.h"

#include "base/parse.h"
#include "base/text.h"
#include "events/cpus.h"

#include <limits.h>
#include <sys/wait.h>

static struct error *parse_engine(void *field, const char *value)
{
    int choice;
    TRY(option_choice("auto|kernel|births|trace|off", value, &choice));
    *(enum count_engine *)field = (enum count_engine)choice;
    return NULL;
}

#define IDS "ids, such as 1200,1207"

static struct error *parse_ids(void *field, const char *value)
{
    int_vec *ids = field;
    AUTO_VEC number_ranges ranges = {0};
    TRY(parse_ranges(value, INT_MAX, IDS, &ranges));
    vec_for_each (range, &ranges) {
        if (!range->first || range->last != range->first)
            return error_new(ERROR_USAGE, "'%s' is not a list of " IDS, value);
        bool known = false;
        vec_for_each (other, ids)
            known |= *other == (int)range->first;
        if (!known)
            TRY(vec_push(ids, (int)range->first));
    }
    return NULL;
}

static struct error *parse_cpus(void *field, const char *value)
{
    int_vec *cpus = field;
    TRY(cpus_parse(value, cpus));
    return cpus->len ? NULL : error_new(ERROR_USAGE, "name at least one CPU, such as 0-3,8");
}

struct error *run_options_parse_time(const char *text, uint64_t bare_unit, uint64_t *time)
{
    if (parse_time(text, strlen(text), bare_unit, time))
        return NULL;
    return error_new(ERROR_USAGE, "'%s' is not a time, such as 500ms, 10s or 2m", text);
}

static struct error *parse_duration(void *field, const char *value)
{
    TRY(run_options_parse_time(value, NS_PER_S, field));
    return *(uint64_t *)field ? NULL : error_new(ERROR_USAGE, "the time must be more than 0");
}

static struct error *parse_delay(void *field, const char *value)
{
    *(uint64_t *)field = DELAY_UNTIL_ENABLED;
    return strcmp(value, "-1") == 0 ? NULL : run_options_parse_time(value, NS_PER_MS, field);
}

static struct error *choose_scope(const char **field, const char *scope)
{
    if (*field && strcmp(*field, scope) != 0)
        return error_new(ERROR_USAGE,
                         "--all-user and --all-kernel leave nothing\nUse one, or neither.");
    *field = scope;
    return NULL;
}

static struct error *only_user(void *field, const char *value)
{
    return choose_scope(field, "u");
}

static struct error *only_kernel(void *field, const char *value)
{
    return choose_scope(field, "k");
}

#define AT(member) offsetof(struct record_options, member)

const struct option_spec run_option_specs[] = {
    {'e', "event", "A,B,...", option_list, AT(events),
     "the events to count, as in `prof list`, or calls:FUNCTION; record samples the first"},
    {0, "all-user", NULL, only_user, AT(scope), "every event only in user space, as with :u"},
    {0, "all-kernel", NULL, only_kernel, AT(scope), "every event only in the kernel, as with :k"},
    {0, "counts", "ENGINE", parse_engine, AT(engine),
     "how threads are counted: auto, kernel, births, trace or off"},
    {'p', "pid", "PID,...", parse_ids, AT(pids), "attach to processes, and to all that they start",
     .repeats = true},
    {0, "tree", NULL, option_flag, AT(tree), "with -p, also the children that already run"},
    {'t', "tid", "TID,...", parse_ids, AT(tids), "attach to these threads alone", .repeats = true},
    {'a', "all-cpus", NULL, option_flag, AT(all_cpus), "watch all CPUs"},
    {'C', "cpu", "CPUS", parse_cpus, AT(cpus), "watch these CPUs, such as 0-3,8", .repeats = true},
    {0, "duration", "TIME", parse_duration, AT(duration),
     "stop after 500ms, 10s or 2m; a command then gets SIGTERM"},
    {'D', "delay", "TIME", parse_delay, AT(delay),
     "start after TIME (bare: milliseconds); -1 waits for --control"},
    {0, "control", "fifo:PATH", option_string, AT(control),
     "obey enable, disable and stop written there; PATH,ACK replies"},
    {0},
};

struct error *run_options_check(const struct command *command, const struct record_options *options)
{
    int subjects = (options->pids.len > 0) + (options->tids.len > 0) + record_watches_cpus(options);
    if (subjects > 1)
        return error_new(ERROR_USAGE, "processes (-p), threads (-t) and CPUs (-a, -C) cannot be "
                                      "watched together\nChoose one kind.");
    if (options->tree && !options->pids.len)
        return error_new(ERROR_USAGE, "--tree adds the running children of a process\nName it with "
                                      "-p PID. A command's children are always measured.");
    if (subjects && options->engine == ENGINE_KERNEL)
        return error_new(ERROR_USAGE, "--counts kernel can only follow a command from its "
                                      "start\nLeave it out with -p, -t, -a and -C.");
    if (options->rotate && options->engine == ENGINE_KERNEL)
        return error_new(ERROR_USAGE, "--counts kernel cannot read a living thread at the end of "
                                      "an interval\nLeave it out with --rotate.");
    if (options->sampling.off_cpu && options->cpus.len)
        return error_new(ERROR_USAGE, "--off-cpu cannot tell a wait from work on a CPU that -C "
                                      "leaves out\nUse -a, or -p.");
    if (options->sampling.off_cpu && options->all_cpus && options->sampling.off)
        return error_new(ERROR_USAGE, "-a with -n follows no threads, so --off-cpu has none to "
                                      "time\nLeave out -n.");
    if (options->delay == DELAY_UNTIL_ENABLED && !options->control)
        return error_new(ERROR_USAGE, "with -D -1 alone, nothing would ever be measured\n"
                                      "Add --control fifo:PATH, and write enable there.");
    if (subjects || record_has_command(options))
        return NULL;
    return error_new(ERROR_USAGE,
                     "there is no command to run\nName one: prof %s ./program, or attach with -p.",
                     command->name);
}

void run_options_deinit(struct record_options *options)
{
    vec_free(&options->events);
    vec_free(&options->labels);
    vec_free(&options->pids);
    vec_free(&options->tids);
    vec_free(&options->cpus);
}

int run_exit_status(const struct record_status *status)
{
    int ended = status->target_status;
    if (status->by_keyboard && WIFSIGNALED(ended) && WTERMSIG(ended) == SIGINT)
        return EXIT_BY_CTRL_C;
    return WIFSIGNALED(ended) ? 128 + WTERMSIG(ended) : WEXITSTATUS(ended);
}
