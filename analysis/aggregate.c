#include "analysis/aggregate.h"

#include "base/pages.h"

#include <math.h>

double cost_effective_samples(const struct cost *cost)
{
    return cost->squares > 0 ? (double)cost->weight * (double)cost->weight / cost->squares : 0;
}

/* Agresti and Coull's interval, which does not shrink to nothing at 0% and 100%. */
double share_margin(uint64_t weight, const struct cost *whole)
{
    const double z = 1.96;
    double samples = cost_effective_samples(whole), padded = samples + z * z;
    double share = (share_of(weight, whole->weight) / 100 * samples + z * z / 2) / padded;
    return 100 * z * sqrt(share * (1 - share) / padded);
}

struct error *weights_overflow(void)
{
    return error_new(ERROR_BAD_DATA, "the weights add up to more than 64 bits can hold\n"
                                     "Read fewer files at once, or scale them down.");
}

/* NULL unless the sample's event has waits. */
static const struct event *waiting_event(const struct tally *tally, const struct sample *sample)
{
    const struct profile *profile = tally->profile;
    if (!profile || sample->event >= profile->events.len)
        return NULL;
    const struct event *event = &profile->events.at[sample->event];
    return event->flags & EVENT_WAITS ? event : NULL;
}

/* A wait is shortened to the time that is wanted. */
static bool is_wanted(const struct tally *tally, struct sample *sample)
{
    const struct filter *filter = tally->filter;
    if (!filter || (!filter->cpus.len && !filter->time.text))
        return true;
    uint64_t start = tally->profile->sources.len ? tally->profile->sources.at[0].start : 0;
    return number_set_has(&filter->cpus, sample->cpu) &&
           (waiting_event(tally, sample)
                ? time_window_clip(&filter->time, start, &sample->time, &sample->weight)
                : time_window_has(&filter->time, start, sample->time));
}

/* A wait was timed, so it is at least as sure as the samples that a clock would have taken of it.
 */
static struct cost cost_of(const struct tally *tally, const struct sample *sample)
{
    const struct event *event = waiting_event(tally, sample);
    uint64_t grain = sample->weight;
    if (event && (event->period || event->frequency))
        grain = event->period ? event->period : NS_PER_S / event->frequency;
    return (struct cost){1, sample->weight, (double)sample->weight * (double)grain};
}

static struct error *make_room(struct tally *tally, size_t more)
{
    if (tally->entries.len + more <= tally->entries.cap)
        return NULL;
    TRY(vec_reserve(&tally->entries, tally->entries.len + more));
    pages_prefer_huge(tally->entries.at, tally->entries.cap * sizeof(*tally->entries.at));
    return NULL;
}

/* Nearly all the time goes to two cache misses for each sample, which a batch lets overlap. */
struct error *tally_flush(struct tally *tally)
{
    const struct index *index = &tally->index;
    size_t count = tally->waiting;
    uint32_t hashes[TALLY_BATCH];
    tally->waiting = 0;
    TRY(make_room(tally, count));
    for (size_t i = 0; i < count; i++) {
        struct sample *sample = &tally->batch[i];
        sample->cpu = tally->by_cpu ? sample->cpu : NO_ID;
        hashes[i] =
            hash_pair(pair_key(sample->stack, sample->task), pair_key(sample->event, sample->cpu));
        if (index->slots)
            __builtin_prefetch(&index->slots[hashes[i] & index->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t probe = hashes[i], likely = index_next(index, hashes[i], &probe);
        if (likely != NO_ID) {
            __builtin_prefetch(&tally->entries.at[likely]);
            __builtin_prefetch(&tally->entries.at[likely].cost.squares);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &tally->batch[i];
        uint32_t at;
        TRY(index_intern(
            &tally->index, &tally->entries, hashes[i], &at, known,
            known->stack == sample->stack && known->task == sample->task &&
                known->event == sample->event && known->cpu == sample->cpu,
            (struct tally_entry){sample->event, sample->task, sample->stack, sample->cpu, {0}}));
        const struct cost cost = cost_of(tally, sample);
        struct cost *sum = &tally->entries.at[at].cost;
        if (sum->weight + cost.weight < cost.weight)
            return weights_overflow();
        cost_add(sum, &cost);
    }
    return NULL;
}

static struct error *add_sample(void *context, const struct sample *whole)
{
    struct tally *tally = context;
    struct sample kept = *whole, *sample = &kept;
    bool wanted = is_wanted(tally, sample);
    if (!wanted || kept.weight != whole->weight) {
        struct cost cost = cost_of(tally, whole);
        if (wanted)
            cost = (struct cost){.weight = whole->weight - kept.weight};
        TRY(vec_extend(&tally->dropped, (size_t)sample->event + 1, 0));
        cost_add(&tally->dropped.at[sample->event], &cost);
    }
    if (!wanted)
        return NULL;
    if (tally->keep_samples)
        TRY(vec_push(&tally->samples, *sample));
    tally->batch[tally->waiting++] = *sample;
    return tally->batched && tally->waiting < TALLY_BATCH ? NULL : tally_flush(tally);
}

struct sample_sink tally_sink(struct tally *tally)
{
    return (struct sample_sink){add_sample, tally};
}

void tally_deinit(struct tally *tally)
{
    vec_free(&tally->entries);
    vec_free(&tally->samples);
    vec_free(&tally->dropped);
    index_deinit(&tally->index);
}
