#include "analysis/pools/held_samples.h"

__attribute__((noinline)) static struct error *hold_or_pass(struct held_samples *held,
                                                            const struct sample *sample)
{
    const struct profile *profile = held->profile;
    TRY(pool_roles_update(&held->roles, profile));
    if (!held->roles.has_pool)
        return held->next.add(held->next.context, sample);
    for (uint32_t id = (uint32_t)held->in_pool.len; id <= sample->stack; id++) {
        const bool in_pool =
            id >= STACK_ROOTS && (held->in_pool.at[profile->stacks.at[id].parent] ||
                                  role_is_pool(pool_role_at(&held->roles, profile, id)));
        TRY(vec_push(&held->in_pool, in_pool));
    }
    if (held->in_pool.at[sample->stack] || (held->keeps_order && held->samples.len))
        return vec_push(&held->samples, *sample);
    return held->next.add(held->next.context, sample);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct held_samples *held = context;
    return held->roles.has_pool || held->roles.of_object.len < held->profile->objects.len
               ? hold_or_pass(held, sample)
               : held->next.add(held->next.context, sample);
}

struct sample_sink held_samples_sink(struct held_samples *held)
{
    return (struct sample_sink){.add = add_sample, .context = held};
}

struct error *held_samples_release(const struct held_samples *held)
{
    vec_for_each (sample, &held->samples)
        TRY(held->next.add(held->next.context, sample));
    return NULL;
}

void held_samples_deinit(struct held_samples *held)
{
    pool_roles_deinit(&held->roles);
    vec_free(&held->in_pool);
    vec_free(&held->samples);
}
