#include "record/sources/counts/counts.h"

#include "record/sources/counts/counter_set.h"

struct error *counts_open(struct counts *counts, const struct counts_engine *engine,
                          const struct counts_setup *setup)
{
    *counts = (struct counts){.engine = engine, .setup = *setup, .enabled = !setup->watch->paused};
    TRY(vec_extend(&counts->events, setup->events->len, 0));
    return engine->open(counts);
}

struct error *counts_start(struct counts *counts)
{
    return counts->engine->start ? counts->engine->start(counts) : NULL;
}

void counts_enable(struct counts *counts, bool enable)
{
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
    id_map_deinit(&counts->sampled_at);
    vec_free(&counts->sampled);
    *counts = (struct counts){0};
}

struct error *counts_remark_untraced(struct profile *profile, const char *name, const char *reason)
{
    return profile_add_remark(profile,
                              "%s %s, so it is not traced: totals are exact, but the threads that "
                              "it starts have no exact rows",
                              name, reason);
}

/* Only an event that needs a hardware counter, or is in a group with one, has to take turns. */
static void settle_times(const struct counts *counts, uint32_t event, struct reading *reading)
{
    const struct event_spec *spec = &counts->setup.events->at[event];
    vec_for_each (other, counts->setup.events) {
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
    struct profile *profile = counts_profile(counts);
    const struct source *source = &profile->sources.at[0];
    const struct thread *thread =
        count.owner == COUNT_OF_THREAD ? &profile->threads.at[count.id] : NULL;
    count.from = thread ? MAX(thread->start, source->start) : source->start;
    count.to = MAX(thread && thread->end ? thread->end : source->end, count.from);
    if (counts->missed_cpu)
        count.status = MAX(count.status, COUNT_INCOMPLETE);
    count.enabled = reading.enabled;
    count.running = reading.running;
    return vec_push(&profile->counts, count);
}

struct error *counts_add_row(struct counts *counts, enum count_owner owner, uint32_t id,
                             uint32_t event, struct reading reading, enum count_status status)
{
    if (owner == COUNT_OF_THREAD) {
        TRY(vec_extend(&counts->has_row, id + 1, 0));
        counts->has_row.at[id] = true;
    }
    settle_times(counts, event, &reading);
    struct count count = {owner, id, event, status, .value = reading.value};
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
    const struct event_spec *spec = &counts->setup.events->at[event];
    return !spec->unavailable && (owner != COUNT_OF_CPU || event_attr_on(spec, (int)id));
}

/* One moment without a turn on the PMU must not make a long row unavailable, so its time is left
 * for the next interval to scale by. */
struct error *counts_add_gains(struct counts *counts, enum count_owner owner, uint32_t id,
                               const struct reading *readings, struct reading *told,
                               enum count_status status)
{
    for (uint32_t event = 0; event < counts->events.len; event++) {
        if (!has_counter(counts, owner, id, event))
            continue;
        struct reading gain = reading_less(&readings[event], &told[event]);
        settle_times(counts, event, &gain);
        if (status_of(&gain) == COUNT_UNAVAILABLE && (counts->cutting || told[event].running)) {
            TRY(counts_add_row(counts, owner, id, event, (struct reading){0},
                               MAX(status, COUNT_ESTIMATED)));
        } else {
            TRY(counts_add_row(counts, owner, id, event, gain, status));
            told[event] = readings[event];
        }
    }
    return NULL;
}

/* A sum has the worst status of its parts. */
static struct error *doubt(struct counts *counts, enum count_owner owner, uint32_t id,
                           uint32_t event)
{
    return add_count(counts, (struct count){owner, id, event, COUNT_INCOMPLETE},
                     (struct reading){0});
}

struct error *counts_doubt_rows(struct counts *counts, uint32_t thread)
{
    for (uint32_t event = 0; event < counts->events.len; event++) {
        if (has_counter(counts, COUNT_OF_THREAD, thread, event))
            TRY(doubt(counts, COUNT_OF_THREAD, thread, event));
    }
    return NULL;
}

struct error *counts_see_sample(struct counts *counts, const struct sample *sample)
{
    if (counts->rest_use != REST_ESTIMATED)
        return NULL;
    uint32_t thread = counts_profile(counts)->tasks.at[sample->task].thread;
    uint64_t key = pair_key(thread, sample->event), *weight;
    TRY(id_map_item(&counts->sampled_at, &counts->sampled, key, &weight, 0));
    *weight += sample->weight;
    return NULL;
}

struct error *counts_see_record(struct counts *counts, const struct record *record)
{
    if (counts->engine == &cpu_engine)
        return NULL;
    return privileged_execs_see(&counts->execs, &counts->setup.pipeline->tasks, record);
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
        struct count count = {COUNT_OF_THREAD, (uint32_t)(entry->key >> 32), event, COUNT_ESTIMATED,
                              .value = value};
        TRY(add_count(counts, count, (struct reading){0}));
    }
    *rest -= given;
    return NULL;
}

