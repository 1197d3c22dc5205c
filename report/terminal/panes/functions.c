/* The table of `prof report`, with the callers and callees of the selected function below it. */
#include "analysis/browse/neighbours.h"
#include "analysis/rows.h"
#include "report/terminal/panes/list.h"

struct functions {
    const struct scene *scene;
    struct rows rows;
    struct list list; /* the rows that the search matches */
    const char *searched;
    struct neighbours neighbours;
    uint32_t centre; /* the routine that they are of */
    struct list sides[SIDE_CALLEES + 1];
};

static struct error *list_rows(struct functions *functions)
{
    const struct scene *scene = functions->scene;
    functions->searched = scene->place.search;
    functions->list.lines.len = 0;
    for (uint32_t i = 0; i < functions->rows.all.len; i++) {
        uint32_t routine = functions->rows.all.at[i].values[KEY_SYM];
        if (!functions->searched || scene->found.at[routine])
            TRY(vec_push(&functions->list.lines,
                         (struct line){scene->routine_keys.at[routine], routine, i}));
    }
    return NULL;
}

static struct error *build(void *state, struct scene *scene)
{
    static const struct sort_order by_function = {{KEY_DSO, KEY_SYM}, 2};
    struct functions *functions = state;
    *functions = (struct functions){.scene = scene, .centre = NO_ID};
    TRY(rows_init(&functions->rows, scene->view, NULL, &by_function,
                  scene->place.by_total ? RANK_BY_TOTAL : RANK_BY_SELF));
    return list_rows(functions);
}

static void deinit(void *state)
{
    struct functions *functions = state;
    rows_deinit(&functions->rows);
    vec_free(&functions->list.lines);
    neighbours_deinit(&functions->neighbours);
    vec_free(&functions->sides[SIDE_CALLERS].lines);
    vec_free(&functions->sides[SIDE_CALLEES].lines);
}

static const neighbour_vec *neighbours_on(const struct functions *functions, enum side side)
{
    return side == SIDE_CALLERS ? &functions->neighbours.callers : &functions->neighbours.callees;
}

static struct error *find_neighbours(struct functions *functions, uint32_t routine)
{
    if (routine == functions->centre)
        return NULL;
    TRY(neighbours_find(&functions->neighbours, functions->scene->view, routine));
    for (enum side side = SIDE_CALLERS; side <= SIDE_CALLEES; side++) {
        const neighbour_vec *all = neighbours_on(functions, side);
        functions->sides[side].lines.len = 0;
        for (uint32_t i = 0; i < all->len; i++) {
            uint32_t other = all->at[i].routine;
            uint64_t key = other == NO_ID ? 1 : functions->scene->routine_keys.at[other];
            TRY(vec_push(&functions->sides[side].lines, (struct line){key, other, i, side}));
        }
    }
    functions->centre = routine;
    return NULL;
}

static int bar_width(const struct pen *pen)
{
    return pen->end >= 120 ? 20 : 10;
}

static int object_width(const struct pen *pen)
{
    return MIN(pen->end / 6, 24);
}

static void draw_row(void *state, const struct line *line, struct pen *pen)
{
    const struct functions *functions = state;
    const struct scene *scene = functions->scene;
    const struct row *row = &functions->rows.all.at[line->item];
    double self = scene_share(scene, row->self.weight), total = scene_share(scene, row->total);
    pen_share(pen, self);
    pen_cell(pen, STYLE_PLAIN, SHARE_WIDTH, "%.2f%%", total);
    pen_bar(pen, bar_width(pen), self, total);
    pen_cell(pen, STYLE_DIM, -object_width(pen), "%s", routine_object(scene, line->routine));
    draw_routine(pen, scene, line->routine, pen_room(pen));
}

static void draw_neighbour(void *state, const struct line *line, struct pen *pen)
{
    const struct functions *functions = state;
    uint64_t weight = neighbours_on(functions, line->kind)->at[line->item].weight;
    pen_share(pen, scene_share(functions->scene, weight));
    draw_routine(pen, functions->scene, line->routine, pen_room(pen));
}

static void draw_side(struct functions *functions, struct place *place, enum side side,
                      struct terminal *terminal, struct area area)
{
    struct list *list = &functions->sides[side];
    struct pen pen = pen_at(terminal, area, 0);
    pen_text(&pen, STYLE_DIM, "─ ");
    pen_text(&pen, STYLE_BOLD, side == SIDE_CALLERS ? "Called by " : "Calls ");
    if (list->lines.len >= (size_t)area.rows)
        pen_text(&pen, STYLE_DIM, "(%s) ", text_count(list->lines.len).text);
    pen_fill(&pen, (struct ink){STYLE_DIM}, pen.end, "─");
    area.top++;
    area.rows--;
    list_draw(list, place->side == side ? &place->side_position : &(struct position){0},
              place->side == side, terminal, area, draw_neighbour, functions);
}

