#include "report/flamegraph/data.h"

#include "base/text.h"
#include "report/flamegraph/paint.h"

enum { MOST_SLOTS = 2000, MOST_CELLS_OF_WAITS = 300000 };
enum call_flag { CALL_INLINED = 1, CALL_INFERRED = 2 };

/* Two made-up routines come before the view's. */
enum { ROUTINE_ALL, ROUTINE_CUT, FIRST_ROUTINE };

/* A call that has samples, in depth-first order. */
struct placed_call {
    uint64_t depth, routine, flags;
};

/* The cost of one stack in one thread and one slot of time. */
struct cell {
    uint64_t call, thread, slot, samples, weight;
};

/* A thread's time in one state, somewhere between two times that count from the first slot. */
struct stay {
    uint64_t thread, state, from, to, time;
};

struct stacks {
    const struct view *view;
    VEC(struct placed_call) calls;
    VEC(struct cell) cells;
    VEC(struct stay) stays;
    id_vec place_of_call, place_of_routine, routines;
    uint64_t origin, slot_width, slots; /* no slots if there are no times */
    struct buffer text;
};

static void stacks_deinit(struct stacks *stacks)
{
    vec_free(&stacks->calls);
    vec_free(&stacks->cells);
    vec_free(&stacks->stays);
    vec_free(&stacks->place_of_call);
    vec_free(&stacks->place_of_routine);
    vec_free(&stacks->routines);
    buffer_deinit(&stacks->text);
}

/* The calls in each subtree that have samples. Only a cut stack's root is a call of its own. */
static struct error *count_subtrees(const struct view *view, id_vec *sizes)
{
    TRY(vec_extend(sizes, view->graph->calls.len, 0));
    vec_for_each (entry, &view->entries)
        sizes->at[entry->call] = 1;
    for (size_t id = view->graph->calls.len; id-- > 0;) {
        const struct call *call = &view->graph->calls.at[id];
        if (!sizes->at[id] || call->parent == NO_ID)
            continue;
        if (!sizes->at[call->parent])
            sizes->at[call->parent] = call->parent >= STACK_ROOTS || stack_end_is_cut(call->end);
        sizes->at[call->parent] += sizes->at[id];
    }
    return NULL;
}

static struct error *place_routine(struct stacks *stacks, uint32_t routine, uint64_t *place)
{
    uint32_t *known = &stacks->place_of_routine.at[routine];
    if (*known == NO_ID) {
        *known = FIRST_ROUTINE + (uint32_t)stacks->routines.len;
        TRY(vec_push(&stacks->routines, routine));
    }
    *place = *known;
    return NULL;
}

static struct error *place_calls(struct stacks *stacks)
{
    const struct view *view = stacks->view;
    AUTO_VEC id_vec sizes = {0}, next_free = {0};
    TRY(count_subtrees(view, &sizes));
    TRY(vec_extend(&next_free, view->graph->calls.len, 0));
    TRY(vec_extend(&stacks->place_of_call, view->graph->calls.len, 0));
    TRY(vec_extend(&stacks->place_of_routine, view->graph->routines.len, FILL_NO_ID));
    uint32_t *places = stacks->place_of_call.at, count = 1;
    for (uint32_t root = 0; root < STACK_ROOTS; root++) {
        bool cut = stack_end_is_cut(root);
        places[root] = cut && sizes.at[root] ? count : 0;
        next_free.at[root] = count + cut;
        count += sizes.at[root];
    }
    TRY(vec_extend(&stacks->calls, count, 0));
    for (uint32_t id = 0; id < view->graph->calls.len; id++) {
        const struct call *call = &view->graph->calls.at[id];
        if (id < STACK_ROOTS && places[id])
            stacks->calls.at[places[id]] = (struct placed_call){1, ROUTINE_CUT, 0};
        if (id < STACK_ROOTS || !sizes.at[id])
            continue;
        places[id] = next_free.at[call->parent];
        next_free.at[call->parent] += sizes.at[id];
        next_free.at[id] = places[id] + 1;
        struct placed_call *placed = &stacks->calls.at[places[id]];
        placed->depth = stacks->calls.at[places[call->parent]].depth + 1;
        placed->flags = (call->inlined ? CALL_INLINED : 0) |
                        (provenance_is_inferred(call->provenance) ? CALL_INFERRED : 0);
        TRY(place_routine(stacks, call->routine, &placed->routine));
    }
    return NULL;
}

