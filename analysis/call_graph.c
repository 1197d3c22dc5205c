#include "analysis/call_graph.h"

#include "analysis/naming/twins.h"
#include "analysis/object_names.h"

static struct error *keep_name(struct call_graph *graph, const char *text, uint32_t *id)
{
    return strings_intern(&graph->names, text, id);
}

/* The functions that share a shown name and an object. */
struct namesakes {
    uint32_t name, object;
    uint32_t file;   /* the first that one of them has */
    bool many_files; /* so the file is needed to tell them apart */
    uint32_t build;  /* the first one's object */
    /* A serial means nothing in another build, and a part without one may be of any of them. */
    bool has_serials, serials_mislead;
};

typedef VEC(struct namesakes) namesakes_vec;

/* A location that debug information has named anew leaves its first function behind. */
static struct error *find_used(const struct profile *profile, flag_vec *used)
{
    TRY(vec_extend(used, profile->functions.len, 0));
    vec_for_each (location, &profile->locations) {
        for (size_t i = 0; i < location->frame_count; i++)
            used->at[profile->frames.at[location->first_frame + i].function] = true;
    }
    return NULL;
}

static struct error *group_functions(struct call_graph *graph, const flag_vec *used,
                                     namesakes_vec *groups)
{
    const struct profile *profile = graph->profile;
    CLEANUP(id_map_deinit) struct id_map group_of = {0};
    AUTO_BUFFER struct buffer name = {0};
    AUTO_VEC id_vec shown_of_linked = {0}; /* so that each name is demangled once */
    TRY(vec_extend(&shown_of_linked, strings_count(&profile->strings), FILL_NO_ID));
    vec_for_each (function, &profile->functions) {
        const uint32_t file = used->at[function - profile->functions.at] ? function->file : 0;
        uint32_t as_written, *shown = &shown_of_linked.at[function->name];
        if (profile->objects.at[function->object].kind == OBJECT_INTERPRETED) {
            shown = &as_written; /* a method may be called `cold` */
            TRY(keep_name(graph, profile_string(profile, function->name), shown));
        } else if (*shown == NO_ID) {
            name.len = 0;
            demangle(profile_string(profile, function->name), graph->options.style, &name);
            TRY(keep_name(graph, buffer_text(&name), shown));
        }
        struct namesakes key = {.name = *shown, .build = function->object};
        TRY(keep_name(graph, graph->object_names.at[function->object], &key.object));
        struct namesakes *group;
        TRY(id_map_item(&group_of, groups, pair_key(key.name, key.object), &group, key));
        if (!group->file)
            group->file = file;
        group->many_files |= file && file != group->file;
        if (used->at[function - profile->functions.at]) {
            const char *path = profile_string(profile, file);
            const bool has_serial = path[path_without_serial(path)];
            group->has_serials |= has_serial;
            group->serials_mislead |= !has_serial || function->object != group->build;
        }
        TRY(vec_push(&graph->routine_of_function, (uint32_t)(group - groups->at)));
    }
    vec_for_each (group, groups)
        group->many_files &= !(group->has_serials && group->serials_mislead);
    return buffer_check(&name);
}

/* The files of a rotated run have a thread in common. */
static struct error *find_runs(const struct profile *profile, id_vec *run_of_source)
{
    AUTO_VEC id_vec source_of_thread = {0};
    TRY(vec_extend(&source_of_thread, profile->threads.len, FILL_NO_ID));
    for (uint32_t id = 0; id < profile->sources.len; id++)
        TRY(vec_push(run_of_source, id));
    vec_for_each (task, &profile->tasks) {
        uint32_t *first = &source_of_thread.at[task->thread];
        *first = *first == NO_ID ? task->source : *first;
        run_of_source->at[task->source] =
            MIN(run_of_source->at[task->source], run_of_source->at[*first]);
    }
    return NULL;
}

typedef VEC(struct presence) presence_vec;

static void presence_add(struct presence *sum, struct presence part)
{
    sum->runs |= part.runs;
    sum->samples += part.samples;
}

