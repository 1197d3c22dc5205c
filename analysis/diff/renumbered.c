#include "analysis/diff/renumbered.h"

#include "analysis/diff/edited_files.h"
#include "analysis/diff/shifts.h"
#include "analysis/naming/twins.h"
#include "analysis/object_names.h"

typedef VEC(struct numbered) numbered_vec;

struct anchor {
    uint64_t place; /* its file, and its old line */
    int64_t shift;
};

struct aligner {
    struct loaded *sides[SIDES];
    bool is_changed[SIDES], any_twins;
    numbered_vec by_name, by_start;
    VEC(struct anchor) anchors;
    call_lines calls; /* from interpreted code */
    struct id_map edited;
    struct strings texts;
    struct id_map files; /* by name and side */
};

static void aligner_deinit(struct aligner *aligner)
{
    vec_free(&aligner->by_name);
    vec_free(&aligner->by_start);
    vec_free(&aligner->anchors);
    vec_free(&aligner->calls);
    id_map_deinit(&aligner->edited);
    strings_deinit(&aligner->texts);
    id_map_deinit(&aligner->files);
}

/* Returns the last number, or -1 if the name has none. */
static int64_t remove_numbers(const struct routine *routine, struct buffer *stem)
{
    static const struct {
        const char *before, *after; /* the name may also end after it */
        size_t kept;
    } forms[] = {{":", "}>)"},       {"#", "}"},        {"$_", ":"},
                 {"$", ".$", 1},     {".func", ".", 5}, {"_closure", ".$", 8},
                 {"$fn__", ".$", 5}, {"$eval", ".$", 5}};
    const char *name = routine->name;
    int64_t number = -1;
    stem->len = 0;
    const size_t unstamped =
        routine->kind == FRAME_NATIVE ? name_without_stamp(name) : strlen(name);
    if (name[unstamped]) {
        buffer_add(stem, name, unstamped);
        return strtol(name + unstamped + strspn(name + unstamped, "_u"), NULL, 10);
    }
    for (const char *at = name, *next; *at; at = next) {
        size_t kept = 1;
        next = at + 1;
        for (size_t i = 0; i < ARRAY_SIZE(forms) && next == at + 1; i++) {
            const char *digits =
                starts_with(at, forms[i].before) ? at + strlen(forms[i].before) : "";
            size_t length = strspn(digits, "0123456789");
            if (!length || length > 9 || !strchr(forms[i].after, digits[length]))
                continue;
            number = strtol(digits, NULL, 10);
            kept = forms[i].kept;
            next = digits + length;
        }
        buffer_add(stem, at, kept);
    }
    return number;
}

/* By routine, with its children. Those of a build that both sides have get none. */
static struct error *count_samples(const struct loaded *own, const struct profile *other,
                                   u64_vec *samples)
{
    const struct call_graph *graph = &own->graph;
    AUTO_VEC u64_vec of_call = {0};
    AUTO_VEC flag_vec is_shared = {0};
    TRY(vec_extend(&of_call, graph->calls.len, 0));
    TRY(vec_extend(samples, graph->routines.len, 0));
    vec_for_each (entry, &own->aggregate.entries)
        of_call.at[graph->call_of_stack.at[entry->stack]] +=
            entry->event == own->view.event ? entry->cost.samples : 0;
    for (size_t id = graph->calls.len; id-- > STACK_ROOTS;) {
        of_call.at[graph->calls.at[id].parent] += of_call.at[id];
        samples->at[graph->calls.at[id].routine] += of_call.at[id];
    }
    TRY(vec_reserve(&is_shared, own->profile.objects.len + 1));
    vec_for_each (object, &own->profile.objects) {
        bool shared = false;
        for (size_t i = 0; i < other->objects.len && object->kind == OBJECT_ELF && !shared; i++)
            shared = objects_are_one_build(object, &other->objects.at[i]);
        TRY(vec_push(&is_shared, shared));
    }
    for (size_t id = 0; id < own->profile.functions.len; id++)
        samples->at[graph->routine_of_function.at[id]] *=
            !is_shared.at[own->profile.functions.at[id].object];
    return NULL;
}

