#include "analysis/rows.h"

static const struct {
    const char *name, *title;
} keys[SORT_KEYS] = {
    [KEY_HOST] = {"host", "Host"},       [KEY_COMM] = {"comm", "Command"},
    [KEY_PID] = {"pid", "PID"},          [KEY_TID] = {"tid", "TID"},
    [KEY_CPU] = {"cpu", "CPU"},          [KEY_DSO] = {"dso", "Object"},
    [KEY_SYM] = {"sym", "Function"},     [KEY_SRCLINE] = {"srcline", "Line"},
    [KEY_PARENT] = {"parent", "Parent"},
};

const char *sort_key_name(enum sort_key key)
{
    return keys[key].name;
}

const char *sort_key_title(enum sort_key key)
{
    return keys[key].title;
}

bool sort_key_is_number(enum sort_key key)
{
    return key == KEY_PID || key == KEY_TID || key == KEY_CPU;
}

bool sort_order_has(const struct sort_order *order, enum sort_key key)
{
    for (size_t i = 0; i < order->count; i++) {
        if (order->keys[i] == key)
            return true;
    }
    return false;
}

struct error *sort_order_parse(const char *text, struct sort_order *order)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    order->count = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        if (strcmp(word, "overhead") == 0) /* perf's; rows always go by cost */
            continue;
        const char *name = strcmp(word, "symbol") == 0 ? "sym" : word;
        enum sort_key key = KEY_HOST;
        while (key < SORT_KEYS && strcmp(name, keys[key].name) != 0)
            key++;
        if (key == SORT_KEYS)
            return error_new(
                ERROR_USAGE,
                "unknown sort key '%s'\nThe keys are host, comm, pid, tid, cpu, dso, sym, "
                "srcline and parent.",
                word);
        if (!sort_order_has(order, key))
            order->keys[order->count++] = key;
    }
    if (!order->count)
        *order = (struct sort_order){{KEY_DSO, KEY_SYM}, 2};
    return NULL;
}

const char *row_text(const struct rows *rows, const struct row *row, enum sort_key key)
{
    uint32_t value = row->values[key];
    switch (key) {
    case KEY_HOST:
    case KEY_COMM:
        return profile_string(rows->view->profile, value);
    case KEY_SYM:
        return rows->view->graph->routines.at[value].name;
    case KEY_PARENT:
        return rows->rollup->parents.at[value].name;
    default:
        return strings_get(&rows->texts, value);
    }
}

enum { MOST_ROWS = 1 << 23 };

/* A row is a group of entries, told by the keys that hold for a whole stack, and a frame key, told
 * by those that differ from frame to frame. */
struct frame_key {
    uint32_t dso, sym, line;
    uint32_t on_path; /* its frames in the stack being walked */
    uint32_t row;     /* its latest */
};

/* The outermost frame of a frame key in some stack. Recursion adds none, so each sample below a
 * point counts once towards its frame key's total. */
struct point {
    uint32_t parent, frame_key;
    uint32_t group; /* the latest that reached it */
    uint64_t weight;
};

struct group {
    uint32_t values[SORT_KEYS];
    uint32_t first_entry;
};

struct builder {
    struct rows *rows;
    bool wanted[SORT_KEYS];
    VEC(struct frame_key) frame_keys;
    VEC(struct point) points;
    VEC(struct group) groups;
    id_vec key_of_frame, point_of_stack, next_entry, reached;
    struct index frame_key_index, group_index;
    string_vec places; /* by source file */
    struct buffer text;
};

static void builder_deinit(struct builder *builder)
{
    vec_free(&builder->frame_keys);
    vec_free(&builder->points);
    vec_free(&builder->groups);
    vec_free(&builder->key_of_frame);
    vec_free(&builder->point_of_stack);
    vec_free(&builder->next_entry);
    vec_free(&builder->reached);
    vec_free(&builder->places);
    index_deinit(&builder->frame_key_index);
    index_deinit(&builder->group_index);
    buffer_deinit(&builder->text);
}

