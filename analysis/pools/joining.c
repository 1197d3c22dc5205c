#include "analysis/pools/joining.h"

/* OpenBLAS's workers reach a body from their loop directly, or through one more function. */
enum { BODIES = 2 };

enum side { SIDE_STARTING, SIDE_WORKER_LOOP, SIDE_WORKER, SIDE_CALLER };

/* What is known of a node of the stack tree. */
struct place {
    enum side side;
    uint32_t gate;           /* the innermost call into a pool above it, or NO_ID */
    uint32_t bodies[BODIES]; /* in a worker: the frames that may be its body, or NO_ID */
    uint32_t first_link;     /* of a gate */
};

/* Through a gate, `site` has called the function. */
struct link {
    uint32_t function, site, next;
};

struct sighting {
    uint64_t body; /* a process and a function */
    uint64_t time;
    uint32_t site;
};

struct joining {
    struct profile *profile;
    const struct pool_roles *roles;
    VEC(struct place) places;
    VEC(bool) is_body; /* by function */
    VEC(struct link) links;
    VEC(struct sighting) sightings;
    struct id_map joined; /* by site and stack */
    id_vec path;
};

static void joining_deinit(struct joining *joining)
{
    vec_free(&joining->places);
    vec_free(&joining->is_body);
    vec_free(&joining->links);
    vec_free(&joining->sightings);
    id_map_deinit(&joining->joined);
    vec_free(&joining->path);
}

static enum pool_role role_at(const struct joining *joining, uint32_t stack)
{
    return stack < STACK_ROOTS
               ? ROLE_OTHER
               : joining->roles->of_object.at[stack_object(joining->profile, stack)];
}

/* Whether a pool has called the frame to do work. */
static bool may_be_body(const struct joining *joining, uint32_t stack)
{
    const enum pool_role own = role_at(joining, stack);
    const enum pool_role above = role_at(joining, joining->profile->stacks.at[stack].parent);
    return above == ROLE_OWN_WORK ? own == ROLE_OWN_WORK
                                  : above == ROLE_CALLS_BACK && own != above && own != ROLE_SYSTEM;
}

static struct place place_of(const struct joining *joining, uint32_t stack)
{
    const uint32_t parent = joining->profile->stacks.at[stack].parent;
    const enum pool_role role = role_at(joining, stack);
    struct place place = joining->places.at[parent];
    if (place.side == SIDE_STARTING && role != ROLE_SYSTEM) {
        place.side = role_is_pool(role) ? SIDE_WORKER_LOOP : SIDE_CALLER;
    } else if (place.side == SIDE_WORKER_LOOP && may_be_body(joining, stack)) {
        const bool is_first = place.bodies[0] == NO_ID;
        place.bodies[!is_first] = stack;
        if (!is_first || role_at(joining, parent) == ROLE_CALLS_BACK)
            place.side = SIDE_WORKER;
    } else if (place.side == SIDE_CALLER && role_is_pool(role) && parent >= STACK_ROOTS &&
               role != role_at(joining, parent)) {
        place.gate = parent;
    }
    return place;
}

static struct error *find_places(struct joining *joining)
{
    const struct profile *profile = joining->profile;
    TRY(vec_extend(&joining->is_body, profile->functions.len, 0));
    for (uint32_t id = 0; id < profile->stacks.len; id++) {
        const struct place root = {
            stack_end_is_cut(id) ? SIDE_CALLER : SIDE_STARTING, NO_ID, {NO_ID, NO_ID}, NO_ID};
        const struct place place = id < STACK_ROOTS ? root : place_of(joining, id);
        TRY(vec_push(&joining->places, place));
        if (place.bodies[0] == id || place.bodies[1] == id)
            joining->is_body.at[stack_function(profile, id)] = true;
    }
    return NULL;
}

static struct error *link_gates(struct joining *joining)
{
    const struct profile *profile = joining->profile;
    for (uint32_t id = STACK_ROOTS; id < joining->places.len; id++) {
        const uint32_t site = profile->stacks.at[id].parent, gate = joining->places.at[site].gate;
        const uint32_t function = stack_function(profile, id);
        if (gate == NO_ID || !joining->is_body.at[function] || !may_be_body(joining, id))
            continue;
        uint32_t *first = &joining->places.at[gate].first_link, at = *first;
        while (at != NO_ID && joining->links.at[at].function != function)
            at = joining->links.at[at].next;
        if (at != NO_ID)
            continue;
        TRY(vec_push(&joining->links, (struct link){function, site, *first}));
        *first = (uint32_t)joining->links.len - 1;
    }
    return NULL;
}

