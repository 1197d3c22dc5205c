#include "analysis/weighting/rivals.h"

#include "analysis/weighting/wait_kinds.h"

/* A shorter delay than a scheduler's slice is mostly the switch itself, or a hand-over, which the
 * walk has followed already. */
#define SHORTEST_SLICE (500 * NS_PER_US)

bool step_may_have_rivals(const struct profile *profile, const struct path_step *step)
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

static int compare_ends(const void *left, const void *right)
{
    return COMPARE(((const struct path_step *)left)->to, ((const struct path_step *)right)->to);
}

/* When the path leaves the last thread that had to wait, but for those with next to no delays, such
 * as a shell that cleans up. The delays are in time order. */
static struct error *find_horizon(const struct profile *profile, const path_steps *steps,
                                  const path_steps *delays, uint64_t all, uint64_t *horizon)
{
    enum { NEXT_TO_NONE = 20 };
    AUTO_VEC u64_vec of_thread = {0};
    TRY(vec_extend(&of_thread, profile->threads.len, 0));
    vec_for_each (step, delays)
        of_thread.at[step->thread] += step->length;
    *horizon = 0;
    for (uint64_t i = delays->len, later = 0; i-- > 0 && !*horizon;) {
        later += delays->at[i].length;
        *horizon = later >= all / NEXT_TO_NONE ? delays->at[i].to : 0;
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

struct error *rivals_weigh(const struct weighing *weighing, const path_steps *steps, double *part)
{
    AUTO_VEC id_vec rivals = {0};
    AUTO_VEC path_steps delays = {0};
    AUTO_VEC u64_vec stops = {0};
    double delayed = 0, sampled = 0;
    vec_for_each (step, steps) {
        if (!step_may_have_rivals(weighing->profile, step))
            continue;
        delayed += (double)step->length;
        TRY(vec_push(&delays, *step));
    }
    uint64_t horizon;
    vec_sort(&delays, compare_ends);
    TRY(find_horizon(weighing->profile, steps, &delays, (uint64_t)delayed, &horizon));
    TRY(find_stops(weighing->profile, horizon, &stops));
    vec_for_each (step, &delays)
        TRY(find_rivals(weighing, step, &stops, &rivals));
    vec_for_each (at, &rivals)
        sampled += (double)cpu_clock_time(&weighing->clock, &weighing->samples->at[*at]);
    *part = delayed > 0 ? MIN(sampled / delayed, 1) : 0;
    vec_for_each (at, &rivals) {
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
