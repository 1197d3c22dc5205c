#include "analysis/aggregate.h"

double cost_effective_samples(const struct cost *cost)
{
    return cost->squares > 0 ? (double)cost->weight * (double)cost->weight / cost->squares : 0;
}

struct error *weights_overflow(void)
{
    return error_new(ERROR_BAD_DATA, "the weights add up to more than 64 bits can hold\n"
                                     "Read fewer files at once, or scale them down.");
}

static const struct event *event_of(const struct aggregate *aggregate, const struct sample *sample)
{
    const struct profile *profile = aggregate->profile;
    return profile && sample->event < profile->events.len ? &profile->events.at[sample->event]
                                                          : NULL;
}

/* NULL unless the sample's event has waits. */
static const struct event *waiting_event(const struct aggregate *aggregate,
                                         const struct sample *sample)
{
    const struct event *event = event_of(aggregate, sample);
    return event && event->flags & EVENT_WAITS ? event : NULL;
}

static bool shows_activity(const struct aggregate *aggregate, const struct sample *sample)
{
    return !sample->unsampled && !waiting_event(aggregate, sample);
}

/* The sample if it is wanted, or NULL. A wait is shortened to the time that is wanted, in `room`;
 * copying every sample would wait for the decoder's stores. */
static const struct sample *wanted_part(const struct aggregate *aggregate,
                                        const struct sample *sample, struct sample *room)
{
    if (!aggregate_drops_samples(aggregate))
        return sample;
    const struct filter *filter = aggregate->filter;
    uint64_t start = aggregate->profile->sources.len ? aggregate->profile->sources.at[0].start : 0;
    if (filter->cpus.len && !sample->unsampled && !number_set_has(&filter->cpus, sample->cpu))
        return NULL;
    if (!waiting_event(aggregate, sample))
        return time_window_has(&filter->time, start, sample->time) ? sample : NULL;
    *room = *sample;
    return time_window_clip(&filter->time, start, &room->time, &room->weight) ? room : NULL;
}

/* The weight that a sample of the event has, or `otherwise` if that is not known. */
static uint64_t grain_of(const struct event *event, uint64_t otherwise)
{
    if (event && event->period)
        return event->period;
    return event && event->frequency && event->unit == UNIT_NANOSECONDS
               ? NS_PER_S / event->frequency
               : otherwise;
}

/* A wait was timed, so it is at least as sure as the samples that a clock would have taken of it.
 */
static inline struct cost cost_of(const struct aggregate *aggregate, const struct sample *sample)
{
    uint64_t grain = grain_of(waiting_event(aggregate, sample), sample->weight);
    return (struct cost){sample_count(sample), sample->weight,
                         (double)sample->weight * (double)grain};
}

/* Returns the sample's part of the squares. The samples of a burst may all say the same, so
 * together they count as one draw: each adds what it adds to the square of the burst's weight.
 * [unsampled] is what the draws have left over, so it is as sure as they are, or would have been.
 */
static inline double tally_sample(const struct aggregate *aggregate, const struct sample *sample)
{
    struct event_tally *tally = &aggregate->tallies.at[sample->event];
    double weight = (double)sample->weight;
    if (sample->unsampled)
        return weight * (tally->all.weight
                             ? tally->all.squares / (double)tally->all.weight
                             : (double)grain_of(event_of(aggregate, sample), sample->weight));
    struct cost cost = cost_of(aggregate, sample);
    if (sample->burst) {
        double before = sample->burst == tally->burst ? tally->burst_weight : 0;
        cost.squares = weight * (2 * before + weight);
        tally->burst = sample->burst;
        tally->burst_weight = before + weight;
        tally->in_bursts += sample->weight;
    }
    cost_add(&tally->all, &cost);
    return cost.squares;
}

static inline uint32_t entry_hash(const struct sample *sample)
{
    return hash_pair(pair_key(sample->stack, sample->task), pair_key(sample->event, sample->cpu));
}

static inline bool entry_holds(const struct aggregate_entry *entry, const struct sample *sample)
{
    return entry->stack == sample->stack && entry->task == sample->task &&
           entry->event == sample->event && entry->cpu == (uint32_t)sample->cpu;
}

uint32_t aggregate_entry_of(const struct aggregate *aggregate, struct sample sample)
{
    sample.cpu = aggregate->by_cpu ? sample.cpu : NO_CPU;
    index_for_each (id, &aggregate->index, entry_hash(&sample)) {
        if (entry_holds(&aggregate->entries.at[id], &sample))
            return id;
    }
    return NO_ID;
}

