#include "analysis/diff/renamed_objects.h"

enum clue { CLUE_NAME, CLUE_BUILD, CLUE_ROLE, CLUES };
enum { SEVERAL = NO_ID - 1 };

static uint64_t hash_text(const char *text, size_t length)
{
    return pair_key(hash_bytes(text, length), (uint32_t)length + 1);
}

static uint64_t build_of(const struct object *object)
{
    const struct file_identity *file = &object->file;
    return file->build_id.size ? hash_text((const char *)file->build_id.bytes, file->build_id.size)
           : file->size        ? hash_mix(file->size, file->modified)
                               : 0;
}

/* Of a library's name up to its version or hash, which may come before ".so". 0 for a program. */
static size_t stem_length(const char *name)
{
    const char *suffix = strstr(name, ".so");
    for (const char *at = name; suffix && at < suffix; at++) {
        size_t length = *at == '-' ? strspn(at + 1, "0123456789abcdef") : 0;
        if (length && strcspn(at + 1, "0123456789") < length && strchr(".-", at[length + 1]))
            return (size_t)(at - name);
    }
    return suffix ? (size_t)(suffix - name) : 0;
}

/* 0 if the object has no such clue. */
static uint64_t clue_of(const struct profile *profile, uint32_t id, enum clue clue)
{
    const struct object *object = &profile->objects.at[id];
    const char *name = profile_object_name(profile, id);
    if (clue == CLUE_NAME)
        return hash_text(name, strlen(name));
    if (*profile_string(profile, object->path) == '[' || !object->path)
        return 0;
    return clue == CLUE_BUILD ? build_of(object) : hash_text(name, stem_length(name));
}

struct objects {
    const struct profile *profile;
    counterparts *counterparts;
    struct id_map by_clue; /* of those that have no name yet */
};

static void objects_deinit(struct objects *objects)
{
    id_map_deinit(&objects->by_clue);
}

static struct error *index_unpaired(struct objects *side, enum clue clue)
{
    id_map_deinit(&side->by_clue);
    side->by_clue = (struct id_map){0};
    for (uint32_t id = 0; id < side->profile->objects.len; id++) {
        uint64_t key = clue_of(side->profile, id, clue);
        if (!key || side->counterparts->at[id].name)
            continue;
        uint32_t known = id_map_get(&side->by_clue, key);
        bool alike =
            known == NO_ID || (known != SEVERAL && clue_of(side->profile, known, CLUE_NAME) ==
                                                       clue_of(side->profile, id, CLUE_NAME));
        TRY(id_map_put(&side->by_clue, key, alike ? id : SEVERAL));
    }
    return NULL;
}

static void name_pairs(struct objects *side, const struct objects *old, const struct objects *new,
                       enum clue clue)
{
    for (uint32_t id = 0; id < side->profile->objects.len; id++) {
        uint64_t key = clue_of(side->profile, id, clue);
        uint32_t partner = id_map_get(&new->by_clue, key);
        if (!side->counterparts->at[id].name && partner < SEVERAL &&
            id_map_get(&old->by_clue, key) < SEVERAL)
            side->counterparts->at[id].name = profile_object_name(new->profile, partner);
    }
}

static uint64_t identity_of(const struct objects *side, uint32_t id)
{
    const char *name = side->counterparts->at[id].name;
    return hash_mix(hash_text(name, strlen(name)), build_of(&side->profile->objects.at[id]));
}

static struct error *find_same_builds(struct objects *side, const struct objects *other)
{
    CLEANUP(id_map_deinit) struct id_map builds = {0};
    for (uint32_t id = 0; id < other->profile->objects.len; id++)
        TRY(id_map_put(&builds, identity_of(other, id), id));
    for (uint32_t id = 0; id < side->profile->objects.len; id++)
        side->counterparts->at[id].same_build = id_map_get(&builds, identity_of(side, id)) != NO_ID;
    return NULL;
}

static void name_the_rest(struct objects *side)
{
    for (uint32_t id = 0; id < side->profile->objects.len; id++) {
        if (!side->counterparts->at[id].name)
            side->counterparts->at[id].name = profile_object_name(side->profile, id);
    }
}

struct error *pair_objects(const struct profile *old, const struct profile *new,
                           counterparts *of_old, counterparts *of_new)
{
    CLEANUP(objects_deinit) struct objects before = {.profile = old, .counterparts = of_old};
    CLEANUP(objects_deinit) struct objects after = {.profile = new, .counterparts = of_new};
    TRY(vec_extend(of_old, old->objects.len, 0));
    TRY(vec_extend(of_new, new->objects.len, 0));
    for (enum clue clue = CLUE_NAME; clue < CLUES; clue++) {
        TRY(index_unpaired(&before, clue));
        TRY(index_unpaired(&after, clue));
        name_pairs(&before, &before, &after, clue);
        name_pairs(&after, &before, &after, clue);
    }
    name_the_rest(&before);
    name_the_rest(&after);
    TRY(find_same_builds(&before, &after));
    return find_same_builds(&after, &before);
}
