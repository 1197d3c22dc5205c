/* The call tree as a flame graph that hangs from its root, with the heaviest frames on the left. */
#include "report/terminal/panes/list.h"
#include "report/terminal/panes/tree_search.h"

/* A node that is at least one cell wide. */
struct box {
    uint32_t node;
    int left, right;
    double start; /* before rounding, so that children line up with their parent */
};

struct flame {
    const struct keyed_tree *keyed;
    const struct node *nodes;
    VEC(struct box) boxes; /* row by row, from left to right */
    uint32_t zoom, chosen; /* nodes */
    uint32_t found;
    struct area area;
};

static struct error *build(void *state, struct scene *scene)
{
    struct flame *flame = state;
    TRY(scene_tree(scene, false, &flame->keyed));
    flame->nodes = flame->keyed->tree.nodes.at;
    return NULL;
}

static void deinit(void *state)
{
    vec_free(&((struct flame *)state)->boxes);
}

/* The root if there is none. `likely` saves the search. */
static uint32_t node_with(const struct flame *flame, uint64_t key, uint32_t likely)
{
    const u64_vec *keys = &flame->keyed->keys;
    if (keys->at[likely] == key)
        return likely;
    for (uint32_t id = 0; key && id < keys->len; id++) {
        if (keys->at[id] == key)
            return id;
    }
    return 0;
}

static uint64_t weight_of(const struct flame *flame, uint32_t id)
{
    return id ? flame->nodes[id].total.weight : flame->keyed->whole;
}

static struct error *lay_out(struct flame *flame, int width)
{
    size_t above = flame->nodes[flame->zoom].depth;
    flame->boxes.len = 0;
    TRY(vec_extend(&flame->boxes, above + 1, 0));
    for (uint32_t id = flame->zoom; id != NO_ID; id = flame->nodes[id].parent)
        flame->boxes.at[flame->nodes[id].depth] = (struct box){.node = id, .right = width};
    double scale = width / (double)MAX(weight_of(flame, flame->zoom), 1);
    for (size_t i = above; i < flame->boxes.len; i++) {
        double start = flame->boxes.at[i].start;
        for (uint32_t id = flame->nodes[flame->boxes.at[i].node].first_child; id != NO_ID;
             id = flame->nodes[id].next_sibling) {
            double end = start + (double)weight_of(flame, id) * scale;
            struct box box = {id, (int)(start + 0.5), (int)(end + 0.5), start};
            if (end - start < 0.5) /* and so are all that follow */
                break;
            if (box.right > box.left)
                TRY(vec_push(&flame->boxes, box));
            start = end;
        }
    }
    return NULL;
}

static const struct box *box_of(const struct flame *flame, uint32_t node)
{
    vec_for_each (box, &flame->boxes) {
        if (box->node == node)
            return box;
    }
    return NULL;
}

static enum fill fill_of(const struct flame *flame, const struct scene *scene, uint32_t id)
{
    const struct node *node = &flame->nodes[id];
    if (node->routine != NO_ID && scene->found.at[node->routine])
        return FILL_FOUND;
    if (node->routine == NO_ID || node->depth < flame->nodes[flame->zoom].depth)
        return FILL_GREY;
    if (node->kernel > node->total.weight / 2)
        return FILL_KERNEL;
    unsigned sum = 0; /* and not a key, which differs from run to run */
    for (const char *at = node->name; *at; at++)
        sum += (unsigned char)*at;
    return FILL_WARM + sum % (FILLS - FILL_WARM);
}

static void draw_box(const struct flame *flame, const struct scene *scene, const struct box *box,
                     struct pen pen)
{
    enum { LEAST_WITH_NAME = 3 };
    struct ink ink = {.fill = fill_of(flame, scene, box->node),
                      .selected = box->node == flame->chosen};
    bool bare = !terminal_has_fills(pen.terminal);
    pen.column = box->left;
    pen.end = MIN(pen.end, box->right);
    pen_fill(&pen, ink, box->left + 1, bare ? "[" : "▏");
    const struct node *node = &flame->nodes[box->node];
    if (box->right - box->left >= LEAST_WITH_NAME + bare)
        pen_name(&pen, ink, pen_room(&pen) - bare,
                 node->has_namesake ? scene_routine(scene, node->routine)->label : node->name);
    pen_fill(&pen, ink, pen.end - bare, " ");
    pen_fill(&pen, ink, pen.end, "]");
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    enum { ROWS_AHEAD = 3 };
    struct flame *flame = state;
    struct position *position = scene_position(scene);
    flame->area = (struct area){area.top, area.left, MAX(area.rows - 1, 1), area.columns};
    scene_skip_trunk(scene, flame->keyed);
    flame->zoom = node_with(flame, scene->place.zoom, flame->zoom);
    flame->chosen = node_with(flame, position->key, flame->chosen);
    TRY(lay_out(flame, area.columns));
    while (!box_of(flame, flame->chosen))
        flame->chosen = flame->nodes[flame->chosen].parent;

