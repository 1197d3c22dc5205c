#include "report/flamegraph/data.h"

#include "base/text.h"
#include "report/flamegraph/column.h"
#include "report/flamegraph/paint.h"

/* More exact totals than this lose their threads, to keep the page small. */
enum { MOST_TOTALS = 250000 };
/* A longer name is not one that anybody types. */
enum { LONGEST_ALIAS = 200 };
enum call_flag { CALL_INLINED = 1, CALL_INFERRED = 2, CALL_TAIL_CALL = 4 };

/* Two made-up routines come before the view's. */
enum { ROUTINE_ALL, ROUTINE_CUT, FIRST_ROUTINE };

/* A call that has samples, in depth-first order. */
struct placed_call {
    uint64_t depth, routine, flags;
};

/* The cost of one stack in one thread and one slot of time. */
struct cell {
    uint32_t call, thread, slot;
    uint64_t samples, weight;
};

typedef VEC(struct cell) cell_vec;

/* A thread's time in one state, somewhere between two times that count from the first slot. */
struct stay {
    uint64_t thread, state, from, to, time;
};

struct stacks {
    const struct view *view;
    VEC(struct placed_call) calls;
    const id_vec *rows;
    cell_vec cells, totals;
    VEC(struct cost) thread_costs, routine_costs;
    VEC(struct stay) stays;
    id_vec place_of_call, place_of_routine, routines;
    struct time_axis axis;
    uint64_t slots, stride;
    struct buffer text;
};

static void stacks_deinit(struct stacks *stacks)
{
    vec_free(&stacks->calls);
    vec_free(&stacks->cells);
    vec_free(&stacks->totals);
    vec_free(&stacks->thread_costs);
    vec_free(&stacks->routine_costs);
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
                        (provenance_is_inferred(call->provenance) ? CALL_INFERRED : 0) |
                        (call->provenance == FRAME_TAIL_CALL ? CALL_TAIL_CALL : 0);
        TRY(place_routine(stacks, call->routine, &placed->routine));
    }
    return NULL;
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
    uint64_t rest = cell.weight, room = stacks->axis.slot_width - time % stacks->axis.slot_width;
    for (cell.slot = (uint32_t)(time / stacks->axis.slot_width);; cell.slot++) {
        cell.weight = lasts && cell.slot + 1 < stacks->slots ? MIN(rest, room) : rest;
        TRY(vec_push(&stacks->cells, cell));
        rest -= cell.weight;
        if (!rest)
            return NULL;
        cell.samples = 0;
        room = stacks->axis.slot_width;
    }
}

/* A stay that reaches beyond the axis keeps its part of the time. */
static struct error *collect_stays(struct stacks *stacks)
{
    const struct time_axis *axis = &stacks->axis;
    vec_for_each (count, &stacks->view->profile->counts) {
        uint32_t state = stacks->slots ? timeline_state_of(stacks->view, count) : NO_ID;
        uint64_t from = MAX(count->from, axis->origin),
                 to = MIN(count->to, axis->origin + axis->length);
        if (state == NO_ID || to <= from)
            continue;
        uint64_t time =
            (uint64_t)((__uint128_t)count->value * (to - from) / (count->to - count->from));
        TRY(vec_push(&stacks->stays, (struct stay){count->id, state, from - axis->origin,
                                                   to - axis->origin, time}));
    }
    return NULL;
}

static void merge_cells(cell_vec *cells)
{
    vec_sort(cells, compare_cells);
    size_t kept = 0;
    vec_for_each (cell, cells) {
        if (kept && compare_cells(&cells->at[kept - 1], cell) == 0) {
            cells->at[kept - 1].samples += cell->samples;
            cells->at[kept - 1].weight += cell->weight;
        } else {
            cells->at[kept++] = *cell;
        }
    }
    cells->len = kept;
}

static struct error *collect_by_thread(const struct stacks *stacks, cell_vec *cells)
{
    const struct view *view = stacks->view;
    vec_for_each (entry, &view->entries)
        TRY(vec_push(cells, (struct cell){stacks->place_of_call.at[entry->call],
                                          view->profile->tasks.at[entry->task].thread, 0,
                                          entry->cost.samples, entry->cost.weight}));
    merge_cells(cells);
    return NULL;
}

static struct error *collect_by_call(const struct stacks *stacks, cell_vec *cells)
{
    TRY(vec_extend(cells, stacks->calls.len, 0));
    vec_for_each (entry, &stacks->view->entries) {
        struct cell *cell = &cells->at[stacks->place_of_call.at[entry->call]];
        cell->call = (uint32_t)(cell - cells->at);
        cell->samples += entry->cost.samples;
        cell->weight += entry->cost.weight;
    }
    size_t kept = 0;
    vec_for_each (cell, cells) {
        if (cell->call)
            cells->at[kept++] = *cell;
    }
    cells->len = kept;
    return NULL;
}

static bool totals_have_threads(const struct stacks *stacks)
{
    return stacks->view->entries.len <= MOST_TOTALS;
}

