#include "analysis/threading/process_tree.h"

/* Pids are used again, so a process is looked up by its pid and a time. */
struct life {
    uint64_t key, start;
    uint32_t node;
};

typedef VEC(struct life) life_vec;

static int compare_lives(const void *left, const void *right)
{
    const struct life *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->start, b->start);
}

/* The last that had started by then; or the first, for the threads that an attach finds with it. */
static uint32_t find_process(const life_vec *lives, uint32_t host, uint32_t pid, uint64_t time)
{
    uint64_t key = pair_key(host, pid);
    size_t low = key ? vec_upper_bound(lives, key, key - 1) : 0,
           high = vec_upper_bound(lives, key, key);
    if (low == high)
        return NO_ID;
    const life_vec same = {.at = lives->at + low, .len = high - low};
    size_t started = vec_upper_bound(&same, start, time);
    return same.at[started ? started - 1 : 0].node;
}

/* The table has such rows only where there are several processes. */
static struct error *take_rows(struct process_tree *tree, struct count_table *counts)
{
    AUTO_VEC id_vec group_of = {0};
    tree->processes = counts->processes;
    counts->processes = (struct count_groups){0};
    if (tree->processes.rows.len)
        return NULL;
    TRY(vec_extend(&group_of, counts->threads, 0));
    return count_table_group(counts, counts->rows.at + counts->cpus, group_of.at, group_of.len,
                             &tree->processes);
}

static struct error *make_nodes(struct process_tree *tree)
{
    const struct profile *profile = tree->counts->profile;
    uint32_t event = tree->counts->main_event;
    AUTO_VEC life_vec lives = {0};
    vec_for_each (row, &tree->processes.rows) {
        const struct thread *leader = &profile->threads.at[row->id];
        TRY(vec_push(&lives, (struct life){.key = pair_key(leader->host, leader->pid),
                                           .start = leader->start,
                                           .node = (uint32_t)tree->nodes.len}));
        TRY(vec_push(&tree->nodes,
                     (struct process_node){.row = row,
                                           .leader = leader,
                                           .command = profile_string(profile, leader->name),
                                           .start = leader->start,
                                           .end = leader->end,
                                           .cost = event == NO_ID ? row->sampled.weight
                                                                  : row->cells[event].value}));
    }
    vec_sort(&lives, compare_lives);
    vec_for_each (thread, &profile->threads) {
        uint32_t id = find_process(&lives, thread->host, thread->pid, thread->start);
        struct process_node *node = id == NO_ID ? NULL : &tree->nodes.at[id];
        if (!node || (thread->tid == thread->pid && node->end && thread->start > node->end))
            continue; /* a filter left its process out */
        node->start = MIN(node->start, thread->start);
        node->end = node->end && thread->end ? MAX(node->end, thread->end) : 0;
        node->command = thread->command ? profile_string(profile, thread->command) : node->command;
        tree->has_arguments |= thread->command != 0;
    }
    vec_for_each (node, &tree->nodes)
        node->parent = node->leader->ppid ? find_process(&lives, node->leader->host,
                                                         node->leader->ppid, node->start)
                                          : NO_ID;
    return NULL;
}

/* perf dates what it finds running at time 0, which is the boot and not the birth. */
static void clip_starts(struct process_tree *tree)
{
    uint64_t first = UINT64_MAX;
    vec_for_each (source, &tree->counts->profile->sources)
        first = MIN(first, source->start);
    vec_for_each (node, &tree->nodes)
        node->start = MAX(node->start, node->end ? MIN(first, node->end) : first);
}

static int compare_costs(const void *left, const void *right, void *context)
{
    const struct process_node *nodes = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return nodes[a].cost != nodes[b].cost ? COMPARE(nodes[a].cost, nodes[b].cost) : COMPARE(b, a);
}

/* Links each node into its parent's list of children, or the last list, which has the roots. Each
 * list comes out in the opposite order of `ids`. */