static struct error *add_frame_key(struct builder *builder, uint32_t routine, uint32_t file,
                                   uint32_t line, uint32_t *id)
{
    struct rows *rows = builder->rows;
    const struct view *view = rows->view;
    struct frame_key frame_key = {.sym = builder->wanted[KEY_SYM] ? routine : 0, .row = NO_ID};
    if (builder->wanted[KEY_DSO])
        TRY(strings_intern(&rows->texts, view->graph->routines.at[routine].object, &frame_key.dso));
    if (builder->wanted[KEY_SRCLINE]) {
        builder->text.len = 0;
        if (file)
            buffer_printf(&builder->text, "%s:%u", builder->places.at[file], line);
        else
            buffer_printf(&builder->text, "%s:?", view->graph->routines.at[routine].name);
        TRY(strings_intern(&rows->texts, buffer_text(&builder->text), &frame_key.line));
    }
    uint32_t hash = hash_pair(pair_key(frame_key.dso, frame_key.sym), frame_key.line);
    return index_intern(&builder->frame_key_index, &builder->frame_keys, hash, id, known,
                        known->dso == frame_key.dso && known->sym == frame_key.sym &&
                            known->line == frame_key.line,
                        frame_key);
}

static struct error *make_frame_keys(struct builder *builder)
{
    const struct view *view = builder->rows->view;
    TRY(vec_extend(&builder->key_of_frame, view->profile->frames.len, 0));
    TRY(vec_reserve(&builder->frame_keys, 1));
    if (builder->wanted[KEY_SRCLINE])
        TRY(source_places(view->profile, &builder->places));
    for (size_t i = 0; i < view->profile->frames.len; i++) {
        const struct frame *frame = &view->profile->frames.at[i];
        TRY(add_frame_key(builder, view->graph->routine_of_function.at[frame->function],
                          frame->file, frame->line, &builder->key_of_frame.at[i]));
    }
    return buffer_check(&builder->text);
}

/* The frame keys of a stack's last location, innermost first. */
static const uint32_t *frame_keys_of(const struct builder *builder, uint32_t stack, size_t *count)
{
    const struct view *view = builder->rows->view;
    const struct frame *frames =
        call_graph_frames(view->graph, view->profile->stacks.at[stack].location, count);
    return &builder->key_of_frame.at[frames - view->profile->frames.at];
}

/* All that the walk needs of a stack, side by side, since it comes to the stacks in no order. */
struct branch {
    uint32_t parent, sibling;
    uint32_t child; /* the first that is still to be walked */
    uint32_t point;
    uint32_t count;
    const uint32_t *frame_keys;
};

static struct error *enter_stack(struct builder *builder, struct branch *branch, uint32_t point)
{
    for (uint32_t i = branch->count; i--;) {
        if (builder->frame_keys.at[branch->frame_keys[i]].on_path++)
            continue;
        TRY(vec_push(&builder->points, (struct point){point, branch->frame_keys[i], NO_ID, 0}));
        point = (uint32_t)builder->points.len - 1;
    }
    branch->point = point;
    return NULL;
}

static void leave_stack(struct builder *builder, const struct branch *branch)
{
    for (uint32_t i = branch->count; i--;)
        builder->frame_keys.at[branch->frame_keys[i]].on_path--;
}

/* One depth-first walk over the stacks. */
static struct error *make_points(struct builder *builder)
{
    const struct profile *profile = builder->rows->view->profile;
    AUTO_VEC VEC(struct branch) branches = {0};
    TRY(vec_reserve(&builder->points, profile->stacks.len));
    TRY(vec_extend(&branches, profile->stacks.len, FILL_NO_ID));
    for (uint32_t id = STACK_ROOTS; id < profile->stacks.len; id++) {
        struct branch *branch = &branches.at[id];
        size_t count;
        branch->frame_keys = frame_keys_of(builder, id, &count);
        branch->count = (uint32_t)count;
        branch->parent = profile->stacks.at[id].parent;
        branch->sibling = branches.at[branch->parent].child;
        branches.at[branch->parent].child = id;
    }
    for (struct branch *root = branches.at; root < branches.at + STACK_ROOTS; root++) {
        for (struct branch *at = root; at != root || root->child != NO_ID;) {
            if (at->child == NO_ID) {
                leave_stack(builder, at);
                at = &branches.at[at->parent];
                continue;
            }
            struct branch *next = &branches.at[at->child];
            at->child = next->sibling;
            TRY(enter_stack(builder, next, at->point));
            at = next;
        }
    }
    for (uint32_t id = 0; id < branches.len; id++)
        builder->point_of_stack.at[id] = branches.at[id].point;
    return NULL;
}

