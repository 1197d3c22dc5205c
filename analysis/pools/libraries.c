#include "analysis/pools/libraries.h"

#include <fnmatch.h>

/* Python's wheels bring copies of their own, with a hash after the name. */
static enum pool_role role_of(const struct profile *profile, uint32_t object)
{
    static const struct {
        const char *pattern;
        enum pool_role role;
    } known[] = {
        {"libgomp[.-]*", ROLE_OPENMP},    {"libomp[.-]*", ROLE_OPENMP},
        {"libiomp5[.-]*", ROLE_OPENMP},   {"libtbb[.-]*", ROLE_TBB},
        {"lib*openblas*", ROLE_OPENBLAS}, {"libc[.-]*", ROLE_SYSTEM},
        {"libpthread[.-]*", ROLE_SYSTEM}, {"ld-*", ROLE_SYSTEM},
    };
    const enum object_kind kind = profile->objects.at[object].kind;
    if (kind == OBJECT_KERNEL || kind == OBJECT_VDSO)
        return ROLE_SYSTEM;
    const char *name = profile_object_name(profile, object);
    for (size_t i = 0; name[0] == 'l' && i < ARRAY_SIZE(known); i++) {
        if (fnmatch(known[i].pattern, name, 0) == 0)
            return known[i].role;
    }
    return ROLE_OTHER;
}

struct error *pool_roles_update(struct pool_roles *roles, const struct profile *profile)
{
    for (size_t id = roles->of_object.len; id < profile->objects.len; id++) {
        const enum pool_role role = role_of(profile, (uint32_t)id);
        roles->has_pool |= role_is_pool(role);
        TRY(vec_push(&roles->of_object, (uint8_t)role));
    }
    return NULL;
}

void pool_roles_deinit(struct pool_roles *roles)
{
    vec_free(&roles->of_object);
}