static struct error *find_presence(const struct call_graph *graph, presence_vec *of_function)
{
    const struct profile *profile = graph->profile;
    AUTO_VEC id_vec runs = {0};
    AUTO_VEC presence_vec of_stack = {0};
    TRY(find_runs(profile, &runs));
    TRY(vec_extend(&of_stack, profile->stacks.len, 0));
    TRY(vec_extend(of_function, profile->functions.len, 0));
    vec_for_each (entry, &graph->aggregate->entries) {
        const uint32_t run = runs.at[profile->tasks.at[entry->task].source];
        presence_add(&of_stack.at[entry->stack],
                     (struct presence){UINT64_C(1) << run % 64, entry->cost.samples});
    }
    for (size_t id = profile->stacks.len, count; id-- > STACK_ROOTS;) {
        const struct frame *frames =
            call_graph_frames(graph, profile->stacks.at[id].location, &count);
        presence_add(&of_stack.at[profile->stacks.at[id].parent], of_stack.at[id]);
        while (count--)
            presence_add(&of_function->at[frames[count].function], of_stack.at[id]);
    }
    return NULL;
}

static struct error *part_twins(struct call_graph *graph, const flag_vec *used)
{
    bool any = false;
    vec_for_each (routine, &graph->routines)
        any |= routine_may_have_twin(routine);
    AUTO_VEC presence_vec presence = {0};
    if (any && graph->profile->sources.len > 1)
        TRY(find_presence(graph, &presence));
    const struct twin_search search = {graph->profile, used, presence.at,
                                       &graph->routine_of_function, &graph->routines};
    return any ? twins_part(&search) : NULL;
}

static struct error *make_routines(struct call_graph *graph)
{
    const struct profile *profile = graph->profile;
    AUTO_VEC namesakes_vec groups = {0};
    CLEANUP(id_map_deinit) struct id_map routine_of = {0};
    TRY(vec_reserve(&groups, profile->functions.len));
    AUTO_VEC flag_vec used = {0};
    TRY(find_used(profile, &used));
    TRY(group_functions(graph, &used, &groups));
    for (size_t i = 0; i < graph->routine_of_function.len; i++) {
        const struct function *function = &profile->functions.at[i];
        uint32_t *id = &graph->routine_of_function.at[i];
        const struct namesakes *group = &groups.at[*id];
        uint32_t file = group->many_files ? function->file : 0;
        uint64_t key = pair_key(*id, file);
        *id = id_map_get(&routine_of, key);
        if (*id != NO_ID)
            continue;
        *id = (uint32_t)graph->routines.len;
        TRY(id_map_put(&routine_of, key, *id));
        TRY(vec_push(&graph->routines,
                     (struct routine){
                         .name = strings_get(&graph->names, group->name),
                         .object = strings_get(&graph->names, group->object),
                         .path = profile_string(profile, group->many_files ? file : group->file),
                         .has_namesake = group->many_files,
                         .kind = object_frame_kind(&profile->objects.at[function->object]),
                     }));
    }
    return part_twins(graph, &used);
}

const struct frame *call_graph_frames(const struct call_graph *graph, uint32_t location,
                                      size_t *count)
{
    const struct location *at = &graph->profile->locations.at[location];
    *count = graph->options.no_inline ? 1 : at->frame_count;
    return &graph->profile->frames.at[at->first_frame + at->frame_count - *count];
}

static struct error *add_call(struct call_graph *graph, struct call call, uint32_t *id)
{
    uint32_t hash =
        hash_pair(pair_key(call.parent, call.routine), call.provenance * 2U + call.inlined);
    return index_intern(&graph->call_index, &graph->calls, hash, id, known,
                        known->parent == call.parent && known->routine == call.routine &&
                            known->inlined == call.inlined && known->provenance == call.provenance,
                        call);
}

/* Inline frames multiply the stacks, so a small file could otherwise ask for all of memory. The
 * deepest stack that prof records may still have 64 of them at every level. */
static struct error *check_expansion(const struct call_graph *graph)
{
    enum { MOST_IN_A_STACK = 64 * MAX_STACK_DEPTH, MOST_IN_ALL = 1 << 29 };
    const struct profile *profile = graph->profile;
    AUTO_VEC id_vec depths = {0};
    TRY(vec_extend(&depths, profile->stacks.len, 0));
    for (size_t id = STACK_ROOTS, all = 0, count; id < profile->stacks.len; id++) {
        call_graph_frames(graph, profile->stacks.at[id].location, &count);
        depths.at[id] = depths.at[profile->stacks.at[id].parent] + (uint32_t)count;
        all += count;
        if (depths.at[id] > MOST_IN_A_STACK || all > MOST_IN_ALL)
            return error_new(
                ERROR_BAD_DATA,
                "the stacks hold far more inline frames than a program has\nUse --no-inline.");
    }
    return NULL;
}

