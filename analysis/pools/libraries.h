/* The libraries whose threads share out the work of a call: OpenMP's, TBB and OpenBLAS. */
#pragma once

#include "profile/profile.h"

enum pool_role {
    ROLE_OTHER,
    ROLE_SYSTEM, /* libc and the kernel: they start the threads, and let them wait */
    ROLE_OPENMP,
    ROLE_TBB,
    ROLE_OPENBLAS, /* it runs functions of its own, and the others the program's */
};

static inline bool role_is_pool(enum pool_role role)
{
    return role >= ROLE_OPENMP;
}

/* Zeroed, it knows of no object yet. */
struct pool_roles {
    VEC(uint8_t) of_object;
    bool has_pool;
};

/* Adds the objects that the profile has gained. */
MUST_CHECK struct error *pool_roles_update(struct pool_roles *roles, const struct profile *profile);
void pool_roles_deinit(struct pool_roles *roles);

/* Of the leaf of a stack that is no root. */
static inline uint32_t stack_object(const struct profile *profile, uint32_t stack)
{
    return profile->locations.at[profile->stacks.at[stack].location].object;
}

static inline enum pool_role pool_role_at(const struct pool_roles *roles,
                                          const struct profile *profile, uint32_t stack)
{
    return stack < STACK_ROOTS ? ROLE_OTHER : roles->of_object.at[stack_object(profile, stack)];
}

/* Of a stack that is no root, once it has a name: the function that the frame belongs to, not one
 * inlined there. */
static inline uint32_t stack_function(const struct profile *profile, uint32_t stack)
{
    const struct location *location = &profile->locations.at[profile->stacks.at[stack].location];
    return profile->frames.at[location->first_frame + location->frame_count - 1].function;
}
