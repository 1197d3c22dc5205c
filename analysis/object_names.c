#include "analysis/object_names.h"

#include "analysis/naming/routine.h"

bool objects_are_one_build(const struct object *a, const struct object *b)
{
    if (a->file.build_id.size || b->file.build_id.size)
        return build_id_equal(&a->file.build_id, &b->file.build_id);
    return a->file.size && a->file.size == b->file.size && a->file.modified == b->file.modified;
}

static const char *path_of(const struct profile *profile, uint32_t object)
{
    return profile_string(profile, profile->objects.at[object].path);
}

static int compare_paths(const void *left, const void *right, void *profile)
{
    return compare_path_ends(path_of(profile, *(const uint32_t *)left),
                             path_of(profile, *(const uint32_t *)right));
}

static bool are_namesakes(const struct profile *profile, uint32_t a, uint32_t b)
{
    const struct object *objects = profile->objects.at;
    return objects[a].path != objects[b].path && !objects_are_one_build(&objects[a], &objects[b]) &&
           strcmp(profile_object_name(profile, a), profile_object_name(profile, b)) == 0;
}

/* Sets `clashes`, which is by group, where two namesakes have samples in one recording. */
static struct error *find_clashes(const struct profile *profile, const struct aggregate *aggregate,
                                  const id_vec *group_of, flag_vec *clashes)
{
    CLEANUP(id_map_deinit) struct id_map first_seen = {0}; /* by source and group */
    AUTO_VEC id_vec seen_in = {0};                         /* by stack, the last source */
    TRY(vec_extend(&seen_in, profile->stacks.len, FILL_NO_ID));
    vec_for_each (entry, &aggregate->entries) {
        const uint32_t source = profile->tasks.at[entry->task].source;
        for (uint32_t id = entry->stack; id >= STACK_ROOTS && seen_in.at[id] != source;
             id = profile->stacks.at[id].parent) {
            seen_in.at[id] = source;
            uint32_t object = profile->locations.at[profile->stacks.at[id].location].object;
            uint32_t group = group_of->at[object];
            uint32_t first = id_map_get(&first_seen, pair_key(source, group));
            if (first == NO_ID)
                TRY(id_map_put(&first_seen, pair_key(source, group), object));
            else if (first != object)
                clashes->at[group] |= are_namesakes(profile, first, object);
        }
    }
    return NULL;
}

/* `order` has the objects by the ends of their paths, and `step` says which neighbour to ask. */
static void set_apart(const struct profile *profile, const id_vec *order, int step,
                      string_vec *names)
{
    const char *other = "", *previous = "";
    for (size_t at = step > 0 ? 0 : order->len - 1; at < order->len; at += (size_t)step) {
        const char *path = path_of(profile, order->at[at]), **name = &names->at[order->at[at]];
        other = path == previous ? other : previous;
        previous = path;
        const char *longer = path_end(path, common_path_parts(path, other) + 1);
        *name = MIN(*name, longer);
    }
}

struct error *object_names_find(const struct profile *profile, const struct aggregate *aggregate,
                                string_vec *names)
{
    AUTO_VEC id_vec order = {0}, group_of = {0};
    AUTO_VEC flag_vec clashes = {0};
    TRY(vec_extend(&group_of, profile->objects.len, 0));
    TRY(vec_extend(&clashes, profile->objects.len, 0));
    for (uint32_t id = 0; id < profile->objects.len; id++) {
        TRY(vec_push(names, profile_object_name(profile, id)));
        TRY(vec_push(&order, id));
        group_of.at[id] = id;
    }
    vec_sort_with(&order, compare_paths, (void *)profile);
    bool any = false;
    for (size_t i = 1; i < order.len; i++) {
        uint32_t before = order.at[i - 1], id = order.at[i];
        any |= are_namesakes(profile, before, id);
        if (strcmp(names->at[before], names->at[id]) == 0)
            group_of.at[id] = group_of.at[before];
    }
    if (!any)
        return NULL;
    TRY(find_clashes(profile, aggregate, &group_of, &clashes));
    size_t kept = 0;
    vec_for_each (id, &order) {
        if (clashes.at[group_of.at[*id]])
            order.at[kept++] = *id;
    }
    order.len = kept;
    set_apart(profile, &order, 1, names);
    set_apart(profile, &order, -1, names);
    return NULL;
}
