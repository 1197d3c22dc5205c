/* Which sequences of ticks call for dithering. */
#include "record/sources/sampling/resonance.h"

#include "tests/support/check.h"

#define PERIOD NS_PER_MS

struct thread {
    struct resonance resonance;
    struct last_tick last;
    uint64_t clock, time_off_cpu;
    bool on_old_kernel;
};

/* A tick in user space, unless it is dropped. */
static enum resonance_verdict tick(struct thread *thread, bool is_dropped, uint64_t stack_size)
{
    thread->clock += PERIOD;
    if (is_dropped)
        return RESONANCE_NONE;
    struct record record = {.time = thread->clock + thread->time_off_cpu,
                            .sample = {.period = PERIOD,
                                       .stack_size = stack_size,
                                       .readings = thread->on_old_kernel ? NULL : &thread->clock}};
    return resonance_see(&thread->resonance, &record, dropped_ticks_before(&thread->last, &record));
}

/* The loop is about 0.1 ms long, and a dear tick takes 10 µs more. Returns the number of ticks
 * until a verdict. */
static unsigned ticks_to_notice(struct thread *thread, double loop_us, bool by_depth,
                                unsigned short random[3])
{
    unsigned ticks = 0;
    for (double place = 0; ticks < 1000; ticks++) {
        bool is_dear = place < 0.5;
        if (tick(thread, !by_depth && !is_dear, is_dear ? 20 * KIB : 4 * KIB))
            break;
        place += (1000 - 10 * is_dear + 6 * erand48(random)) / loop_us;
        place -= (unsigned)place;
    }
    return ticks;
}

/* The rest keep step, which a change of period ends. */
static void most_regular_loops_are_noticed_soon(void **state)
{
    unsigned short random[3] = {1, 2, 3};
    for (unsigned kind = 0; kind < 3; kind++) {
        unsigned soon = 0;
        for (unsigned i = 0; i < 100; i++) {
            struct thread thread = {.on_old_kernel = kind == 1};
            soon += ticks_to_notice(&thread, 60 + 0.9 * i, kind == 2, random) < 100;
        }
        assert_in_range(soon, 70, 100);
    }
}

/* Each tick is like the last with that chance, and else drawn anew. */
static unsigned alarms_in_a_minute(double stays, double in_kernel)
{
    unsigned short random[3] = {4, 5, 6};
    struct thread thread = {0};
    unsigned alarms = 0;
    bool is_dropped = false;
    for (unsigned i = 0; i < 60000; i++) {
        is_dropped = erand48(random) < stays ? is_dropped : erand48(random) < in_kernel;
        alarms += tick(&thread, is_dropped, 4 * KIB + (uint64_t)nrand48(random) % (8 * KIB)) > 0;
    }
    return alarms;
}

static void irregular_programs_are_seldom_dithered(void **state)
{
    assert_in_range(alarms_in_a_minute(0, 0.5), 0, 6);
    assert_in_range(alarms_in_a_minute(0, 0.1), 0, 6);
    assert_in_range(alarms_in_a_minute(0.5, 0.1), 0, 6);
    assert_in_range(alarms_in_a_minute(0, 0), 0, 1);
}

static void ticks_that_stick_in_the_kernel_are_noticed(void **state)
{
    struct thread thread = {0};
    unsigned verdicts = 0;
    for (unsigned i = 0; i <= 160; i++)
        verdicts += tick(&thread, i >= 100 && i % 20 >= 5, 4 * KIB) == RESONANCE_CERTAIN;
    assert_int_equal(verdicts, 1);
}

static unsigned count_verdicts_in_slices(struct thread *thread)
{
    unsigned verdicts = 0;
    for (unsigned i = 1; i <= 1000; i++) {
        thread->time_off_cpu += i % 4 ? 0 : 4 * PERIOD;
        enum resonance_verdict verdict = tick(thread, false, 4 * KIB);
        resonance_see_times(
            &thread->resonance,
            (struct thread_times){.elapsed = 2 * PERIOD, .on_cpu = PERIOD, .sampled = PERIOD});
        assert_false(resonance_is_borne_out(&thread->resonance, verdict));
        verdicts += verdict > 0;
    }
    return verdicts;
}

static void time_slices_are_no_loop(void **state)
{
    assert_int_equal(count_verdicts_in_slices(&(struct thread){0}), 0);
    assert_true(count_verdicts_in_slices(&(struct thread){.on_old_kernel = true}) > 0);
}

static void an_old_kernels_gaps_count_if_the_thread_ran_in_them(void **state)
{
    struct resonance resonance = {0};
    resonance_see_times(&resonance, (struct thread_times){.elapsed = 100 * PERIOD,
                                                          .on_cpu = 100 * PERIOD,
                                                          .sampled = 50 * PERIOD});
    assert_true(resonance_is_borne_out(&resonance, RESONANCE_IN_LONG_GAPS));
    resonance_see_times(&resonance, (struct thread_times){.elapsed = 100 * PERIOD});
    assert_false(resonance_is_borne_out(&resonance, RESONANCE_IN_LONG_GAPS));
    assert_true(resonance_is_borne_out(&resonance, RESONANCE_IN_SHORT_GAPS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(most_regular_loops_are_noticed_soon),
        cmocka_unit_test(irregular_programs_are_seldom_dithered),
        cmocka_unit_test(ticks_that_stick_in_the_kernel_are_noticed),
        cmocka_unit_test(time_slices_are_no_loop),
        cmocka_unit_test(an_old_kernels_gaps_count_if_the_thread_ran_in_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
