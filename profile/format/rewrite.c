#include "profile/format/rewrite.h"

#include "profile/format/writer.h"

void profile_join_sources(struct profile *profile)
{
    struct source *first = profile->sources.at;
    vec_for_each (source, &profile->sources) {
        first->end = MAX(first->end, source->end);
        first->finished &= source->finished;
        first->damaged |= source->damaged;
    }
    profile->sources.len = 1;
    vec_for_each (task, &profile->tasks)
        task->source = 0;
}

/* The sink numbers threads and tasks in the order of their coming, which keeps their ids. */
static struct error *write_all(struct writer *writer, const struct profile *profile,
                               const struct sample *samples, size_t count)
{
    struct profile_sink sink = writer_sink(writer);
    uint32_t number;
    vec_for_each (thread, &profile->threads) {
        TRY(sink.add_thread(sink.context, thread, &number));
        TRY(sink.update_thread(sink.context, number, thread));
    }
    vec_for_each (task, &profile->tasks)
        TRY(sink.add_task(sink.context, task, &number));
    for (size_t i = 0; i < count; i++)
        TRY(sink.add_sample(sink.context, &samples[i]));
    vec_for_each (wait, &profile->waits)
        TRY(sink.add_wait(sink.context, wait));
    vec_for_each (rest, &profile->rests)
        TRY(sink.add_rest(sink.context, rest));
    vec_for_each (counted, &profile->counts)
        TRY(sink.add_count(sink.context, counted));
    return writer_finish(writer);
}

struct error *profile_write(struct profile *profile, const struct sample *samples, size_t count,
                            int fd, const char *path)
{
    struct writer *writer;
    TRY(writer_create(profile, fd, path, &writer));
    struct error *error = write_all(writer, profile, samples, count);
    writer_destroy(writer);
    return error;
}
