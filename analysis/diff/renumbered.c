#include "analysis/diff/renumbered.h"

#include "analysis/diff/edited_files.h"
#include "analysis/object_names.h"
#include "analysis/verdict.h"

enum {
    MOST_SHIFTS = 32,   /* that are tried: from the heaviest old function to each heavy new one */
    FEWEST_SAMPLES = 10 /* of a function that the other side cannot have missed by chance */
};

struct numbered {
    enum side side;
    struct routine *routine;
    const char *name; /* that it is to have */
    const char *stem; /* its name without numbers */
    uint32_t file;    /* its base name */
    int64_t number;
    uint32_t line;    /* the first that has samples */
    uint64_t samples; /* with its children */
    double share;
    bool is_paired;
};

struct aligner {
    VEC(struct numbered) all;
    call_lines calls; /* from interpreted code */
    struct id_map edited;
    struct strings texts;
    struct id_map files;    /* by name and side */
    struct id_map fresh_at; /* the present group's new functions, by number */
};

/* Those of one stem and file: each side's, heaviest first. */
struct group {
    struct numbered *first, *fresh, *end;
    const struct id_map *fresh_at;
};

static void aligner_deinit(struct aligner *aligner)
{
    vec_free(&aligner->all);
    vec_free(&aligner->calls);
    id_map_deinit(&aligner->edited);
    strings_deinit(&aligner->texts);
    id_map_deinit(&aligner->files);
    id_map_deinit(&aligner->fresh_at);
}