static struct error *keep_stem(struct aligner *aligner, const char *text, struct numbered *numbered)
{
    uint32_t stem;
    TRY(strings_intern(&aligner->texts, text, &stem));
    numbered->stem = strings_get(&aligner->texts, stem);
    return NULL;
}

static struct error *add_side(struct aligner *aligner, enum side side)
{
    struct loaded *own = aligner->sides[side];
    AUTO_VEC u64_vec samples = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_VEC id_vec lines = {0};
    TRY(count_samples(own, &aligner->sides[!side]->profile, &samples));
    TRY(vec_extend(&lines, samples.len, 0));
    vec_for_each (frame, &own->profile.frames) {
        uint32_t *line = &lines.at[own->graph.routine_of_function.at[frame->function]];
        *line = *line && frame->line ? MIN(*line, frame->line) : MAX(*line, frame->line);
    }
    for (size_t id = 0; id < samples.len; id++) {
        struct routine *routine = &own->graph.routines.at[id];
        struct numbered numbered = {.side = side,
                                    .routine = routine,
                                    .name = routine->name,
                                    .line = lines.at[id],
                                    .number = routine->start.line,
                                    .samples = samples.at[id],
                                    .share =
                                        share_of(samples.at[id], own->view.unfiltered.samples)};
        if (!numbered.samples && !routine_may_have_twin(routine))
            continue;
        TRY(strings_intern(&aligner->texts, base_name(routine->path), &numbered.file));
        TRY(id_map_put(&aligner->files, pair_key(numbered.file, side), 0));
        aligner->any_twins |= routine->position.line != 0;
        if (routine_may_have_twin(routine))
            TRY(vec_push(&aligner->by_start, numbered));
        if (!numbered.samples || (numbered.number = remove_numbers(routine, &text)) < 0)
            continue;
        TRY(keep_stem(aligner, buffer_text(&text), &numbered));
        TRY(vec_push(&aligner->by_name, numbered));
    }
    return buffer_check(&text);
}

static struct error *add_calls(struct aligner *aligner, const struct call_graph *graph,
                               enum side side)
{
    const struct profile *profile = graph->profile;
    AUTO_VEC id_vec stems = {0}, files = {0}; /* a routine that makes no such calls has no file */
    AUTO_BUFFER struct buffer text = {0};
    TRY(vec_extend(&stems, graph->routines.len, 0));
    TRY(vec_extend(&files, graph->routines.len, FILL_NO_ID));
    for (size_t id = 0; id < stems.len; id++) {
        const struct routine *routine = &graph->routines.at[id];
        bool is_named = remove_numbers(routine, &text) < 0;
        TRY(strings_intern(&aligner->texts, buffer_text(&text), &stems.at[id]));
        if (is_named && routine->kind == FRAME_INTERPRETED)
            TRY(strings_intern(&aligner->texts, base_name(routine->path), &files.at[id]));
    }
    for (size_t id = STACK_ROOTS, count; id < profile->stacks.len; id++) {
        const struct stack *stack = &profile->stacks.at[id];
        if (stack->parent < STACK_ROOTS)
            continue;
        const struct frame *from =
            call_graph_frames(graph, profile->stacks.at[stack->parent].location, &count);
        const struct frame *to = call_graph_frames(graph, stack->location, &count);
        const uint32_t caller = graph->routine_of_function.at[from->function];
        const uint32_t callee = graph->routine_of_function.at[to[count - 1].function];
        if (files.at[caller] != NO_ID && from->line &&
            graph->routines.at[callee].kind == FRAME_INTERPRETED)
            TRY(vec_push(&aligner->calls, (struct call_line){.file = files.at[caller],
                                                             .caller = stems.at[caller],
                                                             .callee = stems.at[callee],
                                                             .line = from->line,
                                                             .side = side}));
    }
    return buffer_check(&text);
}

