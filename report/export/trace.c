#include "report/export/trace.h"

#include "analysis/threading/slices.h"
#include "analysis/threading/wait_rows.h"
#include "base/json.h"
#include "report/export/export.h"

#include <math.h>

struct trace {
    const struct view *view;
    struct json json;
    struct export_names names;
    struct blames blames;
    struct own_calls own;
    struct timeline timeline;
    struct buffer text;
    slice_vec slices;
    id_vec open; /* the frames whose slices have begun */
    uint64_t now, arrows;
};

static void trace_deinit(struct trace *trace)
{
    export_names_deinit(&trace->names);
    blames_deinit(&trace->blames);
    own_calls_deinit(&trace->own);
    timeline_deinit(&trace->timeline);
    buffer_deinit(&trace->text);
    vec_free(&trace->slices);
    vec_free(&trace->open);
}

static const char *escaped(struct trace *trace, const char *name)
{
    trace->text.len = 0;
    text_escape(&trace->text, name, "");
    return buffer_text(&trace->text);
}

/* Times are microseconds from the start of the recording. The caller ends the object. */
static void begin_event(struct trace *trace, const char *phase, const char *name, uint32_t thread,
                        uint64_t time)
{
    const struct thread *known = &trace->view->profile->threads.at[thread];
    struct json *json = &trace->json;
    json_begin_object(json, NULL);
    json_string(json, "ph", phase);
    json_string(json, "name", name);
    json_string(json, "cat", *phase == 'M' ? "__metadata" : "prof");
    json_uint(json, "pid", known->pid);
    json_uint(json, "tid", known->tid);
    json_number(json, "ts", (double)(time - MIN(time, trace->timeline.origin)) / NS_PER_US);
}

static void write_name(struct trace *trace, const char *what, uint32_t thread, uint32_t name)
{
    begin_event(trace, "M", what, thread, 0);
    json_begin_object(&trace->json, "args");
    json_string(&trace->json, "name", escaped(trace, profile_string(trace->view->profile, name)));
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static void write_names(struct trace *trace, bool show_arguments)
{
    for (uint32_t id = 0; id < trace->view->profile->threads.len; id++) {
        const struct thread *thread = &trace->view->profile->threads.at[id];
        if (!view_has_thread(trace->view, id))
            continue;
        write_name(trace, "thread_name", id, thread->name);
        if (thread->tid == thread->pid)
            write_name(trace, "process_name", id,
                       show_arguments && thread->command ? thread->command : thread->name);
    }
}

/* Over fewer samples, chance would show more threads than the machine can run. */
static size_t count_steps(const struct view *view)
{
    enum { MOST_STEPS = 200, SAMPLES_IN_STEP = 20 };
    return MIN(MAX(view->total.samples / SAMPLES_IN_STEP, 1), MOST_STEPS);
}

/* No more threads ran at once than there are CPUs with samples, where those are known. */
static struct error *count_cpus(const struct view *view, double *most_threads)
{
    CLEANUP(id_map_deinit) struct id_map seen = {0};
    *most_threads = INFINITY;
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample) || !sample_count(sample))
            continue;
        if (sample->cpu == NO_CPU)
            return NULL;
        TRY(id_map_put(&seen, pair_key(task_thread(view->profile, sample->task)->host, sample->cpu),
                       0));
    }
    *most_threads = seen.entries.len ? (double)seen.entries.len : INFINITY;
    return NULL;
}

static struct error *write_parallelism(struct trace *trace)
{
    const struct timeline *timeline = &trace->timeline;
    double most_threads;
    TRY(count_cpus(trace->view, &most_threads));
    for (size_t i = 0; timeline->of_time && timeline->all.threads > 1 && i < timeline->steps; i++) {
        begin_event(trace, "C", "threads", timeline->all.thread,
                    timeline->start + i * timeline->step);
        json_begin_object(&trace->json, "args");
        json_number(&trace->json, view_event_name(trace->view),
                    MIN(timeline->all.busy[i], most_threads));
        json_end_object(&trace->json);
        json_end_object(&trace->json);
    }
    return NULL;
}

static void close_slices(struct trace *trace, uint32_t thread, size_t kept)
{
    for (; trace->open.len > kept; trace->open.len--) {
        begin_event(trace, "E", trace->names.of_frame.at[*vec_last(&trace->open)], thread,
                    trace->now);
        json_end_object(&trace->json);
    }
}