static struct error *find_group(struct builder *builder, const struct view_entry *entry,
                                uint32_t parent, uint32_t *id)
{
    const struct view *view = builder->rows->view;
    const struct thread *thread = view_thread_of(view, entry->task);
    struct group group = {{[KEY_HOST] = thread->host,
                           [KEY_COMM] = view->profile->tasks.at[entry->task].name,
                           [KEY_PID] = thread->pid,
                           [KEY_TID] = thread->tid,
                           [KEY_CPU] = entry->cpu,
                           [KEY_PARENT] = parent},
                          NO_ID};
    for (size_t key = 0; key < SORT_KEYS; key++)
        group.values[key] *= builder->wanted[key];
    uint32_t hash = hash_bytes(group.values, sizeof(group.values));
    return index_intern(&builder->group_index, &builder->groups, hash, id, known,
                        memcmp(known->values, group.values, sizeof(group.values)) == 0, group);
}

static struct error *make_groups(struct builder *builder)
{
    const struct rollup *rollup = builder->rows->rollup;
    const struct view *view = builder->rows->view;
    TRY(vec_reserve(&builder->next_entry, view->entries.len));
    const bool *wanted = builder->wanted;
    bool are_several = wanted[KEY_HOST] || wanted[KEY_COMM] || wanted[KEY_PID] || wanted[KEY_TID] ||
                       wanted[KEY_CPU] || wanted[KEY_PARENT];
    bool task_decides = !wanted[KEY_CPU] && !wanted[KEY_PARENT];
    AUTO_VEC id_vec group_of_task = {0};
    TRY(vec_extend(&group_of_task, are_several ? view->profile->tasks.len : 1, FILL_NO_ID));
    vec_for_each (entry, &view->entries) {
        uint32_t parent = rollup ? rollup->parent_of_call.at[entry->call] : 0;
        uint32_t *known = &group_of_task.at[are_several ? entry->task : 0];
        if (!task_decides || *known == NO_ID)
            TRY(find_group(builder, entry, parent, known));
        uint32_t id = *known;
        bool shown = !rollup || rollup_shows(rollup, parent);
        TRY(vec_push(&builder->next_entry, builder->groups.at[id].first_entry));
        if (shown)
            builder->groups.at[id].first_entry = (uint32_t)(entry - view->entries.at);
    }
    return NULL;
}

/* The rows of the present group start at `first_row`. */
static struct error *find_row(struct builder *builder, const struct group *group, size_t first_row,
                              uint32_t id, struct row **found)
{
    struct rows *rows = builder->rows;
    struct frame_key *frame_key = &builder->frame_keys.at[id];
    if (frame_key->row == NO_ID || frame_key->row < first_row) {
        if (rows->all.len >= MOST_ROWS)
            return error_new(ERROR_FAILED, "these sort keys make too many rows\nUse fewer keys, a "
                                           "filter, or --no-children.");
        struct row row = {0};
        memcpy(row.values, group->values, sizeof(row.values));
        row.values[KEY_DSO] = frame_key->dso;
        row.values[KEY_SYM] = frame_key->sym;
        row.values[KEY_SRCLINE] = frame_key->line;
        frame_key->row = (uint32_t)rows->all.len;
        TRY(vec_push(&rows->all, row));
    }
    *found = &rows->all.at[frame_key->row];
    return NULL;
}

/* Lists the points above `id` that the group has not yet reached, each before its children. */
static struct error *reach(struct builder *builder, uint32_t id, uint32_t group)
{
    id_vec *reached = &builder->reached;
    size_t low = reached->len;
    for (; id != NO_ID && builder->points.at[id].group != group;
         id = builder->points.at[id].parent) {
        builder->points.at[id].group = group;
        builder->points.at[id].weight = 0;
        TRY(vec_push(reached, id));
    }
    for (size_t high = reached->len; low + 1 < high; low++, high--) {
        id = reached->at[low];
        reached->at[low] = reached->at[high - 1];
        reached->at[high - 1] = id;
    }
    return NULL;
}

