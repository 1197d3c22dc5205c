/* A long recording empties its profile now and then. What is read back must not show it. */
#include "analysis/aggregate.h"
#include "profile/format/reader.h"
#include "profile/format/writer.h"
#include "symbols/symbolize.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

enum { PID = 10, CODE = 0x1000, GENERATED = 0x100000, FUNCTION = 0x10 };

static struct world {
    struct profile first, written, read;
    struct memory_sink memory;
    struct aggregate got;
    struct pipeline *pipeline;
    struct writer *writer;
    int file, map;
    char folder[32], map_path[64];
    uint64_t time;
} world;

static uint64_t now(void)
{
    return world.time;
}

static struct jit_source find_map(uint32_t pid, uint64_t since)
{
    return (struct jit_source){.pid = pid,
                               .owner = getuid(),
                               .has_folder = true,
                               .folder = open(world.folder, O_PATH | O_CLOEXEC)};
}

static void tell(struct record record)
{
    record.pid = record.tid = PID;
    record.time = world.time += NS_PER_S;
    assert_ok(pipeline_handle(world.pipeline, 0, &record));
}

static void map_code(uint64_t start, const char *path)
{
    tell((struct record){
        .type = PERF_RECORD_MMAP2,
        .mapping = {.start = start, .size = start, .path = path, .executable = true}});
}

static void sample_at(uint64_t address, uint64_t weight)
{
    tell((struct record){.type = PERF_RECORD_SAMPLE, .sample = {.ip = address, .period = weight}});
}

static void announce(uint64_t address, const char *name)
{
    dprintf(world.map, "%" PRIx64 " %x %s\n", address, FUNCTION, name);
    const struct timespec written = {.tv_sec = (time_t)((world.time += NS_PER_S) / NS_PER_S)};
    assert_int_equal(futimens(world.map, (struct timespec[]){written, written}), 0);
}

static int set_up(void **state)
{
    world = (struct world){.time = NS_PER_S,
                           .got.keep_samples = true,
                           .memory.profile = &world.first,
                           .folder = "/tmp/prof-forgetting-XXXXXX",
                           .file = memfd_create("prof.data", 0)};
    assert_non_null(mkdtemp(world.folder));
    snprintf(world.map_path, sizeof(world.map_path), "%s/perf-%d.map", world.folder, PID);
    world.map = creat(world.map_path, 0600);
    made_up_init(&world.first);
    made_up_init(&world.written);
    world.pipeline =
        made_up_pipeline(&world.memory, &(struct host){.now = now, .jit_source = find_map});
    assert_ok(writer_create(&world.written, world.file, "memory", &world.writer));
    struct pipeline_output output = {.profile = &world.written, .sink = writer_sink(world.writer)};
    assert_ok(pipeline_set_output(world.pipeline, &output, NULL));
    tell((struct record){.type = PERF_RECORD_COMM, .name = "app"});
    map_code(CODE, "/absent/app");
    map_code(GENERATED, "//anon");
    return 0;
}

static int tear_down(void **state)
{
    pipeline_destroy(world.pipeline);
    writer_destroy(world.writer);
    aggregate_deinit(&world.got);
    profile_deinit(&world.first);
    profile_deinit(&world.written);
    profile_deinit(&world.read);
    close(world.file);
    close(world.map);
    return unlink(world.map_path) || rmdir(world.folder);
}

static void forget(void)
{
    assert_ok(pipeline_flush(world.pipeline));
    pipeline_forget_caches(world.pipeline);
    assert_ok(pipeline_forget_profile(world.pipeline));
    assert_ok(writer_forget(world.writer));
    const struct profile *left = &world.written;
    assert_int_equal(left->stacks.len, STACK_ROOTS);
    assert_int_equal(left->objects.len + left->locations.len + left->functions.len, 0);
    assert_int_equal(strings_count(&left->strings), 3); /* "", the command and the event */
}

