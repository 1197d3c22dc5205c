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

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct tally *tally = context;
    uint32_t cpu = tally->by_cpu ? sample->cpu : NO_ID, at;
    uint32_t hash = hash_pair(pair_key(sample->stack, sample->task), pair_key(sample->event, cpu));
    TRY(index_intern(&tally->index, &tally->entries, hash, &at, known,
                     known->stack == sample->stack && known->task == sample->task &&
                         known->event == sample->event && known->cpu == cpu,
                     (struct tally_entry){sample->event, sample->task, sample->stack, cpu, {0}}));
    double weight = (double)sample->weight;
    cost_add(&tally->entries.at[at].cost, &(struct cost){1, sample->weight, weight * weight});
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
    index_deinit(&tally->index);
}
