/* Which of a reader's wake-ups are ticks of the sampling clock. */
#include "record/live/kernel_ticks.h"

#include "tests/support/check.h"

#define PERIOD NS_PER_MS
#define HELD (50 * NS_PER_US) /* the thread, at each tick */

enum { TID = 7 };

struct timeline {
    struct kernel_ticks ticks;
    uint64_t now, cpu_time;
};

static void run_for(struct timeline *line, uint64_t time)
{
    line->now += time;
    line->cpu_time += time;
}

static void rest(struct timeline *line)
{
    line->now += HELD;
    kernel_ticks_plan(&line->ticks, line->now, line->cpu_time, false);
}

/* Returns whether the reader then sets a timer. */
static bool sample_after(struct timeline *line, uint64_t time)
{
    run_for(line, time);
    kernel_ticks_end_wait(&line->ticks);
    if (kernel_ticks_see_sample(&line->ticks, TID, line->now, PERIOD, false))
        kernel_ticks_await(&line->ticks, line->cpu_time);
    rest(line);
    return line->ticks.until;
}

static bool is_tick_after(struct timeline *line, uint64_t time)
{
    run_for(line, time);
    bool is_tick = kernel_ticks_is_due(&line->ticks, line->now, line->cpu_time);
    kernel_ticks_see_wake(&line->ticks, line->now, line->cpu_time, is_tick);
    rest(line);
    return is_tick;
}

static struct timeline after_a_gap(void)
{
    struct timeline line = {.now = NS_PER_S};
    assert_false(sample_after(&line, PERIOD));
    assert_false(sample_after(&line, PERIOD));
    assert_true(sample_after(&line, 2 * PERIOD));
    return line;
}

static void a_long_system_call_is_followed_throughout(void **state)
{
    struct timeline line = after_a_gap();
    for (int i = 0; i < 1000; i++) {
        assert_in_range(line.now + PERIOD, line.ticks.from, line.ticks.until);
        assert_true(is_tick_after(&line, PERIOD));
    }
    assert_false(kernel_ticks_undone_by(&line.ticks, line.now + PERIOD));
}

static uint64_t weight_after(struct timeline *line, uint64_t time)
{
    return is_tick_after(line, time) ? PERIOD + kernel_ticks_see_read(&line->ticks, line->cpu_time)
                                     : 0;
}

static void a_long_call_keeps_its_time_through_stalls(void **state)
{
    struct timeline line = after_a_gap();
    const uint64_t start = line.cpu_time;
    uint64_t weight = 0;
    for (uint64_t i = 0; i < 100; i++)
        weight += weight_after(&line, PERIOD + i % 7 * PERIOD / 3);
    assert_in_range(weight, line.cpu_time - start - PERIOD, line.cpu_time - start + PERIOD);
}

static void time_on_another_cpu_is_not_taken_for_a_call(void **state)
{
    struct timeline line = after_a_gap();
    kernel_ticks_see_switch(&line.ticks, line.cpu_time + 10 * PERIOD);
    assert_int_equal(weight_after(&line, 10 * PERIOD), PERIOD);
}

static void an_adopted_thread_is_read_once_it_is_known_to_be_in_a_call(void **state)
{
    struct timeline line = {.now = NS_PER_S, .cpu_time = NS_PER_S};
    kernel_ticks_adopt(&line.ticks, TID, PERIOD, line.cpu_time);
    rest(&line);
    assert_int_equal(weight_after(&line, PERIOD / 10), 0); /* this may be any interrupt */
    assert_int_equal(weight_after(&line, PERIOD / 2 * 3), 0);
    assert_int_equal(weight_after(&line, 2 * PERIOD), PERIOD); /* the call may have just begun */
    assert_int_equal(weight_after(&line, 3 * PERIOD), 3 * PERIOD);
    kernel_ticks_lose_phase(&line.ticks, 0);
    rest(&line);
    assert_false(line.ticks.until);
}

static void a_thread_that_has_the_cpu_to_itself_needs_no_signal(void **state)
{
    struct timeline line = {.now = NS_PER_S};
    for (int i = 0; i < 100; i++)
        sample_after(&line, PERIOD);
    assert_true(kernel_ticks_need_no_signal(&line.ticks));
    for (int i = 0; i < 100; i++) {
        if (i % 4 == 0)
            kernel_ticks_see_other(&line.ticks, line.now);
        sample_after(&line, PERIOD);
        assert_false(kernel_ticks_need_no_signal(&line.ticks));
    }
    assert_false(line.ticks.until);
}

