/* Matches the two sides' events and functions. */
#include "analysis/diff/diff.h"

#include "analysis/naming/routine.h"
#include "analysis/object_names.h"
#include "analysis/pattern.h"
#include "analysis/rollup.h"

#include <math.h>

double relative_change(uint64_t old, uint64_t new)
{
    if (!old)
        return new ? INFINITY : 0;
    return new >= old ? share_of(new - old, old) : -share_of(old - new, old);
}

static struct error *check_scope(const char *name, const struct event *old, const struct event *new,
                                 enum event_flag user_only)
{
    if ((old->flags ^ new->flags) & user_only)
        return error_new(ERROR_FAILED,
                         "%s includes the kernel only in the %s recording, so they cannot be "
                         "compared\nRecord both with the same privilege, or with --all-user.",
                         name, old->flags & user_only ? "new" : "old");
    return NULL;
}

/* pprof calls a clock "cpu". */
static bool is_cpu_time(const struct view *view)
{
    const char *name = view_event_name(view);
    return view_is_of_time(view) &&
           (!strcmp(name, "cpu") || !strcmp(name, "cpu-clock") || !strcmp(name, "task-clock"));
}

static struct error *check_sampled(const struct view *old, const struct view *new)
{
    if (old->event == NO_ID || new->event == NO_ID)
        return NULL;
    if (strcasecmp(view_event_name(old), view_event_name(new)) != 0 &&
        !(is_cpu_time(old) && is_cpu_time(new)))
        return error_new(ERROR_FAILED,
                         "the old recording sampled %s and the new one %s, so they cannot be "
                         "compared\nRecord both with the same -e, or choose with -e an event that "
                         "both sampled.",
                         view_event_name(old), view_event_name(new));
    return check_scope(view_event_name(old), &old->profile->events.at[old->event],
                       &new->profile->events.at[new->event], EVENT_USER_SAMPLES);
}

static struct error *make_totals(struct diff *diff)
{
    const struct profile *old = diff->views[SIDE_OLD]->profile;
    const struct profile *new = diff->views[SIDE_NEW]->profile;
    CLEANUP(count_table_deinit) struct count_table before = {0};
    CLEANUP(count_table_deinit) struct count_table after = {0};
    TRY(count_table_init(&before, old, diff->views[SIDE_OLD]));
    TRY(count_table_init(&after, new, diff->views[SIDE_NEW]));
    for (uint32_t id = 0; id < new->events.len; id++) {
        const char *name = profile_string(new, new->events.at[id].name);
        uint32_t other = profile_choose_event(old, name, EVENT_COUNTED);
        if (other == NO_ID || !(new->events.at[id].flags &EVENT_COUNTED) ||
            strcasecmp(name, profile_string(old, old->events.at[other].name)) != 0)
            continue;
        TRY(check_scope(name, &old->events.at[other], &new->events.at[id], EVENT_USER_COUNTS));
        TRY(vec_push(&diff->totals,
                     (struct diff_total){name,
                                         {&old->events.at[other], &new->events.at[id]},
                                         {before.total.cells[other], after.total.cells[id]}}));
    }
    return NULL;
}

/* What one side spent under one name. */
struct item {
    uint32_t name, object; /* in the diff's names */
    const char *path;
    struct source_position position;
    uint32_t routine; /* NO_ID for a row of a rollup that is no function */
    enum side side;
    bool same_build; /* its object is also the other side's */
    struct cost cost;
};

typedef VEC(struct item) item_vec;

/* Code without a name is known by its address, which a rebuild moves, so that of an object which
 * the other side lacks is taken together. */
static void name_by_place(const char *name, const struct counterpart *object, struct buffer *out)
{
    const char *offset = strrchr(name, '+');
    buffer_printf(out, "[%s%s", object->name, offset && object->same_build ? offset : "]");
}

/* An object has part of its path in its name only on a side that has its namesake too. */
static const char *longer_name(const struct diff *diff, enum side side, uint32_t id)
{
    const struct call_graph *own = diff->views[side]->graph, *other = diff->views[!side]->graph;
    const struct object *object = &own->profile->objects.at[id];
    const char *name = own->object_names.at[id], *path = profile_string(own->profile, object->path);
    for (uint32_t k = 0; k < other->object_names.len; k++) {
        const char *longer = other->object_names.at[k];
        const struct object *twin = &other->profile->objects.at[k];
        if (strlen(longer) > strlen(name) && strcmp(base_name(longer), base_name(name)) == 0 &&
            (objects_are_one_build(object, twin) ||
             strcmp(path, profile_string(other->profile, twin->path)) == 0))
            return longer;
    }
    return name;
}

/* Likewise a static function has only the name of its file, but its lines have the path. And
 * without those, the numbers of a file and of a symbol mean nothing in another build. */
