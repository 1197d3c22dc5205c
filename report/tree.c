#include "report/tree.h"

struct builder {
    struct tree *tree;
    const struct view *view;
    id_vec name_of_routine, path;
    struct buffer text;
};

static void builder_deinit(struct builder *builder)
{
    vec_free(&builder->name_of_routine);
    vec_free(&builder->path);
    buffer_deinit(&builder->text);
}

/* Moves `at` down to the child of that name, and adds the cost to its total. */
static struct error *descend(struct tree *tree, uint32_t *at, uint32_t name, enum node_kind kind,
                             const struct cost *cost)
{
    uint32_t child = id_map_get(&tree->child_of, pair_key(*at, name));
    if (child == NO_ID) {
        child = (uint32_t)tree->nodes.len;
        TRY(vec_push(&tree->nodes, (struct node){strings_get(&tree->names, name), *at, NO_ID, NO_ID,
                                                 tree->nodes.at[*at].depth + 1, .kind = kind}));
        TRY(id_map_put(&tree->child_of, pair_key(*at, name), child));
    }
    cost_add(&tree->nodes.at[child].total, cost);
    *at = child;
    return NULL;
}

static struct error *descend_call(struct builder *builder, uint32_t *at, const struct call *call,
                                  const struct cost *cost)
{
    struct tree *tree = builder->tree;
    if (call->routine == NO_ID) {
        uint32_t name;
        if (!stack_end_is_cut(call->end))
            return NULL;
        TRY(strings_intern(&tree->names, "[cut]", &name));
        return descend(tree, at, name, NODE_CUT, cost);
    }
    TRY(descend(tree, at, builder->name_of_routine.at[call->routine], NODE_FUNCTION, cost));
    struct node *node = &tree->nodes.at[*at];
    node->kernel += builder->view->routines.at[call->routine].kernel ? cost->weight : 0;
    node->inlined += call->inlined ? cost->weight : 0;
    node->inferred += call->inferred ? cost->weight : 0;
    return NULL;
}

static struct error *add_entry(struct builder *builder, const struct view_entry *entry,
                               const struct tree_options *options)
{
    struct tree *tree = builder->tree;
    const struct view *view = builder->view;
    uint32_t at = 0, name;
    if (options->by_thread) {
        const struct thread *thread = view_thread_of(view, entry->task);
        builder->text.len = 0;
        buffer_printf(&builder->text, "%s-%u", profile_string(view->profile, thread->name),
                      thread->tid);
        TRY(strings_intern(&tree->names, buffer_text(&builder->text), &name));
        TRY(descend(tree, &at, name, NODE_THREAD, &entry->cost));
    }
    id_vec *path = &builder->path;
    path->len = 0;
    for (uint32_t call = entry->call; call != NO_ID; call = view->calls.at[call].parent)
        TRY(vec_push(path, call));
    for (size_t i = 0; i < path->len; i++) {
        uint32_t call = path->at[options->reverse ? i : path->len - 1 - i];
        TRY(descend_call(builder, &at, &view->calls.at[call], &entry->cost));
    }
    cost_add(&tree->nodes.at[at].self, &entry->cost);
    return NULL;
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct node *nodes = context;
    return strcmp(nodes[*(const uint32_t *)left].name, nodes[*(const uint32_t *)right].name);
}

static int compare_weights(const void *left, const void *right, void *context)
{
    const struct node *nodes = context;
    uint64_t a = nodes[*(const uint32_t *)left].total.weight;
    uint64_t b = nodes[*(const uint32_t *)right].total.weight;
    return a != b ? COMPARE(b, a) : compare_names(left, right, context);
}

static struct error *link_children(struct tree *tree, bool by_weight)
{
    AUTO_VEC id_vec order = {0};
    for (uint32_t id = 1; id < tree->nodes.len; id++)
        TRY(vec_push(&order, id));
    vec_sort_with(&order, by_weight ? compare_weights : compare_names, tree->nodes.at);
    for (size_t i = order.len; i-- > 0;) {
        struct node *node = &tree->nodes.at[order.at[i]], *parent = &tree->nodes.at[node->parent];
        node->next_sibling = parent->first_child;
        parent->first_child = order.at[i];
    }
    return NULL;
}

struct error *tree_init(struct tree *tree, const struct view *view,
                        const struct tree_options *options)
{
    *tree = (struct tree){0};
    CLEANUP(builder_deinit) struct builder builder = {.tree = tree, .view = view};
    vec_for_each (routine, &view->routines) {
        uint32_t name;
        TRY(strings_intern(&tree->names, routine->name, &name));
        TRY(vec_push(&builder.name_of_routine, name));
    }
    TRY(vec_push(&tree->nodes, (struct node){"all", NO_ID, NO_ID, NO_ID, .total = view->total}));
    vec_for_each (entry, &view->entries)
        TRY(add_entry(&builder, entry, options));
    TRY(buffer_check(&builder.text));
    return link_children(tree, options->by_weight);
}

void tree_deinit(struct tree *tree)
{
    vec_free(&tree->nodes);
    strings_deinit(&tree->names);
    id_map_deinit(&tree->child_of);
}

uint32_t tree_next(const struct tree *tree, uint32_t id, bool descend)
{
    const struct node *nodes = tree->nodes.at;
    if (descend && nodes[id].first_child != NO_ID)
        return nodes[id].first_child;
    while (id != NO_ID && nodes[id].next_sibling == NO_ID)
        id = nodes[id].parent;
    return id == NO_ID ? NO_ID : nodes[id].next_sibling;
}
