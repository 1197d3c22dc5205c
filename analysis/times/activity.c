#include "analysis/times/activity.h"

/* The parts of its age that a task's run may last: fewer, if there are many tasks. */
enum { MOST_PARTS = 4000, PARTS_OF_ALL = 1 << 17 };

struct error *activity_start_run(struct activity *activity, const struct sample *sample)
{
    TRY(vec_extend(&activity->open, (size_t)sample->event + 1, 0));
    open_runs *by_task = &activity->open.at[sample->event];
    TRY(vec_extend(by_task, (size_t)sample->task + 1, 0));
    TRY(vec_push(
        &activity->runs,
        (struct sample_run){.from = sample->time, .task = sample->task, .event = sample->event}));
    struct open_run *open = &by_task->at[sample->task];
    open->first_time = open->until ? MIN(open->first_time, sample->time) : sample->time;
    uint64_t parts = MAX(1, MIN(MOST_PARTS, PARTS_OF_ALL / by_task->len));
    open->until = sample->time + MAX(1, (sample->time - open->first_time) / parts);
    open->place = activity->runs.len - 1;
    return NULL;
}

void activity_deinit(struct activity *activity)
{
    vec_for_each (by_task, &activity->open)
        vec_free(by_task);
    vec_free(&activity->open);
    vec_free(&activity->runs);
}