/* Returns the last number, or -1 if the name has none. */
static int64_t remove_numbers(const char *name, struct buffer *stem)
{
    static const struct {
        const char *before, *after; /* the name may also end after it */
        size_t kept;
    } forms[] = {{":", "}>)"}, {"#", "}"}, {"$_", ":"}, {"$", ".$", 1}, {".func", ".", 5}};
    int64_t number = -1;
    stem->len = 0;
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

static struct numbered *partner_of(const struct group *group, const struct numbered *old,
                                   int64_t shift)
{
    uint32_t at = id_map_get(group->fresh_at, (uint64_t)(old->number + shift));
    return at == NO_ID ? NULL : &group->fresh[at];
}

/* The number of pairs, and under 1 more for how alike their shares are. */
static double score_of(const struct group *group, int64_t shift)
{
    double pairs = 0, alike = 0, all = 1e-9;
    for (const struct numbered *old = group->first; old < group->fresh; old++) {
        const struct numbered *partner = partner_of(group, old, shift);
        pairs += partner != NULL;
        alike += partner ? MIN(old->share, partner->share) : 0;
        all += old->share;
    }
    return pairs + alike / all;
}

/* Any one function meets any other at some shift, so it takes two, or that one is all. */
static int64_t best_shift(const struct group *group)
{
    int64_t best = 0;
    double most = MAX(score_of(group, 0), group->fresh - group->first > 1 ? 2 : 1);
    for (const struct numbered *at = group->fresh; at < MIN(group->end, group->fresh + MOST_SHIFTS);
         at++) {
        double score = score_of(group, at->number - group->first->number);
        best = score > most ? at->number - group->first->number : best;
        most = MAX(most, score);
    }
    return best;
}

static bool is_left_over(const struct numbered *numbered)
{
    return !numbered->is_paired && numbered->samples >= FEWEST_SAMPLES;
}

/* A single pair below one that is left over may have met by chance. */
static void join_the_rest(const struct group *group)
{
    size_t counts[SIDES] = {0}, pairs = 0;
    int64_t lowest = INT64_MAX;
    const struct numbered *last = NULL;
    for (const struct numbered *at = group->first; at < group->end; at++) {
        pairs += at->is_paired && at->side == SIDE_OLD;
        if (!is_left_over(at))
            continue;
        counts[at->side]++;
        lowest = MIN(lowest, at->number);
        last = at;
    }
    if (!last || !counts[SIDE_OLD] || !counts[SIDE_NEW])
        return;
    size_t joined = counts[SIDE_OLD] + counts[SIDE_NEW];
    for (struct numbered *at = group->first; at < group->end && pairs == 1; at++) {
        if (at->is_paired && at->number > lowest) {
            at->name = at->stem;
            joined++;
        }
    }
    const char *name = joined == 2 ? last->name : last->stem;
    for (struct numbered *at = group->first; at < group->end; at++)
        at->name = is_left_over(at) ? name : at->name;
}

/* A turn can change where no line does. */
static bool keeps_line_not_number(const struct group *group)
{
    for (const struct numbered *old = group->first;
         old < MIN(group->fresh, group->first + MOST_SHIFTS); old++) {
        const struct numbered *same = partner_of(group, old, 0);
        for (const struct numbered *at = group->fresh; at < group->end; at++) {
            if (old->line && at->line == old->line && (!same || same->line != old->line))
                return true;
        }
    }
    return false;
}

static struct error *align_group(struct aligner *aligner, struct numbered *first,
                                 struct numbered *end)
{
    struct group group = {
        .first = first, .fresh = first, .end = end, .fresh_at = &aligner->fresh_at};
    while (group.fresh < end && group.fresh->side == SIDE_OLD)
        group.fresh++;
    if (group.fresh == first || group.fresh == end)
        return NULL;
    id_map_deinit(&aligner->fresh_at);
    aligner->fresh_at = (struct id_map){0};
    for (struct numbered *at = end; at-- > group.fresh;)
        TRY(id_map_put(&aligner->fresh_at, (uint64_t)at->number, (uint32_t)(at - group.fresh)));
    if (first->routine->kind == FRAME_INTERPRETED &&
        id_map_get(&aligner->edited, first->file) == NO_ID && !keeps_line_not_number(&group))
        return NULL;
    const int64_t shift = best_shift(&group);
    for (struct numbered *old = first; old < group.fresh; old++) {
        struct numbered *partner = partner_of(&group, old, shift);
        if (partner) {
            old->is_paired = partner->is_paired = true;
            old->name = partner->name;
        }
    }
    /* Those above the edit stay where they were, unless another has moved there. */
    for (struct numbered *old = first; old < group.fresh; old++) {
        struct numbered *partner = old->is_paired ? NULL : partner_of(&group, old, 0);
        if (partner && partner->is_paired)
            old->name = old->stem;
        else if (partner)
            old->is_paired = partner->is_paired = true;
    }
    join_the_rest(&group);
    return NULL;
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

static struct error *add_side(struct aligner *aligner, struct loaded *const sides[SIDES],
                              enum side side)
{
    struct loaded *own = sides[side];
    AUTO_VEC u64_vec samples = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_VEC id_vec lines = {0};
    TRY(count_samples(own, &sides[!side]->profile, &samples));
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
                                    .samples = samples.at[id]};
        if (!numbered.samples)
            continue;
        TRY(strings_intern(&aligner->texts, base_name(routine->path), &numbered.file));
        TRY(id_map_put(&aligner->files, pair_key(numbered.file, side), 0));
        if ((numbered.number = remove_numbers(routine->name, &text)) < 0)
            continue;
        uint32_t stem;
        TRY(strings_intern(&aligner->texts, buffer_text(&text), &stem));
        numbered.stem = strings_get(&aligner->texts, stem);
        numbered.share = share_of(numbered.samples, own->view.unfiltered.samples);
        TRY(vec_push(&aligner->all, numbered));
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
        bool is_named = remove_numbers(routine->name, &text) < 0;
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

static struct error *rename_side(const struct aligner *aligner, enum side side,
                                 struct loaded *loaded)
{
    struct call_graph *graph = &loaded->graph;
    bool any = false;
    vec_for_each (numbered, &aligner->all) {
        uint32_t name;
        if (numbered->side != side || strcmp(numbered->name, numbered->routine->name) == 0)
            continue;
        TRY(strings_intern(&graph->names, numbered->name, &name));
        numbered->routine->name = strings_get(&graph->names, name);
        any = true;
    }
    if (!any)
        return NULL;
    TRY(routines_label(graph->routines.at, graph->routines.len, &graph->names));
    struct view_options options = loaded->view.options;
    view_deinit(&loaded->view);
    return view_init(&loaded->view, graph, &options);
}

struct error *renumbered_align(struct loaded *old, struct loaded *fresh)
{
    struct loaded *const sides[SIDES] = {old, fresh};
    CLEANUP(aligner_deinit) struct aligner aligner = {0};
    TRY(add_side(&aligner, sides, SIDE_OLD));
    TRY(add_side(&aligner, sides, SIDE_NEW));
    for (enum side side = 0; side < SIDES && aligner.all.len; side++)
        TRY(add_calls(&aligner, &sides[side]->graph, side));
    vec_for_each (numbered, &aligner.all)
        numbered->file = file_on_both_sides(&aligner, numbered->file, numbered->side);
    vec_for_each (call, &aligner.calls)
        call->file = file_on_both_sides(&aligner, call->file, call->side);
    TRY(edited_files_find(&aligner.calls, &aligner.edited));
    vec_sort(&aligner.all, compare_numbered);
    struct numbered *all = aligner.all.at;
    for (size_t first = 0, end = 0; first < aligner.all.len; first = end) {
        while (end < aligner.all.len && all[end].stem == all[first].stem &&
               all[end].file == all[first].file)
            end++;
        TRY(align_group(&aligner, &all[first], &all[end]));
    }
    TRY(rename_side(&aligner, SIDE_OLD, old));
    return rename_side(&aligner, SIDE_NEW, fresh);
}
