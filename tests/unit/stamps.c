/* Short threads under a model of the kernel's frequency mode, with either kind of stamp. */
#include "record/sources/sampling/stamps.h"

#include "tests/support/check.h"

enum { SAMPLES = 64, SKID = 150 };

/* As perf_adjust_period(): each overflow moves the period an eighth of the way to the one that the
 * last rate asks for, and an interrupt's own time makes early rates look low. */
static size_t run_thread(uint64_t events, bool ahead, struct stamped_count samples[SAMPLES])
{
    const double per_ns = 3, interrupt_ns = 2000, wanted_ns = 1e6;
    uint64_t period = 1, next = 1, count = 0;
    size_t taken = 0;
    while (taken < SAMPLES && (count += period + SKID) <= events) {
        samples[taken++] = (struct stamped_count){.stamp = ahead ? next : period, .count = count};
        double asked = (double)period / ((double)period / per_ns + interrupt_ns) * wanted_ns;
        period = next;
        next = (uint64_t)((double)next + (asked - (double)next) / 8);
    }
    return taken;
}

static void a_trial_tells_the_two_kinds_of_kernel_apart(void **state)
{
    struct stamped_count samples[SAMPLES];
    assert_true(stamps_run_ahead(samples, run_thread(9000000, true, samples)));
    assert_false(stamps_run_ahead(samples, run_thread(9000000, false, samples)));
    assert_false(stamps_run_ahead(samples, 0));
}

static void a_short_thread_weighs_what_it_counted(void **state)
{
    struct stamped_count samples[SAMPLES];
    for (uint64_t events = 100000; events < 3000000; events *= 2) {
        size_t taken = run_thread(events, true, samples);
        struct last_stamp last = {0};
        uint64_t stamped = 0, weighed = 0, counted = samples[taken - 1].count;
        for (size_t i = 0; i < taken; i++) {
            stamped += samples[i].stamp;
            weighed += stamps_take(&last, 0, samples[i].stamp);
        }
        assert_true(stamped > counted + counted / 4);
        assert_int_equal(weighed - last.advance, counted - taken * SKID);
    }
}

static void a_sample_weighs_the_events_nearest_to_it(void **state)
{
    struct last_stamp last = {.stamp = 21, .advance = 10};
    assert_int_equal(stamps_take(&last, 0, 31), 11 + 15);
    assert_int_equal(stamps_take(&last, 0, 31), 16 + 15);
}

static void after_a_leap_little_of_the_next_period_is_taken(void **state)
{
    struct last_stamp last = {.stamp = 1};
    assert_int_equal(stamps_take(&last, 0, 150), 1 + 1);
    assert_int_equal(stamps_take(&last, 0, 290), 149 + 4);
}

static void another_cpus_stamp_is_not_taken(void **state)
{
    struct last_stamp last = {.stamp = 500000, .cpu = 3};
    assert_int_equal(stamps_take(&last, 4, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trial_tells_the_two_kinds_of_kernel_apart),
        cmocka_unit_test(a_short_thread_weighs_what_it_counted),
        cmocka_unit_test(a_sample_weighs_the_events_nearest_to_it),
        cmocka_unit_test(after_a_leap_little_of_the_next_period_is_taken),
        cmocka_unit_test(another_cpus_stamp_is_not_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
