/* The pipeline on made-up records and a made-up host: thread ids, outputs, and lost records. */
#include "tests/support/check.h"
#include "tests/support/made_up.h"

enum { PID = 10, CODE = 0x1000 };

struct output {
    struct profile profile;
    struct memory_sink memory;
};

struct world {
    struct output first, second;
    struct pipeline *pipeline;
    uint64_t time;
};

/* /proc is read at this moment, whatever the time of the records. */
static uint64_t time_of_proc(void)
{
    return 100;
}

static struct record mapping_of(const char *path)
{
    return (struct record){
        .type = PERF_RECORD_MMAP2,
        .pid = PID,
        .tid = PID,
        .mapping = {.start = CODE, .size = CODE, .path = path, .executable = true}};
}

static struct error *read_mappings(pid_t pid, const struct record_handler *handler)
{
    struct record record = mapping_of("/from/proc");
    return handler->handle(handler->context, 0, &record);
}

static struct error *read_name(struct task_id task, const struct record_handler *handler)
{
    return handler->handle(handler->context, 0,
                           &(struct record){.type = PERF_RECORD_COMM, .name = "renamed"});
}

static void tell(struct world *world, struct record record)
{
    record.time = ++world->time;
    assert_ok(pipeline_handle(world->pipeline, 0, &record));
}

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof(*world));
    assert_non_null(world);
    made_up_init(&world->first.profile);
    made_up_init(&world->second.profile);
    world->first.memory.profile = &world->first.profile;
    world->second.memory.profile = &world->second.profile;
    struct host host = {
        .now = time_of_proc, .read_mappings = read_mappings, .read_name = read_name};
    world->pipeline = made_up_pipeline(&world->first.memory, &host);
    tell(world, (struct record){.type = PERF_RECORD_COMM, .pid = PID, .tid = PID, .name = "app"});
    tell(world, mapping_of("/absent/app"));
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct world *world = *state;
    pipeline_destroy(world->pipeline);
    profile_deinit(&world->first.profile);
    profile_deinit(&world->second.profile);
    return 0;
}

static uint32_t spawn(struct world *world, uint32_t parent, uint32_t tid)
{
    tell(world, (struct record){
                    .type = PERF_RECORD_FORK, .pid = PID, .tid = tid, .parent = {PID, parent}});
    return pipeline_find_thread(world->pipeline, tid);
}

static void end(struct world *world, uint32_t tid)
{
    tell(world, (struct record){.type = PERF_RECORD_EXIT, .pid = PID, .tid = tid});
}

static void drop_ended(struct world *world)
{
    AUTO_VEC thread_set needed = {0};
    assert_ok(pipeline_find_needed(world->pipeline, &needed));
    assert_ok(pipeline_drop_threads(world->pipeline, &needed));
}

static void switch_output(struct world *world, const stack_refs *carried)
{
    struct pipeline_output output = {.profile = &world->second.profile,
                                     .sink = profile_sink_in_memory(&world->second.memory)};
    assert_ok(pipeline_set_output(world->pipeline, &output, carried));
}

static struct found_stack find(struct world *world, enum sample_origin origin, uint64_t time)
{
    struct found_stack found = {0};
    struct record sample = {
        .type = PERF_RECORD_SAMPLE, .pid = PID, .tid = PID, .time = time, .sample.ip = CODE + 8};
    assert_ok(pipeline_find_stack(world->pipeline, &sample, origin, &found));
    return found;
}

static const char *leaf_object(const struct profile *profile, uint32_t stack)
{
    return profile_object_name(profile,
                               profile->locations.at[profile->stacks.at[stack].location].object);
}

