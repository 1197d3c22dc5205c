/* The `births` engine, for threads that cannot report their own counts: on most kernels, and on any
 * if they outlive the run or its interval. It never stops or signals a thread.
 *
 * Each event is counted twice. A family on each watched thread gives the totals. Each thread also
 * has a counter set of its own, which gives its row: from the start if it was there, and otherwise
 * from just after its birth (birth_watch.h). The totals less the rows are what late threads did
 * before that. A row is exact if its thread had not run yet, or if nothing at all was missed. */
#include "events/pmu_capacity.h"
#include "record/sources/counts/birth_watch.h"
#include "record/sources/counts/engines.h"
#include "record/sources/counts/thread_counters.h"

struct births_state {
    struct counter_plan plan;
    struct thread_counters families, own;
    struct birth_watch *watch;
    bool any_late;
    VEC(struct reading) assigned; /* by event: the rows and remainders of earlier intervals */
    VEC(struct reading) totals;   /* by event: the families' gains, at their last read */
};

static struct error *open_births(struct counts *counts)
{
    struct births_state *state = counts->state = calloc(1, sizeof(*state));
    TRY_ALLOC(state);
    state->own = state->families = (struct thread_counters){.counts = counts, .plan = &state->plan};
    state->families.inherit = true;
    TRY(vec_extend(&state->assigned, counts->events.len, 0));
    TRY(vec_extend(&state->totals, counts->events.len, 0));
    return counter_plan_init(&state->plan, counts->context->events);
}

static struct error *attach(struct counts *counts, pid_t tid)
{
    struct births_state *state = counts->state;
    TRY(thread_counters_attach(&state->families, tid));
    thread_counters_find(&state->families, tid)->shared = true;
    return thread_counters_attach(&state->own, tid);
}

static struct error *detach(struct counts *counts, pid_t tid)
{
    struct births_state *state = counts->state;
    TRY(thread_counters_detach(&state->families, tid));
    return thread_counters_detach(&state->own, tid);
}

/* Whatever a thread's own counters have must be in the totals, so the families start first and
 * stop last. */
static struct error *start(struct counts *counts)
{
    struct births_state *state = counts->state;
    vec_for_each (thread, pipeline_threads(counts->context->pipeline)) {
        pid_t tid = (pid_t)counts_thread(counts, *thread)->tid;
        if (!thread_counters_find(&state->own, tid)) /* it was born during the attach */
            TRY(thread_counters_attach(&state->own, tid));
    }
    TRY(thread_counters_start(&state->families));
    TRY(thread_counters_start(&state->own));
    return birth_watch_create(counts->context->rings, &state->plan, !counts->enabled,
                              !counts->context->options->off, &state->watch);
}

static void enable(struct counts *counts, bool enable)
{
    struct births_state *state = counts->state;
    if (enable)
        thread_counters_enable(&state->families, true);
    thread_counters_enable(&state->own, enable);
    birth_watch_enable(state->watch, enable);
    if (!enable)
        thread_counters_enable(&state->families, false);
}

static struct error *see_record(struct counts *counts, const struct record *record)
{
    struct births_state *state = counts->state;
    state->any_late |= record->type == RECORD_GAP;
    if (!state->watch || (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT))
        return NULL;
    uint32_t thread = pipeline_find_thread(counts->context->pipeline, record->tid);
    struct thread_counter *counter = thread_counters_find(&state->own, (pid_t)record->tid);
    if (record->type == PERF_RECORD_EXIT)
        return counter && counter->thread == thread ? thread_counter_close(&state->own, counter)
                                                    : NULL;
    struct newborn born = birth_watch_take(state->watch, record);
    TRY(thread_counters_add(&state->own, (pid_t)born.tid, thread, born.set, &counter));
    memset(counter->lacking, born.late, counts->events.len);
    state->any_late |= born.late;
    return NULL;
}

static struct error *read_totals(struct counts *counts, struct reading *totals)
{
    struct births_state *state = counts->state;
    TRY(thread_counters_read(&state->families));
    memset(totals, 0, counts->events.len * sizeof(*totals));
    thread_counters_add_gains(&state->families, totals);
    return NULL;
}

/* Reads the threads' counters, and the totals after them. Threads that run meanwhile can only widen
 * the difference, so where there is none, nothing has been missed. */
static struct error *read_and_prove(struct counts *counts)
{
    struct births_state *state = counts->state;
    TRY(thread_counters_read(&state->own));
    if (!state->any_late)
        return NULL;
    AUTO_FREE struct reading *totals = calloc(2 * counts->events.len, sizeof(*totals));
    TRY_ALLOC(totals);
    struct reading *unreported = totals + counts->events.len;
    TRY(read_totals(counts, totals));
    thread_counters_add_gains(&state->own, unreported);
    for (uint32_t event = 0; event < counts->events.len; event++) {
        const struct event_counts *sums = &counts->events.at[event];
        uint64_t found =
            state->assigned.at[event].value + sums->rows.value + unreported[event].value;
        vec_for_each (counter, &state->own.all)
            (*counter)->lacking[event] &=
                found != totals[event].value || reading_multiplexed(&totals[event]);
    }
    return NULL;
}