/* The place of a count's state in the viewer's list, or NO_ID if the timeline has no use for it. */
static uint32_t state_of(const struct view *view, const struct count *count)
{
    static const char *const states[] = {"running", "preempted", "blocked"};
    const struct event *event = &view->profile->events.at[count->event];
    if (!(event->flags & EVENT_STATE) || count->owner != COUNT_OF_THREAD || !count->value ||
        count->to <= count->from || !view_has_thread(view, count->id))
        return NO_ID;
    for (uint32_t state = 0; state < ARRAY_SIZE(states); state++) {
        if (strcmp(profile_string(view->profile, event->name), states[state]) == 0)
            return state;
    }
    return NO_ID;
}

/* Slots start with the recording, as --time does, and are 1, 2 or 5 times a power of ten wide. */
static void plan_slots(struct stacks *stacks)
{
    const struct view *view = stacks->view;
    uint64_t first = UINT64_MAX, last = 0, samples = 0;
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample))
            continue;
        first = MIN(first, sample->time);
        last = MAX(last, sample->time);
        samples++;
    }
    vec_for_each (count, &view->profile->counts) {
        if (state_of(view, count) == NO_ID)
            continue;
        first = MIN(first, count->from);
        last = MAX(last, count->to);
    }
    if (first >= last || samples != view->total.samples)
        return;
    vec_for_each (source, &view->profile->sources) {
        first = source->start ? MIN(first, source->start) : first;
        last = MAX(last, source->end);
    }
    uint64_t width = NS_PER_US, waits = view_event_is(view, EVENT_WAITS) ? view->total.weight : 0;
    for (unsigned step = 0;
         (last - first) / width >= MOST_SLOTS || waits / width > MOST_CELLS_OF_WAITS; step++)
        width = step % 3 == 1 ? width / 2 * 5 : width * 2;
    stacks->origin = first;
    stacks->slot_width = width;
    stacks->slots = (last - first) / width + 1;
}

static int compare_cells(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    return a->call != b->call       ? COMPARE(a->call, b->call)
           : a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                    : COMPARE(a->slot, b->slot);
}

/* A wait is spread over the slots that it lasts, and is a sample in the first. */
static struct error *add_cells(struct stacks *stacks, struct cell cell, uint64_t time)
{
    bool lasts = view_event_is(stacks->view, EVENT_WAITS);
    uint64_t rest = cell.weight, room = stacks->slot_width - time % stacks->slot_width;
    for (cell.slot = time / stacks->slot_width;; cell.slot++) {
        cell.weight = lasts && cell.slot + 1 < stacks->slots ? MIN(rest, room) : rest;
        TRY(vec_push(&stacks->cells, cell));
        rest -= cell.weight;
        if (!rest)
            return NULL;
        cell.samples = 0;
        room = stacks->slot_width;
    }
}

static struct error *collect_stays(struct stacks *stacks)
{
    vec_for_each (count, &stacks->view->profile->counts) {
        uint32_t state = stacks->slots ? state_of(stacks->view, count) : NO_ID;
        if (state != NO_ID)
            TRY(vec_push(&stacks->stays,
                         (struct stay){count->id, state, count->from - stacks->origin,
                                       count->to - stacks->origin, count->value}));
    }
    return NULL;
}

static struct error *collect_cells(struct stacks *stacks)
{
    const struct view *view = stacks->view;
    const struct task *tasks = view->profile->tasks.at;
    const uint32_t *places = stacks->place_of_call.at;
    if (!stacks->slots) {
        vec_for_each (entry, &view->entries)
            TRY(vec_push(&stacks->cells,
                         (struct cell){places[entry->call], tasks[entry->task].thread, 0,
                                       entry->cost.samples, entry->cost.weight}));
        return NULL;
    }
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample))
            continue;
        struct cell cell = {places[view->graph->call_of_stack.at[sample->stack]],
                            tasks[sample->task].thread, 0, 1, sample->weight};
        TRY(add_cells(stacks, cell, sample->time - stacks->origin));
    }
    return NULL;
}

static void merge_cells(struct stacks *stacks)
{
    vec_sort(&stacks->cells, compare_cells);
    size_t kept = 0;
    vec_for_each (cell, &stacks->cells) {
        if (kept && compare_cells(&stacks->cells.at[kept - 1], cell) == 0) {
            stacks->cells.at[kept - 1].samples += cell->samples;
            stacks->cells.at[kept - 1].weight += cell->weight;
        } else {
            stacks->cells.at[kept++] = *cell;
        }
    }
    stacks->cells.len = kept;
}

