#include "record/sources/rests.h"

#include "base/procfs.h"

enum { MOST_LOOKS = 32 }; /* at a time; with more threads, they take turns */

struct seen_thread {
    uint64_t time, cpu_time; /* of the last look; 0 before the first */
    uint64_t still_since;    /* it has not run from then to `time`, and that is yet to be written */
};

struct rests {
    const struct source_context *context;
    VEC(struct seen_thread) threads; /* by id */
    uint64_t started;
    size_t turn;
};

bool rests_are_wanted(const struct source_context *context)
{
    if (context->options->off_cpu || context->watch->chosen_cpus.len)
        return false;
    vec_for_each (event, &context->description->events) {
        if ((event->flags & EVENT_SAMPLED) && (event->flags & EVENT_USER_SAMPLES))
            return true;
    }
    return false;
}

static struct error *write_stillness(struct rests *rests, uint32_t id)
{
    if (id >= rests->threads.len)
        return NULL;
    struct seen_thread *seen = &rests->threads.at[id];
    struct thread_rest rest = {.thread = id,
                               .from = seen->still_since,
                               .to = seen->time,
                               .length = seen->time - seen->still_since};
    seen->still_since = seen->time;
    return rest.length ? pipeline_add_rest(rests->context->pipeline, rest) : NULL;
}

/* The kernel brings a running thread's CPU time up to date only at its ticks, so a tenth is noise.
 */
static struct error *look_at(struct rests *rests, uint32_t id)
{
    const struct thread_info *thread = pipeline_thread(rests->context->pipeline, id);
    struct task_runs runs = procfs_runs((pid_t)thread->tid);
    uint64_t now = source_now(rests->context), cpu_time = runs.time;
    if (!runs.known)
        return NULL;
    TRY(vec_extend(&rests->threads, (size_t)id + 1, 0));
    struct seen_thread *seen = &rests->threads.at[id];
    if (!seen->time && thread->start > rests->started)
        seen->time = seen->still_since = thread->start;
    if (seen->time && cpu_time == seen->cpu_time) {
        seen->time = now;
        return NULL;
    }
    TRY(write_stillness(rests, id));
    uint64_t span = seen->time ? now - MIN(seen->time, now) : 0, ran = cpu_time - seen->cpu_time;
    struct thread_rest rest = {
        .thread = id, .from = seen->time, .to = now, .length = span - MIN(ran, span)};
    *seen = (struct seen_thread){.time = now, .cpu_time = cpu_time, .still_since = now};
    return rest.length > span / 10 ? pipeline_add_rest(rests->context->pipeline, rest) : NULL;
}

static struct error *look(void *self)
{
    struct rests *rests = self;
    const struct pipeline *pipeline = rests->context->pipeline;
    const id_vec *ids = pipeline_threads(pipeline);
    for (size_t i = 0, looks = 0; i < ids->len && looks < MOST_LOOKS; i++) {
        uint32_t id = ids->at[rests->turn++ % ids->len];
        if (pipeline_thread(pipeline, id)->end)
            continue;
        looks++;
        TRY(look_at(rests, id));
    }
    return NULL;
}

static struct error *start(void *self, uint64_t time)
{
    ((struct rests *)self)->started = time;
    return look(self);
}

static struct error *see_record(void *self, const struct record *record)
{
    struct rests *rests = self;
    if (record->type != PERF_RECORD_EXIT)
        return NULL;
    return write_stillness(rests, pipeline_find_thread(rests->context->pipeline, record->tid));
}

static struct error *forget_threads(void *self, const thread_set *needed)
{
    struct rests *rests = self;
    for (size_t id = 0; id < rests->threads.len; id++) {
        if (id >= needed->len || !needed->at[id])
            rests->threads.at[id] = (struct seen_thread){0};
    }
    return NULL;
}

static struct error *finish(void *self, uint64_t time)
{
    struct rests *rests = self;
    TRY(look(rests));
    vec_for_each (id, pipeline_threads(rests->context->pipeline))
        TRY(write_stillness(rests, *id));
    return NULL;
}

static struct error *rotate(void *self, uint64_t time, thread_set *needed, stack_refs *carried)
{
    return finish(self, time);
}

static void destroy(void *self)
{
    struct rests *rests = self;
    vec_free(&rests->threads);
    free(rests);
}

struct error *rests_source_create(const struct source_context *context,
                                  struct record_source *source)
{
    static const struct source_ops ops = {.start = start,
                                          .see_record = see_record,
                                          .tick = look,
                                          .forget_threads = forget_threads,
                                          .rotate = rotate,
                                          .finish = finish,
                                          .destroy = destroy};
    struct rests *rests = calloc(1, sizeof(*rests));
    TRY_ALLOC(rests);
    rests->context = context;
    *source = (struct record_source){.ops = &ops, .self = rests};
    return NULL;
}