static void the_schedulers_tick_does_not_wake_the_reader(void **state)
{
    const uint64_t lead = 50 * NS_PER_US;
    struct timeline line = after_a_gap();
    line.ticks.scheduler_period = 4 * NS_PER_MS;
    const uint64_t its_tick = 2 * NS_PER_S;
    line.now = its_tick + lead - PERIOD;
    kernel_ticks_plan(&line.ticks, line.now, line.cpu_time, false);
    assert_in_range(line.ticks.from, its_tick + 1, its_tick + lead - 1);
    assert_true(is_tick_after(&line, PERIOD));
    assert_true(line.ticks.from + lead < line.now + PERIOD);
}

static void the_timeout_itself_is_no_tick(void **state)
{
    struct timeline line = after_a_gap();
    line.now = line.ticks.until - PERIOD;
    assert_false(is_tick_after(&line, PERIOD));
    assert_false(line.ticks.until);
}

static void other_timers_are_no_ticks(void **state)
{
    struct timeline line = after_a_gap();
    assert_false(is_tick_after(&line, PERIOD + PERIOD / 2)); /* one was missed */
    assert_true(is_tick_after(&line, PERIOD / 2));
}

static void a_thread_that_sleeps_has_no_tick(void **state)
{
    struct timeline line = after_a_gap();
    int wakes = 0;
    for (; line.ticks.until && wakes < 100; wakes++) {
        line.now = line.ticks.from + HELD; /* another timer's interrupt */
        assert_false(is_tick_after(&line, 0));
    }
    assert_in_range(wakes, 1, 8);
}

static void a_sample_undoes_an_interrupt_just_before_it(void **state)
{
    struct timeline line = after_a_gap();
    for (int i = 0; i < 20; i++)
        sample_after(&line, PERIOD);
    assert_true(is_tick_after(&line, PERIOD - HELD));
    assert_false(kernel_ticks_need_no_signal(&line.ticks));
    assert_true(kernel_ticks_undone_by(&line.ticks, line.now + HELD));
}

static void the_timer_follows_clocks_that_differ(void **state)
{
    struct timeline line = after_a_gap();
    for (int i = 0; i < 40; i++)
        sample_after(&line, PERIOD - HELD);
    assert_in_range(line.now + PERIOD - HELD - line.ticks.from, HELD, 2 * HELD);
}

static void a_thread_is_followed_through_a_sleep(void **state)
{
    struct timeline line = after_a_gap();
    run_for(&line, PERIOD / 2);
    assert_false(line.ticks.paused);
    line.now += 10 * PERIOD;
    assert_false(is_tick_after(&line, 0));
    run_for(&line, PERIOD / 2);
    assert_true(kernel_ticks_is_due(&line.ticks, line.now, line.cpu_time) && line.ticks.paused);
}

static void wakes_that_find_no_tick_become_rare(void **state)
{
    struct timeline line = after_a_gap();
    unsigned wakes = 0;
    for (int i = 0; i < 1000; i++) {
        line.now += PERIOD; /* a sleep, whose end wakes the reader */
        if (line.ticks.until)
            wakes += !is_tick_after(&line, 0);
        sample_after(&line, PERIOD);
    }
    assert_in_range(wakes, 1, 200);
}

static void no_timer_is_set_between_bursts(void **state)
{
    struct timeline line = after_a_gap();
    for (int i = 0; i < 100; i++) {
        assert_false(kernel_ticks_see_sample(&line.ticks, TID, line.now, PERIOD / 10, false));
        assert_false(sample_after(&line, 2 * PERIOD));
    }
}

static unsigned ticks_until_muted(struct timeline *line)
{
    unsigned count = 0;
    for (; !kernel_ticks_need_no_signal(&line->ticks); count++)
        assert_true(is_tick_after(line, PERIOD));
    return count;
}

static void the_signal_stays_on_for_longer_after_it_was_missed(void **state)
{
    struct timeline line = after_a_gap();
    unsigned first = ticks_until_muted(&line);
    assert_in_range(first, 1, 16);
    kernel_ticks_see_other(&line.ticks, line.now);
    assert_in_range(ticks_until_muted(&line), 4 * first, 64);
}

static void turn_after(struct timeline *line, uint64_t time)
{
    run_for(line, time);
    kernel_ticks_see_turn(&line->ticks, line->now, line->cpu_time, PERIOD);
    rest(line);
}

