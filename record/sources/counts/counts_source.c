#include "record/sources/counts/counts_source.h"

#include "record/sources/counts/hotplug.h"

static struct counts *counts_of(void *self)
{
    return &((struct counts_source *)self)->counts;
}

static void state_needs(void *self, struct ring_needs *needs)
{
    const struct counts_source *source = self;
    needs->many_exits = source->many_exits;
    needs->counters = source->engine->uses_rings ? source->context->events->len : 0;
}

/* -m limits every ring that it can. */
static struct error *open_counts(void *self, const struct ring_plan *plan)
{
    struct counts_source *source = self;
    struct profile *description = source->context->description;
    TRY(profile_intern(description, source->engine->name, &description->sources.at[0].engine));
    size_t asked = source->context->options->ring_size;
    return counts_open(&source->counts, source->engine, source->context,
                       asked ? MIN(asked, plan->count_ring) : plan->count_ring);
}

static struct error *start(void *self, uint64_t time)
{
    return counts_start(counts_of(self), time);
}

static struct error *enable(void *self, bool enable, uint64_t time)
{
    counts_enable(counts_of(self), enable, time);
    return NULL;
}

static struct error *see_record(void *self, const struct record *record)
{
    return counts_see_record(counts_of(self), record);
}

static struct error *see_sample(void *self, uint32_t thread, const struct sample *sample)
{
    return counts_see_sample(counts_of(self), thread, sample);
}

static struct error *tick(void *self)
{
    return hotplug_check(counts_of(self));
}

static struct error *keep_threads(void *self, thread_set *needed)
{
    return counts_keep_threads(counts_of(self), needed);
}

static struct error *forget_threads(void *self, const thread_set *needed)
{
    return counts_forget_threads(counts_of(self), needed);
}

static struct error *prepare_rotation(void *self)
{
    return counts_read(counts_of(self));
}

static struct error *rotate(void *self, uint64_t time, thread_set *needed, stack_refs *carried)
{
    return counts_rotate(counts_of(self), time, needed);
}

static struct error *finish(void *self, uint64_t time)
{
    TRY(hotplug_check(counts_of(self)));
    return counts_finish(counts_of(self), time);
}

static void close_counts(void *self)
{
    counts_close(counts_of(self));
}

struct record_source counts_source(struct counts_source *source)
{
    static const struct source_ops ops = {.needs = state_needs,
                                          .open = open_counts,
                                          .start = start,
                                          .enable = enable,
                                          .see_record = see_record,
                                          .see_sample = see_sample,
                                          .tick = tick,
                                          .keep_threads = keep_threads,
                                          .forget_threads = forget_threads,
                                          .prepare_rotation = prepare_rotation,
                                          .rotate = rotate,
                                          .finish = finish,
                                          .close = close_counts};
    return (struct record_source){.ops = &ops, .self = source};
}
