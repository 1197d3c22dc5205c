#include "record/call_events.h"

#include "base/file.h"
#include "base/text.h"
#include "events/open.h"
#include "record/calls/breakpoint_cost.h"
#include "record/calls/exec_watch.h"
#include "record/calls/function_search.h"
#include "record/target/load_pause.h"

bool any_call_events(const event_list *events)
{
    vec_for_each (event, events) {
        if (event->function && !event->unavailable)
            return true;
    }
    return false;
}

/* Since Linux 5.13. */
static bool can_remove_on_exec(void)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.remove_on_exec = 1;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    return fd >= 0;
}

/* Where the functions are looked for: in each of the tasks, or else in a static program. */
struct subject {
    int_vec tasks;
    const char *program;
};

static struct error *resolve(struct event_spec *spec, const struct subject *subject,
                             struct measurement *measurement)
{
    struct profile *description = measurement->context.description;
    struct perf_event_attr *attr = &spec->parts.at[0].attr;
    for (size_t i = 0; i < MAX(subject->tasks.len, 1); i++) {
        struct found_function found;
        TRY(function_search(subject->tasks.len ? subject->tasks.at[i] : 0, subject->program,
                            spec->function, &measurement->warnings, &found));
        AUTO_FREE char *whole = found.name;
        AUTO_FREE char *name = text_format("calls:%s", whole ? whole : spec->function);
        TRY_ALLOC(name);
        if (i && found.address != attr->bp_addr)
            return error_new(
                ERROR_USAGE,
                "it has another address in each of these processes\nAttach to one at a time.");
        attr->bp_addr = found.address;
        TRY(profile_intern(description, name,
                           &description->events.at[spec - measurement->events.at].name));
    }
    /* An event that an exec enables cannot also end at one. */
    attr->remove_on_exec = subject->tasks.len && can_remove_on_exec();
    return NULL;
}

static struct error *resolve_all(const struct subject *subject, struct measurement *measurement)
{
    const struct perf_event_attr *attr = NULL;
    vec_for_each (spec, &measurement->events) {
        if (!spec->function || spec->unavailable)
            continue;
        attr = &spec->parts.at[0].attr;
        struct error *error = resolve(spec, subject, measurement);
        if (error)
            return error_wrap(error, "cannot count %s", spec->name);
    }
    TRY(vec_reserve(&measurement->sources, measurement->sources.len + 1));
    TRY(exec_watch_create(&measurement->context, &measurement->counts.counts,
                          &measurement->sources.at[measurement->sources.len]));
    measurement->sources.len++;
    return breakpoint_cost_tell(attr, &measurement->warnings);
}

struct error *call_events_prepare(const struct record_options *options,
                                  struct measurement *measurement, struct target *target)
{
    if (record_watches_cpus(options))
        return error_new(ERROR_USAGE, "calls:FUNCTION needs a process to find the function "
                                      "in\nLeave out -a and -C, and name a command or use -p.");
    if (record_attaches(options))
        return resolve_all(&(struct subject){options->pids.len ? options->pids : options->tids},
                           measurement);
    char program[PATH_MAX];
    enum program_loading loading = LOADING_CAN_PAUSE;
    if (file_find_program(options->command[0], program))
        TRY(load_pause_check(program, &loading));
    if (loading == LOADING_IS_FIXED)
        return resolve_all(&(struct subject){.program = program}, measurement);
    TRY(target_load(target, options->command));
    return resolve_all(&(struct subject){.tasks = {.at = &target->pid, .len = 1}}, measurement);
}
