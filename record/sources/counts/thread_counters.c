#include "record/sources/counts/thread_counters.h"

static size_t event_count(const struct thread_counters *counters)
{
    return counters->counts->events.len;
}

void thread_counters_deinit(struct thread_counters *counters)
{
    vec_for_each (counter, &counters->all) {
        counter_set_destroy((*counter)->set);
        free(*counter);
    }
    vec_free(&counters->all);
    id_map_deinit(&counters->place_of_tid);
}

struct error *thread_counters_add(struct thread_counters *counters, pid_t tid, uint32_t thread,
                                  struct counter_set *set, struct thread_counter **result)
{
    size_t events = event_count(counters);
    AUTO_FREE struct thread_counter *counter =
        calloc(1, sizeof(*counter) + events * (2 * sizeof(struct reading) + sizeof(bool)));
    struct error *error = counter ? vec_push(&counters->all, counter) : error_no_memory();
    if (error) {
        counter_set_destroy(set);
        return error;
    }
    *counter = (struct thread_counter){.set = set,
                                       .tid = tid,
                                       .thread = thread,
                                       .reported = counter->seen + events,
                                       .lacking = (bool *)(counter->seen + 2 * events)};
    *result = TAKE(counter);
    return id_map_put(&counters->place_of_tid, (uint64_t)tid, (uint32_t)counters->all.len - 1);
}

static uint32_t place_of(const struct thread_counters *counters, pid_t tid)
{
    return id_map_get(&counters->place_of_tid, (uint64_t)tid);
}

struct thread_counter *thread_counters_find(const struct thread_counters *counters, pid_t tid)
{
    uint32_t place = place_of(counters, tid);
    return place == NO_ID ? NULL : counters->all.at[place];
}

struct error *thread_counters_renumber(struct thread_counters *counters,
                                       struct thread_counter *counter, pid_t tid)
{
    uint32_t place = place_of(counters, counter->tid);
    id_map_remove(&counters->place_of_tid, (uint64_t)counter->tid);
    counter->tid = tid;
    return id_map_put(&counters->place_of_tid, (uint64_t)tid, place);
}

static struct error *remove_at(struct thread_counters *counters, size_t place)
{
    AUTO_FREE struct thread_counter *counter = counters->all.at[place];
    counter_set_destroy(counter->set);
    if (place_of(counters, counter->tid) == place)
        id_map_remove(&counters->place_of_tid, (uint64_t)counter->tid);
    const struct thread_counter *last = counters->all.at[place] =
        counters->all.at[--counters->all.len];
    if (place_of(counters, last->tid) != counters->all.len)
        return NULL;
    return id_map_put(&counters->place_of_tid, (uint64_t)last->tid, (uint32_t)place);
}

struct error *thread_counters_attach(struct thread_counters *counters, pid_t tid)
{
    const struct counts *counts = counters->counts;
    struct counter_scope scope = {.tid = tid,
                                  .cpu = -1,
                                  .inherit = counters->inherit,
                                  .start = !counts->enabled ? COUNT_FROM_ENABLE
                                           : counts->context->watch->start_at_exec
                                               ? COUNT_FROM_EXEC
                                               : COUNT_FROM_NOW};
    struct counter_set *set;
    struct thread_counter *counter;
    TRY(counter_set_create(counters->plan, scope, &set));
    return thread_counters_add(counters, tid, NO_ID, set, &counter);
}

struct error *thread_counters_detach(struct thread_counters *counters, pid_t tid)
{
    uint32_t place = place_of(counters, tid);
    return place == NO_ID ? NULL : remove_at(counters, place);
}

struct error *thread_counters_start(struct thread_counters *counters)
{
    TRY(thread_counters_read(counters));
    for (size_t place = counters->all.len; place-- > 0;) {
        struct thread_counter *counter = counters->all.at[place];
        memcpy(counter->reported, counter->seen, event_count(counters) * sizeof(struct reading));
        counter->thread =
            pipeline_find_thread(counters->counts->context->pipeline, (uint32_t)counter->tid);
        if (counter->thread == NO_ID && !counter->shared) /* it ended during the attach */
            TRY(remove_at(counters, place));
    }
    return NULL;
}

void thread_counters_enable(const struct thread_counters *counters, bool enable)
{
    vec_for_each (counter, &counters->all) {
        if ((*counter)->set)
            counter_set_enable((*counter)->set, enable);
    }
}

static struct error *read_one(const struct thread_counters *counters,
                              struct thread_counter *counter)
{
    if (!counter->set)
        return NULL;
    memset(counter->seen, 0, event_count(counters) * sizeof(struct reading));
    return counter_set_add_to(counter->set, counter->seen);
}

struct error *thread_counters_read(const struct thread_counters *counters)
{
    vec_for_each (counter, &counters->all)
        TRY(read_one(counters, *counter));
    return NULL;
}

void thread_counters_add_gains(const struct thread_counters *counters, struct reading *sums)
{
    vec_for_each (counter, &counters->all) {
        for (size_t event = 0; event < event_count(counters); event++) {
            struct reading gain =
                reading_less(&(*counter)->seen[event], &(*counter)->reported[event]);
            reading_add(&sums[event], &gain);
        }
    }
}

struct error *thread_counter_close(const struct thread_counters *counters,
                                   struct thread_counter *counter)
{
    TRY(read_one(counters, counter));
    counter_set_destroy(TAKE(counter->set));
    return NULL;
}

struct error *thread_counter_report(const struct thread_counters *counters,
                                    struct thread_counter *counter)
{
    counter->has_rows = true;
    TRY(counts_add_gains(counters->counts, COUNT_OF_THREAD, counter->thread, counter->seen,
                         counter->reported));
    for (uint32_t event = 0; event < event_count(counters); event++) {
        if (counter->lacking[event])
            TRY(counts_doubt_row(counters->counts, counter->thread, event));
        counter->lacking[event] &= !counter->set;
    }
    return NULL;
}

struct error *thread_counters_settle(struct thread_counters *counters, size_t place)
{
    TRY(thread_counter_close(counters, counters->all.at[place]));
    TRY(thread_counter_report(counters, counters->all.at[place]));
    return remove_at(counters, place);
}

struct error *thread_counters_review(struct thread_counters *counters, thread_set *needed)
{
    for (size_t place = counters->all.len; place-- > 0;) {
        const struct thread_counter *counter = counters->all.at[place];
        if (counter->thread == NO_ID)
            continue;
        if (counts_thread(counters->counts, counter->thread)->end && !counter->shared)
            TRY(thread_counters_settle(counters, place));
        else
            needed->at[counter->thread] = true;
    }
    return NULL;
}
