#include "analysis/pools/joining.h"

#include "analysis/pools/serial_sites.h"
#include "base/buffer.h"

struct joining {
    struct profile *profile;
    struct call_sites sites;
    struct sightings sightings;
    struct id_map joined; /* by site and stack */
    id_vec path;
};

static void joining_deinit(struct joining *joining)
{
    call_sites_deinit(&joining->sites);
    sightings_deinit(&joining->sightings);
    id_map_deinit(&joining->joined);
    vec_free(&joining->path);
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

struct error *pools_join(struct profile *profile, const struct pool_roles *roles,
                         sample_vec *samples, struct joined_samples *joined)
{
    CLEANUP(joining_deinit) struct joining joining = {.profile = profile};
    TRY(call_sites_init(&joining.sites, profile, roles));
    TRY(sightings_init(&joining.sightings, &joining.sites, samples));
    TRY(serial_sites_drop(&joining.sightings, samples));
    vec_for_each (sample, samples) {
        const struct served_call call =
            sightings_call_of(&joining.sightings, sample->task, sample->stack, sample->time);
        const uint32_t body = joining.sites.places.at[sample->stack].bodies[0];
        if (call.site == NO_ID) {
            joined->unseen += body != NO_ID;
            continue;
        }
        TRY(graft(&joining, call.site, call.body, &sample->stack));
        joined->moved++;
        joined->roles |= 1U << pool_role_at(roles, profile, call.site);
        joined->drawn += call.is_drawn;
    }
    vec_for_each (wait, &profile->waits) {
        const struct served_call call =
            sightings_call_of(&joining.sightings, wait->task, wait->stack, wait->from);
        if (call.site != NO_ID)
            TRY(graft(&joining, call.site, call.body, &wait->stack));
    }
    return NULL;
}

struct error *pools_warn_of_joining(struct profile *profile, const struct joined_samples *joined)
{
    enum { LEAST_UNSEEN = 20 };
    static const char *const names[] = {
        [ROLE_OPENMP] = "OpenMP", [ROLE_TBB] = "TBB", [ROLE_OPENBLAS] = "OpenBLAS"};
    AUTO_BUFFER struct buffer pools = {0};
    for (unsigned role = ROLE_OPENMP; role < ARRAY_SIZE(names); role++) {
        if (joined->roles >> role & 1)
            buffer_printf(&pools, pools.len ? " and %s" : "%s", names[role]);
    }
    if (joined->unseen >= LEAST_UNSEEN && joined->unseen * 20 > joined->moved)
        return warnings_add(&profile->warnings, WARNING_WORKERS_JOINED,
                            "%.0f%% of pool threads' samples of work are not under the calls that "
                            "handed it out, since no caller was sampled then%s",
                            100.0 * (double)joined->unseen /
                                (double)(joined->unseen + joined->moved),
                            profile->waits.len ? "" : "; record with --off-cpu");
    if (!pools.len)
        return buffer_check(&pools);
    return warnings_add(
        &profile->warnings, WARNING_WORKERS_JOINED,
        "the work of %s threads is shown under the calls that handed it out%s; "
        "--own-stacks shows each thread's own stacks",
        buffer_text(&pools),
        joined->drawn * 5 >= joined->moved ? ", by estimate where those are short or overlap" : "");
}
