#include "analysis/threading/serial_hint.h"

#include "analysis/threading/own_code.h"
#include "analysis/weighting/concurrency.h"

enum { FEWEST_SAMPLES = 200, LEAST_GAIN = 10, NEAR = 2 }; /* the last two in percentage points */

struct times {
    double cpu, elapsed;
};

struct routine_times {
    struct times total;
    uint32_t counted_for; /* the last leaf, so that recursion counts once */
    uint32_t height;      /* the fewest frames between it and a leaf */
};

struct leaf {
    uint32_t call;
    struct times times;
};

typedef VEC(struct leaf) leaf_vec;
typedef VEC(struct routine_times) routine_times_vec;

static struct error *add_leaves(const struct view *view, const struct cpu_clock *clock,
                                struct sample_store *store, leaf_vec *leaves, struct times *whole)
{
    sample_vec *samples = &store->samples;
    AUTO_VEC float_vec parts = {0};
    CLEANUP(id_map_deinit) struct id_map leaf_of = {0};
    TRY(concurrency_find(view->profile, clock, &store->spinning, samples, &parts));
    for (size_t i = 0; i < samples->len; i++) {
        uint32_t call = view->graph->call_of_stack.at[samples->at[i].stack];
        double time = (double)cpu_clock_time(clock, &samples->at[i]);
        struct leaf *leaf;
        TRY(id_map_item(&leaf_of, leaves, call, &leaf, (struct leaf){.call = call}));
        leaf->times.cpu += time;
        leaf->times.elapsed += time * parts.at[i];
        whole->cpu += time;
        whole->elapsed += time * parts.at[i];
    }
    return NULL;
}

static void add_to_callers(const struct call_graph *graph, const struct leaf *leaf,
                           routine_times_vec *routines)
{
    enum { MOST_FRAMES = 256 };
    for (uint32_t call = leaf->call, height = 0; call >= STACK_ROOTS && height < MOST_FRAMES;
         call = graph->calls.at[call].parent, height++) {
        struct routine_times *routine = &routines->at[graph->calls.at[call].routine];
        if (routine->counted_for == leaf->call)
            continue;
        routine->height = routine->counted_for ? MIN(routine->height, height) : height;
        routine->counted_for = leaf->call;
        routine->total.cpu += leaf->times.cpu;
        routine->total.elapsed += leaf->times.elapsed;
    }
}

static struct serial_hint shares_of(const routine_times_vec *routines, uint32_t id,
                                    struct times whole)
{
    return (struct serial_hint){.routine = id,
                                .cpu_share = 100 * routines->at[id].total.cpu / whole.cpu,
                                .elapsed_share =
                                    100 * routines->at[id].total.elapsed / whole.elapsed};
}

/* The callers of a serial function gain as much as it does, so of the near equals the innermost. */
static void choose(const struct call_graph *graph, const routine_times_vec *routines,
                   struct times whole, struct serial_hint *hint)
{
    double most = 0;
    for (int round = 0; round < 2; round++) {
        for (uint32_t id = 0; id < routines->len; id++) {
            struct serial_hint shares = shares_of(routines, id, whole);
            double gain = shares.elapsed_share - shares.cpu_share;
            if (gain < LEAST_GAIN || !routine_is_own(&graph->routines.at[id]))
                continue;
            most = MAX(most, gain);
            if (round && gain + NEAR >= most &&
                (hint->routine == NO_ID ||
                 routines->at[id].height < routines->at[hint->routine].height))
                *hint = shares;
        }
    }
}

struct error *serial_hint_find(const struct view *view, struct sample_store *store,
                               struct serial_hint *hint)
{
    const struct filter *filter = &view->options.filter;
    struct cpu_clock clock;
    *hint = (struct serial_hint){.routine = NO_ID};
    if (view->profile->threads.len < 2 || filter_selects_threads(filter) ||
        filter_narrows_samples(filter) || view_event_is(view, EVENT_WAITS) ||
        !view->profile->sources.at[0].end || !cpu_clock_init(&clock, view->profile, view->event))
        return NULL;
    sample_store_select(store, view->event);
    if (store->samples.len < FEWEST_SAMPLES)
        return NULL;
    AUTO_VEC leaf_vec leaves = {0};
    AUTO_VEC routine_times_vec routines = {0};
    struct times whole = {0};
    TRY(add_leaves(view, &clock, store, &leaves, &whole));
    TRY(vec_extend(&routines, view->graph->routines.len, 0));
    vec_for_each (leaf, &leaves)
        add_to_callers(view->graph, leaf, &routines);
    if (whole.elapsed > 0)
        choose(view->graph, &routines, whole, hint);
    return NULL;
}
