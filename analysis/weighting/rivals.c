#include "analysis/weighting/rivals.h"

#include "analysis/weighting/wait_kinds.h"

bool step_may_have_rivals(const struct profile *profile, const struct path_step *step)
{
    return step->kind == STEP_DELAYED && !step->summed &&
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

static struct error *find_rivals(const struct weighing *weighing, const struct path_step *step,
                                 id_vec *rivals)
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
        if (sample->cpu == cpu && task_thread_id(weighing->profile, sample->task) != step->thread)
            TRY(vec_push(rivals, (uint32_t)at));
    }
    return NULL;
}

struct error *rivals_weigh(const struct weighing *weighing, const path_steps *steps, double *part)
{
    AUTO_VEC id_vec rivals = {0};
    double delayed = 0, sampled = 0;
    vec_for_each (step, steps) {
        if (!step_may_have_rivals(weighing->profile, step))
            continue;
        delayed += (double)step->length;
        TRY(find_rivals(weighing, step, &rivals));
    }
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
