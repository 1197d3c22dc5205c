#include "record/sources/counts/counts.h"

#include "record/sources/counts/counter_set.h"

struct error *counts_open(struct counts *counts, const struct counts_engine *engine,
                          const struct source_context *context, size_t ring_size)
{
    *counts = (struct counts){.engine = engine,
                              .context = context,
                              .ring_size = ring_size,
                              .enabled = !context->watch->paused};
    TRY(vec_extend(&counts->events, context->events->len, 0));
    TRY(engine->open(counts));
    vec_for_each (task, &context->watch->tasks) {
        if (engine->attach && *task) /* prof itself is not counted */
            TRY(engine->attach(counts, *task));
    }
    return NULL;
}

struct error *counts_start(struct counts *counts, uint64_t time)
{
    counts->from = time;
    return counts->engine->start ? counts->engine->start(counts) : NULL;
}

void counts_enable(struct counts *counts, bool enable, uint64_t time)
{
    counts->stopped_at = enable ? 0 : time;
    counts->enabled = enable;
    if (counts->engine->enable)
        counts->engine->enable(counts, enable);
}

void counts_close(struct counts *counts)
{
    if (counts->engine)
        counts->engine->close(counts);
    vec_free(&counts->events);
    vec_free(&counts->has_row);
    privileged_execs_deinit(&counts->execs);
    id_map_deinit(&counts->pids_past_exec);
    id_map_deinit(&counts->sampled_at);
    vec_free(&counts->sampled);
    *counts = (struct counts){0};
}

size_t counts_rows_missing(const struct counts *counts)
{
    size_t missing = 0;
    vec_for_each (thread, pipeline_threads(counts->context->pipeline))
        missing += !counts_has_row(counts, *thread);
    return missing;
}

/* Only an event that needs a hardware counter, or is in a group with one, has to take turns. */
static void settle_times(const struct counts *counts, uint32_t event, struct reading *reading)
{
    const struct event_spec *spec = &counts->context->events->at[event];
    vec_for_each (other, counts->context->events) {
        bool together = other == spec || (spec->group && other->group == spec->group);
        if (together && !other->unavailable && event_uses_pmu(other))
            return;
    }
    reading->running = reading->enabled;
}

static enum count_status status_of(const struct reading *reading)
{
    if (!reading_multiplexed(reading))
        return COUNT_EXACT;
    return reading->running ? COUNT_ESTIMATED : COUNT_UNAVAILABLE;
}

static struct error *add_count(struct counts *counts, struct count count, struct reading reading)
{
    const struct thread_info *thread =
        count.owner == COUNT_OF_THREAD ? counts_thread(counts, count.id) : NULL;
    count.from = thread ? MAX(thread->start, counts->from) : counts->from;
    uint64_t end = counts->to ? counts->to : counts->stopped_at;
    count.to = MAX(thread && thread->end ? thread->end : end, count.from);
    const struct event_spec *spec = &counts->context->events->at[count.event];
    bool past_exec = thread ? id_map_get(&counts->pids_past_exec, thread->pid) != NO_ID
                            : counts->pids_past_exec.entries.len > 0;
    if (counts->missed_cpu || spec->some_cores_lack || (spec->function && past_exec))
        count.status = MAX(count.status, COUNT_INCOMPLETE);
    count.enabled = reading.enabled;
    count.running = reading.running;
    return pipeline_add_count(counts->context->pipeline, count);
}

struct error *counts_add_row(struct counts *counts, enum count_owner owner, uint32_t id,
                             uint32_t event, struct reading reading, enum count_status status)
{
    if (owner == COUNT_OF_THREAD) {
        TRY(vec_extend(&counts->has_row, id + 1, 0));
        counts->has_row.at[id] = true;
    }
    settle_times(counts, event, &reading);
    struct count count = {
        .owner = owner, .id = id, .event = event, .status = status, .value = reading.value};
    if (status == COUNT_EXACT) {
        count.status = status_of(&reading);
        count.value = reading_scaled(&reading);
    }
    struct event_counts *sums = &counts->events.at[event];
    reading_add(&sums->rows, &reading);
    sums->scaled_rows += count.value;
    sums->unseen_time += count.status == COUNT_UNAVAILABLE ? reading.enabled : 0;
    return add_count(counts, count, reading);
}

static bool has_counter(const struct counts *counts, enum count_owner owner, uint32_t id,
                        uint32_t event)
{
    const struct event_spec *spec = &counts->context->events->at[event];
    return !spec->unavailable && (owner != COUNT_OF_CPU || event_attr_on(spec, (int)id));
}

/* One moment without a turn on the PMU must not make a long row unavailable, so its time is left
 * for the next interval to scale by. */