/* A thread that has ended gets its row now, so this is its last chance of a proof. */
static struct error *review(struct counts *counts, thread_set *needed)
{
    enum { FEW_THREADS = 256 }; /* reading a running thread's counters interrupts it */
    struct births_state *state = counts->state;
    size_t open = 0;
    bool wanted = false;
    vec_for_each (counter, &state->own.all) {
        open += (*counter)->set != NULL;
        wanted |= !(*counter)->set && memchr((*counter)->lacking, true, counts->events.len);
    }
    if (wanted && open <= FEW_THREADS)
        TRY(read_and_prove(counts));
    return thread_counters_review(&state->own, needed);
}

/* The totals are read before the drain, and so before the rows. Their difference is then never more
 * than was missed; what it lacks goes to a later interval. */
static struct error *read_before_cut(struct counts *counts)
{
    return read_totals(counts, ((struct births_state *)counts->state)->totals.at);
}

/* Two counters of a clock, or of cycles, do not start and stop at the very same moments. */
static bool is_overdrawn(const struct counts *counts, uint32_t event, uint64_t found,
                         uint64_t total)
{
    const struct event_spec *spec = &counts->context->events->at[event];
    return found > total + (event_is_clock(spec) || event_uses_pmu(spec) ? total / 100 : 0);
}

static struct error *find_rest(struct counts *counts, uint32_t event)
{
    struct births_state *state = counts->state;
    struct event_counts *sums = &counts->events.at[event];
    const struct reading *total = &state->totals.at[event];
    struct reading *assigned = &state->assigned.at[event];
    reading_add(assigned, &sums->rows);
    sums->overdrawn = !counts->cutting && !reading_multiplexed(total) &&
                      is_overdrawn(counts, event, assigned->value, total->value);
    /* With no thread late, the families have more only because they started first. */
    if (!state->any_late)
        return NULL;
    sums->rest = reading_less(total, assigned);
    if (!reading_multiplexed(total))
        sums->rest.enabled = sums->rest.running;
    reading_add(assigned, &sums->rest);

    /* The marks say enough of a few page faults at the start of each thread. */
    if (sums->rest.value <= MAX(sums->rows.value / 20, 1000))
        return NULL;
    return warnings_add(counts->context->warnings, WARNING_COUNTS_INCOMPLETE,
                        "new threads ran for a moment before they had counters, so rows with > are "
                        "lower bounds and the remainder has the rest; --counts trace holds each "
                        "thread until then");
}

static struct error *cut(struct counts *counts)
{
    struct births_state *state = counts->state;
    TRY(read_and_prove(counts));
    vec_for_each (counter, &state->own.all)
        TRY(thread_counter_report(&state->own, *counter));
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(find_rest(counts, event));
    return NULL;
}

static struct error *finish(struct counts *counts)
{
    TRY(read_before_cut(counts));
    return cut(counts);
}

static void close_births(struct counts *counts)
{
    AUTO_FREE struct births_state *state = counts->state;
    if (!state)
        return;
    birth_watch_destroy(state->watch);
    thread_counters_deinit(&state->own);
    thread_counters_deinit(&state->families);
    counter_plan_deinit(&state->plan);
    vec_free(&state->assigned);
    vec_free(&state->totals);
}

const struct counts_engine births_engine = {
    .name = "births",
    .watches_births = true,
    .open = open_births,
    .attach = attach,
    .detach = detach,
    .start = start,
    .enable = enable,
    .see_record = see_record,
    .read = read_before_cut,
    .review = review,
    .cut = cut,
    .finish = finish,
    .close = close_births,
};

static struct error *add_to_demand(event_demand *demand, const struct event_spec *spec, int times)
{
    bool takes_slot = event_uses_pmu(spec) || spec->parts.at[0].attr.type == PERF_TYPE_BREAKPOINT;
    for (int i = 0; takes_slot && i < times; i++)
        TRY(vec_push(demand, spec));
    return NULL;
}

struct error *births_engine_if_fitting(const struct source_context *context,
                                       const struct counts_engine **engine)
{
    AUTO_VEC event_demand demand = {0};
    for (size_t id = 0; id < context->events->len; id++) {
        bool sampled = context->description->events.at[id].flags & EVENT_SAMPLED;
        if (!context->events->at[id].unavailable)
            TRY(add_to_demand(&demand, &context->events->at[id], 2 + sampled));
    }
    bool fits = true;
    if (demand.len)
        TRY(demand_fits(&demand, false, &fits));
    *engine = fits ? &births_engine : &family_engine;
    if (fits)
        return NULL;
    return warnings_add(context->warnings, WARNING_NO_THREAD_ROWS,
                        "the CPU has no room to count each event for the totals and for each "
                        "thread, so threads that start others share a row with them; name fewer "
                        "events, or use --counts trace");
}