static void finish_and_read(void)
{
    AUTO_VEC held_list held = {0};
    assert_ok(pipeline_end_output(world.pipeline));
    assert_ok(pipeline_flush(world.pipeline));
    assert_ok(symbolize(&world.written, &(struct symbolize_options){.held = &held}, NULL));
    assert_ok(writer_finish(world.writer));

    CLEANUP(input_deinit) struct input input = {.fd = dup(world.file), .name = "memory"};
    struct sample_sink sink = aggregate_sink(&world.got);
    lseek(world.file, 0, SEEK_SET);
    assert_ok(profile_init(&world.read));
    assert_ok(reader_read(&input, &world.read, &sink, NULL));
    assert_false(profile_damaged(&world.read));
    vec_for_each (location, &world.read.locations)
        assert_int_equal(location->frame_count, 1);
}

static const char *name_in_sample(size_t at)
{
    const struct profile *read = &world.read;
    const struct stack *leaf = &read->stacks.at[world.got.samples.at[at].stack];
    const struct frame *frame = &read->frames.at[read->locations.at[leaf->location].first_frame];
    return profile_string(read, read->functions.at[frame->function].name);
}

/* Each sample's weight spells the addresses of its two frames. */
static void stacks_that_are_met_again_are_read_as_one(void **state)
{
    enum { SAMPLES = 1000 };
    for (uint64_t i = 1; i <= SAMPLES; i++) {
        const uint64_t weight = 100 + i / 2 * 37 % 100;
        const uint64_t chain[] = {PERF_CONTEXT_KERNEL, weight % 10, weight / 10 % 10 + 1};
        tell((struct record){.type = PERF_RECORD_SAMPLE,
                             .sample = {.period = weight, .chain = chain, .chain_length = 3}});
        if (i % 70 == 0)
            forget();
    }
    finish_and_read();
    const struct profile *read = &world.read;
    assert_int_equal(world.got.samples.len, SAMPLES);
    assert_int_equal(read->stacks.len, STACK_ROOTS + 10 + 100);
    vec_for_each (sample, &world.got.samples) {
        const struct stack *leaf = &read->stacks.at[sample->stack];
        const struct stack *caller = &read->stacks.at[leaf->parent];
        assert_int_equal(read->locations.at[leaf->location].address, sample->weight % 10);
        assert_int_equal(read->locations.at[caller->location].address, sample->weight / 10 % 10);
        assert_true(caller->parent < STACK_ROOTS);
    }
}

static void an_address_that_was_forgotten_is_named_at_the_end(void **state)
{
    sample_at(CODE + 8, 1);
    forget();
    sample_at(CODE + 9, 1);
    forget();
    finish_and_read();
    assert_string_equal(name_in_sample(0), "[app+0x8]");
    assert_string_equal(name_in_sample(1), "[app+0x9]");
}

static void a_reused_address_has_the_name_that_it_had_then(void **state)
{
    const char *const names[] = {"first", "second", "first", "third"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        announce(GENERATED, names[i]);
        sample_at(GENERATED, 1);
        forget();
    }
    finish_and_read();
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_string_equal(name_in_sample(i), names[i]);
}

static void a_map_that_is_written_late_names_what_was_forgotten(void **state)
{
    for (int i = 0; i < 3; i++) {
        sample_at(GENERATED, 1);
        sample_at(GENERATED + FUNCTION, 1);
        forget();
    }
    announce(GENERATED, "late");
    finish_and_read();
    assert_int_equal(world.read.locations.len, 2);
    for (size_t i = 0; i < world.got.samples.len; i++)
        assert_string_equal(name_in_sample(i), i % 2 ? "[anon]" : "late");
}

static void a_thread_keeps_its_name_and_command(void **state)
{
    assert_ok(pipeline_set_command(world.pipeline, PID, "app --fast"));
    forget();
    tell((struct record){.type = PERF_RECORD_COMM, .name = "renamed"});
    sample_at(CODE, 1);
    finish_and_read();
    const struct profile *read = &world.read;
    assert_int_equal(read->threads.len, 1);
    assert_string_equal(profile_string(read, read->threads.at[0].name), "renamed");
    assert_string_equal(profile_string(read, read->threads.at[0].command), "app --fast");
    assert_string_equal(profile_string(read, read->tasks.at[0].name), "renamed");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(stacks_that_are_met_again_are_read_as_one),
        TEST(an_address_that_was_forgotten_is_named_at_the_end),
        TEST(a_reused_address_has_the_name_that_it_had_then),
        TEST(a_map_that_is_written_late_names_what_was_forgotten),
        TEST(a_thread_keeps_its_name_and_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
