/* The engine for -a and -C: a meter on each CPU, whatever runs there. */
#include "record/counts/counts.h"
#include "record/counts/meter.h"

struct cpu_state {
    struct meter_plan plan;
    VEC(struct meter *) meters; /* as the watch lists its chosen CPUs */
};

static struct error *open_cpus(struct counts *counts)
{
    struct cpu_state *state = counts->state = calloc(1, sizeof(*state));
    TRY_ALLOC(state);
    const int_vec *cpus = &counts->setup.watch->chosen_cpus;
    TRY(meter_plan_init(&state->plan, counts->setup.events));
    TRY(vec_extend(&state->meters, cpus->len, 0));
    for (size_t i = 0; i < cpus->len; i++) {
        struct meter_place place = {.tid = -1, .cpu = cpus->at[i], .start = METER_LATER};
        TRY(meter_create(&state->plan, place, &state->meters.at[i]));
    }
    return NULL;
}

static void enable_cpus(struct counts *counts, bool enable)
{
    struct cpu_state *state = counts->state;
    vec_for_each (meter, &state->meters)
        meter_enable(*meter, enable);
}

static struct error *finish_cpus(struct counts *counts)
{
    struct cpu_state *state = counts->state;
    for (size_t i = 0; i < state->meters.len; i++) {
        AUTO_FREE struct reading *readings = calloc(counts->events.len, sizeof(*readings));
        TRY_ALLOC(readings);
        TRY(meter_add_to(state->meters.at[i], readings));
        uint32_t cpu = (uint32_t)counts->setup.watch->chosen_cpus.at[i];
        TRY(counts_add_rows(counts, COUNT_OF_CPU, cpu, readings, COUNT_EXACT));
    }
    return NULL;
}

static void close_cpus(struct counts *counts)
{
    AUTO_FREE struct cpu_state *state = counts->state;
    if (!state)
        return;
    vec_for_each (meter, &state->meters)
        meter_destroy(*meter);
    vec_free(&state->meters);
    meter_plan_deinit(&state->plan);
}

const struct counts_engine cpu_engine = {
    .name = "cpus",
    .open = open_cpus,
    .enable = enable_cpus,
    .finish = finish_cpus,
    .close = close_cpus,
};
