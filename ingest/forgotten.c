#include "ingest/forgotten.h"

void forgotten_deinit(struct forgotten *forgotten)
{
    vec_for_each (object, &forgotten->objects) {
        vec_free(&object->seen);
        vec_free(&object->restored);
    }
    vec_free(&forgotten->objects);
    profile_deinit(&forgotten->identities);
    *forgotten = (struct forgotten){0};
}

static struct error *copy_object(struct profile *to, const struct profile *from, uint32_t *id)
{
    struct object object = from->objects.at[*id];
    TRY(profile_copy_string(to, from, &object.path));
    return profile_add_object(to, &object, id);
}

struct error *forgotten_keep_object(struct forgotten *forgotten, const struct profile *profile,
                                    uint32_t *object)
{
    TRY(copy_object(&forgotten->identities, profile, object));
    return vec_extend(&forgotten->objects, *object + 1, 0);
}

struct error *forgotten_recall_object(const struct forgotten *forgotten, struct profile *profile,
                                      uint32_t *object)
{
    return copy_object(profile, &forgotten->identities, object);
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void sort_without_repeats(u64_vec *addresses)
{
    vec_sort(addresses, compare_addresses);
    size_t kept = 0;
    vec_for_each (address, addresses) {
        if (!kept || *address != addresses->at[kept - 1])
            addresses->at[kept++] = *address;
    }
    addresses->len = kept;
}

struct error *forgotten_keep_unnamed(struct forgotten *forgotten, const struct profile *profile,
                                     const module_list *module_of_object)
{
    AUTO_VEC id_vec kept_as = {0};
    TRY(vec_extend(&kept_as, profile->objects.len, FILL_NO_ID));
    vec_for_each (location, &profile->locations) {
        if (location->naming != NAMING_NONE)
            continue;
        uint32_t *id = &kept_as.at[location->object];
        if (*id == NO_ID) {
            *id = location->object;
            TRY(forgotten_keep_object(forgotten, profile, id));
            if (profile->objects.at[location->object].kind != OBJECT_ANONYMOUS &&
                location->object < module_of_object->len)
                forgotten->objects.at[*id].module = module_of_object->at[location->object];
        }
        struct forgotten_object *object = &forgotten->objects.at[*id];
        TRY(vec_push(location->restored ? &object->restored : &object->seen, location->address));
    }
    vec_for_each (id, &kept_as) {
        if (*id == NO_ID)
            continue;
        sort_without_repeats(&forgotten->objects.at[*id].seen);
        sort_without_repeats(&forgotten->objects.at[*id].restored);
    }
    return NULL;
}

static struct error *recall_addresses(struct profile *profile, uint32_t object,
                                      const u64_vec *addresses, bool restored)
{
    vec_for_each (address, addresses) {
        uint32_t location;
        TRY(profile_add_location(profile, object, *address, &location));
        profile->locations.at[location].restored |= restored;
    }
    return NULL;
}

struct error *forgotten_recall_all(struct forgotten *forgotten, struct modules *modules,
                                   struct profile *profile)
{
    for (uint32_t id = 0; id < forgotten->objects.len; id++) {
        const struct forgotten_object *kept = &forgotten->objects.at[id];
        if (!kept->seen.len && !kept->restored.len)
            continue;
        uint32_t object = id;
        TRY(kept->module ? modules_object(modules, kept->module, &object)
                         : forgotten_recall_object(forgotten, profile, &object));
        TRY(recall_addresses(profile, object, &kept->seen, false));
        TRY(recall_addresses(profile, object, &kept->restored, true));
    }
    forgotten_deinit(forgotten);
    return NULL;
}
