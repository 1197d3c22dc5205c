/* The engines that have only an inherited counter set on each watched thread. The totals are exact.
 * A thread that starts nothing has an exact row too, and the others share the rest. */
#include "record/sources/counts/engines.h"
#include "record/sources/counts/thread_counters.h"

struct family_state {
    struct counter_plan plan;
    struct thread_counters families;
};

static struct thread_counters *families_of(const struct counts *counts)
{
    return &((struct family_state *)counts->state)->families;
}

static struct error *attach(struct counts *counts, pid_t tid)
{
    TRY(thread_counters_attach(families_of(counts), tid));
    thread_counters_find(families_of(counts), tid)->shared = counts->rest_use == REST_NOT_SHOWN;
    return NULL;
}

static struct error *detach(struct counts *counts, pid_t tid)
{
    return thread_counters_detach(families_of(counts), tid);
}

static struct error *open_families(struct counts *counts)
{
    struct family_state *state = counts->state = calloc(1, sizeof(*state));
    TRY_ALLOC(state);
    counts->rest_use = counts->engine == &totals_engine ? REST_NOT_SHOWN : REST_ESTIMATED;
    state->families = (struct thread_counters){
        .counts = counts, .plan = &state->plan, .inherit = counts->context->watch->inherit};
    return counter_plan_init(&state->plan, counts->context->events);
}

static struct error *start(struct counts *counts)
{
    return thread_counters_start(families_of(counts));
}

static void enable(struct counts *counts, bool enable)
{
    thread_counters_enable(families_of(counts), enable);
}

static struct error *see_record(struct counts *counts, const struct record *record)
{
    struct thread_counters *families = families_of(counts);
    if (record->type == RECORD_GAP) { /* a birth may be among the lost records */
        vec_for_each (family, &families->all)
            (*family)->shared |= families->inherit;
    }
    struct thread_counter *parent = record->type == PERF_RECORD_FORK && families->inherit
                                        ? thread_counters_find(families, (pid_t)record->parent.tid)
                                        : NULL;
    if (parent)
        parent->shared = true;
    return NULL;
}

static struct error *read_families(struct counts *counts)
{
    return thread_counters_read(families_of(counts));
}

static struct error *review(struct counts *counts, thread_set *needed)
{
    return thread_counters_review(families_of(counts), needed);
}

static struct error *add_to_rest(struct counts *counts, struct thread_counter *family)
{
    for (uint32_t event = 0; event < counts->events.len; event++) {
        struct reading gain = reading_less(&family->seen[event], &family->reported[event]);
        reading_add(&counts->events.at[event].rest, &gain);
        family->reported[event] = family->seen[event];
    }
    uint32_t thread = family->thread;
    family->thread = NO_ID;
    /* Its earlier rows are no longer all of its count. */
    return thread != NO_ID && family->has_rows ? counts_doubt_rows(counts, thread) : NULL;
}

static struct error *cut(struct counts *counts)
{
    vec_for_each (family, &families_of(counts)->all) {
        if ((*family)->shared && (*family)->thread != NO_ID)
            counts_clear_row(counts, (*family)->thread);
        TRY((*family)->shared ? add_to_rest(counts, *family)
                              : thread_counter_report(families_of(counts), *family));
    }
    return NULL;
}

static struct error *finish(struct counts *counts)
{
    TRY(read_families(counts));
    return cut(counts);
}

static void close_families(struct counts *counts)
{
    AUTO_FREE struct family_state *state = counts->state;
    if (!state)
        return;
    thread_counters_deinit(&state->families);
    counter_plan_deinit(&state->plan);
}

#define FAMILY_ENGINE(its_name)                                                                    \
    {                                                                                              \
        .name = (its_name), .open = open_families, .attach = attach, .detach = detach,             \
        .start = start, .enable = enable, .see_record = see_record, .read = read_families,         \
        .review = review, .cut = cut, .finish = finish, .close = close_families                    \
    }

const struct counts_engine family_engine = FAMILY_ENGINE("family");
const struct counts_engine totals_engine = FAMILY_ENGINE("off");