struct error *counts_add_gains(struct counts *counts, enum count_owner owner, uint32_t id,
                               const struct reading *readings, struct reading *reported)
{
    for (uint32_t event = 0; event < counts->events.len; event++) {
        if (!has_counter(counts, owner, id, event))
            continue;
        struct reading gain = reading_less(&readings[event], &reported[event]);
        settle_times(counts, event, &gain);
        if (status_of(&gain) == COUNT_UNAVAILABLE && (counts->cutting || reported[event].running)) {
            TRY(counts_add_row(counts, owner, id, event, (struct reading){0}, COUNT_ESTIMATED));
        } else {
            TRY(counts_add_row(counts, owner, id, event, gain, COUNT_EXACT));
            reported[event] = readings[event];
        }
    }
    return NULL;
}

/* A sum has the worst status of its parts. */
static struct error *doubt(struct counts *counts, enum count_owner owner, uint32_t id,
                           uint32_t event)
{
    return add_count(
        counts,
        (struct count){.owner = owner, .id = id, .event = event, .status = COUNT_INCOMPLETE},
        (struct reading){0});
}

struct error *counts_doubt_row(struct counts *counts, uint32_t thread, uint32_t event)
{
    return has_counter(counts, COUNT_OF_THREAD, thread, event)
               ? doubt(counts, COUNT_OF_THREAD, thread, event)
               : NULL;
}

struct error *counts_doubt_rows(struct counts *counts, uint32_t thread)
{
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(counts_doubt_row(counts, thread, event));
    return NULL;
}

struct error *counts_see_sample(struct counts *counts, uint32_t thread, const struct sample *sample)
{
    if (counts->rest_use != REST_ESTIMATED)
        return NULL;

    uint64_t key = pair_key(thread, sample->event), *weight;
    TRY(id_map_item(&counts->sampled_at, &counts->sampled, key, &weight, 0));
    *weight += sample->weight;
    return NULL;
}

struct error *counts_see_record(struct counts *counts, const struct record *record)
{
    if (counts->engine->see_record)
        TRY(counts->engine->see_record(counts, record));
    if (counts->engine->of_cpus)
        return NULL;
    return privileged_execs_see(&counts->execs, counts->context->pipeline, record);
}

static uint64_t weight_without_row(const struct counts *counts, const struct id_map_entry *entry,
                                   uint32_t event)
{
    bool wanted = (uint32_t)entry->key == event && !counts_has_row(counts, entry->key >> 32);
    return wanted ? counts->sampled.at[entry->id] : 0;
}

/* Shares `rest` out as the event's own samples are. Other events' samples say nothing of it. */
static struct error *estimate_rows(struct counts *counts, uint32_t event, uint64_t *rest)
{
    uint64_t all = 0, so_far = 0, given = 0;
    vec_for_each (entry, &counts->sampled_at.entries)
        all += weight_without_row(counts, entry, event);
    vec_for_each (entry, &counts->sampled_at.entries) {
        uint64_t weight = weight_without_row(counts, entry, event);
        if (!weight || !all)
            continue;
        so_far += weight;
        uint64_t value = (uint64_t)((__uint128_t)*rest * so_far / all) - given;
        given += value;
        struct count count = {.owner = COUNT_OF_THREAD,
                              .id = (uint32_t)(entry->key >> 32),
                              .event = event,
                              .status = COUNT_ESTIMATED,
                              .value = value};
        TRY(add_count(counts, count, (struct reading){0}));
    }
    *rest -= given;
    return NULL;
}

static struct error *mark_overdrawn(struct counts *counts, uint32_t event)
{

    for (uint32_t thread = 0; thread < counts->has_row.len; thread++) {
        if (counts->has_row.at[thread])
            TRY(doubt(counts, COUNT_OF_THREAD, thread, event));
    }
    return warnings_add(counts->context->warnings, WARNING_COUNTS_INCOMPLETE,
                        "the threads' %s add up to more than the kernel's total",
                        counts->context->events->at[event].name);
}

/* Threads that never got a turn on the PMU are taken to have run at the others' rate. */
static uint64_t scaled_rest(const struct event_counts *sums, const struct reading *whole)
{
    uint64_t unseen = sums->unseen_time + (sums->rest.running ? 0 : sums->rest.enabled);
    if (status_of(whole) != COUNT_ESTIMATED)
        return sums->rest.value;
    return reading_scaled(&sums->rest) +
           (uint64_t)((__uint128_t)whole->value * unseen / whole->running);
}

static struct error *finish_event(struct counts *counts, uint32_t event)
{
    struct event_counts *sums = &counts->events.at[event];
    const struct event_spec *spec = &counts->context->events->at[event];
    struct count total = {.owner = COUNT_OF_TOTAL, .event = event, .status = COUNT_UNAVAILABLE};
    if (spec->unavailable)
        return add_count(counts, total, (struct reading){0});