static struct error *settle_paths(struct diff *diff, const struct view *view, item_vec *items)
{
    vec_for_each (frame, &view->profile->frames) {
        struct item *item = &items->at[view->graph->routine_of_function.at[frame->function]];
        const char *path = profile_string(view->profile, frame->file);
        if (strcmp(base_name(path), item->path) == 0)
            item->path = path;
    }
    vec_for_each (item, items) {
        if (!strchr(item->path, '#'))
            continue;
        const char *path =
            item->path[0] == '#' && !item->same_build ? base_name(item->path) : item->path;
        AUTO_FREE char *plain = strndup(path, path_without_serial(path));
        TRY_ALLOC(plain);
        uint32_t id;
        TRY(strings_intern(&diff->names, plain, &id));
        item->path = strings_get(&diff->names, id);
    }
    return NULL;
}

/* An item for each routine. */
static struct error *name_items(struct diff *diff, enum side side, item_vec *items)
{
    const struct view *view = diff->views[side];
    const struct profile *profile = view->profile;
    AUTO_BUFFER struct buffer text = {0};
    TRY(vec_extend(items, view->graph->routines.len, 0));
    for (size_t id = 0; id < items->len; id++) {
        items->at[id].side = side;
        items->at[id].path = view->graph->routines.at[id].path;
        items->at[id].position = view->graph->routines.at[id].position;
        items->at[id].routine = (uint32_t)id;
        TRY(strings_intern(&diff->names, view->graph->routines.at[id].name, &items->at[id].name));
        TRY(strings_intern(&diff->names, view->graph->routines.at[id].object,
                           &items->at[id].object));
    }
    AUTO_VEC string_vec longer = {0}; /* by object, if the other side has any such names */
    for (uint32_t id = 0;
         diff->views[!side]->graph->has_long_object_names && id < profile->objects.len; id++)
        TRY(vec_push(&longer, longer_name(diff, side, id)));
    for (size_t id = 0; id < profile->functions.len; id++) {
        const struct function *function = &profile->functions.at[id];
        const struct counterpart *object = &diff->objects[side].at[function->object];
        struct item *item = &items->at[view->graph->routine_of_function.at[id]];
        bool renamed = strcmp(object->name, profile_object_name(profile, function->object)) != 0;
        if (renamed || longer.len)
            TRY(strings_intern(&diff->names, renamed ? object->name : longer.at[function->object],
                               &item->object));
        item->same_build = object->same_build;
        if (!(function->flags & FUNCTION_NAMELESS) || (object->same_build && !renamed))
            continue;
        text.len = 0;
        name_by_place(profile_string(profile, function->name), object, &text);
        TRY(strings_intern(&diff->names, buffer_text(&text), &item->name));
    }
    TRY(settle_paths(diff, view, items));
    return buffer_check(&text);
}

/* Leaves out those that fit only the other side, where one may be no expression at all. */
static struct error *own_patterns(const struct diff *diff, enum side side, string_vec *own)
{
    AUTO_VEC flag_vec matches = {0};
    vec_for_each (pattern, diff->parent) {
        bool fits[SIDES];
        for (int i = 0; i < SIDES; i++) {
            struct error *error = pattern_require(diff->views[i]->graph, *pattern, &matches);
            fits[i] = !error;
            if (error && error->code == ERROR_NO_MEMORY)
                return error;
            error_destroy(error);
        }
        if (fits[side] || !fits[!side])
            TRY(vec_push(own, *pattern));
    }
    return NULL;
}

static struct error *add_items(struct diff *diff, enum side side, item_vec *all,
                               struct warnings *warnings)
{
    const struct view *view = diff->views[side];
    AUTO_VEC item_vec items = {0};
    CLEANUP(rollup_deinit) struct rollup rollup = {0};
    TRY(name_items(diff, side, &items));
    TRY(vec_extend(&diff->row_of_routine[side], items.len, FILL_NO_ID));
    if (diff->parent) {
        AUTO_VEC string_vec patterns = {0};
        TRY(own_patterns(diff, side, &patterns));
        TRY(rollup_init(&rollup, view, &patterns, warnings));
    } else {
        vec_for_each (entry, &view->entries)
            cost_add(&items.at[view->graph->calls.at[entry->call].routine].cost, &entry->cost);
    }
    vec_for_each (parent, &rollup.parents) {
        struct item rest = {.path = "", .routine = NO_ID, .side = side, .cost = parent->cost};
        if (parent->routine != NO_ID) {
            items.at[parent->routine].cost = parent->cost;
            continue;
        }
        TRY(strings_intern(&diff->names, parent->name, &rest.name));
        TRY(vec_push(&items, rest));
    }
    vec_for_each (item, &items) {
        if (!cost_is_empty(&item->cost))
            TRY(vec_push(all, *item));
    }
    return NULL;
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    if (position_key(a->position) != position_key(b->position))
        return COMPARE(position_key(a->position), position_key(b->position));
    return a->object != b->object ? COMPARE(a->object, b->object)
                                  : compare_path_ends(a->path, b->path);
}

