#include "analysis/weighting/elapsed.h"

#include <math.h>

#include "analysis/unsampled/causes.h"
#include "analysis/weighting/concurrency.h"
#include "profile/stack_edits.h"

#define SHORTEST_BLOCK (10 * NS_PER_MS)

enum { MOST_BLOCKS = 1000, MOST_THREADS = 1 << 16, NOISE_PERCENT = 2 };

/* A part of one recording, in which time without samples is placed. */
struct block {
    uint32_t source;
    uint64_t from, to;
    double vacant; /* its length less its samples' shares */
};

struct division {
    const struct weighing *weighing;
    struct parallelism *parallelism;
    VEC(struct block) blocks;
    id_vec first_block; /* by source, and then the end */
    uint64_t elapsed, sampled_cpu, shared;
};

static void division_deinit(struct division *division)
{
    vec_free(&division->blocks);
    vec_free(&division->first_block);
}

static struct error *add_blocks(struct division *division, uint32_t source, uint64_t from,
                                uint64_t to, uint64_t step)
{
    for (uint64_t length; from < to; from += length) {
        length = MIN(step, to - from);
        TRY(vec_push(&division->blocks, (struct block){.source = source,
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

static struct error *add_to_histogram(struct division *division, double threads, uint64_t time,
                                      uint64_t length)
{
    u64_vec *histogram = &division->parallelism->histogram;
    size_t bucket = (size_t)lround(MIN(threads, MOST_THREADS));
    TRY(vec_extend(histogram, bucket + 1, 0));
    histogram->at[bucket] += time_range_overlap(division->weighing->window, time, time + length);
    return NULL;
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
        if (block < end)
            division->blocks.at[block].vacant -= (double)sample.weight;
        division->sampled_cpu += cpu_time;
        division->shared += sample.weight;
        if (time_range_overlap(weighing->window, sample.time, sample.time + 1))
            division->parallelism->cpu_time += cpu_time;
        TRY(add_to_histogram(division, 1 / MAX(parts[i], 1e-6), sample.time, sample.weight));
        TRY(weighing->sink.add(weighing->sink.context, &sample));
    }
    return NULL;
}

/* A block with a sample too many makes up for the next, which has one too few. */
static double settle_blocks(struct division *division)
{
    double debt = 0, total = 0;
    vec_for_each (block, &division->blocks) {
        block->vacant += debt;
        debt = MIN(block->vacant, 0);
        block->vacant -= debt;
        total += block->vacant;
    }
    return total;
}

/* Gives `part` of each block's vacant time to a frame and a thread that are both called `name`. */
static struct error *fill_vacancies(struct division *division, const char *name, double part,
                                    double threads)
{
    const struct weighing *weighing = division->weighing;
    struct profile *profile = weighing->profile;
    struct sample sample = {.stack = STACK_WHOLE, .event = weighing->event, .cpu = NO_CPU, .filler = true};
    struct task task = {.source = NO_ID};
    vec_for_each (block, &division->blocks) {
        sample.time = block->from;
        sample.weight = (uint64_t)(block->vacant * part);
        if (!sample.weight)
            continue;
        if (task.source == NO_ID) {
            TRY(stack_add_marker(profile, name, &sample.stack));
            TRY(profile_intern(profile, IDLE_NAME, &task.name));
            const struct source *first = &profile->sources.at[0];
            struct thread nobody = {.name = task.name, .host = first->host, .start = first->start};
            TRY(profile_add_thread(profile, &nobody, &task.thread));
        }
        task.source = block->source;
        TRY(profile_add_task(profile, &task, &sample.task));
        TRY(add_to_histogram(division, threads, sample.time, sample.weight));
        TRY(weighing->sink.add(weighing->sink.context, &sample));
    }
    return NULL;
}

/* Time without samples is not idle where the kernel counted CPU time that no sample saw, such as
 * an ordinary user's system calls. That time is taken to be as parallel as the run is on average.
 */
static struct error *weigh_vacancies(struct division *division)
{
    struct parallelism *parallelism = division->parallelism;
    uint64_t counted = counted_cpu_time(division->weighing->profile);
    double elapsed = (double)division->elapsed, placed = settle_blocks(division);
    double vacant = elapsed - MIN((double)division->shared, elapsed);
    double missed = counted ? (double)counted - (double)division->sampled_cpu : 0;
    if (!division->elapsed)
        return NULL;
    double in_window = (double)parallelism->elapsed / elapsed;
    if (parallelism->elapsed == division->elapsed)
        parallelism->cpu_time = counted ? counted : parallelism->cpu_time;
    else if (missed > 0)
        parallelism->cpu_time += (uint64_t)(missed * in_window);
    if (!(placed > 0))
        return NULL;
    bool is_noise = missed * 100 <= (double)counted * NOISE_PERCENT;
    double threads = MAX((double)counted / elapsed, 1);
    double unsampled = is_noise ? 0 : MIN(vacant, missed / threads);
    TRY(fill_vacancies(division, UNSAMPLED, unsampled / placed, threads));
    return fill_vacancies(division, IDLE_NAME, (vacant - unsampled) / placed, 0);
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
    TRY(concurrency_find(weighing->profile, &weighing->clock, weighing->samples, &parts));
    TRY(make_blocks(&division));
    TRY(weigh_samples(&division, parts.at));
    return weigh_vacancies(&division);
}
