#include "profile/sink.h"

static struct profile *profile_of(void *memory)
{
    return ((struct memory_sink *)memory)->profile;
}

static struct error *add_thread(void *memory, const struct thread *thread, uint32_t *number)
{
    return profile_add_thread(profile_of(memory), thread, number);
}

static struct error *update_thread(void *memory, uint32_t number, const struct thread *thread)
{
    profile_of(memory)->threads.at[number] = *thread;
    return NULL;
}

static struct error *add_task(void *memory, const struct task *task, uint32_t *number)
{
    return profile_add_task(profile_of(memory), task, number);
}

static struct error *add_count(void *memory, const struct count *count)
{
    return vec_push(&profile_of(memory)->counts, *count);
}

static struct error *add_wait(void *memory, const struct wait *wait)
{
    return vec_push(&profile_of(memory)->waits, *wait);
}

static struct error *add_rest(void *memory, const struct thread_rest *rest)
{
    return vec_push(&profile_of(memory)->rests, *rest);
}

static struct error *add_sample(void *memory, const struct sample *sample)
{
    const struct sample_sink *samples = &((struct memory_sink *)memory)->samples;
    return samples->add ? samples->add(samples->context, sample) : NULL;
}

struct profile_sink profile_sink_in_memory(struct memory_sink *memory)
{
    return (struct profile_sink){.add_thread = add_thread,
                                 .update_thread = update_thread,
                                 .add_task = add_task,
                                 .add_count = add_count,
                                 .add_wait = add_wait,
                                 .add_rest = add_rest,
                                 .add_sample = add_sample,
                                 .context = memory};
}