/* Where samples are dropped, the activity has seen them all before. */
static struct error *keep_batch(struct aggregate *aggregate, size_t count)
{
    /* Room that is not used costs nothing, and growing by steps would copy through small pages. */
    enum { MANY = 1 << 12, ROOM_FOR_MANY = 1 << 20 };
    if (aggregate->samples.len > MANY)
        TRY(vec_reserve(&aggregate->samples, ROOM_FOR_MANY));
    bool drops = aggregate_drops_samples(aggregate);
    for (const struct sample *sample = aggregate->batch;
         !drops && sample < aggregate->batch + count; sample++) {
        if (shows_activity(aggregate, sample))
            TRY(activity_add(&aggregate->activity, sample, false, false));
    }
    if (!aggregate->keep_samples)
        return NULL;
    return thinning_add(&aggregate->thinning, &aggregate->samples, aggregate->batch, count);
}

/* Nearly all the time goes to two cache misses for each sample, which a batch lets overlap. */
struct error *aggregate_flush(struct aggregate *aggregate)
{
    const struct index *index = &aggregate->index;
    size_t count = aggregate->waiting;
    uint32_t hashes[AGGREGATE_BATCH];
    aggregate->waiting = 0;
    if (aggregate->keep_samples || aggregate->keep_activity)
        TRY(keep_batch(aggregate, count));
    TRY(vec_reserve(&aggregate->entries, aggregate->entries.len + count));
    for (size_t i = 0; i < count; i++) {
        struct sample *sample = &aggregate->batch[i];
        sample->cpu = aggregate->by_cpu ? sample->cpu : NO_CPU;
        hashes[i] = entry_hash(sample);
        if (index->slots)
            __builtin_prefetch(&index->slots[hashes[i] & index->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t probe = hashes[i], likely = index_next(index, hashes[i], &probe);
        if (likely != NO_ID) {
            __builtin_prefetch(&aggregate->entries.at[likely]);
            __builtin_prefetch(&aggregate->entries.at[likely].cost.squares);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &aggregate->batch[i];
        uint32_t at;
        TRY(index_intern(&aggregate->index, &aggregate->entries, hashes[i], &at, known,
                         entry_holds(known, sample),
                         (struct aggregate_entry){
                             sample->event, sample->task, sample->stack, sample->cpu, {0}}));
        const struct cost cost = {.samples = sample_count(sample),
                                  .weight = sample->weight,
                                  .squares = aggregate->batch_squares[i]};
        struct cost *sum = &aggregate->entries.at[at].cost;
        if (sum->weight + cost.weight < cost.weight)
            return weights_overflow();
        cost_add(sum, &cost);
    }
    return NULL;
}

static struct error *add_to_batch(struct aggregate *aggregate, const struct sample *sample,
                                  double squares)
{
    aggregate->batch_squares[aggregate->waiting] = squares;
    aggregate->batch[aggregate->waiting++] = *sample;
    return aggregate->batched && aggregate->waiting < AGGREGATE_BATCH ? NULL
                                                                      : aggregate_flush(aggregate);
}

__attribute__((noinline)) static struct error *add_any_sample(struct aggregate *aggregate,
                                                              const struct sample *whole)
{
    struct sample room;
    const struct sample *wanted = wanted_part(aggregate, whole, &room);
    TRY(vec_extend(&aggregate->tallies, (size_t)whole->event + 1, 0));
    double squares = tally_sample(aggregate, wanted ? wanted : whole);
    if (!wanted || wanted->weight != whole->weight) {
        struct cost cost = cost_of(aggregate, whole);
        if (wanted)
            cost = (struct cost){.weight = whole->weight - wanted->weight};
        TRY(vec_extend(&aggregate->dropped, (size_t)whole->event + 1, 0));
        cost_add(&aggregate->dropped.at[whole->event], &cost);
    }
    if (aggregate_drops_samples(aggregate) && shows_activity(aggregate, whole))
        TRY(activity_add(&aggregate->activity, whole, !wanted,
                         !wanted && aggregate->filter->cpus.len &&
                             !number_set_has(&aggregate->filter->cpus, whole->cpu)));
    return wanted ? add_to_batch(aggregate, wanted, squares) : NULL;
}

/* Most reports do not filter samples, and take the short way. */
static struct error *add_sample(void *context, const struct sample *sample)
{
    struct aggregate *aggregate = context;
    if (sample->event >= aggregate->tallies.len || aggregate_drops_samples(aggregate))
        return add_any_sample(aggregate, sample);
    return add_to_batch(aggregate, sample, tally_sample(aggregate, sample));
}

struct sample_sink aggregate_sink(struct aggregate *aggregate)
{
    return (struct sample_sink){add_sample, aggregate};
}

void aggregate_deinit(struct aggregate *aggregate)
{
    vec_free(&aggregate->entries);
    vec_free(&aggregate->samples);
    vec_free(&aggregate->dropped);
    vec_free(&aggregate->thinning.events);
    activity_deinit(&aggregate->activity);
    vec_free(&aggregate->tallies);
    index_deinit(&aggregate->index);
}
