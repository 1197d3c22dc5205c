/* Finds the sampled instructions of the matching functions, and adds them up by source line. */
#include "analysis/annotate/annotate.h"

#include "analysis/pattern.h"

static uint32_t routine_of(const struct view *view, const struct frame *frame)
{
    return view->graph->routine_of_function.at[frame->function];
}

/* A location's innermost frame that matches, or NULL. */
static const struct frame *find_match(const struct view *view, const flag_vec *matches,
                                      uint32_t location)
{
    size_t count;
    const struct frame *frames = call_graph_frames(view->graph, location, &count);
    for (size_t i = 0; i < count; i++) {
        if (matches->at[routine_of(view, &frames[i])])
            return &frames[i];
    }
    return NULL;
}

typedef VEC(struct split_cost) split_cost_vec;

static struct error *cost_by_location(const struct view *view, const flag_vec *matches,
                                      split_cost_vec *costs)
{
    const struct profile *profile = view->profile;
    AUTO_VEC id_vec owner = {0}; /* for each stack, the innermost that matches at or above it */
    TRY(vec_extend(&owner, profile->stacks.len, FILL_NO_ID));
    TRY(vec_extend(costs, profile->locations.len, 0));
    for (uint32_t id = STACK_ROOTS; id < profile->stacks.len; id++) {
        const struct stack *stack = &profile->stacks.at[id];
        owner.at[id] = find_match(view, matches, stack->location) ? id : owner.at[stack->parent];
    }
    vec_for_each (entry, &view->entries) {
        uint32_t id = owner.at[entry->stack];
        if (id == NO_ID)
            continue;
        struct split_cost *cost = &costs->at[profile->stacks.at[id].location];
        cost_add(id == entry->stack ? &cost->self : &cost->calls, &entry->cost);
    }
    return NULL;
}

/* Chooses the first, and then those that are still worth a page. Only code that has addresses can
 * be listed, which a marker such as [unsampled] has not. */
static struct error *find_hottest(const struct view *view, id_vec *hottest)
{
    enum { MOST_FUNCTIONS = 5, LEAST_SHARE = 5 };
    AUTO_VEC u64_vec weights = {0};
    TRY(vec_extend(&weights, view->graph->routines.len + 1, 0));
    vec_for_each (entry, &view->entries) {
        const struct profile *profile = view->profile;
        uint32_t location = profile->stacks.at[entry->stack].location;
        if (location != NO_ID &&
            profile->objects.at[profile->locations.at[location].object].kind != OBJECT_UNKNOWN)
            weights.at[view->graph->calls.at[entry->call].routine] += entry->cost.weight;
    }
    while (hottest->len < MOST_FUNCTIONS) {
        uint32_t best = 0;
        for (uint32_t id = 1; id < weights.len; id++)
            best = weights.at[id] > weights.at[best] ? id : best;
        if (!weights.at[best] ||
            (hottest->len && share_of(weights.at[best], view->total.weight) < LEAST_SHARE))
            break;
        TRY(vec_push(hottest, best));
        weights.at[best] = 0;
    }
    return hottest->len ? NULL
                        : error_new(ERROR_NOT_FOUND, "no sample here has an address in any "
                                                     "code\n`prof report` shows what there is.");
}

static struct error *find_spots(struct annotation *annotation, const flag_vec *matches)
{
    const struct view *view = annotation->view;
    AUTO_VEC split_cost_vec costs = {0};
    CLEANUP(id_map_deinit) struct id_map function_at = {0};
    TRY(cost_by_location(view, matches, &costs));
    for (uint32_t id = 0; id < costs.len; id++) {
        bool sampled = !cost_is_empty(&costs.at[id].self) || !cost_is_empty(&costs.at[id].calls);
        const struct frame *own = sampled ? find_match(view, matches, id) : NULL;
        if (!own)
            continue;
        size_t count;
        struct spot spot = {&view->profile->locations.at[id], own,
                            call_graph_frames(view->graph, id, &count), costs.at[id]};
        spot.inlined_routine = routine_of(view, spot.innermost);
        uint32_t routine = routine_of(view, spot.own);
        struct annotated_function *function;
        TRY(id_map_item(&function_at, &annotation->functions, routine, &function,
                        (struct annotated_function){&view->graph->routines.at[routine]}));
        split_cost_add(&function->cost, &spot.cost);
        TRY(vec_push(&function->spots, spot));
    }
    return NULL;
}

static uint64_t line_key(const struct frame *frame)
{
    return pair_key(frame->file, frame->line);
}

/* 0 for the function's own code. */
static uint64_t inlined_key(const struct spot *spot)
{
    return spot->innermost == spot->own
               ? 0
               : pair_key(spot->inlined_routine + 1, spot->innermost->line);
}

static int compare_by_line(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    return line_key(a->own) != line_key(b->own) ? COMPARE(line_key(a->own), line_key(b->own))
                                                : COMPARE(inlined_key(a), inlined_key(b));
}

/* Python's <string> and <frozen site> do not, nor do the modules built into node. */
static bool names_a_file(const char *path)
{
    return *path && *path != '<' && !starts_with(path, "node:");
}