/* From BY_FILE on, each level takes one more part of the path. */
enum { BY_NAME, BY_OBJECT, BY_FILE, DEEPEST_LEVEL = 64 };

static const char *place_at(const struct item *item, size_t level)
{
    return path_end(item->path, level < BY_FILE ? 0 : level - BY_OBJECT);
}

static bool alike(const struct item *a, const struct item *b, size_t level)
{
    return a->name == b->name && position_key(a->position) == position_key(b->position) &&
           (level < BY_OBJECT || a->object == b->object) &&
           strcmp(place_at(a, level), place_at(b, level)) == 0;
}

/* A package's first file is known by its folder. */
static const char *file_name_of(const char *path)
{
    const char *name = base_name(path);
    bool is_first = starts_with(name, "__init__.") || starts_with(name, "index.") ||
                    strcmp(name, "mod.rs") == 0;
    return path_end(path, 1 + is_first);
}

static struct error *add_row(struct diff *diff, struct diff_row row, const struct item *item)
{
    if (item->position.line) {
        AUTO_BUFFER struct buffer place = {0};
        uint32_t id;
        buffer_printf(&place, "%s%s", *row.file ? row.file : base_name(item->path),
                      position_text(item->position).text);
        TRY(buffer_check(&place));
        TRY(strings_intern(&diff->names, buffer_text(&place), &id));
        row.file = strings_get(&diff->names, id);
    }
    return vec_push(&diff->rows, row);
}

/* Object and file tell only namesakes apart, so a program may be renamed and a function moved. */
// NOLINTNEXTLINE(misc-no-recursion): to DEEPEST_LEVEL at most
static struct error *match(struct diff *diff, const struct item *first, const struct item *end,
                           size_t level)
{
    for (const struct item *next = first; first < end; first = next) {
        struct diff_row row = {.name = strings_get(&diff->names, first->name)};
        const char *paths[SIDES] = {"", ""};
        bool ambiguous = false;
        for (; next < end && alike(first, next, level); next++) {
            ambiguous |= !cost_is_empty(&row.costs[next->side]);
            cost_add(&row.costs[next->side], &next->cost);
            paths[next->side] = next->path;
            if (next->routine != NO_ID)
                diff->row_of_routine[next->side].at[next->routine] = (uint32_t)diff->rows.len;
            if (!row.object || next->side == SIDE_NEW)
                row.object = strings_get(&diff->names, next->object);
        }
        row.file = place_at(first, level);
        const char *files[SIDES] = {file_name_of(paths[SIDE_OLD]), file_name_of(paths[SIDE_NEW])};
        if (*files[SIDE_OLD] && *files[SIDE_NEW] && strcmp(files[SIDE_OLD], files[SIDE_NEW]) != 0) {
            row.old_file = files[SIDE_OLD];
            row.file = files[SIDE_NEW];
        }
        bool can_tell = level < BY_OBJECT || strcmp(first->path, next[-1].path) != 0;
        TRY(ambiguous && can_tell && level < DEEPEST_LEVEL ? match(diff, first, next, level + 1)
                                                           : add_row(diff, row, first));
    }
    return NULL;
}

static struct error *make_rows(struct diff *diff, struct warnings *warnings)
{
    AUTO_VEC item_vec items = {0};
    TRY(vec_reserve(&items, 1));
    TRY(pair_objects(diff->views[SIDE_OLD]->profile, diff->views[SIDE_NEW]->profile,
                     &diff->objects[SIDE_OLD], &diff->objects[SIDE_NEW]));
    TRY(add_items(diff, SIDE_OLD, &items, NULL));
    TRY(add_items(diff, SIDE_NEW, &items, warnings));
    vec_sort(&items, compare_items);
    TRY(match(diff, items.at, items.at + items.len, BY_NAME));
    diff_set_verdicts(diff);
    return NULL;
}

struct error *diff_init(struct diff *diff, const struct view *old, const struct view *new,
                        const string_vec *parent, struct warnings *warnings)
{
    *diff = (struct diff){{old, new}, parent};
    TRY(check_sampled(old, new));
    TRY(make_totals(diff));
    if (!old->total.weight || !new->total.weight) {
        warn_of(warnings, WARNING_INPUT_LIMITED,
                "the %s recording has no samples, so functions cannot be compared",
                old->total.weight ? "new" : "old");
        return NULL;
    }
    return make_rows(diff, warnings);
}

struct error *diff_init_rows(struct diff *diff, const struct view *old, const struct view *new)
{
    *diff = (struct diff){.views = {old, new}};
    return make_rows(diff, NULL);
}

void diff_deinit(struct diff *diff)
{
    vec_free(&diff->rows);
    vec_free(&diff->totals);
    for (int side = 0; side < SIDES; side++) {
        vec_free(&diff->objects[side]);
        vec_free(&diff->row_of_routine[side]);
    }
    strings_deinit(&diff->names);
}
