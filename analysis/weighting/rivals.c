#include "analysis/weighting/rivals.h"

#include "analysis/weighting/wait_kinds.h"

/* A shorter delay than a scheduler's slice is mostly the switch itself, or a hand-over, which the
 * walk has followed already. */
#define SHORTEST_SLICE (500 * NS_PER_US)

static bool step_may_have_rivals(const struct profile *profile, const struct path_step *step)
{
    return step->kind == STEP_DELAYED && !step->summed && step->length >= SHORTEST_SLICE &&
           wait_delay_kind(profile, &profile->waits.at[step->wait]) != WAIT_PROF;
}

/* Of the thread's first sample from `at` on, in that direction; or NO_CPU. */
static int cpu_of_thread(const struct weighing *weighing, uint32_t thread, size_t at, int direction)
{
    enum { MOST_SAMPLES_SEEN = 512 };
    for (int seen = 0; seen < MOST_SAMPLES_SEEN && at < weighing->samples->len; seen++) {
        if (task_thread_id(weighing->profile, weighing->samples->at[at].task) == thread)
            return weighing->samples->at[at].cpu;
        at += (size_t)direction;
    }
    return NO_CPU;
}

typedef VEC(struct path_step *) delay_vec;

static int compare_ends(const void *left, const void *right)
{
    return COMPARE((*(struct path_step *const *)left)->to, (*(struct path_step *const *)right)->to);
}

/* When the path leaves the last thread that had to wait, but for those with next to no delays, such
 * as a shell that cleans up. The delays are in time order. */
static struct error *find_horizon(const struct profile *profile, const path_steps *steps,
                                  const delay_vec *delays, uint64_t all, uint64_t *horizon)
{
    enum { NEXT_TO_NONE = 20 };
    AUTO_VEC u64_vec of_thread = {0};
    TRY(vec_extend(&of_thread, profile->threads.len, 0));
    vec_for_each (delay, delays)
        of_thread.at[(*delay)->thread] += (*delay)->length;
    *horizon = 0;
    for (uint64_t i = delays->len, later = 0; i-- > 0 && !*horizon;) {
        later += delays->at[i]->length;
        *horizon = later >= all / NEXT_TO_NONE ? delays->at[i]->to : 0;
    }
    vec_for_each (step, steps) {
        if (of_thread.at[step->thread] > all / NEXT_TO_NONE && step->kind == STEP_RUNNING &&
            step->length > SHORTEST_SLICE)
            *horizon = MAX(*horizon, step->to - SHORTEST_SLICE); /* its last act may be a kill */
    }
    return NULL;
}

/* By thread, the last time up to the horizon at which it ended or went to sleep. */
static struct error *find_stops(const struct profile *profile, uint64_t horizon, u64_vec *stops)
{
    TRY(vec_extend(stops, profile->threads.len, 0));
    for (size_t id = 0; id < stops->len; id++)
        stops->at[id] = profile->threads.at[id].end <= horizon ? profile->threads.at[id].end : 0;
    vec_for_each (wait, &profile->waits) {
        uint64_t *stop = &stops->at[task_thread_id(profile, wait->task)];
        if (wait->blocked >= NS_PER_MS && !wait_is_hole(wait) && wait->from <= horizon)
            *stop = MAX(*stop, wait->from);
    }
    return NULL;
}

static struct error *find_rivals(const struct weighing *weighing, const struct path_step *step,
                                 const u64_vec *stops, id_vec *rivals)
{
    const size_t first = vec_upper_bound(weighing->samples, time, step->from);
    const size_t end = vec_upper_bound(weighing->samples, time, step->to);
    if (first == end)
        return NULL;
    const bool was_running = weighing->profile->waits.at[step->wait].cause == WAKE_NOT_NEEDED;
    const int before = cpu_of_thread(weighing, step->thread, first - 1, -1);
    const int after = cpu_of_thread(weighing, step->thread, end, 1);
    const int cpu = after == NO_CPU || (was_running && before != NO_CPU) ? before : after;
    for (size_t at = first; at < end && cpu != NO_CPU; at++) {
        const struct sample *sample = &weighing->samples->at[at];
        const uint32_t thread = task_thread_id(weighing->profile, sample->task);
        if (sample->cpu == cpu && thread != step->thread && sample->time <= stops->at[thread])
            TRY(vec_push(rivals, (uint32_t)at));
    }
    return NULL;
}

/* Stores the part of `delayed` that they stand for. */
static struct error *add_rivals(const struct weighing *weighing, const id_vec *rivals,
                                double delayed, float *part)
{
    double sampled = 0;
    vec_for_each (at, rivals)
        sampled += (double)cpu_clock_time(&weighing->clock, &weighing->samples->at[*at]);
    *part = (float)MIN(sampled / delayed, 1);
    vec_for_each (at, rivals) {
        struct sample sample = weighing->samples->at[*at];
        const double time = (double)cpu_clock_time(&weighing->clock, &sample);
        sample.weight = time > 0 ? (uint64_t)(time * MIN(delayed / sampled, 1)) : 0;
        sample.time -= MIN(sample.time, sample.weight);
        sample.event = weighing->event;
        if (sample.weight)
            TRY(weighing->sink.add(weighing->sink.context, &sample));
    }
    return NULL;
}

/* One delay has too few samples to be divided by them, so this takes some neighbours together. */
struct error *rivals_weigh(const struct weighing *weighing, path_steps *steps)
{
    enum { PERIODS_TOGETHER = 32 };
    const uint64_t enough =
        PERIODS_TOGETHER *
        event_sample_spacing(&weighing->profile->events.at[weighing->clock.event]);
    AUTO_VEC id_vec rivals = {0};
    AUTO_VEC delay_vec delays = {0};
    AUTO_VEC u64_vec stops = {0};
    uint64_t all = 0, horizon;
    vec_for_each (step, steps) {
        if (!step_may_have_rivals(weighing->profile, step))
            continue;
        all += step->length;
        TRY(vec_push(&delays, step));
    }
    vec_sort(&delays, compare_ends);
    TRY(find_horizon(weighing->profile, steps, &delays, all, &horizon));
    TRY(find_stops(weighing->profile, horizon, &stops));
    for (size_t first = 0, end = 0; first < delays.len; first = end) {
        uint64_t delayed = 0;
        float part;
        for (rivals.len = 0; end < delays.len && delayed < enough; end++) {
            delayed += delays.at[end]->length;
            TRY(find_rivals(weighing, delays.at[end], &stops, &rivals));
        }
        TRY(add_rivals(weighing, &rivals, (double)delayed, &part));
        for (size_t i = first; i < end; i++)
            delays.at[i]->of_rivals = part;
    }
    return NULL;
}
