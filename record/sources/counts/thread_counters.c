#include "record/sources/counts/thread_counters.h"

#include "base/text.h"

struct error *thread_counters_add(struct counts *counts, pid_t tid, uint32_t thread,
                                  struct thread_counter **result)
{
    struct thread_counters *counters = counts->state;
    TRY(vec_reserve(&counters->all, counters->all.len + 1));
    struct thread_counter *counter =
        calloc(1, sizeof(*counter) + 3 * counts->events.len * sizeof(struct reading));
    TRY_ALLOC(counter);
    counter->seen = counter->readings + counts->events.len;
    counter->reported = counter->seen + counts->events.len;
    counter->tid = tid;
    counter->thread = thread;
    *result = counters->all.at[counters->all.len++] = counter;
    return id_map_put(&counters->single_at, (uint64_t)tid, (uint32_t)counters->all.len - 1);
}

static struct error *close_counter_set(struct thread_counter *counter)
{
    if (!counter->set)
        return NULL;
    struct error *error = counter_set_add_to(counter->set, counter->readings);
    counter_set_destroy(TAKE(counter->set));
    return error;
}

struct error *thread_counters_install(struct counts *counts, struct thread_counter *counter,
                                      bool family, enum counter_start start)
{
    struct thread_counters *counters = counts->state;
    TRY(close_counter_set(counter));
    counter->family = family;
    if (family)
        id_map_remove(&counters->single_at, (uint64_t)counter->tid);
    struct counter_scope scope = {counter->tid, -1, family,
                                  counts->enabled ? start : COUNT_FROM_ENABLE};
    return counter_set_create(&counters->plan, scope, &counter->set);
}

struct thread_counter *thread_counters_find(const struct counts *counts, pid_t tid)
{
    const struct thread_counters *counters = counts->state;
    uint32_t at = id_map_get(&counters->single_at, (uint64_t)tid);
    return at == NO_ID ? NULL : counters->all.at[at];
}

struct error *thread_counters_renumber(struct counts *counts, struct thread_counter *counter,
                                       pid_t tid)
{
    struct thread_counters *counters = counts->state;
    uint32_t at = id_map_get(&counters->single_at, (uint64_t)counter->tid);
    id_map_remove(&counters->single_at, (uint64_t)counter->tid);
    counter->tid = tid;
    return id_map_put(&counters->single_at, (uint64_t)tid, at);
}

static struct error *read_counter(const struct counts *counts, struct thread_counter *counter)
{
    memcpy(counter->seen, counter->readings, counts->events.len * sizeof(struct reading));
    return counter->set ? counter_set_add_to(counter->set, counter->seen) : NULL;
}

/* Passes on what it has gained up to its last read. */
static struct error *report_gains(struct counts *counts, struct thread_counter *counter)
{
    if (!counter->shared && counts->rest_use != REST_NOT_SHOWN) {
        counter->has_rows = true;
        return counts_add_gains(counts, COUNT_OF_THREAD, counter->thread, counter->seen,
                                counter->reported, counter->status);
    }
    for (uint32_t event = 0; event < counts->events.len; event++) {
        struct reading gain = reading_less(&counter->seen[event], &counter->reported[event]);
        reading_add(&counts->events.at[event].rest, &gain);
        counter->reported[event] = counter->seen[event];
    }
    if (!counter->has_rows)
        return NULL;
    counter->has_rows = false;
    return counts_doubt_rows(counts, counter->thread); /* they are no longer all of its count */
}

static struct error *close_counter(struct counts *counts, size_t at)
{
    struct thread_counters *counters = counts->state;
    struct thread_counter *counter = counters->all.at[at];
    TRY(read_counter(counts, counter));
    TRY(report_gains(counts, counter));
    struct thread_counter *last = counters->all.at[at] = counters->all.at[--counters->all.len];
    struct error *error =
        last->family ? NULL : id_map_put(&counters->single_at, (uint64_t)last->tid, (uint32_t)at);
    if (!counter->family)
        id_map_remove(&counters->single_at, (uint64_t)counter->tid);
    counter_set_destroy(counter->set);
    free(counter);
    return error;
}

struct error *thread_counters_settle(struct counts *counts, struct thread_counter *counter)
{
    const struct thread_counters *counters = counts->state;
    return close_counter(counts, id_map_get(&counters->single_at, (uint64_t)counter->tid));
}

struct error *thread_counters_open(struct counts *counts, bool families)
{
    const struct watch *watch = counts->context->watch;
    struct thread_counters *counters = counts->state = calloc(1, sizeof(*counters));
    TRY_ALLOC(counters);
    TRY(counter_plan_init(&counters->plan, counts->context->events));
    vec_for_each (tid, &watch->tasks) {
        struct thread_counter *counter;
        TRY(thread_counters_add(counts, *tid, NO_ID, &counter));
        TRY(thread_counters_install(counts, counter, families,
                                    watch->start_at_exec ? COUNT_FROM_EXEC : COUNT_FROM_NOW));
    }
    return NULL;
}