static struct error *collect_cells(struct stacks *stacks)
{
    const struct view *view = stacks->view;
    if (!stacks->slots)
        return collect_by_thread(stacks, &stacks->cells);
    /* Thinned samples keep their weights alone, so their number is estimated from those. */
    uint64_t sampled = view->total.weight - view_unsampled(view);
    double density = (double)view->total.samples / (double)MAX(sampled, 1), owed = 0.5;
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample))
            continue;
        struct cell cell = {stacks->place_of_call.at[view->graph->call_of_stack.at[sample->stack]],
                            view->profile->tasks.at[sample->task].thread, 0, sample_count(sample),
                            sample->weight};
        if (stacks->stride > 1 && cell.samples) {
            owed += (double)sample->weight * density;
            cell.samples = (uint64_t)owed;
            owed -= (double)cell.samples;
        }
        TRY(add_cells(stacks, cell, sample->time - MIN(sample->time, stacks->axis.origin)));
    }
    merge_cells(&stacks->cells);
    if (stacks->stride == 1)
        return NULL;
    return totals_have_threads(stacks) ? collect_by_thread(stacks, &stacks->totals)
                                       : collect_by_call(stacks, &stacks->totals);
}

static struct error *add_up_costs(struct stacks *stacks)
{
    const struct view *view = stacks->view;
    TRY(vec_extend(&stacks->thread_costs, view->profile->threads.len, 0));
    TRY(vec_extend(&stacks->routine_costs, view->graph->routines.len, 0));
    vec_for_each (entry, &view->entries) {
        cost_add(&stacks->thread_costs.at[view->profile->tasks.at[entry->task].thread],
                 &entry->cost);
        cost_add(&stacks->routine_costs.at[view->graph->calls.at[entry->call].routine],
                 &entry->cost);
    }
    return NULL;
}

static void put_name(struct stacks *stacks, struct json *json, const char *key, const char *name)
{
    stacks->text.len = 0;
    text_escape(&stacks->text, name, "");
    json_string(json, key, buffer_text(&stacks->text));
}

/* The caller ends the object. */
static void begin_routine(struct stacks *stacks, const struct routine *routine, struct json *json)
{
    json_begin_object(json, NULL);
    put_name(stacks, json, "name", routine->name);
    if (unqualified_name(routine->name) != routine->name)
        put_name(stacks, json, "brief", unqualified_name(routine->name));
    put_name(stacks, json, "object", routine->object);
    if (*routine->place)
        put_name(stacks, json, "file", routine->place);
    if (*routine->path && stacks->rows)
        put_name(stacks, json, "path", routine->position.line ? routine->place : routine->path);
    if (routine->kind == FRAME_KERNEL)
        json_bool(json, "kernel", true);
    json_uint(json, "shade", shade_of(routine->name));
}

/* The other names by which a pattern knows a routine. `next` links its functions. */
static struct error *put_aliases(struct stacks *stacks, uint32_t function, const id_vec *next,
                                 struct json *json)
{
    const struct call_graph *graph = stacks->view->graph;
    AUTO_BUFFER struct buffer alias = {0};
    bool any = false;
    for (; function < next->len; function = next->at[function]) {
        const char *linked =
            profile_string(graph->profile, graph->profile->functions.at[function].name);
        const char *shown = graph->routines.at[graph->routine_of_function.at[function]].name;
        for (int full = 0; full < 2 && strcmp(linked, shown) != 0; full++) {
            alias.len = 0;
            demangle(linked, full ? NAME_FULL : NAME_SHORT, &alias);
            if (alias.len > LONGEST_ALIAS || strcmp(buffer_text(&alias), shown) == 0)
                continue;
            if (!any)
                json_begin_array(json, "aliases");
            any = true;
            put_name(stacks, json, NULL, buffer_text(&alias));
        }
    }
    if (any)
        json_end_array(json);
    return buffer_check(&alias);
}