/* A file that the other side lacks may have been renamed, so those are taken for one. */
static uint32_t file_on_both_sides(const struct aligner *aligner, uint32_t file, enum side side)
{
    return id_map_get(&aligner->files, pair_key(file, !side)) == NO_ID ? 0 : file;
}

static int compare_numbered(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    if (a->stem != b->stem)
        return strcmp(a->stem, b->stem);
    if (a->file != b->file || a->side != b->side)
        return COMPARE(pair_key(a->file, a->side), pair_key(b->file, b->side));
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->number, b->number);
}

static bool is_edited(const struct aligner *aligner, const struct group *group)
{
    return id_map_get(&aligner->edited, group->first->file) != NO_ID;
}

static struct error *rename_group(struct aligner *aligner, const struct group *group)
{
    if (group->fresh == group->first || group->fresh == group->end ||
        (group->first->routine->kind == FRAME_INTERPRETED && !is_edited(aligner, group) &&
         !group_keeps_line_not_number(group)))
        return NULL;
    group_pair(group);
    const bool is_reordered = group_seems_reordered(group);
    for (const struct numbered *at = group->first; at < group->end; at++) {
        struct strings *names = &aligner->sides[at->side]->graph.names;
        uint32_t name;
        TRY(strings_intern(names, at->like && !is_reordered ? at->like->name : at->stem, &name));
        aligner->is_changed[at->side] |= at->routine->name != strings_get(names, name);
        at->routine->name = strings_get(names, name);
    }
    return NULL;
}

/* Whether each side has a heavy one that starts where none of the other side's does. */
static struct error *starts_differ(const struct group *group, bool *differ)
{
    CLEANUP(id_map_deinit) struct id_map old_starts = {0};
    CLEANUP(id_map_deinit) struct id_map fresh_starts = {0};
    struct id_map *starts[SIDES] = {&old_starts, &fresh_starts};
    bool has_own[SIDES] = {0};
    for (const struct numbered *at = group->first; at < group->end; at++)
        TRY(id_map_put(starts[at->side], position_key(at->routine->start), 0));
    for (const struct numbered *at = group->first; at < group->end; at++)
        has_own[at->side] |=
            at->samples >= FEWEST_SAMPLES &&
            id_map_get(starts[!at->side], position_key(at->routine->start)) == NO_ID;
    *differ = has_own[SIDE_OLD] && has_own[SIDE_NEW];
    return NULL;
}

/* A name that each side has once tells how far its part of the file has moved. */
static struct error *add_anchor(struct aligner *aligner, const struct group *group)
{
    if (group->fresh != group->first + 1 || group->end != group->fresh + 1 ||
        !group->first->number || !group->fresh->number)
        return NULL;
    return vec_push(
        &aligner->anchors,
        (struct anchor){.place = pair_key(group->first->file, (uint32_t)group->first->number),
                        .shift = group->fresh->number - group->first->number});
}

static int compare_anchors(const void *left, const void *right)
{
    return COMPARE(((const struct anchor *)left)->place, ((const struct anchor *)right)->place);
}

/* The shifts of the anchors above and below the heaviest old one. */
static void find_hints(const struct aligner *aligner, struct group *group)
{
    const uint64_t own = pair_key(group->first->file, (uint32_t)group->first->number);
    const size_t below = vec_upper_bound(&aligner->anchors, place, own);
    for (size_t i = below - MIN(below, 1); i < MIN(below + 1, aligner->anchors.len); i++) {
        if (aligner->anchors.at[i].place >> 32 == group->first->file)
            group->hints[group->hint_count++] = aligner->anchors.at[i].shift;
    }
}

/* A side may have sampled only one of the twins, and so shows no position yet. Columns are too
 * easily moved to be followed. */
