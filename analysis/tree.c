#include "analysis/tree.h"

#include "analysis/naming/routine.h"

enum { MOST_NODES = 1 << 21, MOST_STEPS = 1 << 25 };

/* Samples that have come to `node` by way of `call`. */
struct visit {
    uint32_t node, call;
    uint32_t above; /* from the roots: the visit of the call's parent, or NO_ID */
    struct cost cost;
};

struct builder {
    struct tree *tree;
    const struct view *view;
    const struct tree_options *options;
    id_vec name_of_routine, label_of_routine, top_of_thread, path;
    uint32_t cut_name;
    VEC(struct visit) visits;
    id_vec visit_of_call;   /* without threads */
    struct id_map visit_at; /* with them, by top node and call */
    struct buffer text;
};

static void builder_deinit(struct builder *builder)
{
    vec_free(&builder->name_of_routine);
    vec_free(&builder->label_of_routine);
    vec_free(&builder->top_of_thread);
    vec_free(&builder->path);
    vec_free(&builder->visits);
    vec_free(&builder->visit_of_call);
    id_map_deinit(&builder->visit_at);
    buffer_deinit(&builder->text);
}

static uint32_t label_of_name(uint32_t name)
{
    return 2 * name;
}

static uint32_t find_child(const struct tree *tree, uint32_t parent, uint32_t label)
{
    const struct tree_edge *eldest = &tree->eldest.at[parent];
    if (!eldest->child)
        return NO_ID;
    return eldest->label == label ? eldest->child
                                  : id_map_get(&tree->younger, pair_key(parent, label));
}

static struct error *add_child(struct tree *tree, uint32_t parent, struct tree_edge edge)
{
    TRY(vec_push(&tree->eldest, (struct tree_edge){0}));
    if (tree->eldest.at[parent].child)
        return id_map_put(&tree->younger, pair_key(parent, edge.label), edge.child);
    tree->eldest.at[parent] = edge;
    return NULL;
}

/* Moves `at` down to the child for a routine, or with NO_ID to the one of that name. */
static struct error *descend(const struct builder *builder, uint32_t *at, uint32_t name,
                             uint32_t routine, enum node_kind kind)
{
    struct tree *tree = builder->tree;
    uint32_t label = routine == NO_ID ? label_of_name(name) : builder->label_of_routine.at[routine];
    uint32_t child = find_child(tree, *at, label);
    if (child == NO_ID) {
        child = (uint32_t)tree->nodes.len;
        TRY(vec_push(&tree->nodes, (struct node){.name = strings_get(&tree->names, name),
                                                 .routine = routine,
                                                 .parent = *at,
                                                 .first_child = NO_ID,
                                                 .next_sibling = NO_ID,
                                                 .depth = tree->nodes.at[*at].depth + 1,
                                                 .kind = kind}));
        TRY(add_child(tree, *at, (struct tree_edge){label, child}));
    }
    *at = child;
    return NULL;
}

/* Leaves `at` alone for a call that has no node of its own. */
static struct error *descend_call(struct builder *builder, uint32_t *at, uint32_t id)
{
    struct tree *tree = builder->tree;
    const struct call *call = &builder->view->graph->calls.at[id];
    if (call->routine == NO_ID)
        return stack_end_is_cut(call->end)
                   ? descend(builder, at, builder->cut_name, NO_ID, NODE_CUT)
                   : NULL;
    uint32_t name = builder->name_of_routine.at[call->routine];
    if (builder->options->fold_recursion && tree->nodes.at[*at].routine == call->routine)
        return NULL;
    return descend(builder, at, name, call->routine, NODE_FUNCTION);
}

static void add_to_node(const struct builder *builder, const struct visit *visit)
{
    const struct call *call = &builder->view->graph->calls.at[visit->call];
    struct node *node = &builder->tree->nodes.at[visit->node];
    uint64_t weight = visit->cost.weight;
    cost_add(&node->total, &visit->cost);
    if (call->routine == NO_ID)
        return;
    node->kernel +=
        builder->view->graph->routines.at[call->routine].kind == FRAME_KERNEL ? weight : 0;
    node->inlined += call->inlined ? weight : 0;
    node->inferred += provenance_is_inferred(call->provenance) ? weight : 0;
    node->tail_call += call->provenance == FRAME_TAIL_CALL ? weight : 0;
}

/* The node that an entry's stack starts under: the root, or its thread's. */
static uint32_t top_of(const struct builder *builder, const struct view_entry *entry)
{
    return builder->top_of_thread.at[builder->view->profile->tasks.at[entry->task].thread];
}