static void a_thread_keeps_its_id_while_others_go_and_files_change(void **state)
{
    struct world *world = *state;
    uint32_t main_thread = pipeline_find_thread(world->pipeline, PID);
    spawn(world, PID, 11);
    uint32_t kept = spawn(world, 11, 12);
    end(world, 11);
    drop_ended(world);
    switch_output(world, NULL);
    assert_int_equal(pipeline_find_thread(world->pipeline, 11), NO_ID);
    assert_int_equal(pipeline_find_thread(world->pipeline, 12), kept);
    assert_int_equal(pipeline_thread(world->pipeline, kept)->parent, main_thread);

    assert_ok(
        pipeline_add_count(world->pipeline, (struct count){.owner = COUNT_OF_THREAD, .id = kept}));
    assert_ok(pipeline_flush(world->pipeline));
    const struct profile *second = &world->second.profile;
    assert_int_equal(second->threads.len, 2);
    assert_int_equal(second->threads.at[second->counts.at[0].id].tid, 12);
    assert_string_equal(profile_string(second, second->threads.at[1].name), "app");
    assert_int_not_equal(world->first.profile.threads.at[1].end, 0);
}

static void threads_that_come_and_go_take_no_more_ids(void **state)
{
    struct world *world = *state;
    for (uint32_t tid = 11; tid < 1000; tid++) {
        assert_in_range(spawn(world, PID, tid), 1, 1);
        end(world, tid);
        drop_ended(world);
    }
    assert_int_equal(world->first.profile.threads.len, 990);
}

static void a_process_knows_its_parent(void **state)
{
    struct world *world = *state;
    tell(world,
         (struct record){.type = PERF_RECORD_FORK, .pid = 20, .tid = 20, .parent = {PID, PID}});
    tell(world,
         (struct record){.type = PERF_RECORD_FORK, .pid = 20, .tid = 21, .parent = {20, 20}});
    assert_int_equal(world->first.profile.threads.at[1].ppid, PID);
    assert_int_equal(world->first.profile.threads.at[2].ppid, PID);
}

static void a_carried_stack_has_its_module_in_the_next_profile(void **state)
{
    struct world *world = *state;
    struct found_stack found = find(world, SAMPLE_AT_SWITCH, 5);
    uint32_t *place = &found.stack;
    switch_output(world, &(stack_refs){&place, 1, 1});
    const struct profile *second = &world->second.profile;
    assert_string_equal(leaf_object(second, found.stack), "app");
    assert_int_equal(second->stacks.at[found.stack].end, found.end);
    assert_int_equal(find(world, SAMPLE_ON_CPU, 6).stack, found.stack);
    AUTO_VEC held_list held = {0};
    assert_ok(pipeline_list_held(world->pipeline, &held));
    assert_int_equal(held.len, second->objects.len);
}

static void after_a_gap_every_kind_of_sample_waits_for_proc(void **state)
{
    struct world *world = *state;
    const struct profile *profile = &world->first.profile;
    for (enum sample_origin origin = SAMPLE_ON_CPU; origin <= SAMPLE_COPIED; origin++) {
        tell(world, (struct record){.type = RECORD_GAP, .gap_end = 20});
        struct found_stack early = find(world, origin, 30), still = find(world, origin, 100);
        assert_true(early.lacks_mappings && still.lacks_mappings);
        assert_string_equal(leaf_object(profile, still.stack), "[unknown]");
        struct found_stack late = find(world, origin, 101);
        assert_false(late.lacks_mappings);
        assert_string_equal(leaf_object(profile, late.stack), "proc");
        assert_string_equal(pipeline_thread(world->pipeline, late.thread)->name, "renamed");
    }
    assert_int_equal(profile->warnings.all.len, 1);
    assert_int_equal(profile->warnings.all.at[0].kind, WARNING_MAPPINGS_LOST);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_thread_keeps_its_id_while_others_go_and_files_change),
        TEST(threads_that_come_and_go_take_no_more_ids),
        TEST(a_process_knows_its_parent),
        TEST(a_carried_stack_has_its_module_in_the_next_profile),
        TEST(after_a_gap_every_kind_of_sample_waits_for_proc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