/* The frames that a slice shares with the one just before it stay open. */
static struct error *open_slices(struct trace *trace, const struct slice *slice)
{
    const id_vec *stack = &trace->names.stack;
    TRY(export_names_walk(&trace->names, trace->view->graph->call_of_stack.at[slice->stack]));
    size_t shared = 0;
    while (slice->from == trace->now && shared < MIN(stack->len, trace->open.len) &&
           stack->at[shared] == trace->open.at[shared])
        shared++;
    close_slices(trace, slice->thread, shared);
    for (; shared < stack->len; shared++) {
        begin_event(trace, "B", trace->names.of_frame.at[stack->at[shared]], slice->thread,
                    slice->from);
        json_end_object(&trace->json);
        TRY(vec_push(&trace->open, stack->at[shared]));
    }
    return NULL;
}

/* An end of an arrow must lie in a slice, and its thread may have no sample just then. */
static void write_arrow_end(struct trace *trace, const char *phase, const char *name,
                            uint32_t thread, uint64_t time)
{
    begin_event(trace, "X", name, thread, time);
    json_uint(&trace->json, "dur", 0);
    json_end_object(&trace->json);
    begin_event(trace, phase, "wake-up", thread, time);
    json_uint(&trace->json, "id", trace->arrows);
    json_string(&trace->json, "bp", "e");
    json_end_object(&trace->json);
}

/* From the wake-up to where the thread runs again. */
static struct error *write_arrow(struct trace *trace, const struct slice *slice)
{
    const struct wait *wait = slice->wait;
    const struct blame blame = blame_for(&trace->blames, wait);
    if (blame.thread == NO_ID || !view_has_thread(trace->view, blame.thread) ||
        slice->to < wait->from + wait->span)
        return NULL;
    uint32_t call;
    TRY(wait_waker_call(&trace->own, &blame, &call));
    AUTO_FREE char *name = blame.cause == WAKE_BY_BIRTH
                               ? strdup("[starts a thread]")
                               : text_format("[wakes from %s]", wait_call_name(trace->view, call));
    TRY_ALLOC(name);
    uint64_t woken = call == EXIT_CALL ? trace->view->profile->threads.at[blame.thread].end
                                       : wait->from + wait->blocked;
    trace->arrows++;
    write_arrow_end(trace, "s", escaped(trace, name), blame.thread, woken);
    write_arrow_end(trace, "f", "[runs]", slice->thread, wait->from + wait->span);
    return NULL;
}

static void write_part(struct trace *trace, uint32_t thread, enum wait_kind kind, uint64_t from,
                       uint64_t to)
{
    struct short_text name;
    snprintf(name.text, sizeof(name.text), "[wait: %s]", wait_kind_name(kind));
    for (int end = 0; end < 2 && from < to; end++) {
        begin_event(trace, end ? "E" : "B", name.text, thread, end ? to : from);
        json_end_object(&trace->json);
    }
}

static struct error *write_wait(struct trace *trace, const struct slice *slice)
{
    const struct wait *wait = slice->wait;
    const uint64_t from = slice->from, to = slice->to;
    uint64_t woken = MIN(MAX(wait->from + wait->blocked, from), to);
    /* Chromium takes whichever end it meets first in the file for the start. */
    TRY(write_arrow(trace, slice));
    write_part(trace, slice->thread, wait_kind_of(&trace->blames.kinds, wait), from, woken);
    write_part(trace, slice->thread, wait_delay_kind(trace->view->profile, wait), woken, to);
    return NULL;
}

static struct error *write_slices(struct trace *trace)
{
    vec_for_each (slice, &trace->slices) {
        TRY(open_slices(trace, slice));
        if (slice->wait)
            TRY(write_wait(trace, slice));
        trace->now = slice->to;
        if (slice == vec_last(&trace->slices) || slice[1].thread != slice->thread)
            close_slices(trace, slice->thread, 0);
    }
    return NULL;
}

struct error *trace_write(const struct view *view, bool show_arguments, FILE *out)
{
    CLEANUP(trace_deinit)
    struct trace trace = {
        .view = view, .json = {.out = out, .line_depth = 2}, .own.graph = view->graph};
    TRY(timeline_init(&trace.timeline, view, count_steps(view), 1));
    TRY(export_names_init(&trace.names, view, EXPORT_WITH_PLACES, ""));
    TRY(blames_init(&trace.blames, view->profile));
    TRY(slices_lay_out(view, &trace.timeline, &trace.slices));
    json_begin_object(&trace.json, NULL);
    json_begin_array(&trace.json, "traceEvents");
    write_names(&trace, show_arguments);
    TRY(write_parallelism(&trace));
    TRY(write_slices(&trace));
    json_end_array(&trace.json);
    json_end_object(&trace.json);
    return buffer_check(&trace.text);
}
