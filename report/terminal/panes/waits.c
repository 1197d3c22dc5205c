/* `prof report --waits`: each place of waiting, with its callers and what ended the waits. */
#include "analysis/threading/wait_rows.h"
#include "report/terminal/panes/list.h"

/* A line's `item` is its row. Its kind is one of these, plus the cause or the waker's place. */
enum kind { ROW, IDLE_HEADING, CAUSE, WAKER = CAUSE + WAKE_CAUSES };

enum { TIME_WIDTH = 10, COUNT_WIDTH = 9, KIND_WIDTH = 11 };

struct waits {
    const struct scene *scene;
    struct wait_rows rows;
    struct list list;
};

static uint32_t routine_of(const struct waits *waits, uint32_t call)
{
    return call >= EXIT_CALL ? NO_ID : waits->rows.view->graph->calls.at[call].routine;
}

static uint64_t key_of(const struct waits *waits, uint32_t call)
{
    uint32_t routine = routine_of(waits, call);
    return routine == NO_ID ? call : waits->scene->routine_keys.at[routine];
}

static const struct wait_row *row_of(const struct waits *waits, const struct line *line)
{
    return &waits->rows.all.at[line->item];
}

static const struct wait_waker *waker_of(const struct waits *waits, const struct line *line)
{
    return &row_of(waits, line)->wakers[line->kind - WAKER];
}

static const struct thread *thread_of(const struct waits *waits, const struct line *line)
{
    return &waits->rows.view->profile->threads.at[waker_of(waits, line)->thread];
}

static struct error *add_row(struct waits *waits, uint32_t id)
{
    enum { MOST_WAKERS = 8, LEAST_SHARE = 2 };
    const struct wait_row *row = &waits->rows.all.at[id];
    uint64_t key = hash_mix(key_of(waits, row->call), row->kind);
    uint32_t routine = routine_of(waits, row->call);
    if (row->idle && id && !row[-1].idle)
        TRY(vec_push(&waits->list.lines, (struct line){1, NO_ID, id, IDLE_HEADING}));
    TRY(vec_push(&waits->list.lines, (struct line){key, routine, id, ROW}));
    for (uint32_t i = 0; i < MIN(row->waker_count, MOST_WAKERS); i++) {
        const struct wait_waker *waker = &row->wakers[i];
        struct line line = {0, routine_of(waits, waker->call), id, WAKER + i};
        line.key = hash_mix(key + thread_of(waits, &line)->tid, key_of(waits, waker->call));
        if (share_of(waker->total, row->total) >= LEAST_SHARE)
            TRY(vec_push(&waits->list.lines, line));
    }
    for (uint32_t cause = 0; cause < WAKE_CAUSES; cause++) {
        bool told =
            cause == WAKE_BY_INTERRUPT || cause == WAKE_BY_OUTSIDER || cause == WAKE_NOT_YET;
        if (told && share_of(row->by_cause[cause], row->total) >= LEAST_SHARE)
            TRY(vec_push(&waits->list.lines,
                         (struct line){hash_mix(key, cause), routine, id, CAUSE + cause}));
    }
    return NULL;
}

static struct error *build(void *state, struct scene *scene)
{
    struct waits *waits = state;
    waits->scene = scene;
    if (scene->view->profile->waits.len)
        TRY(wait_rows_init(&waits->rows, scene->view));
    for (uint32_t id = 0; id < waits->rows.all.len; id++)
        TRY(add_row(waits, id));
    return NULL;
}

static void deinit(void *state)
{
    struct waits *waits = state;
    wait_rows_deinit(&waits->rows);
    vec_free(&waits->list.lines);
}

static uint32_t call_of(const struct waits *waits, const struct line *line)
{
    return line->kind >= WAKER ? waker_of(waits, line)->call : row_of(waits, line)->call;
}

static void draw_function(const struct waits *waits, const struct line *line, struct pen *pen)
{
    bool found = line->routine != NO_ID && waits->scene->found.at[line->routine];
    struct ink ink = {.style = line->kind == ROW && !row_of(waits, line)->idle ? STYLE_BOLD
                                                                               : STYLE_PLAIN,
                      .fill = found ? FILL_FOUND : FILL_NONE};
    pen_name(pen, ink, pen_room(pen), wait_call_name(waits->rows.view, call_of(waits, line)));
}