static void each_sampler_goes_on_where_its_turn_ended(void **state)
{
    struct timeline line = after_a_gap();
    turn_after(&line, PERIOD / 4);
    assert_false(is_tick_after(&line, PERIOD / 10)); /* the other's ticks are still unknown */
    assert_true(sample_after(&line, PERIOD / 3));
    turn_after(&line, PERIOD / 2);
    assert_true(is_tick_after(&line, PERIOD / 4 * 3));
    turn_after(&line, PERIOD / 4);
    assert_true(is_tick_after(&line, PERIOD / 2));
    kernel_ticks_lose_phase(&line.ticks, PERIOD);
    assert_true(sample_after(&line, PERIOD));
    turn_after(&line, PERIOD / 2);
    assert_false(is_tick_after(&line, PERIOD / 2));
}

static unsigned turns_near_the_tick(struct timeline *line)
{
    unsigned near = 0;
    for (unsigned i = 0; i < 100; i++) {
        line->ticks.turn_at = line->now + (i + 1) * PERIOD / 50;
        kernel_ticks_plan_turn(&line->ticks, line->now, PERIOD, 0.5);
        near += llabs((int64_t)(line->ticks.turn_at - line->ticks.foretold)) < (int64_t)PERIOD / 10;
    }
    return near;
}

static void turns_avoid_ticks_unless_the_thread_pauses(void **state)
{
    struct timeline line = after_a_gap();
    assert_int_equal(turns_near_the_tick(&line), 0);
    line.now += 2 * PERIOD;
    assert_false(is_tick_after(&line, 0));
    assert_in_range(turns_near_the_tick(&line), 9, 11);
}

static void short_sleeps_are_worth_their_wakes(void **state)
{
    struct timeline line = after_a_gap();
    for (int i = 0; i < 1000; i++) {
        for (int sleep = 0; sleep < 5; sleep++) {
            line.now += PERIOD;
            assert_false(is_tick_after(&line, PERIOD / 8));
        }
        assert_true(i % 3 ? sample_after(&line, PERIOD / 8 * 3)
                          : is_tick_after(&line, PERIOD / 8 * 3));
    }
}

/* Twenty slices of work, each of which begins with a timer that wakes the reader. */
static void work_between_sleeps(struct timeline *line, uint64_t switch_time)
{
    enum { SLICES = 20 };
    for (int i = 0; i < SLICES; i++) {
        line->now += PERIOD / 4;
        if (line->ticks.until && line->now >= line->ticks.from) {
            kernel_ticks_is_due(&line->ticks, line->now, line->cpu_time);
            kernel_ticks_see_wake(&line->ticks, line->now, line->cpu_time, false);
            rest(line);
        }
        run_for(line, switch_time + PERIOD / SLICES);
        kernel_ticks_see_turns(&line->ticks, 1);
    }
}

static void ticks_are_met_across_many_switches(void **state)
{
    const uint64_t switch_time = 8 * NS_PER_US;
    struct timeline line = after_a_gap();
    for (int i = 0; i < 100; i++) {
        work_between_sleeps(&line, switch_time);
        if (i < 10 || i % 2) {
            sample_after(&line, 0);
        } else {
            assert_in_range(line.now, line.ticks.from, line.ticks.until);
            assert_true(is_tick_after(&line, 0));
        }
    }
    assert_in_range(line.ticks.drift, switch_time * 3 / 4, switch_time * 5 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_system_call_is_followed_throughout),
        cmocka_unit_test(a_long_call_keeps_its_time_through_stalls),
        cmocka_unit_test(time_on_another_cpu_is_not_taken_for_a_call),
        cmocka_unit_test(an_adopted_thread_is_read_once_it_is_known_to_be_in_a_call),
        cmocka_unit_test(a_thread_that_has_the_cpu_to_itself_needs_no_signal),
        cmocka_unit_test(the_schedulers_tick_does_not_wake_the_reader),
        cmocka_unit_test(the_timeout_itself_is_no_tick),
        cmocka_unit_test(a_thread_that_sleeps_has_no_tick),
        cmocka_unit_test(a_sample_undoes_an_interrupt_just_before_it),
        cmocka_unit_test(the_timer_follows_clocks_that_differ),
        cmocka_unit_test(other_timers_are_no_ticks),
        cmocka_unit_test(no_timer_is_set_between_bursts),
        cmocka_unit_test(wakes_that_find_no_tick_become_rare),
        cmocka_unit_test(a_thread_is_followed_through_a_sleep),
        cmocka_unit_test(the_signal_stays_on_for_longer_after_it_was_missed),
        cmocka_unit_test(each_sampler_goes_on_where_its_turn_ended),
        cmocka_unit_test(turns_avoid_ticks_unless_the_thread_pauses),
        cmocka_unit_test(short_sleeps_are_worth_their_wakes),
        cmocka_unit_test(ticks_are_met_across_many_switches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
