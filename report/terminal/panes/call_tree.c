/* The trees of `prof report -g`, from the roots and from the leaves, with branches that open. */
#include "report/terminal/panes/list.h"
#include "report/terminal/panes/tree_search.h"

/* A line's `item` is its node, and its `kind` the number of forks above it. */
struct call_tree {
    struct scene *scene;
    bool reverse;
    const struct keyed_tree *keyed;
    const struct node *nodes;
    struct list list;
    uint32_t shift; /* the forks that lie left of the screen */
    uint32_t found; /* the place of the search among its matches */
};

/* At first the hot paths are open, which from the leaves would be every stack of the first. */
static bool is_open(const struct call_tree *tree, uint32_t id)
{
    enum { HOT_SHARE = 10 };
    uint32_t chosen = id_map_get(&tree->scene->opened, tree->keyed->keys.at[id]);
    if (chosen != NO_ID)
        return chosen;
    const struct node *node = &tree->nodes[id];
    return (!tree->reverse || tree->scene->place.parent) && node->first_child != NO_ID &&
           share_of(node->total.weight, tree->keyed->whole) >= HOT_SHARE &&
           share_of(tree->nodes[node->first_child].total.weight, tree->keyed->whole) >= 1;
}

static struct error *set_open(struct call_tree *tree, uint32_t id, bool open)
{
    return id_map_put(&tree->scene->opened, tree->keyed->keys.at[id], open);
}

static bool forks(const struct call_tree *tree, uint32_t id)
{
    uint32_t first = tree->nodes[id].first_child;
    return first != NO_ID && tree->nodes[first].next_sibling != NO_ID;
}

static struct error *list_nodes(struct call_tree *tree)
{
    AUTO_VEC id_vec level_at = {0}; /* by depth */
    const struct tree *all = &tree->keyed->tree;
    tree->list.lines.len = 0;
    for (uint32_t id = tree_next(all, 0, true); id != NO_ID;
         id = tree_next(all, id, is_open(tree, id))) {
        const struct node *node = &tree->nodes[id];
        TRY(vec_extend(&level_at, node->depth + 1, 0));
        /* Only a fork indents, so that a deep tree stays narrow; and so does an outermost frame. */
        uint32_t level = level_at.at[node->depth - 1] +
                         (node->parent && (node->depth == 2 || forks(tree, node->parent)));
        level_at.at[node->depth] = level;
        TRY(vec_push(&tree->list.lines,
                     (struct line){tree->keyed->keys.at[id], node->routine, id, level}));
    }
    return NULL;
}

static struct error *build(struct call_tree *tree, struct scene *scene, bool reverse)
{
    *tree = (struct call_tree){.scene = scene, .reverse = reverse};
    TRY(scene_tree(scene, reverse, &tree->keyed));
    tree->nodes = tree->keyed->tree.nodes.at;
    return list_nodes(tree);
}

static struct error *build_calls(void *state, struct scene *scene)
{
    return build(state, scene, false);
}

static struct error *build_callers(void *state, struct scene *scene)
{
    return build(state, scene, true);
}

static void deinit(void *state)
{
    vec_free(&((struct call_tree *)state)->list.lines);
}

static void draw_node(void *state, const struct line *line, struct pen *pen)
{
    const struct call_tree *tree = state;
    const struct node *node = &tree->nodes[line->item];
    pen_share(pen, scene_share(tree->scene, node->total.weight));
    if (!tree->reverse && node->self.weight)
        pen_share(pen, scene_share(tree->scene, node->self.weight));
    else if (!tree->reverse)
        pen_skip(pen, pen->column + SHARE_WIDTH + 1);
    uint32_t level = MIN(line->kind - MIN(line->kind, tree->shift), (uint32_t)pen_room(pen) / 3);
    for (uint32_t i = 0; i < level; i++)
        pen_text(pen, STYLE_DIM, "│ ");
    pen_text(pen, STYLE_DIM,
             node->first_child == NO_ID  ? "· "
             : is_open(tree, line->item) ? "▾ "
                                         : "▸ ");
    if (node->routine == NO_ID)
        pen_text(pen, STYLE_YELLOW, "%s", node->name);
    else
        draw_routine(pen, tree->scene, node->routine, pen_room(pen));
    if (node->inlined > node->total.weight / 2)
        pen_text(pen, STYLE_DIM, " (inlined)");
    if (node->inferred > node->total.weight / 2)
        pen_text(pen, STYLE_DIM, " (inferred)");
    else if (node->tail_call > node->total.weight / 2)
        pen_text(pen, STYLE_DIM, " (tail call)");
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    struct call_tree *tree = state;
    struct position *position = scene_position(scene);
    if (!tree->reverse)
        scene_skip_trunk(scene, tree->keyed);
    list_settle(&tree->list, position);
    const struct line *line = list_line(&tree->list, position);
    uint32_t level = line ? line->kind : 0, most = (uint32_t)MAX(area.columns / 8, 2);
    if (level > tree->shift + most || (tree->shift && level <= tree->shift))
        tree->shift = level - MIN(level, most / 2);

    struct pen pen = pen_at(terminal, area, 0);
    pen_cell(&pen, STYLE_BOLD, SHARE_WIDTH, tree->reverse ? "Share" : "Total");
    if (!tree->reverse)
        pen_cell(&pen, STYLE_BOLD, SHARE_WIDTH, "Self");
    pen_text(&pen, STYLE_BOLD, "Function, then %s",
             tree->reverse ? "its callers" : "what it calls");
    if (tree->shift)
        pen_text(&pen, STYLE_DIM, "  (%u levels lie to the left)", tree->shift);
    list_draw(&tree->list, position, true, terminal,
              (struct area){area.top + 1, area.left, area.rows - 2, area.columns}, draw_node, tree);
    pen = pen_at(terminal, area, area.rows - 1);
    if (line)
        draw_detail(&pen, scene, line->routine, tree->nodes[line->item].total.weight);
    return NULL;
}

