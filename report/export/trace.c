#include "report/export/trace.h"

#include "analysis/threading/timeline.h"
#include "analysis/threading/wait_rows.h"
#include "analysis/weighting/cpu_clock.h"
#include "base/json.h"
#include "report/export/export.h"

/* A sample, a piece of [unsampled], or a single wait. */
struct item {
    uint32_t thread, stack;
    uint64_t time; /* of a sample of a clock, when it was taken; otherwise its start */
    uint64_t length;
    const struct wait *wait;
    bool unsampled;
};

struct trace {
    const struct view *view;
    struct json json;
    struct export_names names;
    struct blames blames;
    struct own_calls own;
    struct timeline timeline;
    struct buffer text;
    VEC(struct item) items;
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
    vec_free(&trace->items);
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

static void write_parallelism(struct trace *trace)
{
    const struct timeline *timeline = &trace->timeline;
    for (size_t i = 0; timeline->of_time && timeline->all.threads > 1 && i < timeline->steps; i++) {
        begin_event(trace, "C", "threads", timeline->all.thread,
                    timeline->start + i * timeline->step);
        json_begin_object(&trace->json, "args");
        json_number(&trace->json, view_event_name(trace->view), timeline->all.busy[i]);
        json_end_object(&trace->json);
        json_end_object(&trace->json);
    }
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->stack, b->stack);
}

/* Summed waits have no place of their own in time. An event that has waits needs none added. */
static struct error *list_items(struct trace *trace)
{
    const struct view *view = trace->view;
    const struct profile *profile = view->profile;
    struct cpu_clock clock;
    bool of_time = cpu_clock_init(&clock, profile, view->event);
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample))
            continue;
        struct item item = {.thread = profile->tasks.at[sample->task].thread,
                            .stack = sample->stack,
                            .time = sample->time,
                            .length = of_time ? cpu_clock_time(&clock, sample) : NS_PER_US,
                            .unsampled = sample->unsampled};
        item.time -= item.unsampled ? MIN(item.time, item.length / 2) : 0;
        TRY(vec_push(&trace->items, item));
    }
    vec_for_each (wait, &profile->waits) {
        struct item item = {.thread = profile->tasks.at[wait->task].thread,
                            .stack = wait->stack,
                            .time = wait->from,
                            .length = wait->span,
                            .wait = wait};
        if (!view_event_is(view, EVENT_WAITS) && wait_is_single(wait) && !wait_is_hole(wait) &&
            !view->options.filter.cpus.len &&
            view_filters_pass(view, &(struct sample){.task = wait->task, .stack = wait->stack}) &&
            time_window_clip(&view->options.filter.time, trace->timeline.origin, &item.time,
                             &item.length))
            TRY(vec_push(&trace->items, item));
    }
    vec_sort(&trace->items, compare_items);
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

/* The frames that an item shares with the one just before it stay open. */
static struct error *open_slices(struct trace *trace, const struct item *item, uint64_t from)
{
    const id_vec *stack = &trace->names.stack;
    TRY(export_names_walk(&trace->names, trace->view->graph->call_of_stack.at[item->stack]));
    size_t shared = 0;
    while (from == trace->now && shared < MIN(stack->len, trace->open.len) &&
           stack->at[shared] == trace->open.at[shared])
        shared++;
    close_slices(trace, item->thread, shared);
    for (; shared < stack->len; shared++) {
        begin_event(trace, "B", trace->names.of_frame.at[stack->at[shared]], item->thread, from);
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
static struct error *write_arrow(struct trace *trace, const struct item *item)
{
    const struct wait *wait = item->wait;
    const struct blame blame = blame_for(&trace->blames, wait);
    if (blame.thread == NO_ID || !view_has_thread(trace->view, blame.thread) ||
        item->time + item->length < wait->from + wait->span)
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
    write_arrow_end(trace, "f", "[runs]", item->thread, wait->from + wait->span);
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

static struct error *write_wait(struct trace *trace, const struct item *item, uint64_t from,
                                uint64_t to)
{
    const struct wait *wait = item->wait;
    uint64_t woken = MIN(MAX(wait->from + wait->blocked, from), to);
    /* Chromium takes whichever end it meets first in the file for the start. */
    TRY(write_arrow(trace, item));
    write_part(trace, item->thread, wait_kind_of(&trace->blames.kinds, wait), from, woken);
    write_part(trace, item->thread, wait_delay_kind(trace->view->profile, wait), woken, to);
    return NULL;
}

/* [unsampled] has only a rough time, so it takes the room that the rest leaves, up to `limit`.
 * `next` is the first item that may still have some to place. */
static struct error *write_unsampled(struct trace *trace, struct item **next,
                                     const struct item *end, uint64_t limit)
{
    for (; *next < end; ++*next) {
        struct item *piece = *next;
        if (!piece->unsampled || !piece->length)
            continue;
        uint64_t from = MAX(trace->now, piece->time);
        if (from >= limit)
            break;
        TRY(open_slices(trace, piece, from));
        trace->now = from + MIN(piece->length, limit - from);
        piece->length -= trace->now - from;
        if (piece->length)
            break;
    }
    return NULL;
}

/* A sample is stretched over a short gap before it, and gives way to a wait, whose times are exact.
 */
static struct error *write_thread(struct trace *trace, struct item *items, size_t count)
{
    bool lasts = view_event_is(trace->view, EVENT_WAITS);
    size_t next_wait = 0;
    struct item *next_unsampled = items;
    trace->now = 0;
    for (size_t i = 0; i < count; i++) {
        const struct item *item = &items[i];
        if (item->unsampled)
            continue;
        while (next_wait < count && (next_wait <= i || !items[next_wait].wait))
            next_wait++;
        uint64_t from = item->time - (item->wait || lasts ? 0 : MIN(item->length, item->time));
        TRY(write_unsampled(trace, &next_unsampled, items + count, from));
        uint64_t slack = item->wait ? 0 : item->length;
        from = from <= trace->now + slack ? trace->now : from;
        uint64_t to = item->wait ? item->time + item->length : MAX(item->time, from + item->length);
        if (next_wait < count) {
            uint64_t limit = items[next_wait].time;
            to = to + slack >= limit ? limit : to;
        }
        if (to <= from)
            continue;
        TRY(open_slices(trace, item, from));
        if (item->wait)
            TRY(write_wait(trace, item, from, to));
        trace->now = to;
    }
    TRY(write_unsampled(trace, &next_unsampled, items + count, UINT64_MAX));
    close_slices(trace, items->thread, 0);
    return NULL;
}

struct error *trace_write(const struct view *view, bool show_arguments, FILE *out)
{
    enum { STEPS = 200 };
    CLEANUP(trace_deinit)
    struct trace trace = {
        .view = view, .json = {.out = out, .line_depth = 2}, .own.graph = view->graph};
    TRY(timeline_init(&trace.timeline, view, STEPS, 1));
    TRY(export_names_init(&trace.names, view, EXPORT_WITH_PLACES, ""));
    TRY(blames_init(&trace.blames, view->profile));
    TRY(list_items(&trace));
    json_begin_object(&trace.json, NULL);
    json_begin_array(&trace.json, "traceEvents");
    write_names(&trace, show_arguments);
    write_parallelism(&trace);
    for (size_t first = 0, end = 0; first < trace.items.len; first = end) {
        while (end < trace.items.len && trace.items.at[end].thread == trace.items.at[first].thread)
            end++;
        TRY(write_thread(&trace, trace.items.at + first, end - first));
    }
    json_end_array(&trace.json);
    json_end_object(&trace.json);
    return buffer_check(&trace.text);
}
