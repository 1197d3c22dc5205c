/* The engine for -a and -C: a counter set on each CPU, whatever runs there. */
#include "record/sources/counts/counter_set.h"
#include "record/sources/counts/engines.h"

struct cpu_state {
    struct counter_plan plan;
    VEC(struct counter_set *) sets; /* as the watch lists its chosen CPUs */
    VEC(struct reading) reported;   /* by counter set and event: what is in rows already */
};

static struct error *open_cpus(struct counts *counts)
{
    struct cpu_state *state = counts->state = calloc(1, sizeof(*state));
    TRY_ALLOC(state);
    const int_vec *cpus = &counts->context->watch->chosen_cpus;
    TRY(counter_plan_init(&state->plan, counts->context->events));
    TRY(vec_extend(&state->sets, cpus->len, 0));
    TRY(vec_extend(&state->reported, cpus->len * counts->events.len, 0));
    for (size_t i = 0; i < cpus->len; i++) {
        struct counter_scope scope = {.tid = -1, .cpu = cpus->at[i], .start = COUNT_FROM_ENABLE};
        TRY(counter_set_create(&state->plan, scope, &state->sets.at[i]));
    }
    return NULL;
}

static void enable_cpus(struct counts *counts, bool enable)
{
    struct cpu_state *state = counts->state;
    vec_for_each (set, &state->sets)
        counter_set_enable(*set, enable);
}

/* A CPU's samples go on for the last steps of a thread, after the record of its exit. */
static struct error *review_cpus(struct counts *counts, thread_set *needed)
{
    uint64_t lately = source_now(counts->context) - 2 * NS_PER_S;
    vec_for_each (id, pipeline_threads(counts->context->pipeline))
        needed->at[*id] |= counts_thread(counts, *id)->end > lately;
    return NULL;
}

static struct error *add_cpu_rows(struct counts *counts)
{
    struct cpu_state *state = counts->state;
    for (size_t i = 0; i < state->sets.len; i++) {
        AUTO_FREE struct reading *readings = calloc(counts->events.len, sizeof(*readings));
        TRY_ALLOC(readings);
        TRY(counter_set_add_to(state->sets.at[i], readings));
        uint32_t cpu = (uint32_t)counts->context->watch->chosen_cpus.at[i];
        TRY(counts_add_gains(counts, COUNT_OF_CPU, cpu, readings,
                             &state->reported.at[i * counts->events.len]));
    }
    return NULL;
}

static void close_cpus(struct counts *counts)
{
    AUTO_FREE struct cpu_state *state = counts->state;
    if (!state)
        return;
    vec_for_each (set, &state->sets)
        counter_set_destroy(*set);
    vec_free(&state->sets);
    vec_free(&state->reported);
    counter_plan_deinit(&state->plan);
}

const struct counts_engine cpu_engine = {
    .name = "cpus",
    .per_cpu = true,
    .of_cpus = true,
    .open = open_cpus,
    .enable = enable_cpus,
    .review = review_cpus,
    .cut = add_cpu_rows,
    .finish = add_cpu_rows,
    .close = close_cpus,
};