static uint32_t outermost_routine(const struct call_graph *graph, const struct stack *stack)
{
    size_t count;
    const struct frame *frames = call_graph_frames(graph, stack->location, &count);
    return graph->routine_of_function.at[frames[count - 1].function];
}

/* A jump to a function's own cold part or clone looks like a tail call, but is no call. */
static bool is_own_part(const struct call_graph *graph, const struct stack *stack)
{
    const struct stack *above = &graph->profile->stacks.at[stack->parent];
    return above->provenance == FRAME_TAIL_CALL &&
           outermost_routine(graph, above) == outermost_routine(graph, stack);
}

uint32_t call_graph_calling_stack(const struct call_graph *graph, uint32_t id)
{
    const struct stack *stack = &graph->profile->stacks.at[id];
    while (is_own_part(graph, stack))
        stack = &graph->profile->stacks.at[stack->parent];
    return stack->parent;
}

static uint32_t caller_of(const struct call_graph *graph, const struct stack *stack)
{
    uint32_t call = graph->call_of_stack.at[stack->parent];
    if (!is_own_part(graph, stack))
        return call;
    while (graph->calls.at[call].inlined)
        call = graph->calls.at[call].parent;
    return graph->calls.at[call].parent;
}

static struct error *make_calls(struct call_graph *graph)
{
    TRY(check_expansion(graph));
    TRY(vec_reserve(&graph->call_of_stack, graph->profile->stacks.len));
    vec_for_each (stack, &graph->profile->stacks) {
        uint32_t id = (uint32_t)graph->calls.len;
        if (stack->parent == NO_ID) {
            TRY(vec_push(&graph->calls,
                         (struct call){.parent = NO_ID, .routine = NO_ID, .end = stack->end}));
        } else {
            size_t count;
            const struct frame *frames = call_graph_frames(graph, stack->location, &count);
            id = caller_of(graph, stack);
            for (size_t i = count; i-- > 0;) {
                struct call call = {.parent = id,
                                    .routine = graph->routine_of_function.at[frames[i].function],
                                    .end = stack->end,
                                    .provenance = stack->provenance,
                                    .inlined = i + 1 < count};
                TRY(add_call(graph, call, &id));
            }
        }
        TRY(vec_push(&graph->call_of_stack, id));
    }
    return NULL;
}

/* A sample whose stack was lost has no frame, and every output needs a leaf. */
static struct error *give_leaves_to_roots(struct call_graph *graph)
{
    uint32_t unknown = (uint32_t)graph->routines.len;
    vec_for_each (entry, &graph->aggregate->entries) {
        if (entry->stack >= STACK_ROOTS)
            continue;
        if (unknown == graph->routines.len)
            TRY(vec_push(&graph->routines,
                         (struct routine){.name = "[unknown]", .object = "[unknown]", .path = ""}));
        struct call call = {
            .parent = entry->stack, .routine = unknown, .end = (uint8_t)entry->stack};
        TRY(add_call(graph, call, &graph->call_of_stack.at[entry->stack]));
    }
    return NULL;
}

struct error *call_graph_init(struct call_graph *graph, const struct profile *profile,
                              const struct aggregate *aggregate,
                              const struct naming_options *options)
{
    *graph = (struct call_graph){.profile = profile, .aggregate = aggregate, .options = *options};
    TRY(object_names_find(profile, aggregate, &graph->object_names));
    vec_for_each (name, &graph->object_names)
        graph->has_long_object_names |= strchr(*name, '/') != NULL;
    TRY(make_routines(graph));
    TRY(make_calls(graph));
    TRY(give_leaves_to_roots(graph));
    TRY(routines_label(graph->routines.at, graph->routines.len, &graph->names));
    index_deinit(&graph->call_index);
    return NULL;
}

void call_graph_deinit(struct call_graph *graph)
{
    vec_free(&graph->routines);
    vec_free(&graph->calls);
    vec_free(&graph->object_names);
    vec_free(&graph->routine_of_function);
    vec_free(&graph->call_of_stack);
    strings_deinit(&graph->names);
    index_deinit(&graph->call_index);
}
