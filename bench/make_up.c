/* make_up SAMPLES THREADS STACKS >FILE: writes a recording of a program that never ran. Its stacks
 * are 20 frames deep. Each sample's thread and stack are drawn evenly, so no cache is of help. */
#include "profile/format/writer.h"

enum { DEPTH = 20, FUNCTIONS = 2000, PERIOD = 1001001, START = 1700000000 };

struct maker {
    struct profile profile;
    struct writer *writer;
    id_vec leaves;
    uint64_t random;
};

static void maker_deinit(struct maker *maker)
{
    writer_destroy(maker->writer);
    vec_free(&maker->leaves);
    profile_deinit(&maker->profile);
}

static uint32_t draw(struct maker *maker, size_t below)
{
    maker->random = maker->random * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)((maker->random >> 32) * below >> 32);
}

static struct error *add_functions(struct profile *profile)
{
    struct object object = {.kind = OBJECT_UNKNOWN};
    struct function function = {0};
    TRY(profile_intern(profile, "made-up", &object.path));
    TRY(profile_add_object(profile, &object, &function.object));
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        char name[32];
        struct frame frame = {0};
        uint32_t location;
        snprintf(name, sizeof(name), "function_%u", i);
        TRY(profile_intern(profile, name, &function.name));
        TRY(profile_add_function(profile, &function, &frame.function));
        TRY(profile_add_location(profile, function.object, (uint64_t)i * 64, &location));
        TRY(profile_name_location(profile, location, NAMING_DEBUG, &frame, 1));
    }
    return NULL;
}

/* Each stack leaves an earlier one within its last eight frames. */
static struct error *add_stacks(struct maker *maker, size_t count)
{
    struct profile *profile = &maker->profile;
    while (maker->leaves.len < count) {
        uint32_t stack = STACK_WHOLE;
        if (maker->leaves.len) {
            stack = maker->leaves.at[draw(maker, maker->leaves.len)];
            for (uint32_t up = draw(maker, 8) + 1; up > 0; up--)
                stack = profile->stacks.at[stack].parent;
        }
        while (profile->stacks.at[stack].depth < DEPTH)
            TRY(profile_add_stack(profile, stack, draw(maker, FUNCTIONS), FRAME_SEEN, &stack));
        TRY(vec_push(&maker->leaves, stack));
    }
    return NULL;
}

static struct error *add_threads(struct profile *profile, const struct profile_sink *sink,
                                 uint32_t count)
{
    struct thread thread = {.pid = 1, .start = START * NS_PER_S};
    TRY(profile_intern(profile, "worker", &thread.name));
    for (thread.tid = 1; thread.tid <= count; thread.tid++) {
        struct task task = {.name = thread.name};
        uint32_t id;
        TRY(sink->add_thread(sink->context, &thread, &task.thread));
        TRY(sink->update_thread(sink->context, task.thread, &thread));
        TRY(sink->add_task(sink->context, &task, &id));
        TRY(sink->add_count(
            sink->context,
            &(struct count){.owner = COUNT_OF_THREAD, .id = task.thread, .value = PERIOD}));
    }
    return sink->add_count(
        sink->context, &(struct count){.owner = COUNT_OF_TOTAL, .value = (uint64_t)count * PERIOD});
}

static struct error *run(uint64_t samples, uint32_t threads, size_t stacks)
{
    CLEANUP(maker_deinit) struct maker maker = {0};
    struct profile *profile = &maker.profile;
    struct event event = {
        .flags = EVENT_SAMPLED | EVENT_COUNTED, .unit = UNIT_NANOSECONDS, .frequency = 999};
    struct sample sample = {.time = START * NS_PER_S, .weight = PERIOD};
    TRY(profile_init(profile));
    TRY(vec_push(&profile->sources, (struct source){.start = sample.time}));
    TRY(profile_intern(profile, "task-clock", &event.name));
    uint32_t only;
    TRY(profile_add_event(profile, &event, &only));
    TRY(add_functions(profile));
    TRY(add_stacks(&maker, stacks));

    TRY(writer_create(profile, STDOUT_FILENO, "standard output", &maker.writer));
    struct profile_sink sink = writer_sink(maker.writer);
    TRY(add_threads(profile, &sink, threads));
    while (samples--) {
        sample.time += draw(&maker, PERIOD / 4);
        sample.task = draw(&maker, threads);
        sample.cpu = (int16_t)(sample.task % 8);
        sample.stack = maker.leaves.at[draw(&maker, stacks)];
        TRY(sink.add_sample(sink.context, &sample));
    }
    profile->sources.at[0].end = sample.time;
    return writer_finish(maker.writer);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    struct error *error = run(strtoull(argv[1], NULL, 10), (uint32_t)strtoul(argv[2], NULL, 10),
                              MAX(strtoul(argv[3], NULL, 10), 1));
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", error->message);
    error_destroy(error);
    return 1;
}
