/* `prof report --parent`: what each match costs with all that it calls, in which threads, and where
 * that is spent. */
#include "analysis/counts/call_costs.h"
#include "report/terminal/panes/list.h"

/* A line's `item` is a parent, a part or a leaf of the parent, for a heading the parent, or a
 * cost of one call. */
enum kind { PARENT, THREADS_HEADING, THREAD, LEAVES_HEADING, LEAF, CALL_COST };

struct rollup_pane {
    const struct scene *scene;
    const struct rollup *rollup;
    thread_parts parts;
    call_costs calls;
    VEC(struct rollup_leaf) leaves;
    struct list list;
};

static struct error *add_line(struct rollup_pane *pane, uint64_t key, enum kind kind, size_t item,
                              uint32_t routine)
{
    return vec_push(&pane->list.lines,
                    (struct line){hash_mix(key, kind), routine, (uint32_t)item, kind});
}

static int compare_parts(const void *left, const void *right)
{
    const struct thread_part *a = left, *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : COMPARE(a->thread, b->thread);
}

static const struct thread *thread_of(const struct rollup_pane *pane, size_t part)
{
    return &pane->scene->view->profile->threads.at[pane->parts.at[part].thread];
}

static struct error *add_leaves(struct rollup_pane *pane, const struct rollup_parent *parent,
                                uint64_t key, size_t from, size_t to)
{
    for (size_t i = from; i < MIN(to, parent->leaves.len); i++) {
        uint32_t routine = parent->leaves.at[i].routine;
        if (i == from)
            TRY(add_line(pane, key + from, LEAVES_HEADING, from, parent->routine));
        TRY(add_line(pane, key ^ pane->scene->routine_keys.at[routine], LEAF, pane->leaves.len,
                     routine));
        TRY(vec_push(&pane->leaves, parent->leaves.at[i]));
    }
    return NULL;
}

/* The first leaves and the first threads share the first screen, however many there are of each. */
static struct error *add_parent(struct rollup_pane *pane, uint32_t place, size_t *part)
{
    enum { FIRST_LEAVES = 8 };
    const struct rollup_parent *parent = &pane->rollup->parents.at[place];
    uint64_t key = parent->routine == NO_ID ? hash_bytes(parent->name, strlen(parent->name))
                                            : pane->scene->routine_keys.at[parent->routine];
    TRY(add_line(pane, key, PARENT, place, parent->routine));
    if (parent->routine == NO_ID)
        return NULL;
    TRY(add_leaves(pane, parent, key, 0, FIRST_LEAVES));
    TRY(add_line(pane, key, THREADS_HEADING, place, parent->routine));
    for (; *part < pane->parts.len && pane->parts.at[*part].parent == place; ++*part)
        TRY(add_line(pane, key + thread_of(pane, *part)->tid, THREAD, *part, parent->routine));
    return add_leaves(pane, parent, key, FIRST_LEAVES, SIZE_MAX);
}

static struct error *add_call_costs(struct rollup_pane *pane, const struct view *view)
{
    CLEANUP(count_table_deinit) struct count_table counts = {0};
    if (!profile_counts_calls(view->profile))
        return NULL;
    TRY(count_table_init(&counts, view->profile, view));
    TRY(call_costs_find(view, &counts, &pane->calls));
    for (size_t i = 0; i < pane->calls.len; i++)
        TRY(add_line(pane, i, CALL_COST, i, NO_ID));
    return NULL;
}

static struct error *build(void *state, struct scene *scene)
{
    struct rollup_pane *pane = state;
    pane->scene = scene;
    if (!scene->place.parent)
        return NULL;
    TRY(scene_rollup(scene, &pane->rollup));
    TRY(rollup_by_thread(pane->rollup, scene->view, &pane->parts));
    vec_sort(&pane->parts, compare_parts);
    size_t part = 0;
    for (uint32_t place = 0; place < pane->rollup->parents.len; place++)
        TRY(add_parent(pane, place, &part));
    return add_call_costs(pane, scene->view);
}

static void deinit(void *state)
{
    struct rollup_pane *pane = state;
    vec_free(&pane->parts);
    vec_free(&pane->calls);
    vec_free(&pane->leaves);
    vec_free(&pane->list.lines);
}

static const struct cost *cost_of(const struct rollup_pane *pane, const struct line *line)
{
    return line->kind == PARENT   ? &pane->rollup->parents.at[line->item].cost
           : line->kind == THREAD ? &pane->parts.at[line->item].cost
           : line->kind == LEAF   ? &pane->leaves.at[line->item].cost
                                  : NULL;
}

