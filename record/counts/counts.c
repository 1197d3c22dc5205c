#include "record/counts/counts.h"

struct error *counts_choose_engine(enum count_engine wanted, const struct watch *watch,
                                   struct profile *profile, const struct counts_engine **engine)
{
    bool works = false;
    if (wanted != ENGINE_OFF)
        TRY(kernel_engine_probe(&watch->cpus, &works));
    *engine = works ? &kernel_engine : wanted == ENGINE_OFF ? &totals_engine : &estimating_engine;
    if (works || wanted == ENGINE_OFF)
        return NULL;
    if (wanted == ENGINE_KERNEL)
        return error_new(ERROR_UNSUPPORTED, "this kernel does not report the counts of exiting "
                                            "threads\nLeave out --counts kernel.");
    return profile_add_remark(profile, "this kernel does not report the counts of exiting threads: "
                                       "totals are exact, and each thread's share is estimated");
}

struct error *counts_open(struct counts *counts, const struct counts_engine *engine,
                          const struct counts_setup *setup)
{
    *counts = (struct counts){.engine = engine, .setup = *setup};
    TRY(vec_extend(&counts->events, setup->events->len, 0));
    return engine->open(counts);
}

void counts_close(struct counts *counts)
{
    if (counts->engine)
        counts->engine->close(counts);
    vec_free(&counts->events);
    id_map_deinit(&counts->sampled_at);
    vec_free(&counts->sampled);
    *counts = (struct counts){0};
}

/* Only events that need a hardware counter can be made to take turns. */
static void settle_times(const struct counts *counts, uint32_t event, struct reading *reading)
{
    uint32_t type = counts->setup.events->at[event].parts.at[0].attr.type;
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_BREAKPOINT || type == PERF_TYPE_TRACEPOINT)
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
    struct profile *profile = counts->setup.pipeline->profile;
    const struct source *source = &profile->sources.at[0];
    const struct thread *thread =
        count.owner == COUNT_OF_THREAD ? &profile->threads.at[count.id] : NULL;
    count.from = thread ? MAX(thread->start, source->start) : source->start;
    count.to = MAX(thread && thread->end ? thread->end : source->end, count.from);
    count.enabled = reading.enabled;
    count.running = reading.running;
    return vec_push(&profile->counts, count);
}

struct error *counts_add_row(struct counts *counts, uint32_t thread, uint32_t event,
                             struct reading reading, enum count_status status)
{
    settle_times(counts, event, &reading);
    struct count count = {COUNT_OF_THREAD, thread, event, status, .value = reading.value};
    if (status == COUNT_EXACT) {
        count.status = status_of(&reading);
        count.value = reading_scaled(&reading);
    }
    struct event_counts *sums = &counts->events.at[event];
    sums->rows.value += reading.value;
    sums->rows.enabled += reading.enabled;
    sums->rows.running += reading.running;
    sums->scaled_rows += count.value;
    sums->status = MAX(sums->status, count.status);
    return add_count(counts, count, reading);
}

struct error *counts_see_sample(struct counts *counts, const struct sample *sample)
{
    if (!counts->engine->estimates_threads)
        return NULL;
    uint32_t thread = counts->setup.pipeline->profile->tasks.at[sample->task].thread;
    uint64_t key = pair_key(thread, sample->event), *weight;
    TRY(id_map_item(&counts->sampled_at, &counts->sampled, key, &weight, 0));
    *weight += sample->weight;
    return NULL;
}

/* Shares the total out as the event's own samples are. Other events' samples say nothing of it. */
static struct error *estimate_rows(struct counts *counts, uint32_t event, uint64_t total)
{
    uint64_t all = 0, so_far = 0, given = 0;
    vec_for_each (entry, &counts->sampled_at.entries)
        all += (uint32_t)entry->key == event ? counts->sampled.at[entry->id] : 0;
    vec_for_each (entry, &counts->sampled_at.entries) {
        if ((uint32_t)entry->key != event || !all)
            continue;
        so_far += counts->sampled.at[entry->id];
        uint64_t value = (uint64_t)((__uint128_t)total * so_far / all) - given;
        given += value;
        struct count count = {COUNT_OF_THREAD, (uint32_t)(entry->key >> 32), event, COUNT_ESTIMATED,
                              .value = value};
        TRY(add_count(counts, count, (struct reading){0}));
    }
    return NULL;
}

static struct error *add_remainder(struct counts *counts, struct count *total)
{
    const struct event_counts *sums = &counts->events.at[total->event];
    struct profile *profile = counts->setup.pipeline->profile;
    const char *name = counts->setup.events->at[total->event].name;
    if (sums->rows.value > sums->total.value) {
        vec_for_each (count, &profile->counts) {
            if (count->event == total->event)
                count->status = MAX(count->status, COUNT_INCOMPLETE);
        }
        return profile_add_remark(profile, "the threads' %s add up to more than the total", name);
    }
    struct reading rest = sums->total;
    rest.value -= sums->rows.value;
    struct count count = {COUNT_OF_REMAINDER, 0, total->event, total->status,
                          .value = reading_scaled(&rest)};
    if (total->status == COUNT_ESTIMATED)
        total->value = sums->scaled_rows + count.value;
    if (sums->lost) {
        count.status = MAX(count.status, COUNT_INCOMPLETE);
        TRY(profile_add_remark(profile, "count records were lost, so the threads' rows do not add "
                                        "up to the totals; the difference has its own row"));
    }
    return count.value ? add_count(counts, count, rest) : NULL;
}

static struct error *finish_event(struct counts *counts, uint32_t event)
{
    struct event_counts *sums = &counts->events.at[event];
    settle_times(counts, event, &sums->total);
    struct count total = {COUNT_OF_TOTAL, 0, event, status_of(&sums->total),
                          .value = reading_scaled(&sums->total)};
    if (counts->setup.events->at[event].unavailable)
        total.status = COUNT_UNAVAILABLE;
    else if (counts->engine->estimates_threads)
        TRY(estimate_rows(counts, event, total.value));
    else if (counts->engine != &totals_engine)
        TRY(add_remainder(counts, &total));
    return add_count(counts, total, sums->total);
}

struct error *counts_finish(struct counts *counts)
{
    TRY(counts->engine->finish(counts));
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(finish_event(counts, event));
    return NULL;
}