static struct error *add_to_thread(struct builder *builder, const struct view_entry *entry)
{
    struct tree *tree = builder->tree;
    const struct profile *profile = builder->view->profile;
    uint32_t *known = &builder->top_of_thread.at[profile->tasks.at[entry->task].thread], name;
    if (!*known) {
        const struct thread *thread = view_thread_of(builder->view, entry->task);
        builder->text.len = 0;
        buffer_add_text(&builder->text, profile_string(profile, thread->name));
        if (!builder->options->by_thread_name)
            buffer_printf(&builder->text, "-%u", thread->tid);
        TRY(strings_intern(&tree->names, buffer_text(&builder->text), &name));
        TRY(descend(builder, known, name, NO_ID, NODE_THREAD));
    }
    cost_add(&tree->nodes.at[*known].total, &entry->cost);
    return NULL;
}

static bool is_wanted(const struct builder *builder, const struct view_entry *entry)
{
    const uint32_t *match = builder->options->match_of_call;
    return !match || match[entry->call] != NO_ID;
}

/* Going up from a match leads straight to the root. */
static uint32_t caller_of(const struct builder *builder, uint32_t call)
{
    const uint32_t *match = builder->options->match_of_call;
    return match && match[call] == call ? STACK_WHOLE : builder->view->graph->calls.at[call].parent;
}

static uint32_t find_visit(const struct builder *builder, uint32_t top, uint32_t call)
{
    return top ? id_map_get(&builder->visit_at, pair_key(top, call))
               : builder->visit_of_call.at[call];
}

static struct error *add_visit(struct builder *builder, uint32_t top, struct visit visit,
                               uint32_t *id)
{
    *id = (uint32_t)builder->visits.len;
    if (*id > 2 * (size_t)MOST_NODES + builder->view->graph->calls.len)
        return error_new(ERROR_FAILED, "a tree for each of these threads would be too large\n"
                                       "Choose some with --tid or --comm, or leave out --threads.");
    TRY(vec_push(&builder->visits, visit));
    if (top)
        return id_map_put(&builder->visit_at, pair_key(top, visit.call), *id);
    builder->visit_of_call.at[visit.call] = *id;
    return NULL;
}

/* Walks up only as far as the first call that an earlier entry has been through. */
static struct error *add_from_root(struct builder *builder, const struct view_entry *entry)
{
    uint32_t top = top_of(builder, entry), above = NO_ID, call = entry->call;
    if (top && builder->tree->nodes.at[top].total.weight < builder->options->least_weight) {
        cost_add(&builder->tree->nodes.at[top].self, &entry->cost);
        return NULL;
    }
    id_vec *path = &builder->path;
    for (; call != NO_ID && (above = find_visit(builder, top, call)) == NO_ID;
         call = caller_of(builder, call))
        TRY(vec_push(path, call));
    uint32_t node = above == NO_ID ? top : builder->visits.at[above].node;
    while (path->len) {
        call = path->at[--path->len];
        TRY(descend_call(builder, &node, call));
        TRY(add_visit(builder, top, (struct visit){node, call, above, {0}}, &above));
    }
    cost_add(&builder->visits.at[above].cost, &entry->cost);
    cost_add(&builder->tree->nodes.at[node].self, &entry->cost);
    return NULL;
}

static struct error *build_from_roots(struct builder *builder)
{
    /* About one of each for every call, if the view has many stacks. Fresh pages cost the most. */
    size_t likely = MIN(builder->view->graph->calls.len, 16 * builder->view->entries.len);
    struct tree *tree = builder->tree;
    TRY(vec_reserve(&tree->nodes, likely));
    TRY(vec_reserve(&builder->visits, likely));
    vec_for_each (entry, &builder->view->entries) {
        if (is_wanted(builder, entry))
            TRY(add_from_root(builder, entry));
    }
    for (size_t id = builder->visits.len; id-- > 0;) {
        const struct visit *visit = &builder->visits.at[id];
        struct visit *above = visit->above == NO_ID ? NULL : &builder->visits.at[visit->above];
        if (above)
            cost_add(&above->cost, &visit->cost);
        if (above ? above->node != visit->node
                  : stack_end_is_cut(builder->view->graph->calls.at[visit->call].end))
            add_to_node(builder, visit);
    }
    return NULL;
}

