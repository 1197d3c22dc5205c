#include "analysis/rollup.h"

#include "analysis/pattern.h"
#include "analysis/unsampled/causes.h"

/* An owner is a routine's id, or the number of routines plus one of these. */
enum rest { REST_OTHER, REST_CUT, REST_UNSAMPLED, RESTS };

static struct error *find_owners(struct rollup *rollup, const struct view *view,
                                 const flag_vec *matches)
{
    const struct call_graph *graph = view->graph;
    uint32_t rests = (uint32_t)graph->routines.len;
    TRY(vec_extend(&rollup->match_of_call, graph->calls.len, FILL_NO_ID));
    TRY(vec_extend(&rollup->parent_of_call, graph->calls.len, 0));
    uint32_t *match = rollup->match_of_call.at, *owner = rollup->parent_of_call.at;
    for (uint32_t id = 0; id < graph->calls.len; id++) {
        const struct call *call = &graph->calls.at[id];
        if (call->parent == NO_ID) {
            owner[id] = rests + (stack_end_is_cut(call->end) ? REST_CUT : REST_OTHER);
        } else if (matches->at[call->routine]) {
            match[id] = id;
            owner[id] = call->routine;
        } else {
            match[id] = match[call->parent];
            bool unsampled = match[id] == NO_ID &&
                             strcmp(graph->routines.at[call->routine].name, UNSAMPLED) == 0;
            owner[id] = unsampled ? rests + REST_UNSAMPLED : owner[call->parent];
        }
    }
    return NULL;
}

/* For each routine, the weight of the stacks in which it matches at any depth. */
static struct error *sum_inclusive(const struct rollup *rollup, const struct view *view,
                                   u64_vec *sums)
{
    const struct call *calls = view->graph->calls.at;
    const uint32_t *match = rollup->match_of_call.at;
    AUTO_VEC u64_vec below = {0};
    TRY(vec_extend(&below, view->graph->calls.len, 0));
    vec_for_each (entry, &view->entries) {
        if (match[entry->call] != NO_ID)
            below.at[match[entry->call]] += entry->cost.weight;
    }
    for (size_t id = below.len; id-- > STACK_ROOTS;) {
        if (!below.at[id])
            continue;
        uint32_t above = match[calls[id].parent];
        if (above != NO_ID)
            below.at[above] += below.at[id];
        while (above != NO_ID && calls[above].routine != calls[id].routine)
            above = match[calls[above].parent];
        if (above == NO_ID) /* of a recursion, only the outermost call counts */
            sums->at[calls[id].routine] += below.at[id];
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
    static const char *const rest_names[RESTS] = {"[other]", "[cut]", UNSAMPLED};
    uint32_t rests = (uint32_t)view->graph->routines.len;
    AUTO_VEC VEC(struct cost) costs = {0};
    AUTO_VEC u64_vec inclusive = {0};
    AUTO_VEC id_vec places = {0};
    TRY(vec_extend(&costs, rests + RESTS, 0));
    TRY(vec_extend(&inclusive, rests, 0));
    TRY(vec_extend(&places, rests + RESTS, FILL_NO_ID));
    vec_for_each (entry, &view->entries)
        cost_add(&costs.at[rollup->parent_of_call.at[entry->call]], &entry->cost);
    TRY(sum_inclusive(rollup, view, &inclusive));

    for (uint32_t id = 0; id < rests; id++) {
        if (!cost_is_empty(&costs.at[id]) || inclusive.at[id])
            TRY(vec_push(&rollup->parents,
                         (struct rollup_parent){.name = view->graph->routines.at[id].name,
                                                .routine = id,
                                                .cost = costs.at[id],
                                                .inclusive = inclusive.at[id]}));
    }
    vec_sort(&rollup->parents, compare_parents);
    for (uint32_t place = 0; place < rollup->parents.len; place++)
        places.at[rollup->parents.at[place].routine] = place;
    for (enum rest rest = 0; rest < RESTS; rest++) {
        const struct cost *cost = &costs.at[rests + rest];
        if (rest != REST_OTHER && cost_is_empty(cost))
            continue;
        places.at[rests + rest] = (uint32_t)rollup->parents.len;
        TRY(vec_push(&rollup->parents, (struct rollup_parent){.name = rest_names[rest],
                                                              .routine = NO_ID,
                                                              .cost = *cost,
                                                              .inclusive = cost->weight}));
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

struct error *rollup_init(struct rollup *rollup, const struct view *view,
                          const string_vec *patterns, struct warnings *warnings)
{
    *rollup = (struct rollup){0};
    AUTO_VEC flag_vec matches = {0};
    TRY(patterns_match(view->graph, patterns, &matches, warnings));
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