static struct error *put_routines(struct stacks *stacks, struct json *json)
{
    static const char *const made_up[] = {[ROUTINE_ALL] = "all", [ROUTINE_CUT] = "[cut]"};
    const struct call_graph *graph = stacks->view->graph;
    AUTO_VEC id_vec first = {0}, next = {0};
    TRY(vec_extend(&first, graph->routines.len, FILL_NO_ID));
    vec_for_each (routine, &graph->routine_of_function) {
        TRY(vec_push(&next, first.at[*routine]));
        first.at[*routine] = (uint32_t)next.len - 1;
    }
    json_begin_array(json, "routines");
    for (size_t i = 0; i < ARRAY_SIZE(made_up); i++) {
        begin_routine(stacks,
                      &(struct routine){.name = made_up[i], .object = "", .path = "", .place = ""},
                      json);
        json_end_object(json);
    }
    vec_for_each (id, &stacks->routines) {
        const struct cost *own = &stacks->routine_costs.at[*id];
        begin_routine(stacks, &graph->routines.at[*id], json);
        TRY(put_aliases(stacks, first.at[*id], &next, json));
        if (stacks->rows && *id < stacks->rows->len && stacks->rows->at[*id] != NO_ID) {
            json_uint(json, "row", stacks->rows->at[*id]);
            json_number(json, "grain", own->weight ? own->squares / (double)own->weight : 0);
        }
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}

#define PUT_FIELD(stacks, json, vec, field)                                                        \
    PUT_COLUMN(json, #field, &(stacks)->text, item_, vec, item_->field)

/* A time on the axis, plus one; 0 for none. */
static uint64_t time_on_axis(const struct stacks *stacks, uint64_t time, bool known)
{
    return stacks->slots && known ? time - MIN(time, stacks->axis.origin) + 1 : 0;
}

static struct error *put_threads(struct stacks *stacks, struct json *json)
{
    const struct profile *profile = stacks->view->profile;
    struct buffer *text = &stacks->text;
    CLEANUP(id_map_deinit) struct id_map place_of_name = {0};
    json_begin_object(json, "threads");
    json_begin_array(json, "names");
    vec_for_each (thread, &profile->threads) {
        if (id_map_get(&place_of_name, thread->name) != NO_ID)
            continue;
        TRY(id_map_put(&place_of_name, thread->name, (uint32_t)place_of_name.entries.len));
        put_name(stacks, json, NULL, profile_string(profile, thread->name));
    }
    json_end_array(json);
    PUT_COLUMN(json, "name", text, it, &profile->threads, id_map_get(&place_of_name, it->name));
    PUT_FIELD(stacks, json, &profile->threads, pid);
    PUT_FIELD(stacks, json, &profile->threads, tid);
    PUT_FIELD(stacks, json, &stacks->thread_costs, samples);
    PUT_FIELD(stacks, json, &stacks->thread_costs, weight);
    PUT_COLUMN(json, "start", text, it, &profile->threads, time_on_axis(stacks, it->start, true));
    PUT_COLUMN(json, "end", text, it, &profile->threads, time_on_axis(stacks, it->end, it->end));
    json_end_object(json);
    return NULL;
}

static void put_cells(struct stacks *stacks, const cell_vec *cells, const char *key,
                      struct json *json)
{
    json_begin_object(json, key);
    PUT_COLUMN(json, "call", &stacks->text, cell, cells,
               cell->call - (cell > cells->at ? cell[-1].call : 0));
    PUT_FIELD(stacks, json, cells, thread);
    PUT_FIELD(stacks, json, cells, slot);
    PUT_FIELD(stacks, json, cells, samples);
    PUT_FIELD(stacks, json, cells, weight);
    json_end_object(json);
}

static void put_calls(struct stacks *stacks, struct json *json)
{
    json_begin_object(json, "calls");
    PUT_FIELD(stacks, json, &stacks->calls, depth);
    PUT_FIELD(stacks, json, &stacks->calls, routine);
    PUT_FIELD(stacks, json, &stacks->calls, flags);
    json_end_object(json);
}

static void put_stays(struct stacks *stacks, struct json *json)
{
    json_begin_object(json, "stays");
    PUT_FIELD(stacks, json, &stacks->stays, thread);
    PUT_FIELD(stacks, json, &stacks->stays, state);
    PUT_FIELD(stacks, json, &stacks->stays, from);
    PUT_FIELD(stacks, json, &stacks->stays, to);
    PUT_FIELD(stacks, json, &stacks->stays, time);
    json_end_object(json);
}

struct error *flamegraph_stacks_json(const struct view *view, const struct time_axis *axis,
                                     const id_vec *rows, const char *key, struct json *json)
{
    CLEANUP(stacks_deinit)
    struct stacks stacks = {
        .view = view, .rows = rows, .axis = *axis, .slots = time_axis_slots(axis), .stride = 1};
    if (stacks.slots)
        stacks.stride = thinning_stride(&view->graph->aggregate->thinning, view->event);
    TRY(place_calls(&stacks));
    TRY(collect_cells(&stacks));
    TRY(collect_stays(&stacks));
    TRY(add_up_costs(&stacks));

    json_begin_object(json, key);
    put_name(&stacks, json, "event", view_event_name(view));
    json_bool(json, "clock", view_is_of_time(view));
    json_bool(json, "waits", view_event_is(view, EVENT_WAITS));
    json_bool(json, "counted", !view_event_is(view, EVENT_UNCOUNTED));
    json_uint(json, "wholeRuns", view_whole_runs(view));
    double draws = view_event_is(view, EVENT_TIMED) ? 0 : cost_effective_samples(&view->total);
    json_number(json, "drawWeight", draws > 0 ? (double)view->total.weight / draws : 0);
    json_uint(json, "stride", stacks.stride);
    json_uint(json, "slots", stacks.slots);
    json_uint(json, "slotWidth", axis->slot_width);
    json_uint(json, "offset", axis->offset);
    TRY(put_routines(&stacks, json));
    TRY(put_threads(&stacks, json));
    put_calls(&stacks, json);
    put_cells(&stacks, &stacks.cells, "cells", json);
    if (stacks.stride > 1) {
        put_cells(&stacks, &stacks.totals, "totals", json);
        json_bool(json, "totalsByThread", totals_have_threads(&stacks));
    }
    put_stays(&stacks, json);
    json_end_object(json);
    return buffer_check(&stacks.text);
}
