#include "report/tally.h"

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

static bool is_wanted(const struct tally *tally, const struct sample *sample)
{
    const struct filter *filter = tally->filter;
    if (!filter || (!filter->cpus.len && !filter->time.text))
        return true;
    uint64_t start = tally->profile->sources.len ? tally->profile->sources.at[0].start : 0;
    return number_set_has(&filter->cpus, sample->cpu) &&
           time_window_has(&filter->time, start, sample->time);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct tally *tally = context;
    double weight = (double)sample->weight;
    const struct cost cost = {1, sample->weight, weight * weight};
    if (!is_wanted(tally, sample)) {
        TRY(vec_extend(&tally->dropped, (size_t)sample->event + 1, 0));
        cost_add(&tally->dropped.at[sample->event], &cost);
        return NULL;
    }
    uint32_t cpu = tally->by_cpu ? sample->cpu : NO_ID, at;
    uint32_t hash = hash_pair(pair_key(sample->stack, sample->task), pair_key(sample->event, cpu));
    TRY(index_intern(&tally->index, &tally->entries, hash, &at, known,
                     known->stack == sample->stack && known->task == sample->task &&
                         known->event == sample->event && known->cpu == cpu,
                     (struct tally_entry){sample->event, sample->task, sample->stack, cpu, {0}}));
    cost_add(&tally->entries.at[at].cost, &cost);
    return tally->keep_samples ? vec_push(&tally->samples, *sample) : NULL;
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
