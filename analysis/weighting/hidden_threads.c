#include "analysis/weighting/hidden_threads.h"

/* Of a block. */
struct load {
    double sampled, hidden; /* CPU time */
    double shared;          /* the samples' elapsed time */
    bool has_bursts;
};

typedef VEC(struct load) load_vec;

/* The recording's block that has the time, or else its nearest; NO_ID if it has none. */
static uint32_t block_at(const struct division *division, uint32_t source, uint64_t time)
{
    const uint32_t first = division->first_block.at[source];
    const struct {
        const struct block *at;
        size_t len;
    } own = {division->blocks.at + first, division->first_block.at[source + 1] - first};
    return own.len ? first + (uint32_t)MIN(vec_upper_bound(&own, to, time), own.len - 1) : NO_ID;
}

static uint32_t block_of(const struct division *division, const struct sample *sample)
{
    return block_at(division, division->weighing->profile->tasks.at[sample->task].source,
                    sample->time);
}

/* A thread that spins on sched_yield has most of that in the kernel, where it is no work either. */
static struct error *find_spinners(const struct weighing *weighing, flag_vec *spins)
{
    enum { ONE_IN = 20 };
    AUTO_VEC VEC(int64_t) surplus = {0};
    TRY(vec_extend(&surplus, weighing->profile->threads.len, 0));
    vec_for_each (sample, weighing->samples)
        surplus.at[task_thread_id(weighing->profile, sample->task)] +=
            sample_spins(weighing->spinning, sample) ? ONE_IN - 1 : -1;
    TRY(vec_extend(spins, weighing->profile->threads.len, 0));
    for (size_t id = 0; id < surplus.len; id++)
        spins->at[id] = surplus.at[id] > 0;
    return NULL;
}

static struct error *add_hidden(const struct division *division, load_vec *loads)
{
    const struct weighing *weighing = division->weighing;
    const struct profile *profile = weighing->profile;
    AUTO_VEC flag_vec spins = {0};
    TRY(find_spinners(weighing, &spins));
    vec_for_each (piece, weighing->in_kernel) {
        const struct sample *sample = &piece->sample;
        const uint32_t source = profile->tasks.at[sample->task].source;
        if (sample->event != weighing->clock.event ||
            spins.at[task_thread_id(profile, sample->task)])
            continue;
        const struct time_range span = {piece->from, piece->from + piece->length};
        const double density =
            (double)cpu_clock_time(&weighing->clock, sample) / (double)piece->length;
        for (uint32_t at = block_at(division, source, span.from);
             at < division->first_block.at[source + 1] && division->blocks.at[at].from < span.to;
             at++)
            loads->at[at].hidden +=
                density * (double)time_range_overlap(span, division->blocks.at[at].from,
                                                     division->blocks.at[at].to);
    }
    return NULL;
}

/* Bursts come at random, so one block of them says little. */
static bool threads_overlap(const struct division *division, const load_vec *loads, size_t at)
{
    enum { NEIGHBOURS = 5 };
    const double clearly = 1.25;
    const size_t reach = loads->at[at].has_bursts ? NEIGHBOURS : 0;
    double surplus = 0;
    for (size_t i = at - MIN(at, reach); i <= at + reach && i < loads->len; i++)
        surplus += loads->at[i].sampled + loads->at[i].hidden -
                   clearly * (double)(division->blocks.at[i].to - division->blocks.at[i].from);
    return surplus > 0;
}

/* The kernel's time is taken to be as parallel as the samples beside it. */
static float part_kept(const struct block *block, const struct load *load)
{
    const double length = (double)(block->to - block->from);
    if (load->shared <= 0)
        return 1;
    const double wanted = load->shared * (1 + load->hidden / load->sampled);
    return (float)MIN(MAX(length, load->shared) / wanted, 1);
}

struct error *hidden_threads_make_room(const struct division *division, float *parts)
{
    const struct weighing *weighing = division->weighing;
    AUTO_VEC load_vec loads = {0};
    if (!weighing->in_kernel->len || !division->blocks.len)
        return NULL;
    TRY(vec_extend(&loads, division->blocks.len, 0));
    TRY(add_hidden(division, &loads));
    for (size_t i = 0; i < weighing->samples->len; i++) {
        const struct sample *sample = &weighing->samples->at[i];
        const uint32_t at = block_of(division, sample);
        if (at == NO_ID || sample_spins(weighing->spinning, sample))
            continue;
        const double time = (double)cpu_clock_time(&weighing->clock, sample);
        loads.at[at].sampled += time;
        loads.at[at].shared += time * parts[i];
        loads.at[at].has_bursts |= sample->burst != 0;
    }
    for (size_t i = 0; i < weighing->samples->len; i++) {
        const uint32_t at = block_of(division, &weighing->samples->at[i]);
        if (at != NO_ID && threads_overlap(division, &loads, at))
            parts[i] *= part_kept(&division->blocks.at[at], &loads.at[at]);
    }
    return NULL;
}