/* The same for all of the only group's entries, in passes that go through memory in order. */
static struct error *reach_all(struct builder *builder)
{
    struct point *points = builder->points.at;
    const struct view *view = builder->rows->view;
    for (uint32_t id = builder->groups.at[0].first_entry; id != NO_ID;
         id = builder->next_entry.at[id]) {
        uint32_t point = builder->point_of_stack.at[view->entries.at[id].stack];
        if (point != NO_ID)
            points[point].group = 0;
    }
    for (size_t id = builder->points.len; id-- > 0;) {
        if (points[id].group == 0 && points[id].parent != NO_ID)
            points[points[id].parent].group = 0;
    }
    TRY(vec_reserve(&builder->reached, builder->points.len));
    for (uint32_t id = 0; id < builder->points.len; id++) {
        if (points[id].group == 0)
            builder->reached.at[builder->reached.len++] = id;
    }
    return NULL;
}

static struct error *add_group(struct builder *builder, uint32_t number)
{
    const struct view *view = builder->rows->view;
    const struct group *group = &builder->groups.at[number];
    size_t first_row = builder->rows->all.len, count;
    struct row *row;
    if (builder->groups.len == 1)
        TRY(reach_all(builder));
    for (uint32_t id = group->first_entry; id != NO_ID; id = builder->next_entry.at[id]) {
        const struct view_entry *entry = &view->entries.at[id];
        uint32_t point = builder->point_of_stack.at[entry->stack], frame_key;
        if (entry->stack < STACK_ROOTS)
            TRY(add_frame_key(builder, view->graph->calls.at[entry->call].routine, 0, 0,
                              &frame_key));
        else
            frame_key = frame_keys_of(builder, entry->stack, &count)[0];
        TRY(find_row(builder, group, first_row, frame_key, &row));
        cost_add(&row->self, &entry->cost);
        TRY(reach(builder, point, number));
        *(point == NO_ID ? &row->total : &builder->points.at[point].weight) += entry->cost.weight;
    }
    while (builder->reached.len) {
        const struct point *point =
            &builder->points.at[builder->reached.at[--builder->reached.len]];
        if (point->parent != NO_ID)
            builder->points.at[point->parent].weight += point->weight;
        TRY(find_row(builder, group, first_row, point->frame_key, &row));
        row->total += point->weight;
    }
    return NULL;
}

static int compare_by_self(const void *left, const void *right, void *context)
{
    const struct row *a = left, *b = right;
    if (a->self.weight != b->self.weight)
        return COMPARE(b->self.weight, a->self.weight);
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    const struct rows *rows = context;
    for (size_t i = 0; i < rows->order.count; i++) {
        enum sort_key key = rows->order.keys[i];
        int order = sort_key_is_number(key)
                        ? COMPARE(a->values[key], b->values[key])
                        : strcmp(row_text(rows, a, key), row_text(rows, b, key));
        if (order)
            return order;
    }
    return COMPARE(a->values[KEY_SYM], b->values[KEY_SYM]);
}

static int compare_by_total(const void *left, const void *right, void *context)
{
    const struct row *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : compare_by_self(a, b, context);
}

struct error *rows_init(struct rows *rows, const struct view *view, const struct rollup *rollup,
                        const struct sort_order *order, enum ranking ranking)
{
    *rows = (struct rows){.view = view, .rollup = rollup, .order = *order};
    CLEANUP(builder_deinit) struct builder builder = {.rows = rows};
    for (size_t i = 0; i < order->count; i++)
        builder.wanted[order->keys[i]] = true;
    TRY(make_frame_keys(&builder));
    TRY(vec_extend(&builder.point_of_stack, view->profile->stacks.len, FILL_NO_ID));
    TRY(vec_reserve(&builder.points, 1));
    if (ranking != RANK_SELF_ONLY)
        TRY(make_points(&builder));
    TRY(make_groups(&builder));
    for (uint32_t group = 0; group < builder.groups.len; group++)
        TRY(add_group(&builder, group));
    vec_sort_with(&rows->all, ranking == RANK_BY_TOTAL ? compare_by_total : compare_by_self, rows);
    return NULL;
}

void rows_deinit(struct rows *rows)
{
    vec_free(&rows->all);
    strings_deinit(&rows->texts);
}
