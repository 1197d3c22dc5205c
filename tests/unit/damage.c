/* A cut or damaged file gives what can be trusted and says so; it never gives anything else. */
#include "analysis/aggregate.h"
#include "profile/format/format.h"
#include "profile/format/reader.h"
#include "profile/format/writer.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <sys/mman.h>

enum { SAMPLES = 60, SAMPLES_PER_FLUSH = 15 };

struct original {
    struct profile profile;
    struct sample samples[SAMPLES]; /* a sample's time in microseconds is its place here */
    struct buffer file;
};

static int set_up(void **state)
{
    struct original *original = *state = calloc(1, sizeof(*original));
    struct profile *profile = &original->profile;
    AUTO_CLOSE int fd = memfd_create("prof.data", 0);
    struct writer *writer = NULL;
    made_up_init(profile);
    assert_ok(writer_create(profile, fd, "memory", &writer));
    struct profile_sink sink = writer_sink(writer);
    struct made_up_sent sent = {0};
    for (uint32_t i = 0; i < SAMPLES; i++) {
        char frames[32];
        snprintf(frames, sizeof(frames), "main;f%u;g%u", i / 7, i % 3);
        struct sample *sample = &original->samples[i];
        *sample = (struct sample){.time = i * NS_PER_US, .weight = 1000 + i};
        sample->task = made_up_task(profile, 10 + i / 20, "worker");
        sample->stack = made_up_stack(profile, STACK_WHOLE, frames);
        made_up_send(profile, &sink, &sent);
        assert_ok(sink.add_sample(sink.context, sample));
        if (i % SAMPLES_PER_FLUSH == SAMPLES_PER_FLUSH - 1)
            assert_ok(writer_flush(writer));
    }
    assert_ok(writer_finish(writer));
    writer_destroy(writer);
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    assert_ok(file_read(path, &original->file));
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct original *original = *state;
    profile_deinit(&original->profile);
    buffer_deinit(&original->file);
    return 0;
}

static const char *name_at(const struct profile *profile, const struct location *location)
{
    return profile_string(
        profile, profile->functions.at[profile->frames.at[location->first_frame].function].name);
}

static uint32_t tid_of(const struct profile *profile, const struct sample *sample)
{
    return profile->threads.at[profile->tasks.at[sample->task].thread].tid;
}

/* The sample is one that was written, with its whole stack or else a true part marked as cut. */
static void assert_true_sample(const struct original *original, const struct profile *read,
                               const struct sample *sample)
{
    const struct profile *written = &original->profile;
    assert_in_range(sample->time / NS_PER_US, 0, SAMPLES - 1);
    const struct sample *expected = &original->samples[sample->time / NS_PER_US];
    assert_int_equal(sample->weight, expected->weight);
    assert_int_equal(tid_of(read, sample), tid_of(written, expected));
    uint32_t got = sample->stack, wanted = expected->stack;
    for (; got >= STACK_ROOTS;
         got = read->stacks.at[got].parent, wanted = written->stacks.at[wanted].parent) {
        assert_true(wanted >= STACK_ROOTS);
        const struct location *a = &read->locations.at[read->stacks.at[got].location];
        const struct location *b = &written->locations.at[written->stacks.at[wanted].location];
        assert_int_equal(a->address, b->address);
        if (a->naming != NAMING_NONE)
            assert_string_equal(name_at(read, a), name_at(written, b));
    }
    assert_true(got == wanted || got == STACK_CUT_DAMAGED);
}

struct outcome {
    size_t samples, lost;
};

/* Reads the first `size` bytes, and after them those from `from` up to `to`, which is known to be
 * harm. */
static struct outcome read_spliced(const struct original *original, size_t size, size_t from,
                                   size_t to)
{
    AUTO_CLOSE int fd = memfd_create("prof.data", 0);
    assert_int_equal(pwrite(fd, original->file.at, size, 0), size);
    assert_int_equal(pwrite(fd, original->file.at + from, to - from, (off_t)size), to - from);
    CLEANUP(input_deinit) struct input input = {.fd = fd, .name = "memory"};
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {.keep_samples = true};
    struct sample_sink sink = aggregate_sink(&aggregate);
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    assert_ok(profile_init(&profile));
    struct error *error = reader_read(&input, &profile, &sink, &warnings);
    if (error) {
        assert_int_equal(error->code, ERROR_BAD_DATA);
        error_destroy(error);
        return (struct outcome){0};
    }
    assert_false(profile_finished(&profile));
    assert_int_equal(warnings.all.len, 1);
    vec_for_each (sample, &aggregate.samples)
        assert_true_sample(original, &profile, sample);
    return (struct outcome){aggregate.samples.len, profile.losses[LOSS_SAMPLES]};
}

static size_t read_harmed(const struct original *original, size_t size, size_t again)
{
    return read_spliced(original, size, 0, again).samples;
}

static void a_chunk_that_is_missing_or_comes_twice_is_noticed(void **state)
{
    const struct original *original = *state;
    size_t whole = original->file.len;
    for (size_t start = sizeof(struct file_header), end; start < whole; start = end) {
        struct chunk_header header;
        memcpy(&header, original->file.at + start, sizeof(header));
        end = start + sizeof(header) + header.stored_size;
        assert_int_equal(read_spliced(original, end, start, whole).samples, SAMPLES);
        struct outcome without = read_spliced(original, start, end, whole);
        if (header.kind == CHUNK_SAMPLES && header.first + header.count < SAMPLES)
            assert_true(without.lost == header.count && without.samples == SAMPLES - header.count);
    }
    assert_int_equal(read_spliced(original, whole, whole - 3, whole).samples, SAMPLES);
}

static void a_cut_at_any_byte_keeps_all_before_it(void **state)
{
    const struct original *original = *state;
    size_t before = 0;
    for (size_t size = 0; size < original->file.len; size++) {
        size_t samples = read_harmed(original, size, 0);
        assert_true(samples == before || samples == before + SAMPLES_PER_FLUSH);
        before = samples;
    }
    assert_int_equal(before, SAMPLES);
}

static void a_recording_that_follows_adds_nothing_to_a_cut_one(void **state)
{
    const struct original *original = *state;
    size_t whole = original->file.len;
    for (size_t size = 1; size < whole; size++)
        assert_int_equal(read_harmed(original, size, whole), read_harmed(original, size, 0));
    assert_int_equal(read_harmed(original, whole, whole), SAMPLES);
}

static void no_flipped_bit_goes_unnoticed(void **state)
{
    enum { FLIPS = 10000 };
    struct original *original = *state;
    uint64_t seed = 11, kept = 0;
    for (int i = 0; i < FLIPS; i++) {
        uint64_t bit = random_below(&seed, original->file.len * 8);
        original->file.at[bit / 8] ^= (uint8_t)(1 << bit % 8);
        kept += read_harmed(original, original->file.len, 0);
        original->file.at[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(kept > (uint64_t)FLIPS * SAMPLES * 3 / 4); /* the chunks after the harm count too */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_byte_keeps_all_before_it),
        cmocka_unit_test(a_recording_that_follows_adds_nothing_to_a_cut_one),
        cmocka_unit_test(a_chunk_that_is_missing_or_comes_twice_is_noticed),
        cmocka_unit_test(no_flipped_bit_goes_unnoticed),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
