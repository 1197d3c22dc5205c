/* Address spaces as made-up records change them. */
#include "ingest/perf_data/recorded_files.h"
#include "ingest/pipeline.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

static void mappings_replace_what_they_overlap(void **state)
{
    enum { SIZE = 64 };
    uint64_t seed = 1, owners[SIZE] = {0};
    address_space space = {0};
    for (uint64_t round = 1; round < 2000; round++) {
        uint64_t start = random_below(&seed, SIZE), length = random_below(&seed, 12);
        uint64_t end = MIN(start + length, SIZE);
        assert_ok(address_space_map(&space, &(struct mapping){start, end, round}));
        for (uint64_t address = 0; address < SIZE; address++) {
            const struct mapping *found = address_space_find(&space, address);
            owners[address] = address >= start && address < end ? round : owners[address];
            assert_int_equal(found ? found->bias : 0, owners[address]);
        }
    }
    vec_free(&space);
}

struct world {
    struct profile profile;
    struct memory_sink memory;
    struct recorded_files files;
    struct pipeline *pipeline;
    struct sample last;
    uint64_t time;
};

static struct error *keep(void *context, const struct sample *sample)
{
    ((struct world *)context)->last = *sample;
    return NULL;
}

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof(*world));
    assert_non_null(world);
    made_up_init(&world->profile);
    world->memory = (struct memory_sink){.profile = &world->profile, .samples = {keep, world}};
    struct host host = recorded_files_host(&world->files);
    world->pipeline = made_up_pipeline(&world->memory, &host);
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    pipeline_destroy(world->pipeline);
    recorded_files_deinit(&world->files);
    profile_deinit(&world->profile);
    free(world);
    return 0;
}

static void tell(struct world *world, uint32_t pid, uint32_t tid, struct record record)
{
    record.pid = pid;
    record.tid = tid;
    record.time = ++world->time;
    assert_ok(pipeline_handle(world->pipeline, 0, &record));
}

static void map(struct world *world, uint32_t pid, uint64_t start, uint64_t size, const char *path)
{
    tell(world, pid, pid,
         (struct record){PERF_RECORD_MMAP2, .mapping = {start, size, 0, path, .executable = true}});
}

static void spawn(struct world *world, uint32_t parent, uint32_t pid, uint32_t tid)
{
    tell(world, pid, tid, (struct record){PERF_RECORD_FORK, .parent = {parent, parent}});
}

static void exec(struct world *world, uint32_t pid)
{
    tell(world, pid, pid,
         (struct record){PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .name = "x"});
}

static const char *leaf_object(const struct world *world)
{
    const struct profile *profile = &world->profile;
    uint32_t location = profile->stacks.at[world->last.stack].location;
    return profile_object_name(profile, profile->locations.at[location].object);
}

static const char *object_at(struct world *world, uint32_t pid, uint32_t tid, uint64_t ip)
{
    tell(world, pid, tid,
         (struct record){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, .sample.ip = ip});
    return leaf_object(world);
}

static void a_child_has_a_copy_and_a_thread_shares(void **state)
{
    struct world *world = *state;
    exec(world, 1);
    map(world, 1, 0x1000, 0x3000, "/absent/old");
    spawn(world, 1, 2, 2);
    spawn(world, 1, 1, 3);
    map(world, 1, 0x2000, 0x1000, "/absent/new");
    assert_string_equal(object_at(world, 2, 2, 0x2000), "old");
    assert_string_equal(object_at(world, 1, 3, 0x2000), "new");
    assert_string_equal(object_at(world, 1, 3, 0x3000), "old");
}

static void exec_forgets_the_old_image(void **state)
{
    struct world *world = *state;
    exec(world, 1);
    map(world, 1, 0x1000, 0x1000, "/absent/old");
    assert_string_equal(object_at(world, 1, 1, 0x1000), "old");
    exec(world, 1);
    assert_string_equal(object_at(world, 1, 1, 0x1000), "[unknown]");

    /* Until execve returns, samples still carry the old image's registers. */
    uint64_t registers[64];
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
        registers[i] = 0x1000;
    tell(world, 1, 1,
         (struct record){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
                         .sample = {.ip = UINT64_MAX << 20,
                                    .abi = PERF_SAMPLE_REGS_ABI_64,
                                    .registers = registers,
                                    .register_mask = host_arch.sample_mask}});
    assert_int_equal(world->profile.stacks.at[world->last.stack].parent, STACK_WHOLE);
    assert_string_equal(leaf_object(world), "[kernel]");
}

static void a_reused_id_inherits_nothing_from_its_last_owner(void **state)
{
    struct world *world = *state;
    exec(world, 1);
    map(world, 1, 0x1000, 0x1000, "/absent/parent");
    for (int exit_seen = 0; exit_seen < 2; exit_seen++) {
        spawn(world, 1, 2, 2);
        map(world, 2, 0x1000, 0x2000, "/absent/own");
        assert_string_equal(object_at(world, 2, 2, 0x1000), "own");
        uint32_t first = world->profile.tasks.at[world->last.task].thread;
        if (exit_seen)
            tell(world, 2, 2, (struct record){PERF_RECORD_EXIT});
        spawn(world, 1, 2, 2);
        assert_string_equal(object_at(world, 2, 2, 0x1000), "parent");
        assert_string_equal(object_at(world, 2, 2, 0x2000), "[unknown]");
        assert_int_not_equal(world->profile.tasks.at[world->last.task].thread, first);
    }
}

static void the_space_outlives_the_main_thread(void **state)
{
    struct world *world = *state;
    exec(world, 1);
    map(world, 1, 0x1000, 0x1000, "/absent/app");
    spawn(world, 1, 1, 2);
    tell(world, 1, 1, (struct record){PERF_RECORD_EXIT});
    assert_string_equal(object_at(world, 1, 2, 0x1000), "app");
}

static void a_kernel_module_is_an_object_of_its_own(void **state)
{
    struct world *world = *state;
    const uint64_t start = UINT64_MAX << 30;
    assert_ok(recorded_files_map_kernel(
        &world->files,
        &(struct mapping_record){start, 0x1000, 0, "/absent/driver.ko", .executable = true}));
    tell(world, 1, 1,
         (struct record){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, .sample.ip = start + 8});
    assert_non_null(strstr(leaf_object(world), "driver"));
    tell(world, 1, 1,
         (struct record){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, .sample.ip = start - 8});
    assert_string_equal(leaf_object(world), "[kernel]");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_replace_what_they_overlap),
        TEST(a_child_has_a_copy_and_a_thread_shares),
        TEST(exec_forgets_the_old_image),
        TEST(a_reused_id_inherits_nothing_from_its_last_owner),
        TEST(the_space_outlives_the_main_thread),
        TEST(a_kernel_module_is_an_object_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
