#include "analysis/times/activity.h"

/* The parts of its age that a task's run may last: fewer, if there are many tasks. */
enum { MOST_PARTS = 4000, PARTS_OF_ALL = 1 << 17 };

static bool goes_on(const struct sample_run *run, uint64_t first_time, uint64_t time, size_t tasks)
{
    double length = (double)(int64_t)(time - run->from), age = (double)(int64_t)(time - first_time);
    return time >= run->to &&
           (length * MOST_PARTS < age || length * PARTS_OF_ALL < age * (double)tasks);
}

struct error *activity_add(struct activity *activity, const struct sample *sample, bool dropped,
                           bool on_other_cpu)
{
    TRY(vec_extend(&activity->open, (size_t)sample->event + 1, 0));
    open_runs *by_task = &activity->open.at[sample->event];
    TRY(vec_extend(by_task, (size_t)sample->task + 1, 0));
    struct open_run *open = &by_task->at[sample->task];
    if (!open->end)
        open->first_time = sample->time;
    if (!open->end ||
        !goes_on(&activity->runs.at[open->end - 1], open->first_time, sample->time, by_task->len)) {
        TRY(vec_push(&activity->runs, (struct sample_run){.from = sample->time,
                                                          .task = sample->task,
                                                          .event = sample->event}));
        open->end = activity->runs.len;
    }
    struct sample_run *run = &activity->runs.at[open->end - 1];
    run->to = sample->time;
    run->weight += sample->weight;
    run->dropped += dropped ? sample->weight : 0;
    run->on_other_cpus += on_other_cpu ? sample->weight : 0;
    return NULL;
}

void activity_deinit(struct activity *activity)
{
    vec_for_each (by_task, &activity->open)
        vec_free(by_task);
    vec_free(&activity->open);
    vec_free(&activity->runs);
}
