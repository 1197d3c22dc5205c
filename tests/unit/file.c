/* What is written comes back. */
#include "analysis/aggregate.h"
#include "profile/format/reader.h"
#include "profile/format/writer.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <fcntl.h>
#include <sys/mman.h>

static void write_wait(struct profile *profile, const struct profile_sink *file,
                       const struct sample *place, uint64_t *seed)
{
    assert_ok(vec_extend(&profile->waits, profile->waits.len + 1, 0));
    struct wait *wait = &profile->waits.at[profile->waits.len - 1];
    wait->task = place->task;
    wait->stack = place->stack;
    wait->waker = (uint32_t)random_below(seed, profile->wakers.len);
    wait->cause = (enum wake_cause)random_below(seed, WAKE_CAUSES);
    wait->count = 1 + (uint32_t)random_below(seed, 3);
    wait->from = place->time;
    wait->blocked = random_below(seed, NS_PER_S);
    wait->delayed = random_below(seed, NS_PER_MS);
    wait->longest_blocked = wait->blocked / wait->count;
    wait->longest_delayed = wait->delayed / wait->count;
    wait->span = (wait->blocked + wait->delayed) * wait->count;
    assert_ok(file->add_wait(file->context, wait));
}

static void write_random(struct profile *profile, struct aggregate *aggregate, int fd,
                         uint64_t seed)
{
    struct writer *writer = NULL;
    assert_ok(writer_create(profile, fd, "memory", &writer));
    struct profile_sink file = writer_sink(writer);
    struct sample_sink kept = aggregate_sink(aggregate);
    struct made_up_sent sent = {0};
    for (uint64_t left = random_below(&seed, 3000); left; left--) {
        char frames[32];
        snprintf(frames, sizeof(frames), "main;f%d;f%d", (int)random_below(&seed, 20),
                 (int)random_below(&seed, 20));
        struct sample sample = {.time = random_below(&seed, UINT32_MAX) * NS_PER_US};
        sample.weight = random_next(&seed) >> (16 + random_below(&seed, 48));
        sample.task = made_up_task(profile, (uint32_t)random_below(&seed, 9), "worker");
        sample.stack = made_up_stack(profile, (enum stack_end)random_below(&seed, 4), frames);
        struct thread *thread = &profile->threads.at[profile->tasks.at[sample.task].thread];
        thread->ppid = thread->tid % 3;
        thread->end = thread->tid % 2 ? thread->start + thread->tid - 1 : 0;
        sample.cpu = (int16_t)(random_below(&seed, 4) - 1);
        uint32_t leaf = profile->stacks.at[sample.stack].location;
        assert_ok(profile_add_stack(profile, sample.stack, leaf,
                                    (enum provenance)random_below(&seed, PROVENANCES),
                                    &sample.stack));
        if (!random_below(&seed, 5)) {
            uint32_t waker;
            assert_ok(profile_add_waker(
                profile, (struct waker){.task = sample.task / 2, .stack = sample.stack - 1},
                &waker));
            sample.burst = (uint8_t)(1 + random_below(&seed, UINT8_MAX));
            sample.burst_part = (uint16_t)random_below(&seed, 200);
        }
        made_up_send(profile, &file, &sent);
        assert_ok(file.add_sample(file.context, &sample));
        assert_ok(kept.add(kept.context, &sample));
        if (!random_below(&seed, 20))
            write_wait(profile, &file, &sample, &seed);
        if (random_below(&seed, 300))
            continue;
        profile->losses[LOSS_SAMPLES] += left;
        assert_ok(vec_push(&profile->counts, (struct count){COUNT_OF_THREAD, 0, 0, COUNT_ESTIMATED,
                                                            5, 9, seed, 70, 30}));
        made_up_send(profile, &file, &sent);
        assert_ok(writer_flush(writer));
    }
    assert_ok(writer_finish(writer));
    writer_destroy(writer);
}

static void read_back(int fd, struct profile *profile, struct aggregate *aggregate)
{
    lseek(fd, 0, SEEK_SET);
    CLEANUP(input_deinit) struct input input = {.fd = fd, .name = "memory"};
    struct sample_sink sink = aggregate_sink(aggregate);
    assert_ok(reader_read(&input, profile, &sink, NULL));
}

#define assert_same_items(a, b)                                                                    \
    do {                                                                                           \
        assert_int_equal((a).len, (b).len);                                                        \
        if ((a).len)                                                                               \
            assert_memory_equal((a).at, (b).at, (a).len * sizeof(*(a).at));                        \
    } while (0)

static void assert_same_threads(const struct profile *written, const struct profile *read)
{
    assert_int_equal(written->threads.len, read->threads.len);
    for (size_t id = 0; id < read->threads.len; id++) {
        const struct thread *a = &written->threads.at[id], *b = &read->threads.at[id];
        assert_memory_equal(a, b, offsetof(struct thread, host) + sizeof(a->host));
        assert_true(a->start == b->start && a->end == b->end);
    }
}

static void random_profiles_come_back(void **state)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        CLEANUP(profile_deinit) struct profile written, read;
        CLEANUP(aggregate_deinit) struct aggregate put = {.keep_samples = true}, got = put;
        AUTO_CLOSE int fd = memfd_create("prof.data", 0);
        made_up_init(&written);
        write_random(&written, &put, fd, seed);
        assert_ok(profile_init(&read));
        read_back(fd, &read, &got);

        assert_true(profile_finished(&read));
        assert_same_items(put.samples, got.samples);
        assert_same_items(written.stacks, read.stacks);
        assert_same_threads(&written, &read);
        assert_same_items(written.wakers, read.wakers);
        assert_int_equal(written.waits.len, read.waits.len);
        for (size_t i = 0; i < read.waits.len; i++)
            assert_memory_equal(&written.waits.at[i], &read.waits.at[i],
                                offsetof(struct wait, cause) + sizeof(enum wake_cause));
        assert_same_items(written.counts, read.counts);
        assert_same_items(written.functions, read.functions);
        assert_same_items(written.frames, read.frames);
        assert_memory_equal(written.losses, read.losses, sizeof(read.losses));

        /* A second reading adds samples, and nothing that the profile has already. */
        read_back(fd, &read, &got);
        assert_int_equal(got.samples.len, 2 * put.samples.len);
        assert_same_items(written.stacks, read.stacks);
    }
}

static void format_1_kept_units_and_boot_stamps_in_other_fields(void **state)
{
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    AUTO_CLOSE int fd = open(TESTS_DIR "/golden/recordings/v1.data", O_RDONLY);
    assert_ok(profile_init(&profile));
    read_back(fd, &profile, &aggregate);
    assert_int_equal(profile.events.at[0].unit, UNIT_NANOSECONDS);
    size_t kernels = 0;
    vec_for_each (object, &profile.objects)
        kernels += object->kind == OBJECT_KERNEL && object->boot_stamp && !object->file.size;
    assert_int_equal(kernels, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_profiles_come_back),
        cmocka_unit_test(format_1_kept_units_and_boot_stamps_in_other_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
