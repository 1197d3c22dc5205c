#include "report/terminal/panes/tree_search.h"

static int compare_matches(const void *left, const void *right, void *context)
{
    const struct node *nodes = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t first = nodes[a].total.weight, second = nodes[b].total.weight;
    return first != second ? COMPARE(second, first) : COMPARE(a, b);
}

/* A match below another adds nothing to the weight. */
static struct error *find_matches(const struct scene *scene, const struct tree *tree,
                                  id_vec *matches, uint64_t *weight)
{
    AUTO_VEC flag_vec inside = {0};
    TRY(vec_extend(&inside, tree->nodes.len, 0));
    for (uint32_t id = 1; id < tree->nodes.len; id++) {
        const struct node *node = &tree->nodes.at[id];
        bool found = node->routine == NO_ID ? scene_finds(scene, node->name)
                                            : scene->found.at[node->routine];
        inside.at[id] = found || inside.at[node->parent];
        if (!found)
            continue;
        *weight += inside.at[node->parent] ? 0 : node->total.weight;
        TRY(vec_push(matches, id));
    }
    return NULL;
}

struct error *tree_search(struct scene *scene, const struct keyed_tree *keyed, uint32_t key,
                          uint32_t *rank, uint32_t *node)
{
    AUTO_VEC id_vec matches = {0};
    uint64_t weight = 0;
    *node = NO_ID;
    if (!scene->place.search)
        return NULL;
    TRY(find_matches(scene, &keyed->tree, &matches, &weight));
    if (!matches.len) {
        scene_say(scene, "Nothing here matches.");
        return NULL;
    }
    *rank = key == PRESS_SEARCH ? 0 : (*rank + (key == 'n' ? 1 : matches.len - 1)) % matches.len;
    struct node *nodes = keyed->tree.nodes.at;
    if (*rank) /* one letter can match half of all nodes, and typing must not wait for a sort */
        vec_sort_with(&matches, compare_matches, nodes);
    *node = matches.at[*rank];
    for (size_t i = 1; !*rank && i < matches.len; i++)
        *node = compare_matches(&matches.at[i], node, nodes) < 0 ? matches.at[i] : *node;
    scene_say(scene, "Match %s of %s", text_count(*rank + 1).text, text_count(matches.len).text);
    /* From the leaves, light branches are missing, and a sum would be too small. */
    if (keyed == &scene->trees[false])
        buffer_printf(&scene->message, "; together %.2f%%", scene_share(scene, weight));
    return NULL;
}
