#include "analysis/pools/call_sites.h"

static enum pool_role role_at(const struct call_sites *sites, uint32_t stack)
{
    return pool_role_at(sites->roles, sites->profile, stack);
}

/* What a pool calls of libc for itself. Anything else there is a body's tail call, as to memset. */
static bool is_pools_own_call(const struct profile *profile, uint32_t stack)
{
    static const char *const parts[] = {"syscall", "sched_",   "pthread_", "sem_",
                                        "sleep",   "time",     "rusage",   "alloc",
                                        "free",    "memalign", "tls_get"};
    const char *name =
        profile_string(profile, profile->functions.at[stack_function(profile, stack)].name);
    bool is_own = profile->objects.at[stack_object(profile, stack)].kind == OBJECT_KERNEL ||
                  profile->objects.at[stack_object(profile, stack)].kind == OBJECT_VDSO;
    for (size_t i = 0; !is_own && i < ARRAY_SIZE(parts); i++)
        is_own = strstr(name, parts[i]);
    return is_own;
}

bool call_sites_may_be_body(const struct call_sites *sites, uint32_t stack)
{
    const enum pool_role own = role_at(sites, stack);
    const enum pool_role above = role_at(sites, sites->profile->stacks.at[stack].parent);
    return above == ROLE_OPENBLAS
               ? own == ROLE_OPENBLAS
               : role_is_pool(above) && own != above &&
                     (own != ROLE_SYSTEM || !is_pools_own_call(sites->profile, stack));
}

static struct pool_place place_of(const struct call_sites *sites, uint32_t stack)
{
    if (stack < STACK_ROOTS)
        return (struct pool_place){.side = stack_end_is_cut(stack) ? POOL_CALLER : POOL_STARTING,
                                   .entry = NO_ID,
                                   .bodies = {NO_ID, NO_ID},
                                   .first_link = NO_ID};
    const uint32_t parent = sites->profile->stacks.at[stack].parent;
    const enum pool_role role = role_at(sites, stack);
    struct pool_place place = sites->places.at[parent];
    if (place.side == POOL_STARTING && role != ROLE_SYSTEM) {
        place.side = role_is_pool(role) ? POOL_WORKER_LOOP : POOL_CALLER;
    } else if (place.side == POOL_WORKER_LOOP && call_sites_may_be_body(sites, stack)) {
        const bool is_first = place.bodies[0] == NO_ID;
        place.bodies[!is_first] = stack;
        if (!is_first || role_at(sites, parent) != ROLE_OPENBLAS)
            place.side = POOL_WORKER;
    } else if (place.side == POOL_CALLER && role_is_pool(role) && parent >= STACK_ROOTS &&
               role != role_at(sites, parent)) {
        place.entry = stack;
    }
    return place;
}

static struct error *link_gates(struct call_sites *sites, const flag_vec *is_body)
{
    for (uint32_t id = STACK_ROOTS; id < sites->places.len; id++) {
        const uint32_t site = sites->profile->stacks.at[id].parent;
        const uint32_t gate = call_sites_gate(sites, site);
        if (gate == NO_ID || !call_sites_may_be_body(sites, id))
            continue;
        const uint32_t function = stack_function(sites->profile, id);
        if (!is_body->at[function] || call_sites_find(sites, gate, function) != NO_ID)
            continue;
        uint32_t *first = &sites->places.at[gate].first_link;
        TRY(vec_push(&sites->links, (struct pool_link){function, site, *first}));
        *first = (uint32_t)sites->links.len - 1;
        sites->places.at[gate].links++;
        TRY(id_map_put(&sites->site_of, pair_key(gate, function), site));
    }
    return NULL;
}

struct error *call_sites_init(struct call_sites *sites, const struct profile *profile,
                              const struct pool_roles *roles)
{
    AUTO_VEC flag_vec is_body = {0};
    *sites = (struct call_sites){.profile = profile, .roles = roles};
    TRY(vec_extend(&is_body, profile->functions.len, 0));
    for (uint32_t id = 0; id < profile->stacks.len; id++) {
        const struct pool_place place = place_of(sites, id);
        TRY(vec_push(&sites->places, place));
        if (place.bodies[0] == id || place.bodies[1] == id)
            is_body.at[stack_function(profile, id)] = true;
    }
    return link_gates(sites, &is_body);
}

void call_sites_deinit(struct call_sites *sites)
{
    vec_free(&sites->places);
    vec_free(&sites->links);
    id_map_deinit(&sites->site_of);
}