/* Opens a node, and goes on for as long as one branch has nearly all of it. */
static struct error *open_path(struct call_tree *tree, uint32_t id)
{
    uint64_t most = tree->nodes[id].total.weight / 10 * 9;
    for (; id != NO_ID && tree->nodes[id].total.weight >= most; id = tree->nodes[id].first_child)
        TRY(set_open(tree, id, true));
    return NULL;
}

/* Opening leaves out the branches that are too light to matter, of which there can be millions. */
static struct error *set_all_open(struct call_tree *tree, bool open)
{
    enum { LIGHTEST_PART = 1000 };
    const struct tree *all = &tree->keyed->tree;
    for (uint32_t id = tree_next(all, 0, true); id != NO_ID;) {
        bool heavy = tree->nodes[id].total.weight >= tree->keyed->whole / LIGHTEST_PART;
        if (heavy)
            TRY(set_open(tree, id, open));
        id = tree_next(all, id, heavy);
    }
    return NULL;
}

static struct error *reveal(struct call_tree *tree, uint32_t id)
{
    scene_position(tree->scene)->key = tree->keyed->keys.at[id];
    while ((id = tree->nodes[id].parent))
        TRY(set_open(tree, id, true));
    return NULL;
}

static struct error *search(struct call_tree *tree, uint32_t key)
{
    uint32_t id;
    TRY(tree_search(tree->scene, tree->keyed, key, &tree->found, &id));
    return id == NO_ID ? NULL : reveal(tree, id);
}

static struct error *change_branches(struct call_tree *tree, uint32_t id, struct press *press)
{
    uint32_t key = press->key, parent = tree->nodes[id].parent;
    bool open = tree->nodes[id].first_child != NO_ID && is_open(tree, id);
    press->key = PRESS_NONE;
    if (key == 'E' || key == 'C')
        return set_all_open(tree, key == 'E');
    if (key == PRESS_SEARCH || key == 'n' || key == 'N')
        return search(tree, key);
    if (key == PRESS_RIGHT && open)
        return reveal(tree, tree->nodes[id].first_child);
    if (key == PRESS_LEFT && !open)
        return parent ? reveal(tree, parent) : NULL;
    if (key == PRESS_ENTER || key == '+' || key == PRESS_LEFT || key == PRESS_RIGHT)
        return open ? set_open(tree, id, false) : open_path(tree, id);
    press->key = key;
    return NULL;
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct call_tree *tree = state;
    list_press(&tree->list, scene_position(scene), press);
    const struct line *line = list_line(&tree->list, scene_position(scene));
    if (!line || !press->key)
        return NULL;
    TRY(change_branches(tree, line->item, press));
    return press->key ? NULL : list_nodes(tree);
}

static struct selection selected(void *state, struct scene *scene)
{
    const struct line *line = list_line(&((struct call_tree *)state)->list, scene_position(scene));
    return line ? (struct selection){line->routine} : NO_SELECTION;
}

#define HINTS "Enter open/close  E/C all  / search  p rollup  a source  z zoom"

const struct pane calls_pane = {
    .title = "Calls",
    .hints = HINTS,
    .command = "report -g caller",
    .dependencies = ON_PARENT,
    .size = sizeof(struct call_tree),
    .build = build_calls,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};

const struct pane callers_pane = {
    .title = "Callers",
    .hints = HINTS,
    .command = "report -g callee",
    .dependencies = ON_PARENT,
    .size = sizeof(struct call_tree),
    .build = build_callers,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