static struct error *mark_overdrawn(struct counts *counts, uint32_t event)
{
    struct profile *profile = counts_profile(counts);
    vec_for_each (count, &profile->counts) {
        if (count->event == event)
            count->status = MAX(count->status, COUNT_INCOMPLETE);
    }
    for (uint32_t thread = 0; thread < counts->has_row.len; thread++) {
        if (counts->has_row.at[thread])
            TRY(doubt(counts, COUNT_OF_THREAD, thread, event));
    }
    return profile_add_remark(profile, "the threads' %s add up to more than the kernel's total",
                              counts->setup.events->at[event].name);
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
    const struct event_spec *spec = &counts->setup.events->at[event];
    struct count total = {COUNT_OF_TOTAL, 0, event, COUNT_UNAVAILABLE};
    if (spec->unavailable)
        return add_count(counts, total, (struct reading){0});

    settle_times(counts, event, &sums->rest);
    struct reading whole = sums->rows;
    reading_add(&whole, &sums->rest);
    struct count rest = {COUNT_OF_REMAINDER, 0, event, status_of(&whole),
                         .value = scaled_rest(sums, &whole)};
    total.value = sums->scaled_rows + rest.value;
    total.status = MAX(rest.status, counts->incomplete ? COUNT_INCOMPLETE : COUNT_EXACT);
    rest.status = MAX(total.status, sums->lost ? COUNT_INCOMPLETE : COUNT_EXACT);
    if (counts->rest_use == REST_ESTIMATED && rest.value)
        TRY(estimate_rows(counts, event, &rest.value));
    if (counts->rest_use != REST_NOT_SHOWN && rest.value)
        TRY(add_count(counts, rest, sums->rest));
    TRY(add_count(counts, total, whole));
    return sums->overdrawn ? mark_overdrawn(counts, event) : NULL;
}

static struct error *add_totals(struct counts *counts)
{
    struct profile *profile = counts_profile(counts);
    if (!profile->losses[LOSS_TASK_RECORDS]) { /* a lost mapping would look the same */
        counts->incomplete |= counts->execs.threads.len > 0;
        vec_for_each (thread, &counts->execs.threads) {
            if (counts_has_row(counts, *thread))
                TRY(counts_doubt_rows(counts, *thread));
        }
        TRY(privileged_execs_report(&counts->execs, profile));
    }
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(finish_event(counts, event));
    return NULL;
}

struct error *counts_finish(struct counts *counts)
{
    TRY(counts->engine->finish(counts));
    return add_totals(counts);
}

struct error *counts_read(struct counts *counts)
{
    return counts->engine->read ? counts->engine->read(counts) : NULL;
}

static struct error *end_interval(struct counts *counts)
{
    bool lasting = counts->incomplete; /* whatever is found now is looked for again next time */
    counts->cutting = true;
    TRY(counts->engine->cut(counts));
    TRY(add_totals(counts));
    counts->cutting = false;
    counts->lost_earlier = counts_may_lack_threads(counts);
    counts->incomplete = lasting;
    vec_for_each (sums, &counts->events)
        *sums = (struct event_counts){0};
    id_map_deinit(&counts->sampled_at);
    counts->sampled.len = 0;
    privileged_execs_prune(&counts->execs, counts_profile(counts));
    return NULL;
}

struct error *counts_review(struct counts *counts, bool ends_interval, thread_set *needed)
{
    TRY(counts->engine->review(counts, needed));
    if (ends_interval)
        TRY(end_interval(counts));
    vec_for_each (thread, &counts->execs.threads)
        needed->at[*thread] = true;
    vec_for_each (entry, &counts->sampled_at.entries)
        needed->at[entry->key >> 32] |= !counts_has_row(counts, entry->key >> 32);
    return NULL;
}

static struct error *renumber_weights(struct counts *counts, const id_vec *new_ids)
{
    CLEANUP(id_map_deinit) struct id_map old_at = counts->sampled_at;
    AUTO_VEC u64_vec old = counts->sampled;
    counts->sampled_at = (struct id_map){0};
    counts->sampled = (u64_vec){0};
    vec_for_each (entry, &old_at.entries) {
        uint32_t thread = new_ids->at[entry->key >> 32];
        uint64_t key = pair_key(thread, (uint32_t)entry->key), *weight;
        if (thread != NO_ID)
            TRY(id_map_item(&counts->sampled_at, &counts->sampled, key, &weight,
                            old.at[entry->id]));
    }
    return NULL;
}

struct error *counts_renumber(struct counts *counts, const id_vec *new_ids)
{
    size_t kept = 0;
    for (uint32_t id = 0; id < counts->has_row.len; id++) {
        if (new_ids->at[id] != NO_ID)
            counts->has_row.at[kept++] = counts->has_row.at[id];
    }
    counts->has_row.len = kept;
    privileged_execs_renumber(&counts->execs, new_ids);
    TRY(renumber_weights(counts, new_ids));
    return counts->engine->renumber ? counts->engine->renumber(counts, new_ids) : NULL;
}