/* For each call, the next one up that is of another function. */
static struct error *skip_recursion(struct builder *builder, id_vec *next)
{
    const struct view *view = builder->view;

    TRY(vec_extend(next, view->graph->calls.len, FILL_NO_ID));
    for (size_t id = STACK_ROOTS; id < view->graph->calls.len; id++) {
        uint32_t parent = view->graph->calls.at[id].parent;
        bool same = builder->options->fold_recursion && parent >= STACK_ROOTS &&
                    view->graph->calls.at[parent].routine == view->graph->calls.at[id].routine;
        next->at[id] = same ? next->at[parent] : parent;
    }
    return NULL;
}

/* Takes every visit one frame further from its leaf, and drops those that are done. */
static struct error *climb(struct builder *builder, const id_vec *next, bool last)
{
    struct tree *tree = builder->tree;
    uint32_t deeper;
    TRY(strings_intern(&tree->names, "[deeper]", &deeper));
    vec_for_each (visit, &builder->visits) {
        uint32_t from = visit->node;
        if (last && visit->call >= STACK_ROOTS) {
            TRY(descend(builder, &visit->node, deeper, NO_ID, NODE_CUT));
            visit->call = 0;
        } else {
            TRY(descend_call(builder, &visit->node, visit->call));
        }
        if (visit->node != from)
            add_to_node(builder, visit);
        visit->call = next->at[visit->call];
    }
    size_t kept = 0;
    vec_for_each (visit, &builder->visits) {
        struct node *node = &tree->nodes.at[visit->node];
        if (visit->call == NO_ID || node->total.weight < builder->options->least_weight)
            cost_add(&node->self, &visit->cost);
        else
            builder->visits.at[kept++] = *visit;
    }
    builder->visits.len = kept;
    return NULL;
}

/* Level by level, so that light branches can be left, and a limit cuts all at one depth. */
static struct error *build_from_leaves(struct builder *builder)
{
    AUTO_VEC id_vec next = {0};
    TRY(skip_recursion(builder, &next));
    vec_for_each (entry, &builder->view->entries) {
        if (!is_wanted(builder, entry))
            continue;
        const uint32_t *match = builder->options->match_of_call;
        uint32_t call = match ? match[entry->call] : entry->call;
        uint32_t top = top_of(builder, entry), id = find_visit(builder, top, call);
        if (id == NO_ID)
            TRY(add_visit(builder, top, (struct visit){top, call, NO_ID, {0}}, &id));
        cost_add(&builder->visits.at[id].cost, &entry->cost);
    }
    for (size_t steps = 0; builder->visits.len;) {
        bool last = steps > MOST_STEPS || builder->tree->nodes.len > MOST_NODES;
        steps += builder->visits.len;
        TRY(climb(builder, &next, last));
    }
    return NULL;
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct node *nodes = context;
    const struct node *a = &nodes[*(const uint32_t *)left], *b = &nodes[*(const uint32_t *)right];
    return a->name != b->name ? strcmp(a->name, b->name) : COMPARE(a->routine, b->routine);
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
    struct node *nodes = tree->nodes.at;
    for (uint32_t id = 1; id < tree->nodes.len; id++) {
        nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
        nodes[nodes[id].parent].first_child = id;
    }
    AUTO_VEC id_vec children = {0};
    vec_for_each (parent, &tree->nodes) {
        if (parent->first_child == NO_ID || nodes[parent->first_child].next_sibling == NO_ID)
            continue;
        for (uint32_t id = parent->first_child; id != NO_ID; id = nodes[id].next_sibling)
            TRY(vec_push(&children, id));
        vec_sort_with(&children, by_weight ? compare_weights : compare_names, nodes);
        for (parent->first_child = NO_ID; children.len;) {
            uint32_t id = children.at[--children.len];
            nodes[id].next_sibling = parent->first_child;
            parent->first_child = id;
        }
    }
    return NULL;
}

