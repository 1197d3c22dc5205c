#include "record/calls/exec_watch.h"

struct exec_watch {
    const struct source_context *context;
    struct counts *counts;
    bool awaits_command; /* the next exec is that of the command itself */
    bool warned;
};

static struct error *open_nothing(void *self, const struct ring_plan *plan)
{
    struct exec_watch *watch = self;
    watch->awaits_command = watch->context->watch->start_at_exec;
    return NULL;
}

static bool breakpoints_end_at_exec(const event_list *events)
{
    vec_for_each (event, events) {
        if (event->function && !event->parts.at[0].attr.remove_on_exec)
            return false;
    }
    return true;
}

/* A counter that the exec removes is reported just before it. */
static struct error *doubt_early_rows(const struct exec_watch *watch, uint32_t tid)
{
    const event_list *events = watch->context->events;
    uint32_t thread = pipeline_find_thread(watch->context->pipeline, tid);
    for (uint32_t event = 0; counts_has_row(watch->counts, thread) && event < events->len;
         event++) {
        if (events->at[event].function)
            TRY(counts_doubt_row(watch->counts, thread, event));
    }
    return NULL;
}

static struct error *see_record(void *self, const struct record *record)
{
    struct exec_watch *watch = self;
    struct id_map *past_exec = &watch->counts->pids_past_exec;
    if (record->type == PERF_RECORD_FORK && id_map_get(past_exec, record->parent.pid) != NO_ID)
        return id_map_put(past_exec, record->pid, 0);
    if (record->type != PERF_RECORD_COMM || !(record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return NULL;
    if (watch->awaits_command) {
        watch->awaits_command = false;
        return NULL;
    }
    TRY(id_map_put(past_exec, record->pid, 0));
    TRY(doubt_early_rows(watch, record->tid));
    if (watch->warned)
        return NULL;
    watch->warned = true;
    return warnings_add(watch->context->warnings, WARNING_EVENT_CHANGED,
                        breakpoints_end_at_exec(watch->context->events)
                            ? "calls are not counted after an exec, such as that of %s"
                            : "after an exec, such as that of %s, any code at a function's "
                              "address counts as its calls",
                        record->name);
}

struct error *exec_watch_create(const struct source_context *context, struct counts *counts,
                                struct record_source *source)
{
    static const struct source_ops ops = {
        .open = open_nothing, .see_record = see_record, .destroy = free};
    struct exec_watch *watch = malloc(sizeof(*watch));
    TRY_ALLOC(watch);
    *watch = (struct exec_watch){.context = context, .counts = counts};
    *source = (struct record_source){&ops, watch};
    return NULL;
}
