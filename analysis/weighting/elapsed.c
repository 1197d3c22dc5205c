#include "analysis/weighting/elapsed.h"

#include "analysis/unsampled/causes.h"
#include "analysis/weighting/hidden_threads.h"

#include <math.h>

#define SHORTEST_BLOCK (10 * NS_PER_MS)

enum { MOST_BLOCKS = 1000 };

static void division_deinit(struct division *division)
{
    vec_free(&division->blocks);
    vec_free(&division->first_block);
    vec_free(&division->lacks);
    vec_free(&division->beside_others);
    awake_deinit(&division->awake);
}

static struct error *add_blocks(struct division *division, uint32_t source, uint64_t from,
                                uint64_t to, uint64_t step)
{
    for (uint64_t length; from < to; from += length) {
        length = MIN(step, to - from);
        TRY(vec_push(&division->blocks,
                     (struct block){.source = source,
                                    .host = division->weighing->profile->sources.at[source].host,
                                    .from = from,
                                    .to = from + length,
                                    .vacant = (double)length}));
        division->elapsed += length;
        division->parallelism->elapsed +=
            time_range_overlap(division->weighing->window, from, from + length);
    }
    return NULL;
}

static struct error *make_blocks(struct division *division)
{
    const struct profile *profile = division->weighing->profile;
    for (uint32_t id = 0; id < profile->sources.len; id++) {
        const struct source *source = &profile->sources.at[id];
        uint64_t from = source->start, length = source->end - MIN(from, source->end);
        uint64_t step = MAX(length / MOST_BLOCKS, SHORTEST_BLOCK);
        TRY(vec_push(&division->first_block, (uint32_t)division->blocks.len));
        vec_for_each (pause, &profile->pauses) {
            if (pause->source != id)
                continue;
            TRY(add_blocks(division, id, from, MIN(pause->from, source->end), step));
            from = MAX(from, pause->to);
        }
        TRY(add_blocks(division, id, from, source->end, step));
    }
    return vec_push(&division->first_block, (uint32_t)division->blocks.len);
}

/* A part between 1/n and 1/(n + 1) is a mixture of both. In a burst it is only noise. */
static struct error *add_to_histogram(struct division *division, const struct sample *sample,
                                      double part)
{
    if (sample->burst)
        return division_add_to_histogram(division, 1 / part, sample->time, sample->weight);
    double fewer = MAX(floor(1 / part), 1), more = MAX(1 / part - fewer, 0);
    uint64_t with_more = (uint64_t)((double)sample->weight * MIN(more, 1) + 0.5);
    TRY(division_add_to_histogram(division, fewer, sample->time, sample->weight - with_more));
    return with_more ? division_add_to_histogram(division, fewer + 1, sample->time, with_more)
                     : NULL;
}

static struct error *weigh_samples(struct division *division, const float *parts)
{
    const struct weighing *weighing = division->weighing;
    uint32_t block = 0;
    for (size_t i = 0; i < weighing->samples->len; i++) {
        struct sample sample = weighing->samples->at[i];
        uint32_t source = weighing->profile->tasks.at[sample.task].source;
        uint32_t first = division->first_block.at[source];
        uint32_t end = division->first_block.at[source + 1];
        uint64_t cpu_time = cpu_clock_time(&weighing->clock, &sample);
        sample.weight = (uint64_t)((double)cpu_time * parts[i] + 0.5);
        sample.time -= MIN(sample.weight, sample.time);
        sample.event = weighing->event;
        block = block < first || block >= end ? first : block;
        while (block + 1 < end && division->blocks.at[block].to <= sample.time)
            block++;
        if (block < end) {
            division->blocks.at[block].vacant -= (double)sample.weight;
            division->blocks.at[block].sampled = true;
        }
        division->lacks.at[weighing->profile->tasks.at[sample.task].thread] -= (double)cpu_time;
        division->sampled_cpu += cpu_time;
        division->shared += sample.weight;
        const bool spins = sample_spins(weighing->spinning, &sample);
        if (time_range_overlap(weighing->window, sample.time, sample.time + 1)) {
            division->parallelism->cpu_time += cpu_time;
            division->parallelism->spun += spins ? cpu_time - MIN(sample.weight, cpu_time) : 0;
        }
        if (spins && !sample.weight)
            continue;
        TRY(add_to_histogram(division, &sample, spins ? 1 : MAX(parts[i], 1e-6)));
        TRY(weighing->sink.add(weighing->sink.context, &sample));
    }
    return NULL;
}

static bool has_unsampled(const struct profile *profile)
{
    vec_for_each (object, &profile->objects) {
        if (strcmp(profile_string(profile, object->path), UNSAMPLED) == 0)
            return true;
    }
    return false;
}

/* Samples add up to the counted time only on average, and bursts stray furthest from it. Left as it
 * is, the difference would show as idle time, or as time that was not. A lack that the plain report
 * has found to be more than noise stays, and becomes [unsampled]. */
static void fit_clock_to_count(struct weighing *weighing)
{
    const double most_noise = 1.1;
    double sampled = 0, counted = (double)counted_cpu_time(weighing->profile);
    vec_for_each (sample, weighing->samples)
        sampled += (double)cpu_clock_time(&weighing->clock, sample);
    double scale = sampled > 0 && counted > 0 ? counted / sampled : 1;
    if (scale > most_noise || (scale > 1 && has_unsampled(weighing->profile)))
        return;
    weighing->clock.per_event *= scale;
    weighing->clock.per_sample = (uint64_t)((double)weighing->clock.per_sample * scale);
}

struct error *elapsed_weigh(const struct weighing *given, struct parallelism *parallelism)
{
    struct weighing fitted = *given;
    const struct weighing *weighing = &fitted;
    fit_clock_to_count(&fitted);
    CLEANUP(division_deinit)
    struct division division = {.weighing = weighing, .parallelism = parallelism};
    AUTO_VEC float_vec parts = {0};
    TRY(vec_extend(&parallelism->histogram, 1, 0));
    TRY(concurrency_find(weighing->profile, &weighing->clock, weighing->spinning, weighing->samples,
                         &parts));
    TRY(vec_extend(&division.lacks, weighing->profile->threads.len, 0));
    TRY(make_blocks(&division));
    TRY(hidden_threads_make_room(&division, parts.at));
    TRY(weigh_samples(&division, parts.at));
    return vacancies_fill(&division);
}