    settle_times(counts, event, &sums->rest);
    struct reading whole = sums->rows;
    reading_add(&whole, &sums->rest);
    struct count rest = {.owner = COUNT_OF_REMAINDER,
                         .event = event,
                         .status = status_of(&whole),
                         .value = scaled_rest(sums, &whole)};
    total.value = sums->scaled_rows + rest.value;
    total.status =
        MAX(rest.status, counts->incomplete || sums->overdrawn ? COUNT_INCOMPLETE : COUNT_EXACT);
    rest.status = MAX(total.status, sums->lost ? COUNT_INCOMPLETE : COUNT_EXACT);
    if (counts->rest_use == REST_ESTIMATED && rest.value)
        TRY(estimate_rows(counts, event, &rest.value));
    if (counts->rest_use != REST_NOT_SHOWN && rest.value)
        TRY(add_count(counts, rest, sums->rest));
    TRY(add_count(counts, total, whole));
    if (event_is_clock(spec))
        counts->clock_total = total.status == COUNT_EXACT ? total.value : 0;
    return sums->overdrawn ? mark_overdrawn(counts, event) : NULL;
}

static struct error *add_totals(struct counts *counts)
{
    const struct source_context *context = counts->context;
    /* A lost mapping would look the same as a privileged exec. */
    if (context->rings->losses[LOSS_TASK_RECORDS] == counts->task_records_lost_earlier) {
        counts->incomplete |= counts->execs.threads.len > 0;
        vec_for_each (thread, &counts->execs.threads) {
            if (counts_has_row(counts, *thread))
                TRY(counts_doubt_rows(counts, *thread));
        }
        TRY(privileged_execs_report(&counts->execs, context->pipeline, context->warnings));
    }
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(finish_event(counts, event));
    return NULL;
}

struct error *counts_finish(struct counts *counts, uint64_t time)
{
    counts->to = time;
    TRY(counts->engine->finish(counts));
    return add_totals(counts);
}

struct error *counts_read(struct counts *counts)
{
    return counts->engine->read ? counts->engine->read(counts) : NULL;
}

static struct error *end_interval(struct counts *counts, uint64_t time)
{
    counts->to = time;
    bool lasting = counts->incomplete; /* whatever is found now is looked for again next time */
    counts->cutting = true;
    TRY(counts->engine->cut(counts));
    TRY(add_totals(counts));
    counts->cutting = false;
    counts->from = time;
    counts->to = 0;
    counts->task_records_lost_earlier = counts->context->rings->losses[LOSS_TASK_RECORDS];
    counts->incomplete = lasting;
    vec_for_each (sums, &counts->events)
        *sums = (struct event_counts){0};
    id_map_deinit(&counts->sampled_at);
    counts->sampled.len = 0;
    privileged_execs_prune(&counts->execs, counts->context->pipeline);
    return NULL;
}

static void keep_own_threads(const struct counts *counts, thread_set *needed)
{
    vec_for_each (thread, &counts->execs.threads)
        needed->at[*thread] = true;
    vec_for_each (entry, &counts->sampled_at.entries)
        needed->at[entry->key >> 32] |= !counts_has_row(counts, entry->key >> 32);
}

struct error *counts_keep_threads(struct counts *counts, thread_set *needed)
{
    TRY(counts->engine->review(counts, needed));
    keep_own_threads(counts, needed);
    return NULL;
}

struct error *counts_rotate(struct counts *counts, uint64_t time, thread_set *needed)
{
    TRY(counts->engine->review(counts, needed));
    TRY(end_interval(counts, time));
    keep_own_threads(counts, needed);
    return NULL;
}

static struct error *forget_weights(struct counts *counts, const thread_set *needed)
{
    CLEANUP(id_map_deinit) struct id_map old_at = counts->sampled_at;
    AUTO_VEC u64_vec old = counts->sampled;
    counts->sampled_at = (struct id_map){0};
    counts->sampled = (u64_vec){0};
    vec_for_each (entry, &old_at.entries) {
        uint64_t *weight;
        if (needed->at[entry->key >> 32])
            TRY(id_map_item(&counts->sampled_at, &counts->sampled, entry->key, &weight,
                            old.at[entry->id]));
    }
    return NULL;
}

struct error *counts_forget_threads(struct counts *counts, const thread_set *needed)
{
    for (uint32_t id = 0; id < counts->has_row.len; id++)
        counts->has_row.at[id] &= needed->at[id];
    privileged_execs_forget(&counts->execs, needed);
    if (counts->engine->forget)
        counts->engine->forget(counts, needed);
    return forget_weights(counts, needed);
}
