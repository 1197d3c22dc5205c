#include "analysis/pools/sightings.h"

/* A thread's sightings are kept under its id as well as under its process, with this bit. */
#define OF_THREAD (UINT32_C(1) << 31)

static const struct profile *profile_of(const struct sightings *sightings)
{
    return sightings->sites->profile;
}

static uint64_t process_key(const struct thread *thread)
{
    return hash_mix(thread->host, thread->pid);
}

/* Threads come in the order of their births, so a tid's last owner is the one. */
static struct error *find_creators(struct sightings *sightings)
{
    CLEANUP(id_map_deinit) struct id_map with_tid = {0};
    const struct profile *profile = profile_of(sightings);
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        const uint64_t process = process_key(thread);
        TRY(vec_push(&sightings->creator, id_map_get(&with_tid, process ^ thread->creator)));
        TRY(id_map_put(&with_tid, process ^ thread->tid, id));
    }
    return NULL;
}

/* Nobody saw who started the threads of a process that prof attached to. If only one of them ever
 * calls OpenMP, it was that one. */
static struct error *adopt_workers(struct sightings *sightings)
{
    CLEANUP(id_map_deinit)
    struct id_map callers = {0}; /* by process; `several` for more than one */
    const struct profile *profile = profile_of(sightings);
    const uint32_t several = (uint32_t)profile->threads.len;
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const uint64_t process = process_key(&profile->threads.at[id]);
        if (sightings->stays.calls.at[id])
            TRY(id_map_put(&callers, process,
                           id_map_get(&callers, process) == NO_ID ? id : several));
    }
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const uint32_t caller = id_map_get(&callers, process_key(&profile->threads.at[id]));
        if (!profile->threads.at[id].creator && caller < several && caller != id)
            sightings->creator.at[id] = caller;
    }
    return NULL;
}

/* Of its innermost frame outside the kernel. */
static uint32_t leaf_function(const struct profile *profile, uint32_t stack)
{
    while (profile->stacks.at[stack].depth > 1 &&
           profile->objects.at[stack_object(profile, stack)].kind == OBJECT_KERNEL)
        stack = profile->stacks.at[stack].parent;
    return stack_function(profile, stack);
}

/* `leaf` is NO_ID for any. */
static uint32_t times_seen(const struct sightings *sightings, uint32_t site, uint32_t leaf)
{
    const uint32_t count = id_map_get(&sightings->seen, pair_key(site, leaf));
    return count == NO_ID ? 0 : count;
}

static struct error *count_seen(struct sightings *sightings, uint32_t site, uint32_t leaf)
{
    return id_map_put(&sightings->seen, pair_key(site, leaf),
                      times_seen(sightings, site, leaf) + 1);
}

static struct error *add_sighting(struct sightings *sightings, const struct sample *sample,
                                  uint32_t site, uint32_t function)
{
    const struct profile *profile = profile_of(sightings);
    const uint32_t thread = task_thread_id(profile, sample->task);
    struct sighting sighting = {pair_key(profile->threads.at[thread].pid, function), sample->time,
                                site, sample->cpu};
    TRY(vec_push(&sightings->all, sighting));
    sighting.body = pair_key(OF_THREAD | thread, function);
    if (call_sites_in_openmp(sightings->sites, site))
        TRY(vec_push(&sightings->all, sighting));
    if (profile->events.at[sample->event].flags & EVENT_WAITS)
        return NULL;
    TRY(count_seen(sightings, site, leaf_function(profile, sample->stack)));
    return count_seen(sightings, site, NO_ID);
}

static struct error *sight_own_bodies(struct sightings *sightings, const struct sample *sample,
                                      uint32_t stack, uint32_t gate)
{
    const struct profile *profile = profile_of(sightings);
    for (; stack > gate; stack = profile->stacks.at[stack].parent) {
        const uint32_t function = stack_function(profile, stack);
        const uint32_t site = call_sites_find(sightings->sites, gate, function);
        if (site != NO_ID)
            TRY(add_sighting(sightings, sample, site, function));
    }
    return NULL;
}

/* A caller that waits in a gate for the workers is in the region as much as one that works. But
 * where a gate leads to many kinds of task, a sample stands only for those that it is in. */