struct error *thread_counters_start(struct counts *counts)
{
    struct thread_counters *counters = counts->state;
    vec_for_each (counter, &counters->all) {
        (*counter)->thread =
            pipeline_find_thread(counts->context->pipeline, (uint32_t)(*counter)->tid);
        if ((*counter)->thread == NO_ID)
            return error_new(ERROR_FAILED, "thread %d is unknown", (*counter)->tid);
    }
    return NULL;
}

void thread_counters_enable(struct counts *counts, bool enable)
{
    struct thread_counters *counters = counts->state;
    vec_for_each (counter, &counters->all) {
        if ((*counter)->set)
            counter_set_enable((*counter)->set, enable);
    }
}

struct error *thread_counters_read(struct counts *counts)
{
    struct thread_counters *counters = counts->state;
    vec_for_each (counter, &counters->all)
        TRY(read_counter(counts, *counter));
    return NULL;
}

/* The kernel tells of a birth before the tracer has dealt with it. */
static bool awaits_counter(const struct thread_info *thread)
{
    return procfs_status((pid_t)thread->tid).tracer == getpid();
}

/* Finds the counter set over each thread that has neither a thread counter nor a row. `needed` is
 * NULL once the tracer has let go. */
static struct error *find_families(struct counts *counts, thread_set *needed)
{
    struct thread_counters *counters = counts->state;
    const id_vec *threads = pipeline_threads(counts->context->pipeline);
    AUTO_VEC VEC(struct thread_counter *) head_of = {0};
    vec_for_each (id, threads)
        TRY(vec_extend(&head_of, *id + (size_t)1, 0));
    vec_for_each (counter, &counters->all) {
        head_of.at[(*counter)->thread] = *counter;
        (*counter)->in_use = (*counter)->family && counts_may_lack_threads(counts);
        (*counter)->shared |= (*counter)->in_use;
    }
    counters->strays = 0;
    for (size_t i = 0; i < threads->len; i++) {
        uint32_t id = threads->at[i];
        const struct thread_info *thread = counts_thread(counts, id);
        uint32_t parent = thread->parent;
        if (head_of.at[id] || counts_has_row(counts, id) || parent == NO_ID)
            continue;
        struct thread_counter *head = head_of.at[id] = head_of.at[parent];
        if (head && head->family) {
            head->shared = true;
            head->in_use |= !thread->end;
        } else if (needed && awaits_counter(thread)) {
            needed->at[id] = true;
        } else {
            ++*(thread->end ? &counters->escaped : &counters->strays);
        }
    }
    return NULL;
}

/* The tracer settles its own threads. Any other thread counter is done with once all under it have
 * gone.
 */
struct error *thread_counters_review(struct counts *counts, thread_set *needed)
{
    struct thread_counters *counters = counts->state;
    TRY(find_families(counts, needed));
    for (size_t at = counters->all.len; at-- > 0;) {
        const struct thread_counter *counter = counters->all.at[at];
        bool traced = counts->engine->traces && !counter->family;
        bool ended = counts_thread(counts, counter->thread)->end;
        if (ended && !traced && !counter->in_use)
            TRY(close_counter(counts, at));
        else
            needed->at[counter->thread] = true;
    }
    return NULL;
}

void thread_counters_forget(struct counts *counts, const thread_set *needed)
{
    struct thread_counters *counters = counts->state;
    vec_for_each (counter, &counters->all) {
        if (counts_has_row(counts, (*counter)->thread)) /* in an interval that has ended */
            counts->has_row.at[(*counter)->thread] = false;
    }
}

static struct error *report_escapes(struct counts *counts, size_t escaped)
{
    if (!escaped)
        return NULL;
    counts->incomplete = true;
    return warnings_add(counts->context->warnings, WARNING_COUNTS_INCOMPLETE,
                        "threads that cannot be traced, such as io_uring's workers, were "
                        "not counted (%s of them); --counts off gives whole totals",
                        text_count(escaped).text);
}

struct error *thread_counters_cut(struct counts *counts)
{
    struct thread_counters *counters = counts->state;
    vec_for_each (counter, &counters->all)
        TRY(report_gains(counts, *counter));
    size_t escaped = counters->escaped + counters->strays;
    counters->escaped = 0;
    return report_escapes(counts, escaped);
}

struct error *thread_counters_finish(struct counts *counts)
{
    TRY(find_families(counts, NULL));
    TRY(thread_counters_read(counts));
    return thread_counters_cut(counts);
}

void thread_counters_close(struct counts *counts)
{
    AUTO_FREE struct thread_counters *counters = counts->state;
    if (!counters)
        return;
    vec_for_each (counter, &counters->all) {
        counter_set_destroy((*counter)->set);
        free(*counter);
    }
    vec_free(&counters->all);

    id_map_deinit(&counters->single_at);
    counter_plan_deinit(&counters->plan);
}
