/* Where stacks enter a pool's library, and where the pool calls the work back.
 *
 *     caller   main ; solve ; GOMP_parallel     ; body ; ...
 *                     gate    site
 *     worker   start_thread ; gomp_thread_start ; body ; ...
 *
 * All are nodes of the profile's stack tree. */
#pragma once

#include "analysis/pools/libraries.h"

/* OpenBLAS's workers reach a body from their loop directly, or through one more function. */
enum { BODIES = 2 };

enum pool_side { POOL_STARTING, POOL_WORKER_LOOP, POOL_WORKER, POOL_CALLER };

struct pool_place {
    enum pool_side side;
    uint32_t entry;             /* in a caller: the frame under its innermost gate, or NO_ID */
    uint32_t bodies[BODIES];    /* in a worker: the frames that may be its body, or NO_ID */
    uint32_t first_link, links; /* of a gate; NO_ID ends the list */
};

/* Through a gate, `site` has called a function that is some worker's body. */
struct pool_link {
    uint32_t function, site, next;
};

struct call_sites {
    const struct profile *profile;
    const struct pool_roles *roles;
    VEC(struct pool_place) places; /* by stack */
    VEC(struct pool_link) links;
    struct id_map site_of; /* by gate and function */
};

/* Of the stacks that the profile has by now, which have names. `sites` starts zeroed. */
MUST_CHECK struct error *call_sites_init(struct call_sites *sites, const struct profile *profile,
                                         const struct pool_roles *roles);
void call_sites_deinit(struct call_sites *sites);

/* Whether a pool has called the frame to do work. */
bool call_sites_may_be_body(const struct call_sites *sites, uint32_t stack);

/* The innermost gate above the stack, or NO_ID. */
static inline uint32_t call_sites_gate(const struct call_sites *sites, uint32_t stack)
{
    const uint32_t entry = sites->places.at[stack].entry;
    return entry == NO_ID ? NO_ID : sites->profile->stacks.at[entry].parent;
}

static inline bool call_sites_in_openmp(const struct call_sites *sites, uint32_t stack)
{
    return pool_role_at(sites->roles, sites->profile, stack) == ROLE_OPENMP;
}

/* Where the gate leads to the function, or NO_ID. */
static inline uint32_t call_sites_find(const struct call_sites *sites, uint32_t gate,
                                       uint32_t function)
{
    return id_map_get(&sites->site_of, pair_key(gate, function));
}

/* Whether it is a worker's stack that has not left the pool's loop. */
static inline bool call_sites_is_idle(const struct call_sites *sites, uint32_t stack)
{
    return sites->places.at[stack].side == POOL_WORKER_LOOP &&
           sites->places.at[stack].bodies[0] == NO_ID;
}