    size_t rows = (size_t)flame->area.rows, depth = flame->nodes[flame->chosen].depth;
    size_t deepest = flame->nodes[vec_last(&flame->boxes)->node].depth;
    position->top = MAX(position->top + rows, depth + 1 + MIN(ROWS_AHEAD, rows - 1)) - rows;
    position->top = MIN(MIN(position->top, depth), MAX(deepest + 1, rows) - rows);
    vec_for_each (box, &flame->boxes) {
        int row = (int)flame->nodes[box->node].depth - (int)position->top;
        if (row >= 0 && row < flame->area.rows)
            draw_box(flame, scene, box, pen_at(terminal, flame->area, row));
    }
    struct pen pen = pen_at(terminal, area, area.rows - 1);
    if (position->top)
        pen_text(&pen, STYLE_DIM, "↑%zu  ", position->top);
    if (deepest >= position->top + rows)
        pen_text(&pen, STYLE_DIM, "↓%zu  ", deepest + 1 - position->top - rows);
    draw_detail(&pen, scene, flame->nodes[flame->chosen].routine, weight_of(flame, flame->chosen));
    return NULL;
}

static uint32_t node_below(const struct flame *flame, uint32_t id, int rows)
{
    for (; rows > 0; rows--) {
        uint32_t next = flame->nodes[id].first_child;
        if (flame->nodes[id].depth < flame->nodes[flame->zoom].depth)
            next = flame->boxes.at[flame->nodes[id].depth + 1].node;
        id = box_of(flame, next) ? next : id;
    }
    for (; rows < 0 && id; rows++)
        id = flame->nodes[id].parent;
    return id;
}

static uint32_t node_beside(const struct flame *flame, int step)
{
    size_t at = (size_t)(box_of(flame, flame->chosen) - flame->boxes.at) + (size_t)step;
    uint32_t id = at < flame->boxes.len ? flame->boxes.at[at].node : flame->chosen;
    return flame->nodes[id].depth == flame->nodes[flame->chosen].depth ? id : flame->chosen;
}

static uint32_t node_under_mouse(const struct flame *flame, size_t top, const struct press *press)
{
    vec_for_each (box, &flame->boxes) {
        if (area_has(flame->area, press) && press->column >= box->left &&
            press->column < box->right &&
            flame->nodes[box->node].depth == top + (size_t)(press->row - flame->area.top))
            return box->node;
    }
    return NO_ID;
}

/* NO_ID for a key that does not move the cursor. */
static uint32_t destination(const struct flame *flame, uint32_t key)
{
    int page = flame->area.rows, all = (int)flame->boxes.len;
    int rows = key == PRESS_DOWN || key == 'j'        ? 1
               : key == PRESS_UP || key == 'k'        ? -1
               : key == PRESS_WHEEL_DOWN              ? 3
               : key == PRESS_WHEEL_UP                ? -3
               : key == PRESS_PAGE_DOWN || key == ' ' ? page
               : key == PRESS_PAGE_UP || key == 'b'   ? -page
               : key == PRESS_END || key == 'G'       ? all
               : key == PRESS_HOME || key == 'g'      ? -all
                                                      : 0;
    if (key == PRESS_LEFT || key == PRESS_RIGHT)
        return node_beside(flame, key == PRESS_LEFT ? -1 : 1);
    return rows ? node_below(flame, flame->chosen, rows) : NO_ID;
}

/* Zooms just far enough that the match can be read. */
static struct error *search(struct flame *flame, struct scene *scene, uint32_t key, uint32_t *id)
{
    enum { LEAST_PART = 16 };
    TRY(tree_search(scene, flame->keyed, key, &flame->found, id));
    uint32_t zoom = *id;
    if (zoom == NO_ID)
        return NULL;
    while (zoom &&
           weight_of(flame, flame->nodes[zoom].parent) / LEAST_PART <= weight_of(flame, *id))
        zoom = flame->nodes[zoom].parent;
    scene->place.zoom = flame->keyed->keys.at[zoom];
    return NULL;
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct flame *flame = state;
    struct position *position = scene_position(scene);
    uint32_t key = press->key, id = destination(flame, key);
    if (key == PRESS_CLICK)
        id = node_under_mouse(flame, position->top, press);
    if (key == PRESS_SEARCH || key == 'n' || key == 'N') {
        press->key = PRESS_NONE;
        TRY(search(flame, scene, key, &id));
    }
    if (key == PRESS_ENTER || (key == PRESS_CLICK && id == flame->chosen)) {
        id = flame->chosen;
        TRY(scene_remember(scene));
        scene->place.zoom = flame->keyed->keys.at[id];
        position->top = flame->nodes[id].depth - (id != 0);
    }
    if (id != NO_ID) {
        position->key = flame->keyed->keys.at[flame->chosen = id];
        press->key = PRESS_NONE;
    }
    return NULL;
}

static struct selection selected(void *state, struct scene *scene)
{
    const struct flame *flame = state;
    return (struct selection){flame->nodes[flame->chosen].routine};
}

const struct pane flame_pane = {
    .title = "Flame",
    .hints = "←↓↑→ move  Enter widen  / search  p rollup  a source  z zoom",
    .command = "report -g caller",
    .dependencies = ON_PARENT,
    .size = sizeof(struct flame),
    .build = build,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
