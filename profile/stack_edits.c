#include "profile/stack_edits.h"

struct error *stack_add_marker(struct profile *profile, const char *name, uint32_t *stack)
{
    struct object object = {.kind = OBJECT_UNKNOWN};
    struct function function = {0};
    struct frame frame = {0};
    uint32_t location;
    TRY(profile_intern(profile, name, &object.path));
    TRY(profile_add_object(profile, &object, &function.object));
    TRY(profile_add_location(profile, function.object, 0, &location));
    if (profile->locations.at[location].naming == NAMING_NONE) {
        function.name = object.path;
        TRY(profile_add_function(profile, &function, &frame.function));
        TRY(profile_name_location(profile, location, NAMING_DEBUG, &frame, 1));
    }
    if (profile->stacks.at[*stack].depth + 1 >= MAX_STACK_DEPTH)
        return NULL;
    return profile_add_stack(profile, *stack, location, FRAME_SEEN, stack);
}

bool stack_ends_in_marker(const struct profile *profile, uint32_t stack, const char *name)
{
    if (stack < STACK_ROOTS)
        return false;
    const struct location *leaf = &profile->locations.at[profile->stacks.at[stack].location];
    const struct object *object = &profile->objects.at[leaf->object];
    return object->kind == OBJECT_UNKNOWN &&
           strcmp(profile_string(profile, object->path), name) == 0;
}

uint32_t stack_trim_kernel(const struct profile *profile, uint32_t stack, uint64_t start,
                           uint64_t end)
{
    for (; profile->stacks.at[stack].depth > 1; stack = profile->stacks.at[stack].parent) {
        const struct location *at = &profile->locations.at[profile->stacks.at[stack].location];
        if (profile->objects.at[at->object].kind != OBJECT_KERNEL || at->address < start ||
            at->address >= end)
            break;
    }
    return stack;
}