static void put_name(struct stacks *stacks, struct json *json, const char *key, const char *name)
{
    stacks->text.len = 0;
    text_escape(&stacks->text, name, "");
    json_string(json, key, buffer_text(&stacks->text));
}

static void put_routine(struct stacks *stacks, const struct routine *routine, struct json *json)
{
    json_begin_object(json, NULL);
    put_name(stacks, json, "name", routine->name);
    if (unqualified_name(routine->name) != routine->name)
        put_name(stacks, json, "brief", unqualified_name(routine->name));
    put_name(stacks, json, "object", routine->object);
    if (*routine->file)
        put_name(stacks, json, "file", base_name(routine->file));
    if (routine->kind == FRAME_KERNEL)
        json_bool(json, "kernel", true);
    json_uint(json, "shade", shade_of(routine->name));
    json_end_object(json);
}

static void put_tables(struct stacks *stacks, struct json *json)
{
    const struct profile *profile = stacks->view->profile;
    json_begin_array(json, "routines");
    put_routine(stacks, &(struct routine){.name = "all", .object = "", .file = ""}, json);
    put_routine(stacks, &(struct routine){.name = "[cut]", .object = "", .file = ""}, json);
    vec_for_each (id, &stacks->routines)
        put_routine(stacks, &stacks->view->graph->routines.at[*id], json);
    json_end_array(json);

    json_begin_array(json, "threads");
    vec_for_each (thread, &profile->threads) {
        json_begin_object(json, NULL);
        put_name(stacks, json, "name", profile_string(profile, thread->name));
        json_uint(json, "pid", thread->pid);
        json_uint(json, "tid", thread->tid);
        if (stacks->slots) {
            json_uint(json, "start", MAX(thread->start, stacks->origin) - stacks->origin);
            if (thread->end > stacks->origin)
                json_uint(json, "end", thread->end - stacks->origin);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

/* One field of a vector's items as an array: a browser parses columns far faster than objects. */
#define PUT_COLUMN(json, vec, field)                                                               \
    do {                                                                                           \
        json_begin_array(json, #field);                                                            \
        vec_for_each (item_, vec)                                                                  \
            json_uint(json, NULL, item_->field);                                                   \
        json_end_array(json);                                                                      \
    } while (0)

static void put_columns(const struct stacks *stacks, struct json *json)
{
    json_begin_object(json, "calls");
    PUT_COLUMN(json, &stacks->calls, depth);
    PUT_COLUMN(json, &stacks->calls, routine);
    PUT_COLUMN(json, &stacks->calls, flags);
    json_end_object(json);
    json_begin_object(json, "cells");
    PUT_COLUMN(json, &stacks->cells, call);
    PUT_COLUMN(json, &stacks->cells, thread);
    PUT_COLUMN(json, &stacks->cells, slot);
    PUT_COLUMN(json, &stacks->cells, samples);
    PUT_COLUMN(json, &stacks->cells, weight);
    json_end_object(json);
    json_begin_object(json, "stays");
    PUT_COLUMN(json, &stacks->stays, thread);
    PUT_COLUMN(json, &stacks->stays, state);
    PUT_COLUMN(json, &stacks->stays, from);
    PUT_COLUMN(json, &stacks->stays, to);
    PUT_COLUMN(json, &stacks->stays, time);
    json_end_object(json);
}

struct error *flamegraph_stacks_json(const struct view *view, bool timed, const char *key,
                                     struct json *json)
{
    CLEANUP(stacks_deinit) struct stacks stacks = {.view = view};
    TRY(place_calls(&stacks));
    if (timed)
        plan_slots(&stacks);
    TRY(collect_cells(&stacks));
    TRY(collect_stays(&stacks));
    merge_cells(&stacks);

    json_begin_object(json, key);
    put_name(&stacks, json, "event", view_event_name(view));
    json_bool(json, "clock", view_is_of_time(view));
    json_bool(json, "waits", view_event_is(view, EVENT_WAITS));
    json_number(json, "effectiveSamples", cost_effective_samples(&view->total));
    json_uint(json, "slots", stacks.slots);
    json_uint(json, "slotWidth", stacks.slot_width);
    put_tables(&stacks, json);
    put_columns(&stacks, json);
    json_end_object(json);
    return buffer_check(&stacks.text);
}