static struct error *sight(struct sightings *sightings, const struct sample *sample)
{
    enum { FEW_BODIES = 4 };
    const struct call_sites *sites = sightings->sites;
    for (uint32_t stack = sample->stack, gate; (gate = call_sites_gate(sites, stack)) != NO_ID;
         stack = gate) {
        const struct pool_place *place = &sites->places.at[gate];
        if (place->links > FEW_BODIES) {
            TRY(sight_own_bodies(sightings, sample, stack, gate));
            continue;
        }
        for (uint32_t at = place->first_link; at != NO_ID; at = sites->links.at[at].next)
            TRY(add_sighting(sightings, sample, sites->links.at[at].site,
                             sites->links.at[at].function));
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
static void sort_sightings(struct sightings *sightings)
{
    struct sighting *all = sightings->all.at;
    size_t kept = 0;
    vec_sort(&sightings->all, compare_sightings);
    vec_for_each (one, &sightings->all) {
        if (!kept || one->body != all[kept - 1].body || one->time != all[kept - 1].time)
            all[kept++] = *one;
    }
    sightings->all.len = kept;
}

static bool end_alike(const struct profile *profile, uint32_t a, uint32_t b)
{
    enum { FRAMES = 2 };
    const struct stack *stacks = profile->stacks.at;
    for (int i = 0; i < FRAMES; i++, a = stacks[a].parent, b = stacks[b].parent) {
        if (a < STACK_ROOTS || b < STACK_ROOTS || stacks[a].location != stacks[b].location)
            return false;
    }
    return true;
}

/* One cut stack of a caller, as that of a wait often is, would cut all that its workers do until
 * the next. A few in a row that end like the whole one before them are taken for the same call. */
static void mend_cut_sightings(struct sightings *sightings)
{
    enum { MOST_IN_A_ROW = 16 };
    const struct profile *profile = profile_of(sightings);
    const struct sighting *whole = NULL;
    vec_for_each (one, &sightings->all) {
        if (!stack_end_is_cut(profile->stacks.at[one->site].end))
            whole = one;
        else if (whole && whole->body == one->body && one - whole <= MOST_IN_A_ROW &&
                 end_alike(profile, whole->site, one->site))
            one->site = whole->site;
    }
}

static struct neighbours neighbours_of(const struct sightings *sightings, uint64_t body,
                                       uint64_t time)
{
    if (!sightings->all.len)
        return (struct neighbours){0};
    const size_t first = body ? vec_upper_bound(&sightings->all, body, body - 1) : 0;
    const struct {
        const struct sighting *at;
        size_t len;
    } own = {sightings->all.at + first, vec_upper_bound(&sightings->all, body, body) - first};
    const size_t before = vec_upper_bound(&own, time, time);
    return (struct neighbours){before ? &own.at[before - 1] : NULL,
                               before < own.len ? &own.at[before] : NULL};
}

/* The OpenMP caller that a worker serves, through any workers of outer regions; or NO_ID. */
static uint32_t master_of(const struct sightings *sightings, uint32_t thread, uint32_t body,
                          uint64_t time)
{
    enum { MOST_LEVELS = 4 };
    const struct profile *profile = profile_of(sightings);
    if (!call_sites_in_openmp(sightings->sites, profile->stacks.at[body].parent))
        return NO_ID;
    for (int level = 0; level < MOST_LEVELS; level++) {
        thread = sightings->creator.at[thread];
        if (thread == NO_ID ||
            (profile->threads.at[thread].end && profile->threads.at[thread].end < time))
            return NO_ID; /* LLVM hands the workers of a thread that has ended to another */
        if (sightings->stays.calls.at[thread])
            return thread;
    }
    return NO_ID;
}

static uint64_t body_key(const struct sightings *sightings, uint32_t task, uint32_t body,
                         uint64_t time)
{
    const struct profile *profile = profile_of(sightings);
    const uint32_t master = master_of(sightings, task_thread_id(profile, task), body, time);
    return pair_key(master == NO_ID ? task_thread(profile, task)->pid : OF_THREAD | master,
                    stack_function(profile, body));
}

struct neighbours sightings_around(const struct sightings *sightings, uint32_t task, uint32_t body,
                                   uint64_t time)
{
    return neighbours_of(sightings, body_key(sightings, task, body, time), time);
}

static struct error *find_firsts(struct sightings *sightings)
{
    vec_for_each (one, &sightings->all) {
        uint64_t *first;
        TRY(id_map_item(&sightings->first_of_process, &sightings->first_times, one->body >> 32,
                        &first, UINT64_MAX));
        *first = MIN(*first, one->time);
    }
    return NULL;
}

static struct pace pace_of(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        struct cpu_clock clock;
        if (event->flags & EVENT_SAMPLED && !(event->flags & EVENT_WAITS) &&
            (cpu_clock_init(&clock, profile, id) ||
             strcasestr(profile_string(profile, event->name), "instructions")))
            return (struct pace){.period = event_sample_spacing(event), .is_steady = true};
    }
    return (struct pace){.period = NS_PER_MS};
}

struct error *sightings_init(struct sightings *sightings, const struct call_sites *sites,
                             const sample_vec *samples)
{
    sightings->sites = sites;
    sightings->pace = pace_of(sites->profile);
    TRY(find_creators(sightings));
    vec_for_each (sample, samples)
        TRY(sample->time ? sight(sightings, sample) : NULL);
    sort_sightings(sightings);
    mend_cut_sightings(sightings);
    TRY(stays_init(&sightings->stays, sites, samples, sightings->pace));
    TRY(adopt_workers(sightings));
    return find_firsts(sightings);
}

void sightings_deinit(struct sightings *sightings)
{
    vec_free(&sightings->creator);
    vec_free(&sightings->all);
    stays_deinit(&sightings->stays);
    id_map_deinit(&sightings->seen);
    id_map_deinit(&sightings->first_of_process);
    vec_free(&sightings->first_times);
}

/* A site of the master's gate at the time, or NO_ID. */
static uint32_t site_of_stay(const struct sightings *sightings, uint32_t master, uint32_t body,
                             uint64_t time)
{
    const struct profile *profile = profile_of(sightings);
    const uint32_t entry = stays_entry_at(&sightings->stays, master, time);
    if (entry == NO_ID)
        return NO_ID;
    const uint32_t site = call_sites_find(sightings->sites, profile->stacks.at[entry].parent,
                                          stack_function(profile, body));
    return site == NO_ID ? entry : site;
}

/* Whether the site's callers were hardly ever in the leaf, where at the other's rate they would
 * have been several times. */
static bool is_unlike(const struct sightings *sightings, uint32_t site, uint32_t other,
                      uint32_t leaf)
{
    enum { SEVERAL = 5, RARER = 10 };
    const double in_other = times_seen(sightings, other, leaf);
    const double expected =
        in_other / MAX(times_seen(sightings, other, NO_ID), 1) * times_seen(sightings, site, NO_ID);
    return MIN(in_other, expected) >= SEVERAL &&
           times_seen(sightings, site, leaf) * RARER < expected;
}

/* Where several calls go on at about one time, what the worker runs may tell which it serves. */
static uint32_t site_by_leaf(const struct sightings *sightings, const struct sighting *nearest,
                             uint32_t leaf, uint64_t time)
{
    enum { MOST_LOOKS = 16, NEAR_PERIODS = 8 };
    const size_t at = (size_t)(nearest - sightings->all.at);
    for (size_t look = 2; look < 2 * MOST_LOOKS; look++) {
        const size_t place = look % 2 ? at + look / 2 : at - look / 2;
        if (place >= sightings->all.len)
            continue;
        const struct sighting *other = &sightings->all.at[place];
        if (other->body == nearest->body && other->site != nearest->site &&
            MAX(other->time, time) - MIN(other->time, time) <
                NEAR_PERIODS * sightings->pace.period &&
            is_unlike(sightings, nearest->site, other->site, leaf))
            return other->site;
    }
    return nearest->site;
}

/* The sighting that stands for the moment, or NULL. */
static const struct sighting *sighting_for(const struct sightings *sightings,
                                           struct neighbours near, uint32_t pid, uint64_t time)
{
    enum { NEAR_PERIODS = 8 };
    const uint64_t period = sightings->pace.period, longest_delay = 50 * NS_PER_MS;
    const uint64_t since = near.last ? time - near.last->time : UINT64_MAX;
    const uint64_t until = near.next ? near.next->time - time : UINT64_MAX;
    /* A region has begun up to a period before the caller's first sample in it. */
    if (until < MIN(since, period))
        return near.next;
    /* A caller may go through whole calls without a page fault. */
    if (!sightings->pace.is_steady) {
        const bool is_between = near.last && near.next && near.last->site == near.next->site &&
                                since + until < NEAR_PERIODS * period;
        return since < period || is_between ? near.last : NULL;
    }
    if (near.last || !near.next)
        return near.last;
    /* It may have had to wait for a CPU. But if no caller was seen before, the recording may have
     * begun while it slept in another call. */
    const uint32_t first = id_map_get(&sightings->first_of_process, pid);
    const bool was_seen = first != NO_ID && sightings->first_times.at[first] <= time;
    return was_seen || until < MAX(longest_delay, NEAR_PERIODS * period) ? near.next : NULL;
}

struct served_call sightings_call_of(const struct sightings *sightings, uint32_t task,
                                     uint32_t stack, uint64_t time)
{
    const uint32_t thread = task_thread_id(profile_of(sightings), task);
    const uint32_t *bodies = sightings->sites->places.at[stack].bodies;
    for (size_t i = 0; i < BODIES && bodies[i] != NO_ID; i++) {
        const uint32_t master = master_of(sightings, thread, bodies[i], time);
        const uint32_t site =
            master == NO_ID ? NO_ID : site_of_stay(sightings, master, bodies[i], time);
        if (site != NO_ID)
            return (struct served_call){.site = site, .body = bodies[i]};
        const struct neighbours near = sightings_around(sightings, task, bodies[i], time);
        const struct sighting *sighting =
            sighting_for(sightings, near, task_thread(profile_of(sightings), task)->pid, time);
        if (sighting)
            return (struct served_call){
                .site = site_by_leaf(sightings, sighting,
                                     leaf_function(profile_of(sightings), stack), time),
                .body = bodies[i],
                .is_drawn = near.last && near.next && near.last->site != near.next->site};
    }
    return (struct served_call){.site = NO_ID};
}
