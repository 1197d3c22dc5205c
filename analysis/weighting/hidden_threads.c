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

/* A long piece goes to only some of its blocks, so that many threads cost little. */
static void add_piece(const struct division *division, const struct unsampled_piece *piece,
                      load_vec *loads)
{
    enum { MOST_BLOCKS = 32 };
    const struct weighing *weighing = division->weighing;
    const uint32_t source = weighing->profile->tasks.at[piece->sample.task].source;
    const struct time_range span = {piece->from, piece->from + piece->length};
    const uint32_t first = block_at(division, source, span.from);
    if (first == NO_ID)
        return;
    const uint32_t last = MAX(block_at(division, source, span.to), first);
    const uint32_t stride = 1 + (last - first) / MOST_BLOCKS;
    const double density =
        (double)cpu_clock_time(&weighing->clock, &piece->sample) * stride / (double)piece->length;
    for (uint32_t at = first + piece->sample.task % stride; at <= last; at += stride) {
        const struct block *block = &division->blocks.at[at];
        loads->at[at].hidden += density * (double)time_range_overlap(span, block->from, block->to);
    }
}

static struct error *add_hidden(const struct division *division, load_vec *loads)
{
    const struct weighing *weighing = division->weighing;
    AUTO_VEC flag_vec spins = {0};
    TRY(find_spinners(weighing, &spins));
    vec_for_each (piece, weighing->in_kernel) {
        const uint32_t thread = task_thread_id(weighing->profile, piece->sample.task);
        if (piece->sample.event == weighing->clock.event && thread < spins.len && !spins.at[thread])
            add_piece(division, piece, loads);
    }
    return NULL;
}

static double threads_in(const struct division *division, const load_vec *loads, size_t at)
{
    const struct block *block = &division->blocks.at[at];
    return MAX((loads->at[at].sampled + loads->at[at].hidden) / (double)(block->to - block->from),
               1);
}

/* Of each block and each thread, the share of elapsed time. */
static struct error *share_kernel_time(struct division *division, const load_vec *loads)
{
    const struct weighing *weighing = division->weighing;
    for (size_t at = 0; at < loads->len; at++)
        division->blocks.at[at].in_kernel = loads->at[at].hidden / threads_in(division, loads, at);
    TRY(vec_extend(&division->beside_others, weighing->profile->threads.len, 0));
    vec_for_each (piece, weighing->in_kernel) {
        const uint32_t at = block_of(division, &piece->sample);
        if (at != NO_ID && piece->sample.event == weighing->clock.event)
            division->beside_others.at[task_thread_id(weighing->profile, piece->sample.task)] +=
                (double)cpu_clock_time(&weighing->clock, &piece->sample) *
                (1 - 1 / threads_in(division, loads, at));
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

struct error *hidden_threads_make_room(struct division *division, float *parts)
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
    TRY(share_kernel_time(division, &loads));
    for (size_t i = 0; i < weighing->samples->len; i++) {
        const uint32_t at = block_of(division, &weighing->samples->at[i]);
        if (at != NO_ID && threads_overlap(division, &loads, at))
            parts[i] *= part_kept(&division->blocks.at[at], &loads.at[at]);
    }
    return NULL;
}