static struct error *place_twins(struct aligner *aligner, const struct group *group)
{
    CLEANUP(id_map_deinit) struct id_map crowded_lines = {0};
    bool has_twins = false, all_start = true, has_moved;
    for (const struct numbered *at = group->first; at < group->end; at++) {
        has_twins |= at->routine->position.line != 0;
        all_start &= at->routine->start.line || !at->samples;
        if (at->routine->position.column)
            TRY(id_map_put(&crowded_lines, at->routine->start.line, 0));
    }
    if (!has_twins || group->fresh == group->first || group->fresh == group->end)
        return NULL;
    TRY(starts_differ(group, &has_moved));
    has_moved |= is_edited(aligner, group);
    struct group hinted = *group;
    find_hints(aligner, &hinted);
    if (has_moved)
        group_pair(&hinted);
    const bool is_reordered = has_moved && group_seems_reordered(group);
    for (const struct numbered *at = group->first; at < group->end; at++) {
        struct routine *routine = at->routine;
        const bool is_crowded = id_map_get(&crowded_lines, routine->start.line) != NO_ID;
        routine->position =
            (struct source_position){at->like ? (uint32_t)at->like->number : 0,
                                     is_crowded && !has_moved ? routine->start.column : 0};
        if (!all_start || is_reordered) /* nothing tells which is which */
            routine->position = (struct source_position){0};
        if (has_moved) /* patterns know only the new lines */
            routine->start = routine->position;
        routine->has_namesake = aligner->is_changed[at->side] = true;
    }
    return NULL;
}

typedef struct error *group_step(struct aligner *aligner, const struct group *group);

static struct error *each_group(struct aligner *aligner, numbered_vec *all, group_step *step)
{
    vec_for_each (numbered, all)
        numbered->file = file_on_both_sides(aligner, numbered->file, numbered->side);
    vec_sort(all, compare_numbered);
    for (size_t first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && all->at[end].stem == all->at[first].stem &&
               all->at[end].file == all->at[first].file)
            end++;
        CLEANUP(group_deinit) struct group group = {0};
        TRY(group_init(&group, &all->at[first], &all->at[end]));
        TRY(step(aligner, &group));
    }
    return NULL;
}

static struct error *label_again(struct loaded *loaded)
{
    struct call_graph *graph = &loaded->graph;
    TRY(routines_label(graph->routines.at, graph->routines.len, &graph->names));
    struct view_options options = loaded->view.options;
    view_deinit(&loaded->view);
    return view_init(&loaded->view, graph, &options);
}

struct error *renumbered_align(struct loaded *old, struct loaded *fresh)
{
    CLEANUP(aligner_deinit) struct aligner aligner = {.sides = {old, fresh}};
    TRY(add_side(&aligner, SIDE_OLD));
    TRY(add_side(&aligner, SIDE_NEW));
    for (enum side side = 0; side < SIDES && (aligner.by_name.len || aligner.any_twins); side++)
        TRY(add_calls(&aligner, &aligner.sides[side]->graph, side));
    vec_for_each (call, &aligner.calls)
        call->file = file_on_both_sides(&aligner, call->file, call->side);
    TRY(edited_files_find(&aligner.calls, &aligner.edited));
    TRY(each_group(&aligner, &aligner.by_name, rename_group));
    aligner.by_start.len *= aligner.any_twins;
    vec_for_each (numbered, &aligner.by_start)
        TRY(keep_stem(&aligner, numbered->routine->name, numbered));
    TRY(each_group(&aligner, &aligner.by_start, add_anchor));
    vec_sort(&aligner.anchors, compare_anchors);
    TRY(each_group(&aligner, &aligner.by_start, place_twins));
    for (enum side side = 0; side < SIDES; side++)
        TRY(aligner.is_changed[side] ? label_again(aligner.sides[side]) : NULL);
    return NULL;
}