static void draw_heading(const struct place *place, struct pen *pen)
{
    pen_cell(pen, STYLE_BOLD, SHARE_WIDTH, place->by_total ? "Self" : "▾Self");
    pen_cell(pen, STYLE_BOLD, SHARE_WIDTH, place->by_total ? "▾Total" : "Total");
    pen_skip(pen, pen->column + bar_width(pen) + 1);
    pen_cell(pen, STYLE_BOLD, -object_width(pen), "Object");
    pen_text(pen, STYLE_BOLD, "Function");
    size_t above = place->positions[PANE_FUNCTIONS].top;
    if (above)
        pen_text(pen, STYLE_YELLOW, "  ↑ %s more; g goes there", text_count(above).text);
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    struct functions *functions = state;
    struct place *place = &scene->place;
    if (functions->searched != place->search)
        TRY(list_rows(functions));
    int lower = area.rows < 12 ? 0 : MIN(area.rows / 3, 12), half = area.columns / 2;
    list_draw(&functions->list, scene_position(scene), true, terminal,
              (struct area){area.top + 1, area.left, area.rows - lower - 2, area.columns}, draw_row,
              functions);
    struct pen pen = pen_at(terminal, area, 0);
    draw_heading(place, &pen);
    const struct line *line = list_line(&functions->list, scene_position(scene));
    if (!line) {
        pen = pen_at(terminal, area, 1);
        pen_text(&pen, STYLE_DIM, place->search ? "No function matches." : "There are no samples.");
        return NULL;
    }
    TRY(find_neighbours(functions, line->routine));
    if (!lower || !functions->sides[place->side].lines.len)
        place->side = SIDE_NONE;
    struct area left = {area.top + area.rows - lower - 1, area.left, lower, half - 1};
    draw_side(functions, place, SIDE_CALLERS, terminal, left);
    draw_side(functions, place, SIDE_CALLEES, terminal,
              (struct area){left.top, half, lower, area.columns - half});
    uint64_t weight = functions->rows.all.at[line->item].total;
    if (place->side) {
        line = list_line(&functions->sides[place->side], &place->side_position);
        weight = neighbours_on(functions, place->side)->at[line->item].weight;
    }
    pen = pen_at(terminal, area, area.rows - 1);
    draw_detail(&pen, scene, line->routine, weight);
    return NULL;
}

static struct selection selected(void *state, struct scene *scene)
{
    struct functions *functions = state;
    const struct place *place = &scene->place;
    const struct line *line = place->side
                                  ? list_line(&functions->sides[place->side], &place->side_position)
                                  : list_line(&functions->list, scene_position(scene));
    return line ? (struct selection){line->routine} : NO_SELECTION;
}

/* Typing a whole name selects that function, however many longer names cost more. */
static struct error *search(struct functions *functions, struct scene *scene)
{
    TRY(list_rows(functions));
    scene->place.side = SIDE_NONE;
    *scene_position(scene) = (struct position){0};
    for (size_t at = 0; scene->place.search && at < functions->list.lines.len; at++) {
        const char *name = scene_routine(scene, functions->list.lines.at[at].routine)->name;
        if (strcmp(name, scene->place.search) == 0) {
            list_go_to(&functions->list, scene_position(scene), at);
            break;
        }
    }
    return NULL;
}

static void go_to_side(struct functions *functions, struct scene *scene, enum side side)
{
    if (side != scene->place.side && (!side || functions->sides[side].lines.len)) {
        list_go_to(&functions->list, scene_position(scene), scene_position(scene)->at);
        scene->place.side = side;
        scene->place.side_position = (struct position){0};
    }
}

static struct error *follow_neighbour(struct scene *scene, uint32_t routine)
{
    if (routine == NO_ID)
        return NULL;
    TRY(scene_remember(scene));
    scene->place.search = NULL;
    scene->place.side_position = (struct position){0};
    scene_position(scene)->key = scene->routine_keys.at[routine];
    return NULL;
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct functions *functions = state;
    struct place *place = &scene->place;
    for (enum side side = SIDE_NONE; side <= SIDE_CALLEES; side++) {
        if (press->key == PRESS_CLICK &&
            area_has(side ? functions->sides[side].area : functions->list.area, press) &&
            side != place->side) {
            go_to_side(functions, scene, side);
            if (side != place->side)
                return NULL;
            list_press(side ? &functions->sides[side] : &functions->list,
                       side ? &place->side_position : scene_position(scene), press);
            press->key = PRESS_NONE;
        }
    }
    if (place->side)
        list_press(&functions->sides[place->side], &place->side_position, press);
    else
        list_press(&functions->list, scene_position(scene), press);

    uint32_t key = press->key;
    press->key = PRESS_NONE;
    if (key == PRESS_SEARCH)
        return search(functions, scene);
    if (key == PRESS_ENTER && place->side)
        return follow_neighbour(scene, selected(state, scene).routine);
    if (key == PRESS_RIGHT || key == '>')
        go_to_side(functions, scene, SIDE_CALLEES);
    else if (key == PRESS_LEFT || key == '<')
        go_to_side(functions, scene, SIDE_CALLERS);
    else if (key == PRESS_ESCAPE && place->side)
        go_to_side(functions, scene, SIDE_NONE);
    else if (key == 's') {
        place->by_total = !place->by_total;
        *scene_position(scene) = (struct position){0};
    } else
        press->key = key;
    return NULL;
}

const struct pane functions_pane = {
    .title = "Functions",
    .hints = "/ search  Enter rollup  a source  ← callers  → callees  s sort  z zoom",
    .command = "report",
    .dependencies = ON_RANKING,
    .size = sizeof(struct functions),
    .build = build,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
