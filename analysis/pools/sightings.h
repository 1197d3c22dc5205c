/* Which call a worker was serving at a moment, from where the callers were seen.
 *
 * An OpenMP worker serves the thread that started it; TBB's and OpenBLAS's serve any. If that
 * thread stays in one gate around the moment, working or waiting, that is the call. Otherwise it is
 * the last gate to the worker's body that a caller was seen in: no other region can begin before
 * the worker is done. Where regions are shorter than the sampling period, that is a draw among
 * their callers, by the callers' own time. A site is left out of it if its callers never run what
 * the worker does. */
#pragma once

#include "analysis/pools/stays.h"

/* A caller in a gate that leads to a body. */
struct sighting {
    uint64_t body; /* a thread or process, and a function */
    uint64_t time;
    uint32_t site;
    uint16_t cpu;
};

struct sightings {
    const struct call_sites *sites;
    struct pace pace;
    id_vec creator; /* by thread: the one in its process that started it, or NO_ID */
    VEC(struct sighting) all;
    struct id_map first_of_process; /* a place in `first_times` */
    u64_vec first_times;
    struct stays stays;
    struct id_map seen; /* how often callers were, by site and leaf function */
};

/* `sightings` starts zeroed. */
MUST_CHECK struct error *sightings_init(struct sightings *sightings, const struct call_sites *sites,
                                        const sample_vec *samples);
void sightings_deinit(struct sightings *sightings);

/* Either may be NULL. */
struct neighbours {
    const struct sighting *last, *next;
};

/* The callers' sightings on either side of a moment at which a worker was in a body. */
struct neighbours sightings_around(const struct sightings *sightings, uint32_t task, uint32_t body,
                                   uint64_t time);

struct served_call {
    uint32_t site; /* NO_ID if it is not known, or the stack is no worker's */
    uint32_t body; /* in the worker's stack */
    bool is_drawn; /* the callers' samples on either side disagree */
};

struct served_call sightings_call_of(const struct sightings *sightings, uint32_t task,
                                     uint32_t stack, uint64_t time);