static void link_children(const struct process_tree *tree, const id_vec *ids, id_vec *first,
                          id_vec *next)
{
    memset(first->at, FILL_NO_ID, first->len * sizeof(*first->at));
    vec_for_each (id, ids) {
        uint32_t *head = &first->at[MIN(tree->nodes.at[*id].parent, tree->nodes.len)];
        next->at[*id] = *head;
        *head = *id;
    }
}

/* It does not reach nodes whose parents form a circle, which only a damaged file has. */
static struct error *walk_tree(struct process_tree *tree, const id_vec *first, const id_vec *next)
{
    tree->order.len = 0;
    for (uint32_t id = *vec_last(first); id != NO_ID;) {
        struct process_node *node = &tree->nodes.at[id];
        node->depth = node->parent == NO_ID ? 0 : tree->nodes.at[node->parent].depth + 1;
        TRY(vec_push(&tree->order, id));
        if (first->at[id] != NO_ID) {
            id = first->at[id];
            continue;
        }
        while (next->at[id] == NO_ID && tree->nodes.at[id].parent != NO_ID)
            id = tree->nodes.at[id].parent;
        id = next->at[id];
    }
    return NULL;
}

static struct error *order_nodes(struct process_tree *tree)
{
    AUTO_VEC id_vec ids = {0}, first = {0}, next = {0};
    for (uint32_t id = 0; id < tree->nodes.len; id++)
        TRY(vec_push(&ids, id));
    TRY(vec_extend(&first, ids.len + 1, 0));
    TRY(vec_extend(&next, ids.len, 0));
    link_children(tree, &ids, &first, &next);
    TRY(walk_tree(tree, &first, &next));
    for (size_t i = tree->order.len; i-- > 0;) {
        const struct process_node *node = &tree->nodes.at[tree->order.at[i]];
        if (node->parent != NO_ID)
            tree->nodes.at[node->parent].cost += node->cost;
    }
    vec_sort_with(&ids, compare_costs, tree->nodes.at);
    link_children(tree, &ids, &first, &next);
    return walk_tree(tree, &first, &next);
}

static struct error *add_names(struct process_tree *tree)
{
    CLEANUP(id_map_deinit) struct id_map group_of_name = {0};
    AUTO_VEC id_vec group_of = {0};
    vec_for_each (node, &tree->nodes) {
        if (id_map_get(&group_of_name, node->leader->name) == NO_ID)
            TRY(id_map_put(&group_of_name, node->leader->name,
                           (uint32_t)group_of_name.entries.len));
        TRY(vec_push(&group_of, id_map_get(&group_of_name, node->leader->name)));
    }
    return count_table_group(tree->counts, tree->processes.rows.at, group_of.at, group_of.len,
                             &tree->names);
}

struct error *process_tree_init(struct process_tree *tree, struct count_table *counts)
{
    *tree = (struct process_tree){.counts = counts};
    TRY(take_rows(tree, counts));
    TRY(make_nodes(tree));
    clip_starts(tree);
    TRY(order_nodes(tree));
    return add_names(tree);
}

void process_tree_deinit(struct process_tree *tree)
{
    count_groups_deinit(&tree->processes);
    count_groups_deinit(&tree->names);
    vec_free(&tree->nodes);
    vec_free(&tree->order);
}

struct error *process_commands(const struct profile *profile, id_vec *command_of_thread)
{
    CLEANUP(id_map_deinit) struct id_map command_of_process = {0};
    vec_for_each (thread, &profile->threads) {
        uint64_t key = pair_key(thread->host, thread->pid);
        if (thread->command || thread->tid == thread->pid)
            TRY(id_map_put(&command_of_process, key, thread->command));
        uint32_t command = id_map_get(&command_of_process, key);
        TRY(vec_push(command_of_thread, command == NO_ID ? 0 : command));
    }
    return NULL;
}