static void draw_line(void *state, const struct line *line, struct pen *pen)
{
    enum { BAR_WIDTH = 10, NAME_COLUMN = 2 * (SHARE_WIDTH + 1) + BAR_WIDTH + 1 };
    const struct rollup_pane *pane = state;
    const struct view *view = pane->scene->view;
    const struct cost *cost = cost_of(pane, line);
    if (line->kind == CALL_COST) {
        AUTO_BUFFER struct buffer text = {0};
        call_cost_describe(&pane->calls.at[line->item], view, &text);
        pen_text(pen, STYLE_PLAIN, "%s", buffer_text(&text));
        return;
    }
    if (!cost) {
        pen_skip(pen, NAME_COLUMN + 2);
        pen_text(pen, STYLE_DIM,
                 line->kind == THREADS_HEADING ? "by thread:"
                 : line->item                  ? "also spent in:"
                                               : "spent in:");
        return;
    }
    double share = scene_share(pane->scene, cost->weight);
    double margin = view_margin(view, cost->weight, &view->total);
    pen_cell(pen, line->kind == PARENT ? STYLE_BOLD : STYLE_PLAIN, SHARE_WIDTH, "%.2f%%", share);
    if (margin > 0)
        pen_cell(pen, STYLE_DIM, SHARE_WIDTH, "±%.2f", margin);
    pen_skip(pen, 2 * (SHARE_WIDTH + 1));
    pen_bar(pen, BAR_WIDTH, line->routine == NO_ID ? 0 : share, share);
    if (line->kind == PARENT) {
        pen_name(pen, (struct ink){STYLE_BOLD}, pen_room(pen),
                 pane->rollup->parents.at[line->item].name);
        return;
    }
    pen_skip(pen, NAME_COLUMN + 4);
    if (line->kind == LEAF) {
        draw_routine(pen, pane->scene, line->routine, pen_room(pen));
        return;
    }
    const struct thread *thread = thread_of(pane, line->item);
    pen_cell(pen, STYLE_PLAIN, -15, "%s", profile_string(view->profile, thread->name));
    pen_cell(pen, STYLE_DIM, 7, "%u", thread->tid);
    pen_share(pen, share_of(cost->weight, pane->parts.at[line->item].whole.weight));
    pen_text(pen, STYLE_DIM, "of the thread");
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    struct rollup_pane *pane = state;
    struct pen pen = pen_at(terminal, area, 0);
    if (!pane->rollup) {
        pen_text(&pen, STYLE_DIM, "Press p on a function, or P to type a pattern.");
        return NULL;
    }
    pen_cell(&pen, STYLE_BOLD, SHARE_WIDTH, "Total");
    pen_cell(&pen, STYLE_BOLD, SHARE_WIDTH, "Margin");
    pen_text(&pen, STYLE_BOLD, "%11sFunction, with all that it calls", "");
    list_draw(&pane->list, scene_position(scene), true, terminal,
              (struct area){area.top + 1, area.left, area.rows - 2, area.columns}, draw_line, pane);
    const struct line *line = list_line(&pane->list, scene_position(scene));
    pen = pen_at(terminal, area, area.rows - 1);
    if (cost_of(pane, line))
        draw_detail(&pen, scene, line->routine, cost_of(pane, line)->weight);
    return NULL;
}

static bool is_found(void *state, const struct line *line)
{
    const struct rollup_pane *pane = state;
    const struct scene *scene = pane->scene;
    if (line->kind == THREAD)
        return scene_finds(scene,
                           profile_string(scene->view->profile, thread_of(pane, line->item)->name));
    return cost_of(pane, line) && line->routine != NO_ID && scene->found.at[line->routine];
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct rollup_pane *pane = state;
    list_press(&pane->list, scene_position(scene), press);
    list_search(&pane->list, scene, press, is_found, pane);
    const struct line *line = list_line(&pane->list, scene_position(scene));
    if (press->key == PRESS_ENTER && line && line->kind != LEAF)
        press->key = line->kind == THREAD ? 't' : 'a';
    return NULL;
}

static struct selection selected(void *state, struct scene *scene)
{
    struct rollup_pane *pane = state;
    const struct line *line = list_line(&pane->list, scene_position(scene));
    if (!line)
        return NO_SELECTION;
    return (struct selection){line->routine,
                              line->kind == THREAD ? thread_of(pane, line->item)->tid : 0};
}

const struct pane rollup_pane = {
    .title = "Rollup",
    .hints = "a source  t only this thread  2 its calls  3 its callers  P pattern",
    .command = "report -T",
    .dependencies = ON_PARENT,
    .size = sizeof(struct rollup_pane),
    .build = build,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