/* Names are interned, so equal ones are one pointer. */
static struct error *mark_namesakes(struct builder *builder)
{
    struct node *nodes = builder->tree->nodes.at;
    bool merged = builder->options->merge_namesakes;
    CLEANUP(id_map_deinit) struct id_map first_with = {0}; /* by parent and name */
    AUTO_VEC id_vec uses_of_name = {0};
    TRY(vec_extend(&uses_of_name, strings_count(&builder->tree->names), 0));
    vec_for_each (name, &builder->name_of_routine)
        uses_of_name.at[*name]++;
    for (uint32_t id = 1; id < builder->tree->nodes.len; id++) {
        struct node *node = &nodes[id], *parent = &nodes[node->parent];
        uint32_t name = node->routine == NO_ID ? 0 : builder->name_of_routine.at[node->routine];
        if (!name || uses_of_name.at[name] < 2)
            continue;
        uint32_t sibling = id_map_get(&first_with, pair_key(node->parent, name));
        if (sibling == NO_ID)
            TRY(id_map_put(&first_with, pair_key(node->parent, name), id));
        else
            node->has_namesake = nodes[sibling].has_namesake = true;
        if (!merged && parent->name == node->name && parent->routine != node->routine &&
            parent->routine != NO_ID)
            node->has_namesake = parent->has_namesake = true;
    }
    vec_for_each (node, &builder->tree->nodes) {
        if (merged && node->has_namesake)
            node->name = builder->tree->routines[node->routine].label;
    }
    return NULL;
}

static struct error *name_routines(struct builder *builder)
{
    struct tree *tree = builder->tree;
    for (uint32_t id = 0; id < builder->view->graph->routines.len; id++) {
        const struct routine *routine = &tree->routines[id];
        uint32_t name, label;
        TRY(strings_intern(&tree->names, routine->name, &name));
        TRY(vec_push(&builder->name_of_routine, name));
        label = name;
        if (*routine->place) {
            TRY(strings_intern(&tree->names, routine->label, &label));
            TRY(vec_extend(&tree->has_places, name + 1, 0));
            tree->has_places.at[name] = true;
        }
        TRY(vec_push(&builder->label_of_routine,
                     builder->options->merge_namesakes ? label_of_name(label) : 2 * id + 1));
    }
    return NULL;
}

struct error *tree_init(struct tree *tree, const struct view *view,
                        const struct tree_options *options)
{
    *tree = (struct tree){.routines = view->graph->routines.at};
    CLEANUP(builder_deinit) struct builder builder = {tree, view, .options = options};
    TRY(name_routines(&builder));
    TRY(vec_push(&tree->nodes, (struct node){.name = "all",
                                             .routine = NO_ID,
                                             .parent = NO_ID,
                                             .first_child = NO_ID,
                                             .next_sibling = NO_ID,
                                             .total = view->total}));
    TRY(vec_extend(&tree->eldest, 1, 0));
    TRY(strings_intern(&tree->names, "[cut]", &builder.cut_name));
    TRY(vec_extend(&builder.top_of_thread, view->profile->threads.len, 0));
    TRY(vec_extend(&builder.visit_of_call, view->graph->calls.len, FILL_NO_ID));
    vec_for_each (entry, &view->entries) {
        if (options->by_thread && is_wanted(&builder, entry))
            TRY(add_to_thread(&builder, entry));
    }
    TRY(options->reverse ? build_from_leaves(&builder) : build_from_roots(&builder));
    TRY(buffer_check(&builder.text));
    if (!options->merge_namesakes || tree->has_places.len)
        TRY(mark_namesakes(&builder));
    return link_children(tree, options->by_weight);
}

void tree_deinit(struct tree *tree)
{
    vec_free(&tree->nodes);
    strings_deinit(&tree->names);
    vec_free(&tree->has_places);
    vec_free(&tree->eldest);
    id_map_deinit(&tree->younger);
}

/* Files count only where one of the sides has siblings of the name, so a function may be moved. */
uint32_t tree_child_like(const struct tree *tree, uint32_t parent, const struct tree *other,
                         uint32_t like)
{
    const struct node *wanted = &other->nodes.at[like], *nodes = tree->nodes.at;
    const struct routine *routine =
        wanted->routine == NO_ID ? NULL : &other->routines[wanted->routine];
    uint32_t name = strings_find(&tree->names, routine ? routine->name : wanted->name);
    if (name == NO_ID || parent == NO_ID)
        return NO_ID;
    bool has_places = name < tree->has_places.len && tree->has_places.at[name];
    if (!routine || (!has_places && !wanted->has_namesake))
        return find_child(tree, parent, label_of_name(name));
    for (uint32_t id = nodes[parent].first_child; id != NO_ID; id = nodes[id].next_sibling) {
        const struct routine *own =
            nodes[id].routine == NO_ID ? NULL : &tree->routines[nodes[id].routine];
        if (own && strcmp(own->name, routine->name) == 0 &&
            (!(nodes[id].has_namesake || wanted->has_namesake) ||
             routines_share_place(own, routine)))
            return id;
    }
    return NO_ID;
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
