/* Reading ahead gives what plain reads give, in fewer of them. */
#include "unwind/runtimes/python/read_ahead.h"
#include "tests/support/check.h"

enum { PAGE = 4096, PAGES = 400 };

/* Its bytes change with `age`, and one page cannot be read. */
struct target {
    uint64_t age, hole;
    size_t reads;
};

static size_t read_target(void *context, const struct memory_range *ranges, size_t count,
                          void *bytes)
{
    struct target *target = context;
    size_t done = 0;
    target->reads++;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t at = ranges[i].start; at < ranges[i].start + ranges[i].size; at++) {
            if (at / PAGE == target->hole)
                return done;
            ((uint8_t *)bytes)[done++] = (uint8_t)(at % 251 + target->age);
        }
    }
    return done;
}

/* Returns how many reads of the target one sample took. The seed chooses its ranges. */
static size_t check_sample(struct read_ahead *ahead, struct target *target, unsigned seed,
                           size_t calls)
{
    enum { RANGES = 4, LONGEST = 3 * PAGE };
    static uint8_t found[RANGES * LONGEST], expected[RANGES * LONGEST];
    const struct memory_reader plain = {.read = read_target, .context = target};
    target->age++;
    target->reads = 0;
    struct memory_reader reader = read_ahead_begin(ahead, 1, &plain);
    for (size_t call = 0; call < calls; call++) {
        struct memory_range ranges[RANGES];
        for (size_t i = 0; i < RANGES; i++) {
            ranges[i].start = (uint64_t)rand_r(&seed) % (PAGES * PAGE);
            ranges[i].size = (size_t)rand_r(&seed) % (call % 16 == 15 ? LONGEST : 300);
        }
        size_t size = read_target(target, ranges, RANGES, expected);
        assert_int_equal(reader.read(reader.context, ranges, RANGES, found), size);
        assert_memory_equal(found, expected, size);
    }
    return target->reads - calls;
}

static void an_unchanged_stack_takes_one_read(void **state)
{
    AUTO_FREE struct read_ahead *ahead = calloc(1, sizeof(*ahead));
    struct target target = {.hole = UINT64_MAX};
    assert_int_equal(check_sample(ahead, &target, 1, 12), 12);
    assert_int_equal(check_sample(ahead, &target, 1, 12), 1);
}

static void bytes_are_never_old_and_end_at_a_hole(void **state)
{
    AUTO_FREE struct read_ahead *ahead = calloc(1, sizeof(*ahead));
    struct target target = {0};
    for (unsigned sample = 0; sample < 100; sample++) {
        target.hole = sample * 7 % PAGES;
        check_sample(ahead, &target, sample / 4, 1 + sample * 37 % 200);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_unchanged_stack_takes_one_read),
                                       cmocka_unit_test(bytes_are_never_old_and_end_at_a_hole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
