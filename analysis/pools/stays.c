#include "analysis/pools/stays.h"

enum { LEAST_STAY = 8 }; /* samples in a row; fewer can be of short regions, by chance */

/* The frame under the outermost of OpenMP's gates, or NO_ID. */
static uint32_t outer_entry(const struct stays *stays, uint32_t stack)
{
    const struct call_sites *sites = stays->sites;
    uint32_t outer = NO_ID;
    for (; sites->places.at[stack].entry != NO_ID; stack = call_sites_gate(sites, stack)) {
        if (call_sites_in_openmp(stays->sites, sites->places.at[stack].entry))
            outer = sites->places.at[stack].entry;
    }
    return outer;
}

/* Its neighbours may tell more. */
static bool is_cut(const struct stays *stays, const struct stay *stay)
{
    return stack_end_is_cut(stays->sites->profile->stacks.at[stay->entry].end);
}

struct run {
    struct stay stay;
    uint32_t samples;
    uint32_t last_stack;
};

/* A caller that was last seen in OpenMP's own code, and then not for long, has spun and slept. */
static struct error *end_run(struct stays *stays, struct run *run, uint64_t seen_again)
{
    const struct profile *profile = stays->sites->profile;
    uint32_t leaf = run->last_stack;
    while (pool_role_at(stays->sites->roles, profile, leaf) == ROLE_SYSTEM)
        leaf = profile->stacks.at[leaf].parent;
    const bool has_slept = stays->pace.is_steady && run->samples > 1 &&
                           call_sites_in_openmp(stays->sites, leaf) &&
                           seen_again > run->stay.to + LEAST_STAY * stays->pace.period;
    const bool is_stay = (has_slept || run->samples >= LEAST_STAY) && !is_cut(stays, &run->stay);
    run->stay.to = has_slept ? seen_again - stays->pace.period : run->stay.to;
    run->samples = 0;
    return is_stay ? vec_push(&stays->all, run->stay) : NULL;
}

static struct error *find_stays(struct stays *stays, const sample_vec *samples)
{
    const struct profile *profile = stays->sites->profile;
    AUTO_VEC VEC(struct run) runs = {0};
    TRY(vec_extend(&runs, profile->threads.len, 0));
    vec_for_each (sample, samples) {
        const uint32_t thread = task_thread_id(profile, sample->task);
        const uint32_t entry = outer_entry(stays, sample->stack);
        struct run *run = &runs.at[thread];
        stays->calls.at[thread] |= entry != NO_ID;
        if (profile->events.at[sample->event].flags & EVENT_WAITS || sample->burst)
            continue;
        if (run->samples &&
            (entry == NO_ID || sample->time > run->stay.to + 2 * stays->pace.period ||
             profile->stacks.at[entry].parent != profile->stacks.at[run->stay.entry].parent))
            TRY(end_run(stays, run, sample->time));
        if (entry != NO_ID && !run->samples++)
            run->stay = (struct stay){.from = sample->time, .thread = thread, .entry = entry};
        run->stay.to = sample->time;
        run->last_stack = sample->stack;
    }
    vec_for_each (run, &runs)
        TRY(end_run(stays, run, UINT64_MAX));
    vec_for_each (wait, &profile->waits) {
        const struct stay stay = {wait->from, wait->from + wait->span,
                                  task_thread_id(profile, wait->task),
                                  outer_entry(stays, wait->stack)};
        stays->calls.at[stay.thread] |= stay.entry != NO_ID;
        if (stay.entry != NO_ID && wait_is_single(wait) && !is_cut(stays, &stay))
            TRY(vec_push(&stays->all, stay));
    }
    return NULL;
}

static int compare_stays(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->from, b->from);
}

struct error *stays_init(struct stays *stays, const struct call_sites *sites,
                         const sample_vec *samples, struct pace pace)
{
    *stays = (struct stays){.sites = sites, .pace = pace};
    TRY(vec_extend(&stays->calls, sites->profile->threads.len, 0));
    TRY(find_stays(stays, samples));
    vec_sort(&stays->all, compare_stays);
    return NULL;
}

void stays_deinit(struct stays *stays)
{
    vec_free(&stays->all);
    vec_free(&stays->calls);
}

uint32_t stays_entry_at(const struct stays *stays, uint32_t thread, uint64_t time)
{
    if (!stays->all.len)
        return NO_ID;
    const size_t first = thread ? vec_upper_bound(&stays->all, thread, thread - 1) : 0;
    const struct {
        const struct stay *at;
        size_t len;
    } own = {stays->all.at + first, vec_upper_bound(&stays->all, thread, thread) - first};
    const size_t before = vec_upper_bound(&own, from, time);
    return before && time <= own.at[before - 1].to ? own.at[before - 1].entry : NO_ID;
}