static struct error *add_line(struct annotation *annotation, struct annotated_function *function,
                              const struct spot *spot, const struct frame *frame)
{
    const struct profile *profile = annotation->view->profile;
    const char *path = profile_string(profile, frame->file);
    struct source_file *file;
    TRY(source_files_get(&annotation->sources, frame->file, &file));
    uint64_t built = profile->objects.at[spot->location->object].file.modified;
    built = built ? built : profile->sources.at[0].start;
    if (file->found && is_wall_time(built) && file->modified > built)
        function->stale_source = function->stale_source ? function->stale_source : path;
    if (!file->found && !file->reported && names_a_file(path) && frame == spot->own) {
        file->reported = true;
        warn_of(annotation->warnings, WARNING_NAMES_MISSING,
                "cannot read %s; --source-dir DIR says where else to look", path);
    }
    return vec_push(&function->lines, (struct annotated_line){path, frame->line,
                                                              source_file_line(file, frame->line)});
}

/* Adds the lines after the last that was `done`, up to `last`, as far as the file has them. */
static struct error *add_context(struct annotation *annotation, struct annotated_function *function,
                                 const struct spot *spot, uint32_t *done, uint64_t last)
{
    for (; *done < last; ++*done) {
        TRY(add_line(annotation, function, spot, &(struct frame){0, spot->own->file, *done + 1}));
        if (!vec_last(&function->lines)->text) {
            function->lines.len--;
            break;
        }
    }
    return NULL;
}

/* The spots from `first` to `end` share a line. */
static struct error *add_sampled_line(struct annotation *annotation,
                                      struct annotated_function *function, const struct spot *first,
                                      const struct spot *end)
{
    const struct view *view = annotation->view;
    size_t own = function->lines.len;
    TRY(add_line(annotation, function, first, first->own));
    for (const struct spot *spot = first; spot < end; spot++) {
        split_cost_add(&function->lines.at[own].cost, &spot->cost);
        if (!inlined_key(spot))
            continue;
        if (spot == first || inlined_key(spot) != inlined_key(spot - 1))
            TRY(add_line(annotation, function, spot, spot->innermost));
        vec_last(&function->lines)->inlined = view->graph->routines.at[spot->inlined_routine].name;
        split_cost_add(&vec_last(&function->lines)->cost, &spot->cost);
    }
    return NULL;
}

static struct error *annotate_lines(struct annotation *annotation,
                                    struct annotated_function *function)
{
    enum { CONTEXT = 3 };
    vec_sort(&function->spots, compare_by_line);
    const struct spot *end = function->spots.at + function->spots.len;
    uint32_t done = 0;
    for (const struct spot *first = function->spots.at, *next = first; first < end; first = next) {
        while (next < end && line_key(next->own) == line_key(first->own))
            next++;
        uint32_t line = first->own->line, before = line ? line - 1 : 0;
        bool goes_on = first > function->spots.at && first[-1].own->file == first->own->file;
        if (!goes_on || !done || !(annotation->options->all || before - done <= CONTEXT + 1))
            done = before - MIN(before, CONTEXT);
        TRY(add_context(annotation, function, first, &done, before));
        TRY(add_sampled_line(annotation, function, first, next));
        done = line;
        uint64_t last = line ? (uint64_t)line + CONTEXT : 0;
        if (next < end && next->own->file == first->own->file)
            last = MIN(last, next->own->line - 1);
        TRY(add_context(annotation, function, first, &done, last));
    }
    return NULL;
}

static int compare_functions(const void *left, const void *right)
{
    const struct annotated_function *a = left, *b = right;
    uint64_t first = a->cost.self.weight + a->cost.calls.weight;
    uint64_t second = b->cost.self.weight + b->cost.calls.weight;
    return first != second ? COMPARE(second, first) : COMPARE(a->routine, b->routine);
}

static struct error *find_matching(struct annotation *annotation)
{
    const struct view *view = annotation->view;
    AUTO_VEC flag_vec matches = {0};
    TRY(pattern_require(view->graph, annotation->options->pattern, &matches));
    TRY(find_spots(annotation, &matches));
    vec_sort(&annotation->functions, compare_functions);
    if (annotation->functions.len)
        return NULL;
    return error_new(ERROR_NOT_FOUND,
                     "'%s' has no samples of %s here\nTry another -e, or fewer filters.",
                     annotation->options->pattern, view_event_name(view));
}

/* One at a time, so that each is as it would be by its name, even where one calls another. */
static struct error *find_each_hot(struct annotation *annotation)
{
    AUTO_VEC id_vec hottest = {0};
    TRY(find_hottest(annotation->view, &hottest));
    vec_for_each (routine, &hottest) {
        AUTO_VEC flag_vec matches = {0};
        TRY(vec_extend(&matches, annotation->view->graph->routines.len + 1, 0));
        matches.at[*routine] = true;
        TRY(find_spots(annotation, &matches));
    }
    return NULL;
}

struct error *annotation_init(struct annotation *annotation, const struct view *view,
                              const struct annotate_options *options, struct warnings *warnings)
{
    *annotation = (struct annotation){
        view, options, warnings,
        .sources = {view->profile, options->symbols->symfs, &options->source_directories}};
    TRY(options->pattern ? find_matching(annotation) : find_each_hot(annotation));
    vec_for_each (function, &annotation->functions) {
        TRY(annotate_lines(annotation, function));
        TRY(annotate_instructions(annotation, function));
    }
    return NULL;
}

void annotation_deinit(struct annotation *annotation)
{
    vec_for_each (function, &annotation->functions) {
        vec_free(&function->spots);
        vec_free(&function->lines);
        vec_free(&function->instructions);
    }
    vec_free(&annotation->functions);
    source_files_deinit(&annotation->sources);
    strings_deinit(&annotation->texts);
    annotate_close_code(annotation);
}
