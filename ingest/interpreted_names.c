#include "ingest/interpreted_names.h"

/* The same in every run, unlike the seeded hashes of base/index.h, so that recordings merge. */
static uint64_t add_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 29;
}

static uint64_t add_text(uint64_t hash, const char *text)
{
    size_t left = text ? strlen(text) : 0;
    hash = add_word(hash, left);
    for (; left >= sizeof(hash); left -= sizeof(hash), text += sizeof(hash))
        hash = add_word(hash, word_at(text, 0));
    uint64_t rest = 0;
    if (left)
        memcpy(&rest, text, left);
    return add_word(hash, rest);
}

static struct error *name_location(struct profile *profile, uint32_t location,
                                   const struct interpreted_frame *named)
{
    if (profile->locations.at[location].naming != NAMING_NONE)
        return NULL;
    struct function function = {.object = profile->locations.at[location].object,
                                .start = {named->start_line, named->start_column}};
    TRY(profile_intern(profile, named->name, &function.name));
    TRY(profile_intern(profile, named->file, &function.file));
    struct frame frame = {.file = function.file, .line = named->line};
    TRY(profile_add_function(profile, &function, &frame.function));
    return profile_name_location(profile, location, NAMING_DEBUG, &frame, 1);
}

struct error *interpreted_name(struct modules *modules, struct profile *profile,
                               struct unwind_module *module, const struct interpreted_frame *frame,
                               uint64_t *address)
{
    uint32_t location;
    *address = add_word(add_text(add_text(1, frame->name), frame->file), frame->line);
    if (frame->start_line)
        *address = add_word(*address, pair_key(frame->start_line, frame->start_column));
    TRY(modules_locate(modules, module, *address, &location));
    return name_location(profile, location, frame);
}

struct error *interpreted_carry_names(struct profile *profile, uint32_t stack,
                                      const struct profile *old, uint32_t old_stack)
{
    for (; stack >= STACK_ROOTS && old_stack >= STACK_ROOTS;
         stack = profile->stacks.at[stack].parent, old_stack = old->stacks.at[old_stack].parent) {
        const struct location *location = &old->locations.at[old->stacks.at[old_stack].location];
        if (old->objects.at[location->object].kind != OBJECT_INTERPRETED)
            continue;
        const struct frame *frame = &old->frames.at[location->first_frame];
        const struct function *function = &old->functions.at[frame->function];
        struct interpreted_frame named = {.name = profile_string(old, function->name),
                                          .file = profile_string(old, frame->file),
                                          .line = frame->line,
                                          .start_line = function->start.line,
                                          .start_column = function->start.column};
        TRY(name_location(profile, profile->stacks.at[stack].location, &named));
    }
    return NULL;
}