/* A caller that waits in a gate for the workers is in the region as much as one that works. */
static struct error *sight(struct joining *joining, uint32_t task, uint32_t stack, uint64_t time)
{
    const struct place *places = joining->places.at;
    const uint32_t pid = task_thread(joining->profile, task)->pid;
    for (uint32_t gate = places[stack].gate; time && gate != NO_ID; gate = places[gate].gate) {
        for (uint32_t at = places[gate].first_link; at != NO_ID; at = joining->links.at[at].next) {
            const struct link *link = &joining->links.at[at];
            TRY(vec_push(&joining->sightings,
                         (struct sighting){pair_key(pid, link->function), time, link->site}));
        }
    }
    return NULL;
}

static int compare_sightings(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    if (a->body != b->body)
        return COMPARE(a->body, b->body);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->site, b->site);
}

/* Where regions nest, a body has several sites at once. The outermost holds all its work. */
static void sort_sightings(struct joining *joining)
{
    struct sighting *all = joining->sightings.at;
    size_t kept = 0;
    vec_sort(&joining->sightings, compare_sightings);
    vec_for_each (one, &joining->sightings) {
        if (!kept || one->body != all[kept - 1].body || one->time != all[kept - 1].time)
            all[kept++] = *one;
    }
    joining->sightings.len = kept;
}

/* A region has begun up to `period` before the caller's first sample in it. */
static uint32_t site_at(const struct joining *joining, uint64_t body, uint64_t time,
                        uint64_t period)
{
    const struct sighting *all = joining->sightings.at;
    size_t low = 0, high = joining->sightings.len;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (all[middle].body < body || (all[middle].body == body && all[middle].time <= time))
            low = middle + 1;
        else
            high = middle;
    }
    const struct sighting *last = low && all[low - 1].body == body ? &all[low - 1] : NULL;
    const struct sighting *next =
        low < joining->sightings.len && all[low].body == body ? &all[low] : NULL;
    if (next && (!last || next->time - time < MIN(time - last->time, period)))
        return next->site;
    return last ? last->site : NO_ID;
}

/* Hangs the frames from `body` to the leaf of `*stack` under `site`. */
static struct error *graft(struct joining *joining, uint32_t site, uint32_t body, uint32_t *stack)
{
    struct profile *profile = joining->profile;
    const uint64_t key = pair_key(site, *stack);
    uint32_t joined = id_map_get(&joining->joined, key);
    if (joined == NO_ID) {
        joining->path.len = 0;
        for (uint32_t at = *stack; at >= body; at = profile->stacks.at[at].parent)
            TRY(vec_push(&joining->path, at));
        if (profile->stacks.at[site].depth + joining->path.len >= MAX_STACK_DEPTH)
            return NULL;
        for (joined = site; joining->path.len; joining->path.len--) {
            const struct stack frame = profile->stacks.at[*vec_last(&joining->path)];
            TRY(profile_add_stack(profile, joined, frame.location, frame.provenance, &joined));
        }
        TRY(id_map_put(&joining->joined, key, joined));
    }
    *stack = joined;
    return NULL;
}

static struct error *join(struct joining *joining, uint32_t task, uint64_t time, uint64_t period,
                          uint32_t *stack)
{
    const uint32_t *bodies = joining->places.at[*stack].bodies;
    const uint32_t pid = task_thread(joining->profile, task)->pid;
    for (size_t i = 0; i < BODIES && bodies[i] != NO_ID; i++) {
        const uint64_t body = pair_key(pid, stack_function(joining->profile, bodies[i]));
        const uint32_t site = site_at(joining, body, time, period);
        if (site != NO_ID)
            return graft(joining, site, bodies[i], stack);
    }
    return NULL;
}

struct error *pools_join(struct profile *profile, const struct pool_roles *roles,
                         sample_vec *samples, uint64_t *moved)
{
    CLEANUP(joining_deinit) struct joining joining = {.profile = profile, .roles = roles};
    *moved = 0;
    TRY(find_places(&joining));
    TRY(link_gates(&joining));
    vec_for_each (sample, samples)
        TRY(sight(&joining, sample->task, sample->stack, sample->time));
    sort_sightings(&joining);
    vec_for_each (sample, samples) {
        const uint32_t own = sample->stack;
        TRY(join(&joining, sample->task, sample->time,
                 event_sample_spacing(&profile->events.at[sample->event]), &sample->stack));
        *moved += sample->stack != own;
    }
    vec_for_each (wait, &profile->waits)
        TRY(join(&joining, wait->task, wait->from, NS_PER_MS, &wait->stack));
    return NULL;
}
