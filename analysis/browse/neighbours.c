#include "analysis/browse/neighbours.h"

static struct error *add(neighbour_vec *list, struct id_map *place_of, uint32_t routine,
                         uint64_t weight)
{
    struct neighbour *neighbour;
    TRY(id_map_item(place_of, list, routine, &neighbour, (struct neighbour){.routine = routine}));
    neighbour->weight += weight;
    return NULL;
}

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->routine, b->routine);
}

struct error *neighbours_find(struct neighbours *neighbours, const struct view *view,
                              uint32_t routine)
{
    const struct call *calls = view->graph->calls.at;
    size_t count = view->graph->calls.len;
    if (!neighbours->own.len) {
        TRY(vec_extend(&neighbours->below, count, 0));
        TRY(vec_extend(&neighbours->own, count, 0));
        vec_for_each (entry, &view->entries)
            neighbours->own.at[entry->call] += entry->cost.weight;
    }
    CLEANUP(id_map_deinit) struct id_map caller_at = {0};
    CLEANUP(id_map_deinit) struct id_map callee_at = {0};
    neighbours->callers.len = neighbours->callees.len = 0;
    /* From the leaves up, each weight rises until it has left the function. */
    for (size_t id = count; id-- > STACK_ROOTS;) {
        const struct call *call = &calls[id], *parent = &calls[call->parent];
        uint64_t weight = neighbours->own.at[id] + neighbours->below.at[id];
        neighbours->below.at[id] = 0;
        if (!weight)
            continue;
        if (call->routine != routine && parent->routine == routine)
            TRY(add(&neighbours->callees, &callee_at, call->routine, weight));
        if (call->routine != routine || parent->routine == routine)
            neighbours->below.at[call->parent] += weight;
        else if (parent->routine != NO_ID || stack_end_is_cut(parent->end))
            TRY(add(&neighbours->callers, &caller_at, parent->routine, weight));
    }
    vec_sort(&neighbours->callers, compare_neighbours);
    vec_sort(&neighbours->callees, compare_neighbours);
    return NULL;
}

void neighbours_deinit(struct neighbours *neighbours)
{
    vec_free(&neighbours->callers);
    vec_free(&neighbours->callees);
    vec_free(&neighbours->own);
    vec_free(&neighbours->below);
}
