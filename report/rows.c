#include "report/rows.h"

static const struct {
    const char *name, *title;
} keys[SORT_KEYS] = {
    [KEY_COMM] = {"comm", "Command"},    [KEY_PID] = {"pid", "PID"},
    [KEY_TID] = {"tid", "TID"},          [KEY_CPU] = {"cpu", "CPU"},
    [KEY_DSO] = {"dso", "Object"},       [KEY_SYM] = {"sym", "Function"},
    [KEY_SRCLINE] = {"srcline", "Line"}, [KEY_PARENT] = {"parent", "Parent"},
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
        enum sort_key key = strcmp(word, "symbol") == 0 ? KEY_SYM : KEY_COMM;
        while (key < SORT_KEYS && strcmp(word, "symbol") != 0 && strcmp(word, keys[key].name) != 0)
            key++;
        if (key == SORT_KEYS)
            return error_new(ERROR_USAGE,
                             "unknown sort key '%s'\nThe keys are comm, pid, tid, cpu, dso, sym, "
                             "srcline and parent.",
                             word);
        if (!sort_order_has(order, key))
            order->keys[order->count++] = key;
    }
    return NULL;
}

const char *row_text(const struct rows *rows, const struct row *row, enum sort_key key)
{
    uint32_t value = row->values[key];
    switch (key) {
    case KEY_COMM:
        return profile_string(rows->view->profile, value);
    case KEY_SYM:
        return rows->view->routines.at[value].name;
    case KEY_PARENT:
        return rows->rollup->parents.at[value].name;
    default:
        return strings_get(&rows->texts, value);
    }
}

/* What building the rows needs beside them. */
struct builder {
    struct rows *rows;
    bool wanted[SORT_KEYS];
    id_vec dso_of_routine, line_of_frame;
    struct row key;
};

static void builder_deinit(struct builder *builder)
{
    vec_free(&builder->dso_of_routine);
    vec_free(&builder->line_of_frame);
}

static struct error *name_keys(struct builder *builder)
{
    struct rows *rows = builder->rows;
    const struct profile *profile = rows->view->profile;
    uint32_t id;
    TRY(vec_reserve(&builder->dso_of_routine, rows->view->routines.len));
    TRY(vec_reserve(&builder->line_of_frame, 1));
    vec_for_each (routine, &rows->view->routines) {
        TRY(strings_intern(&rows->texts, routine->object, &id));
        TRY(vec_push(&builder->dso_of_routine, id));
    }
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; builder->wanted[KEY_SRCLINE] && i < profile->frames.len; i++) {
        const struct frame *frame = &profile->frames.at[i];
        text.len = 0;
        buffer_printf(&text, "%s:%u",
                      frame->file ? base_name(profile_string(profile, frame->file)) : "??",
                      frame->line);
        TRY(strings_intern(&rows->texts, buffer_text(&text), &id));
        TRY(vec_push(&builder->line_of_frame, id));
    }
    return buffer_check(&text);
}

static void set(struct builder *builder, enum sort_key key, uint32_t value)
{
    builder->key.values[key] = builder->wanted[key] ? value : 0;
}

static struct error *add_frame(struct builder *builder, const struct view_entry *entry,
                               uint32_t routine, bool leaf)
{
    struct rows *rows = builder->rows;
    const struct row *key = &builder->key;
    set(builder, KEY_SYM, routine);
    set(builder, KEY_DSO, builder->dso_of_routine.at[routine]);
    uint32_t hash = hash_bytes(key->values, sizeof(key->values)), at;
    TRY(index_intern(&rows->index, &rows->all, hash, &at, known,
                     memcmp(known->values, key->values, sizeof(key->values)) == 0, *key));
    struct row *row = &rows->all.at[at];
    size_t number = (size_t)(entry - rows->view->entries.at) + 1;
    if (leaf)
        cost_add(&row->self, &entry->cost);
    if (row->seen_in != number)
        row->total += entry->cost.weight;
    row->seen_in = number;
    return NULL;
}

static struct error *add_entry(struct builder *builder, const struct view_entry *entry)
{
    const struct rows *rows = builder->rows;
    const struct view *view = rows->view;
    const struct profile *profile = view->profile;
    set(builder, KEY_COMM, profile->tasks.at[entry->task].name);
    set(builder, KEY_PID, view_thread_of(view, entry->task)->pid);
    set(builder, KEY_TID, view_thread_of(view, entry->task)->tid);
    set(builder, KEY_CPU, entry->cpu);
    set(builder, KEY_SRCLINE, 0);
    if (rows->rollup)
        set(builder, KEY_PARENT, rows->rollup->parent_of_call.at[entry->call]);
    bool by_frame =
        builder->wanted[KEY_DSO] || builder->wanted[KEY_SYM] || builder->wanted[KEY_SRCLINE];
    if (!by_frame || entry->stack < STACK_ROOTS)
        return add_frame(builder, entry, view->calls.at[entry->call].routine, true);

    for (uint32_t id = entry->stack; id >= STACK_ROOTS; id = profile->stacks.at[id].parent) {
        size_t count;
        const struct frame *frames = view_frames(view, profile->stacks.at[id].location, &count);
        for (size_t i = 0; i < count; i++) {
            if (builder->wanted[KEY_SRCLINE])
                set(builder, KEY_SRCLINE,
                    builder->line_of_frame.at[frames + i - profile->frames.at]);
            TRY(add_frame(builder, entry, view->routine_of_function.at[frames[i].function],
                          id == entry->stack && i == 0));
        }
    }
    return NULL;
}

static int compare_by_self(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->self.weight != b->self.weight)
        return COMPARE(b->self.weight, a->self.weight);
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    for (size_t key = 0; key < SORT_KEYS; key++) {
        if (a->values[key] != b->values[key])
            return COMPARE(a->values[key], b->values[key]);
    }
    return 0;
}

static int compare_by_total(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : compare_by_self(a, b);
}

struct error *rows_init(struct rows *rows, const struct view *view, const struct rollup *rollup,
                        const struct sort_order *order, bool by_total)
{
    *rows = (struct rows){.view = view, .rollup = rollup, .order = *order};
    CLEANUP(builder_deinit) struct builder builder = {.rows = rows};
    for (size_t i = 0; i < order->count; i++)
        builder.wanted[order->keys[i]] = true;
    TRY(name_keys(&builder));
    vec_for_each (entry, &view->entries)
        TRY(add_entry(&builder, entry));
    index_deinit(&rows->index);
    vec_sort(&rows->all, by_total ? compare_by_total : compare_by_self);
    return NULL;
}

void rows_deinit(struct rows *rows)
{
    vec_free(&rows->all);
    strings_deinit(&rows->texts);
    index_deinit(&rows->index);
}
