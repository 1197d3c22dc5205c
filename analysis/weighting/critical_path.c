#include "analysis/weighting/critical_path.h"

#include "analysis/unsampled/causes.h"
#include "analysis/weighting/rivals.h"
#include "analysis/weighting/wait_kinds.h"
#include "profile/stack_edits.h"

/* One thread's running on the path. */
struct runner {
    uint32_t first, count; /* its running steps */
    double running;        /* as the switches give it */
    double sampled;        /* as its samples do */
    double scale;
    double gaps; /* what its runs lack beside their scaled samples */
};

struct weights {
    const struct weighing *weighing;
    struct critical_path *path;
    path_steps runs;     /* the running steps alone, with the long ones cut up */
    VEC(double) sampled; /* by run */
    VEC(struct runner) runners;
    id_vec task_of_thread;
};

static void weights_deinit(struct weights *weights)
{
    vec_free(&weights->runs);
    vec_free(&weights->sampled);
    vec_free(&weights->runners);
    vec_free(&weights->task_of_thread);
}

static int compare_steps(const void *left, const void *right)
{
    const struct path_step *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->from != b->from)
        return COMPARE(a->from, b->from);
    return a->wait != b->wait ? COMPARE(a->wait, b->wait) : COMPARE(a->kind, b->kind);
}

/* In pieces, so that a phase without samples is told from the next one, which has them. */
static struct error *add_run(struct weights *weights, const struct path_step *step)
{
    enum { MOST_PIECES = 100 };
    struct runner *runner = &weights->runners.at[step->thread];
    uint64_t span = step->to - step->from;
    uint64_t pieces = step->summed ? 1 : MIN(span / (10 * NS_PER_MS) + 1, MOST_PIECES);
    runner->first = runner->count ? runner->first : (uint32_t)weights->runs.len;
    runner->count += (uint32_t)pieces;
    runner->running += (double)step->length;
    struct path_step run = *step;
    for (uint64_t i = 1; i <= pieces; i++, run.from = run.to) {
        run.to = i == pieces ? step->to : run.from + span / pieces;
        run.length = step->summed ? step->length : run.to - run.from;
        TRY(vec_push(&weights->runs, run));
    }
    return NULL;
}

static struct error *index_runs(struct weights *weights)
{
    const struct profile *profile = weights->weighing->profile;
    TRY(vec_extend(&weights->runners, profile->threads.len, 0));
    TRY(vec_extend(&weights->task_of_thread, profile->threads.len, FILL_NO_ID));
    for (uint32_t task = 0; task < profile->tasks.len; task++)
        weights->task_of_thread.at[profile->tasks.at[task].thread] = task;
    vec_for_each (step, &weights->path->steps) {
        if (step->kind == STEP_RUNNING)
            TRY(add_run(weights, step));
    }
    return vec_extend(&weights->sampled, weights->runs.len, 0);
}

static struct runner *runner_of(const struct weights *weights, const struct sample *sample)
{
    return &weights->runners.at[weights->weighing->profile->tasks.at[sample->task].thread];
}

/* Also stores the run that it is in, unless the time is 0. */
static double time_on_path(const struct weights *weights, const struct sample *sample, size_t *run)
{
    const struct runner *runner = runner_of(weights, sample);
    if (!runner->count)
        return 0;
    const path_steps runs = {.at = weights->runs.at + runner->first, .len = runner->count};
    size_t before = vec_upper_bound(&runs, from, sample->time);
    if (!before || sample->time > runs.at[before - 1].to)
        return 0;
    *run = runner->first + before - 1;
    return (double)cpu_clock_time(&weights->weighing->clock, sample) * runs.at[before - 1].part;
}

/* The switches give each thread's time on the path exactly, and its samples only divide it. Samples
 * that leave out the kernel are not stretched over it. */
static struct error *weigh_samples(struct weights *weights)
{
    const double noise = 1.05;
    const struct weighing *weighing = weights->weighing;
    bool whole = !(weighing->profile->events.at[weighing->clock.event].flags & EVENT_USER_SAMPLES);
    size_t run = 0;
    vec_for_each (sample, weighing->samples) {
        double time = time_on_path(weights, sample, &run);
        runner_of(weights, sample)->sampled += time;
        if (time > 0)
            weights->sampled.at[run] += time;
    }
    vec_for_each (runner, &weights->runners) {
        runner->scale = runner->sampled > 0 ? runner->running / runner->sampled : 0;
        runner->scale = whole || runner->scale <= noise ? runner->scale : 1;
    }
    vec_for_each (taken, weighing->samples) {
        struct sample sample = *taken;
        sample.weight =
            (uint64_t)(time_on_path(weights, taken, &run) * runner_of(weights, taken)->scale);
        sample.time -=
            MIN(sample.time, MIN(sample.weight, cpu_clock_time(&weighing->clock, taken)));
        sample.event = weighing->event;
        if (sample_spins(weighing->spinning, taken))
            weights->path->spun +=
                time_range_overlap(weighing->window, sample.time, sample.time + sample.weight);
        if (sample.weight)
            TRY(weighing->sink.add(weighing->sink.context, &sample));
    }
    return NULL;
}

/* Without privilege, a preempted thread leaves no stack. It loses its CPU in the course of its
 * work, so its last sample before stands for the place as fairly as it does for that work. */
