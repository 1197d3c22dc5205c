#include "analysis/rollup.h"

#include "analysis/pattern.h"

/* An owner is a routine's id, or one of the two numbers after the last: [other] and [cut]. */
static struct error *find_owners(struct rollup *rollup, const struct view *view,
                                 const flag_vec *matches)
{
    uint32_t other = (uint32_t)view->graph->routines.len;
    TRY(vec_extend(&rollup->match_of_call, view->graph->calls.len, FILL_NO_ID));
    uint32_t *match = rollup->match_of_call.at;
    for (uint32_t id = 0; id < view->graph->calls.len; id++) {
        const struct call *call = &view->graph->calls.at[id];
        if (call->parent != NO_ID)
            match[id] = matches->at[call->routine] ? id : match[call->parent];
        TRY(vec_push(&rollup->parent_of_call, match[id] == NO_ID
                                                  ? other + stack_end_is_cut(call->end)
                                                  : view->graph->calls.at[match[id]].routine));
    }
    return NULL;
}

static int compare_parents(const void *left, const void *right)
{
    const struct rollup_parent *a = left, *b = right;
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : strcmp(a->name, b->name);
}

static int compare_leaves(const void *left, const void *right)
{
    const struct rollup_leaf *a = left, *b = right;
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : COMPARE(a->routine, b->routine);
}

/* Makes the parents, and turns each call's owner into its parent's place. */
static struct error *make_parents(struct rollup *rollup, const struct view *view)
{
    uint32_t other = (uint32_t)view->graph->routines.len, cut = other + 1;
    AUTO_VEC VEC(struct cost) costs = {0};
    AUTO_VEC id_vec places = {0};
    TRY(vec_extend(&costs, cut + 1, 0));
    TRY(vec_extend(&places, cut + 1, FILL_NO_ID));
    vec_for_each (entry, &view->entries)
        cost_add(&costs.at[rollup->parent_of_call.at[entry->call]], &entry->cost);

    for (uint32_t id = 0; id < other; id++) {
        if (costs.at[id].samples)
            TRY(vec_push(&rollup->parents, (struct rollup_parent){view->graph->routines.at[id].name,
                                                                  id, .cost = costs.at[id]}));
    }
    vec_sort(&rollup->parents, compare_parents);
    for (uint32_t place = 0; place < rollup->parents.len; place++)
        places.at[rollup->parents.at[place].routine] = place;
    for (uint32_t id = other; id == other || (id == cut && costs.at[cut].samples); id++) {
        places.at[id] = (uint32_t)rollup->parents.len;
        TRY(vec_push(&rollup->parents, (struct rollup_parent){id == other ? "[other]" : "[cut]",
                                                              NO_ID, .cost = costs.at[id]}));
    }
    vec_for_each (owner, &rollup->parent_of_call)
        *owner = places.at[*owner];
    return NULL;
}

static struct error *add_leaves(struct rollup *rollup, const struct view *view)
{
    CLEANUP(id_map_deinit) struct id_map leaf_at = {0};
    vec_for_each (entry, &view->entries) {
        uint32_t place = rollup->parent_of_call.at[entry->call];
        uint32_t routine = view->graph->calls.at[entry->call].routine;
        struct rollup_parent *parent = &rollup->parents.at[place];
        struct rollup_leaf *leaf;
        TRY(id_map_item(&leaf_at, &parent->leaves, pair_key(place, routine), &leaf,
                        (struct rollup_leaf){.routine = routine}));
        cost_add(&leaf->cost, &entry->cost);
    }
    vec_for_each (parent, &rollup->parents)
        vec_sort(&parent->leaves, compare_leaves);
    return NULL;
}

struct error *rollup_init(struct rollup *rollup, const struct view *view, const char *pattern,
                          struct warnings *warnings)
{
    *rollup = (struct rollup){0};
    AUTO_VEC flag_vec matches = {0};
    TRY(pattern_match(view->graph, pattern, &matches, warnings));
    TRY(find_owners(rollup, view, &matches));
    TRY(make_parents(rollup, view));
    return add_leaves(rollup, view);
}

void rollup_deinit(struct rollup *rollup)
{
    vec_for_each (parent, &rollup->parents)
        vec_free(&parent->leaves);
    vec_free(&rollup->parents);
    vec_free(&rollup->parent_of_call);
    vec_free(&rollup->match_of_call);
}

static int compare_parts(const void *left, const void *right)
{
    const struct thread_part *a = left, *b = right;
    if (a->whole.weight != b->whole.weight)
        return COMPARE(b->whole.weight, a->whole.weight);
    return COMPARE(pair_key(a->thread, a->parent), pair_key(b->thread, b->parent));
}

struct error *rollup_by_thread(const struct rollup *rollup, const struct view *view,
                               thread_parts *parts)
{
    CLEANUP(id_map_deinit) struct id_map part_at = {0};
    AUTO_VEC VEC(struct cost) wholes = {0};
    TRY(vec_extend(&wholes, view->profile->threads.len, 0));
    vec_for_each (entry, &view->entries) {
        uint32_t thread = view->profile->tasks.at[entry->task].thread;
        uint32_t parent = rollup->parent_of_call.at[entry->call];
        cost_add(&wholes.at[thread], &entry->cost);
        if (!rollup_shows(rollup, parent))
            continue;
        struct thread_part *part;
        TRY(id_map_item(&part_at, parts, pair_key(thread, parent), &part,
                        (struct thread_part){thread, parent}));
        cost_add(&part->cost, &entry->cost);
    }
    vec_for_each (part, parts)
        part->whole = wholes.at[part->thread];
    vec_sort(parts, compare_parts);
    return NULL;
}