static void draw_line(void *state, const struct line *line, struct pen *pen)
{
    const struct waits *waits = state;
    const struct wait_row *row = row_of(waits, line);
    if (line->kind == IDLE_HEADING) {
        pen_text(pen, STYLE_DIM, "Asleep by choice, or never woken:");
    } else if (line->kind >= CAUSE && line->kind < WAKER) {
        enum wake_cause cause = line->kind - CAUSE;
        pen_text(pen, STYLE_DIM, "%*.0f%% %s", TIME_WIDTH + 4,
                 share_of(row->by_cause[cause], row->total), wake_cause_text(cause));
    } else if (line->kind >= WAKER) {
        const struct thread *thread = thread_of(waits, line);
        pen_text(pen, STYLE_PLAIN, "%*.0f%% woken by %s (%u) in ", TIME_WIDTH + 4,
                 share_of(waker_of(waits, line)->total, row->total),
                 profile_string(waits->rows.view->profile, thread->name), thread->tid);
        draw_function(waits, line, pen);
    } else {
        pen_cell(pen, STYLE_PLAIN, TIME_WIDTH, "%s", text_duration(row->total).text);
        pen_cell(pen, STYLE_PLAIN, COUNT_WIDTH, "%s", text_count(row->count).text);
        pen_cell(pen, STYLE_PLAIN, TIME_WIDTH, "%s", text_duration(row->longest).text);
        pen_cell(pen, STYLE_PLAIN, -KIND_WIDTH, "%s", wait_kind_name(row->kind));
        draw_function(waits, line, pen);
    }
}

/* The program's own functions on the way to the selected one. */
static void draw_callers(const struct waits *waits, uint32_t call, struct pen pen)
{
    const struct call_graph *graph = waits->rows.view->graph;
    pen_text(&pen, STYLE_BOLD, "%s", wait_call_name(waits->rows.view, call));
    while (call < EXIT_CALL && pen_room(&pen) &&
           (call = graph->calls.at[call].parent) >= STACK_ROOTS) {
        const struct routine *routine = &graph->routines.at[graph->calls.at[call].routine];
        if (routine_is_own(routine))
            pen_text(&pen, STYLE_PLAIN, " ← %s", routine->name);
    }
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    struct waits *waits = state;
    struct pen pen = pen_at(terminal, area, 0);
    if (!waits->list.lines.len) {
        pen_text(&pen, STYLE_DIM,
                 scene->view->profile->waits.len ? "There are no waits in this selection."
                 : scene->is_live                ? "To see waits, run `prof top --off-cpu`."
                                  : "No waits were recorded; that takes `prof record --off-cpu`.");
        return NULL;
    }
    pen_cell(&pen, STYLE_BOLD, TIME_WIDTH, "Total");
    pen_cell(&pen, STYLE_BOLD, COUNT_WIDTH, "Count");
    pen_cell(&pen, STYLE_BOLD, TIME_WIDTH, "Longest");
    pen_cell(&pen, STYLE_BOLD, -KIND_WIDTH, "Kind");
    pen_text(&pen, STYLE_BOLD, "Function");
    list_draw(&waits->list, scene_position(scene), true, terminal,
              (struct area){area.top + 1, area.left, area.rows - 2, area.columns}, draw_line,
              waits);
    const struct line *line = list_line(&waits->list, scene_position(scene));
    if (line->kind != IDLE_HEADING)
        draw_callers(waits, call_of(waits, line), pen_at(terminal, area, area.rows - 1));
    return NULL;
}

static bool is_found(void *state, const struct line *line)
{
    const struct waits *waits = state;
    return (line->kind == ROW || line->kind >= WAKER) && line->routine != NO_ID &&
           waits->scene->found.at[line->routine];
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct waits *waits = state;
    list_press(&waits->list, scene_position(scene), press);
    list_search(&waits->list, scene, press, is_found, waits);
    return NULL;
}

static struct selection selected(void *state, struct scene *scene)
{
    struct waits *waits = state;
    const struct line *line = list_line(&waits->list, scene_position(scene));
    if (!line)
        return NO_SELECTION;
    return (struct selection){line->routine, line->kind >= WAKER ? thread_of(waits, line)->tid : 0};
}

const struct pane waits_pane = {
    .title = "Waits",
    .hints = "Enter rollup  t only the waker  w weighting  e other event",
    .command = "report --waits",
    .size = sizeof(struct waits),
    .build = build,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
