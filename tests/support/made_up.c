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
        assert_ok(profile_add_stack(profile, stack, location, false, &stack));
    }
    return stack;
}