static uint32_t stack_when_preempted(const struct weighing *weighing, const struct wait *wait)
{
    enum { MOST_SAMPLES_SEEN = 256 };
    const struct profile *profile = weighing->profile;
    const struct stack *node = &profile->stacks.at[wait->stack];
    if (wait->cause != WAKE_NOT_NEEDED || wait->stack < STACK_ROOTS ||
        node->parent != STACK_CUT_WAIT_UNSEEN)
        return wait->stack;
    size_t end = vec_upper_bound(weighing->samples, time, wait->from + wait->span);
    for (size_t back = 1; back <= MIN(end, MOST_SAMPLES_SEEN); back++) {
        const struct sample *sample = &weighing->samples->at[end - back];
        if (sample->task == wait->task)
            return sample->stack;
    }
    return wait->stack;
}

static struct error *stack_of_wait(const struct weighing *weighing, const struct path_step *step,
                                   uint32_t *stack)
{
    struct profile *profile = weighing->profile;
    const struct wait *wait = &profile->waits.at[step->wait];
    *stack = stack_when_preempted(weighing, wait);
    bool has_marker =
        *stack == wait->stack && (wait->cause == WAKE_NOT_NEEDED || wait->cause == WAKE_BY_BIRTH);
    if (step->kind == STEP_UNKNOWN) {
        *stack = stack_trim_kernel(profile, *stack, 0, UINT64_MAX);
        return stack_add_marker(profile, "[unknown waker]", stack);
    }
    if (step->kind == STEP_BLOCKED || has_marker)
        return NULL;
    *stack = stack_trim_kernel(profile, *stack, 0, UINT64_MAX);
    bool by_prof = wait_delay_kind(profile, wait) == WAIT_PROF;
    return stack_add_marker(profile, by_prof ? READ_MARKER : "[preempted]", stack);
}

/* Adds so much of a step, which no sample stands for. */
static struct error *weigh_step(struct weights *weights, const struct path_step *step,
                                uint64_t weight)
{
    const struct weighing *weighing = weights->weighing;
    struct profile *profile = weighing->profile;
    struct sample sample = {.time = step->from,
                            .weight = weight,
                            .stack = STACK_WHOLE,
                            .event = weighing->event,
                            .cpu = NO_CPU,
                            .filler = true};
    if (!sample.weight)
        return NULL;
    if (step->wait != NO_ID) {
        sample.task = profile->waits.at[step->wait].task;
        TRY(stack_of_wait(weighing, step, &sample.stack));
        return weighing->sink.add(weighing->sink.context, &sample);
    }
    uint32_t *task = &weights->task_of_thread.at[step->thread];
    if (*task == NO_ID)
        TRY(profile_add_task(
            profile,
            &(struct task){.thread = step->thread, .name = profile->threads.at[step->thread].name},
            task));
    sample.task = *task;
    TRY(step->kind == STEP_RUNNING
            ? unsampled_stack_of(profile, weighing->clock.event, &sample.stack)
            : stack_add_marker(profile, "[exit]", &sample.stack));
    return weighing->sink.add(weighing->sink.context, &sample);
}

static double gap_in(const struct weights *weights, size_t at)
{
    const struct path_step *run = &weights->runs.at[at];
    return MAX(
        (double)run->length - weights->sampled.at[at] * weights->runners.at[run->thread].scale, 0);
}

/* What a thread's samples leave of its running goes to the runs that lack samples. */
static struct error *weigh_unsampled(struct weights *weights)
{
    for (size_t at = 0; at < weights->runs.len; at++)
        weights->runners.at[weights->runs.at[at].thread].gaps += gap_in(weights, at);
    for (size_t at = 0; at < weights->runs.len; at++) {
        const struct runner *runner = &weights->runners.at[weights->runs.at[at].thread];
        double missed = runner->running - runner->sampled * runner->scale;
        if (missed > 1e-6 * runner->running && runner->gaps > 0)
            TRY(weigh_step(weights, &weights->runs.at[at],
                           (uint64_t)(gap_in(weights, at) * missed / runner->gaps)));
    }
    return NULL;
}

struct error *critical_path_weigh(const struct weighing *weighing, struct critical_path *path)
{
    CLEANUP(weights_deinit) struct weights weights = {.weighing = weighing, .path = path};
    samples_sort_by_time(weighing->samples->at, weighing->samples->len);
    AUTO_VEC spin_ends spins = {0};
    TRY(spin_ends_find(weighing->profile, weighing->samples, weighing->spinning, &spins));
    TRY(path_walk(weighing->profile, weighing->samples, &spins, &path->steps, &path->links));
    vec_sort(&path->steps, compare_steps);
    TRY(index_runs(&weights));
    TRY(weigh_samples(&weights));
    TRY(rivals_weigh(weighing, &path->steps));
    vec_for_each (step, &path->steps) {
        double inside = (double)time_range_overlap(weighing->window, step->from, step->to);
        uint64_t length =
            (uint64_t)((double)step->length * (inside / (double)(step->to - step->from)));
        path->length += length;
        path->unknown += step->kind == STEP_UNKNOWN || step->guessed ? length : 0;
        path->guessed += step->guessed && step->kind != STEP_UNKNOWN ? length : 0;
        const double rivals = step->of_rivals;
        path->delayed += step->kind == STEP_DELAYED ? length : 0;
        path->of_rivals += (uint64_t)((double)length * rivals);
        path->summed += step->summed ? length : 0;
        if (step->kind != STEP_RUNNING)
            TRY(weigh_step(&weights, step, (uint64_t)((double)step->length * (1 - rivals))));
    }
    return weigh_unsampled(&weights);
}
