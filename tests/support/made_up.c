#include "tests/support/made_up.h"

#include "tests/support/check.h"

void made_up_init(struct profile *profile)
{
    assert_ok(profile_init(profile));
    struct source source = {.start = NS_PER_S, .end = 2 * NS_PER_S, .finished = true};
    assert_ok(profile_intern(profile, "./app", &source.command));
    assert_ok(vec_push(&profile->sources, source));
    uint32_t id;
    struct event event = {.flags = EVENT_SAMPLED | EVENT_COUNTED, .frequency = 999};
    assert_ok(profile_intern(profile, "cycles", &event.name));
    assert_ok(profile_add_event(profile, &event, &id));
    struct object object = {.kind = OBJECT_UNKNOWN};
    assert_ok(profile_intern(profile, "/bin/app", &object.path));
    assert_ok(profile_add_object(profile, &object, &id));
}

uint32_t made_up_task(struct profile *profile, uint32_t tid, const char *name)
{
    struct thread thread = {.pid = 1, .tid = tid, .start = NS_PER_S};
    assert_ok(profile_intern(profile, name, &thread.name));
    struct task task = {.name = thread.name};
    assert_ok(profile_add_thread(profile, &thread, &task.thread));
    uint32_t id = 0;
    assert_ok(profile_add_task(profile, &task, &id));
    return id;
}

uint32_t made_up_stack(struct profile *profile, enum stack_end end, const char *frames)
{
    AUTO_FREE char *copy = strdup(frames);
    uint32_t stack = end, location = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ";"));) {
        struct function function = {0};
        struct frame frame = {0};
        assert_ok(profile_intern(profile, name, &function.name));
        assert_ok(profile_add_function(profile, &function, &frame.function));
        assert_ok(profile_add_location(profile, 0, 0x1000 + 16 * frame.function, &location));
        if (profile->locations.at[location].naming == NAMING_NONE)
            assert_ok(profile_name_location(profile, location, NAMING_SYMBOL, &frame, 1));
        assert_ok(profile_add_stack(profile, stack, location, FRAME_SEEN, &stack));
    }
    return stack;
}

void made_up_send(const struct profile *profile, const struct profile_sink *sink,
                  struct made_up_sent *sent)
{
    uint32_t number = NO_ID;
    for (; sent->threads < profile->threads.len; sent->threads++) {
        const struct thread *thread = &profile->threads.at[sent->threads];
        assert_ok(sink->add_thread(sink->context, thread, &number));
        assert_int_equal(number, sent->threads);
        assert_ok(sink->update_thread(sink->context, number, thread));
    }
    for (; sent->tasks < profile->tasks.len; sent->tasks++) {
        assert_ok(sink->add_task(sink->context, &profile->tasks.at[sent->tasks], &number));
        assert_int_equal(number, sent->tasks);
    }
    for (; sent->counts < profile->counts.len; sent->counts++)
        assert_ok(sink->add_count(sink->context, &profile->counts.at[sent->counts]));
}

struct pipeline *made_up_pipeline(struct memory_sink *memory, const struct host *host)
{
    struct pipeline *pipeline = NULL;
    assert_ok(pipeline_create(
        &(struct pipeline_options){.host = *host, .warnings = &memory->profile->warnings},
        &pipeline));
    struct pipeline_output output = {.profile = memory->profile,
                                     .sink = profile_sink_in_memory(memory)};
    assert_ok(pipeline_set_output(pipeline, &output, NULL));
    return pipeline;
}
