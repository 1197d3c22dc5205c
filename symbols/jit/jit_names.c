#include "symbols/jit/jit_names.h"

void jit_namer_deinit(struct jit_namer *namer)
{
    id_map_deinit(&namer->object_of_code);
    id_map_deinit(&namer->known);
    jit_details_deinit(&namer->details);
}

static const char *name_of(struct jit_answer answer)
{
    return answer.doubt == JIT_REPLACING ? "[code being replaced]" : answer.code->name;
}

static bool has_details(struct jit_answer answer)
{
    return answer.dump && answer.doubt != JIT_REPLACING &&
           (answer.code->bytes_at || answer.code->lines_at);
}

struct error *jit_name_location(struct jit_namer *namer, uint32_t location,
                                struct jit_answer answer)
{
    struct profile *profile = namer->profile;
    const struct location *at = &profile->locations.at[location];
    if (!answer.code || at->naming != NAMING_NONE)
        return NULL;
    if (answer.doubt == JIT_OVERLAPPED)
        warn_of(namer->warnings, WARNING_NAMES_MISSING, JIT_OVERLAP_WARNING);
    struct function function = {.object = at->object};
    struct frame frame = {0};
    TRY(profile_intern(profile, name_of(answer), &function.name));
    TRY(profile_add_function(profile, &function, &frame.function));
    const struct generated_code *code = generated_codes_find(&profile->codes, at->object);
    const struct code_line *line =
        code ? generated_code_line(&profile->codes, code, at->address) : NULL;
    if (line) {
        frame.file = line->file;
        frame.line = line->line;
    }
    return profile_name_location(profile, location, NAMING_DEBUG, &frame, 1);
}

/* Code that came in the same nanosecond, or in one batch of lines, still needs its own object. */
static struct error *add_object(struct jit_namer *namer, struct object object, uint32_t *id)
{
    const size_t known = namer->profile->objects.len;
    TRY(profile_add_object(namer->profile, &object, id));
    for (const uint64_t time = object.generated_at; *id < known;) {
        object.generated_at = time + ++namer->collisions;
        TRY(profile_add_object(namer->profile, &object, id));
    }
    return NULL;
}

static struct error *keep_details(struct jit_namer *namer, struct jit_answer answer,
                                  uint32_t object)
{
    struct generated_codes *codes = &namer->profile->codes;
    const struct jit_details *details = &namer->details;
    TRY(generated_codes_add(codes,
                            (struct generated_code){.object = object,
                                                    .machine = answer.dump->machine,
                                                    .start = answer.code->start,
                                                    .size = (uint32_t)details->bytes.len},
                            details->bytes.at));
    vec_for_each (line, &details->lines) {
        struct code_line kept = {.offset = line->offset, .line = line->line};
        TRY(profile_intern(namer->profile, line->file, &kept.file));
        TRY(generated_codes_add_line(codes, kept));
    }
    return NULL;
}

static uint64_t hash_details(const struct jit_details *details)
{
    uint64_t hash = details->bytes.len ? hash_bytes(details->bytes.at, details->bytes.len) : 0;
    vec_for_each (line, &details->lines)
        hash = hash_mix(hash ^ hash_bytes(line->file, strlen(line->file)),
                        pair_key(line->offset, line->line));
    return hash;
}

/* The object for the code in the answer. `own` is that of its process. */
static struct error *find_object(struct jit_namer *namer, struct jit_answer answer, uint32_t own,
                                 uint32_t *id)
{
    const struct jit_code *code = answer.code;
    const char *name = name_of(answer);
    uint64_t key = hash_mix(code->start, pair_key(own, hash_bytes(name, strlen(name))));
    const uint64_t record = hash_mix(key, code->latest ^ code->bytes_at);
    if (has_details(answer)) {
        if ((*id = id_map_get(&namer->known, record)) != NO_ID)
            return NULL;
        TRY(jitdump_details(answer.dump, code, MAX_GENERATED_CODE, &namer->details));
        key = hash_mix(key, hash_details(&namer->details));
    }
    if ((*id = id_map_get(&namer->object_of_code, key)) == NO_ID) {
        struct object object = namer->profile->objects.at[own];
        object.generated_at = code->latest;
        TRY(add_object(namer, object, id));
        TRY(id_map_put(&namer->object_of_code, key, *id));
        if (has_details(answer))
            TRY(keep_details(namer, answer, *id));
    }
    enum { MOST_KNOWN = 1 << 16 };
    if (namer->known.entries.len >= MOST_KNOWN)
        id_map_deinit(&namer->known);
    return has_details(answer) ? id_map_put(&namer->known, record, *id) : NULL;
}

static bool is_named(const struct profile *profile, uint32_t location, const char *name)
{
    if (profile->locations.at[location].naming == NAMING_NONE)
        return false;
    const struct frame *frame = &profile->frames.at[profile->locations.at[location].first_frame];
    return strcmp(profile_string(profile, profile->functions.at[frame->function].name), name) == 0;
}

struct error *jit_choose_location(struct jit_namer *namer, struct jit_answer answer, uint64_t since,
                                  uint32_t *location)
{
    struct profile *profile = namer->profile;
    const struct location own = profile->locations.at[*location];
    if (answer.code ? !has_details(answer) && is_named(profile, *location, name_of(answer))
                    : own.naming == NAMING_NONE)
        return NULL;

    uint32_t id;
    struct object unnamed = profile->objects.at[own.object];
    unnamed.generated_at = since;
    TRY(answer.code ? find_object(namer, answer, own.object, &id)
                    : profile_add_object(profile, &unnamed, &id));
    TRY(profile_add_location(profile, id, own.address, location));
    return jit_name_location(namer, *location, answer);
}
