#include "record/sources/off_cpu/switch_tracker.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#define OUT PERF_RECORD_MISC_SWITCH_OUT
#define PREEMPT (OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)

enum { IN = 0, TID = 7, STACK = 40, START = 1000 };

struct fixture {
    struct profile profile;
    struct memory_sink memory;
    struct pipeline *pipeline;
    struct switch_tracker tracker;
    uint64_t waited[STACK + 1];
    size_t waits;
};

static struct error *add_wait(void *context, uint32_t thread, const struct off_cpu_sum *wait)
{
    struct fixture *fixture = context;
    fixture->waited[wait->stack] += wait->length;
    fixture->waits++;
    return NULL;
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
    assert_non_null(fixture);
    made_up_init(&fixture->profile);
    fixture->memory.profile = &fixture->profile;
    fixture->pipeline = made_up_pipeline(&fixture->memory, &(struct host){0});
    fixture->tracker = (struct switch_tracker){
        .pipeline = fixture->pipeline, .add_wait = add_wait, .context = fixture, .measuring = true};
    uint32_t thread;
    assert_ok(pipeline_get_thread(fixture->pipeline, TID, TID, START, &thread));
    switch_tracker_open(&fixture->tracker, START);
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    switch_tracker_deinit(&fixture->tracker);
    pipeline_destroy(fixture->pipeline);
    profile_deinit(&fixture->profile);
    return 0;
}

static void see(struct fixture *fixture, uint32_t type, uint16_t misc, uint64_t time)
{
    assert_ok(switch_tracker_see(&fixture->tracker, &(struct record){type, misc, TID, TID},
                                 START + time));
}

static void turn(struct fixture *fixture, uint16_t misc, uint64_t time)
{
    if (misc & OUT)
        assert_ok(switch_tracker_see_stack(&fixture->tracker, TID, STACK, START + time));
    see(fixture, PERF_RECORD_SWITCH, misc, time);
}

/* Closes the tracker, checks the rows and the totals, and forgets them. */
static void expect(struct fixture *fixture, uint64_t time, enum count_status status,
                   uint64_t running, uint64_t blocked, uint64_t preempted)
{
    assert_ok(switch_tracker_close(&fixture->tracker, START + time));
    const uint64_t expected[] = {running, blocked, preempted};
    uint64_t sums[COUNT_OWNERS][THREAD_STATES] = {0};
    vec_for_each (count, &fixture->profile.counts) {
        assert_true(count->owner == COUNT_OF_TOTAL ? count->status == status
                                                   : count->value <= count->to - count->from);
        sums[count->owner][count->event] += count->value;
    }
    for (int state = 0; state < THREAD_STATES; state++) {
        assert_int_equal(sums[COUNT_OF_THREAD][state], expected[state]);
        assert_int_equal(sums[COUNT_OF_TOTAL][state], expected[state]);
    }
    fixture->profile.counts.len = 0;
}

static void a_life_is_accounted_for(void **state)
{
    struct fixture *fixture = *state;
    see(fixture, PERF_RECORD_FORK, 0, 10);
    turn(fixture, IN, 12);
    turn(fixture, OUT, 20);
    turn(fixture, IN, 120);
    turn(fixture, PREEMPT, 130);
    turn(fixture, IN, 160);
    see(fixture, PERF_RECORD_EXIT, 0, 161);
    expect(fixture, 500, COUNT_EXACT, 19, 100, 32);
    assert_int_equal(fixture->waited[STACK], 130);
    assert_int_equal(fixture->waited[WAIT_AT_BIRTH], 2);
}

static void a_wait_is_split_at_the_end_of_an_interval(void **state)
{
    struct fixture *fixture = *state;
    turn(fixture, IN, 0);
    turn(fixture, OUT, 10);
    expect(fixture, 100, COUNT_EXACT, 10, 90, 0);
    expect(fixture, 200, COUNT_EXACT, 0, 100, 0);
    turn(fixture, IN, 250);
    expect(fixture, 300, COUNT_EXACT, 50, 50, 0);
    assert_int_equal(fixture->waited[STACK], 240);
}

static void a_pause_is_left_out(void **state)
{
    struct fixture *fixture = *state;
    turn(fixture, IN, 0);
    assert_ok(switch_tracker_enable(&fixture->tracker, false, START + 20));
    turn(fixture, OUT, 10); /* it was still in the ring */
    turn(fixture, IN, 30);
    turn(fixture, OUT, 40);
    assert_ok(switch_tracker_enable(&fixture->tracker, true, START + 70));
    assert_ok(switch_tracker_enable(&fixture->tracker, false, START + 100));
    expect(fixture, 200, COUNT_EXACT, 10, 40, 0);
    assert_int_equal(fixture->waited[STACK], 40);
}

static void unpaired_switches_add_no_time(void **state)
{
    struct fixture *fixture = *state;
    turn(fixture, IN, 0);
    turn(fixture, IN, 50);
    turn(fixture, OUT, 60);
    turn(fixture, OUT, 90);
    expect(fixture, 100, COUNT_INCOMPLETE, 10, 10, 0);
    assert_ok(switch_tracker_lose(&fixture->tracker, START + 110, START + 180));
    turn(fixture, IN, 190);
    expect(fixture, 200, COUNT_INCOMPLETE, 10, 20, 0);
    assert_ok(switch_tracker_lose(&fixture->tracker, START + 210, START + 220));
    expect(fixture, 300, COUNT_INCOMPLETE, 10, 0, 0);
}

static void a_wait_whose_stack_was_lost_borrows_none(void **state)
{
    struct fixture *fixture = *state;
    turn(fixture, IN, 0);
    turn(fixture, OUT, 10);
    turn(fixture, IN, 20);
    see(fixture, PERF_RECORD_SWITCH, OUT, 30);
    expect(fixture, 100, COUNT_EXACT, 20, 80, 0);
    assert_int_equal(fixture->waited[WAIT_UNSEEN], 70);
}

static void lost_thread_records_leave_a_wait_its_stack(void **state)
{
    struct fixture *fixture = *state;
    turn(fixture, IN, 0);
    assert_ok(switch_tracker_see_stack(&fixture->tracker, TID, STACK, START + 9));
    assert_ok(switch_tracker_doubt(&fixture->tracker, START + 10));
    see(fixture, PERF_RECORD_SWITCH, OUT, 10);
    expect(fixture, 100, COUNT_INCOMPLETE, 10, 90, 0);
    assert_int_equal(fixture->waited[STACK], 90);
}

static void a_thread_whose_exit_was_lost_does_not_run_on(void **state)
{
    struct fixture *fixture = *state;
    turn(fixture, IN, 0);
    expect(fixture, 100, COUNT_EXACT, 100, 0, 0);
    assert_ok(pipeline_end_thread(fixture->pipeline, 0, START + 150));
    expect(fixture, 200, COUNT_INCOMPLETE, 0, 0, 0);
    assert_int_equal(fixture->tracker.threads.len, 0);
}

static void the_first_switch_corrects_a_guess(void **state)
{
    struct fixture *fixture = *state;
    assert_ok(
        switch_tracker_guess(&fixture->tracker, TID, TID, STATE_RUNNING, WAIT_UNSEEN, START + 1));
    turn(fixture, IN, 30);
    expect(fixture, 100, COUNT_EXACT, 70, 0, 30);
}

static void a_million_switches_take_little_room(void **state)
{
    enum { PAIRS = 500000, STEP = 100000 };
    struct fixture *fixture = *state;
    for (uint64_t time = 0; time < (uint64_t)PAIRS * STEP; time += STEP) {
        turn(fixture, IN, time);
        turn(fixture, OUT, time + STEP / 4);
    }
    assert_in_range(fixture->waits, 200, 1500);
    assert_in_range(fixture->profile.counts.len, 400, 3000);
    uint64_t whole = (uint64_t)PAIRS * STEP;
    expect(fixture, whole, COUNT_EXACT, whole / 4, whole / 4 * 3, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_life_is_accounted_for),
        TEST(a_wait_is_split_at_the_end_of_an_interval),
        TEST(a_pause_is_left_out),
        TEST(unpaired_switches_add_no_time),
        TEST(a_wait_whose_stack_was_lost_borrows_none),
        TEST(lost_thread_records_leave_a_wait_its_stack),
        TEST(a_thread_whose_exit_was_lost_does_not_run_on),
        TEST(the_first_switch_corrects_a_guess),
        TEST(a_million_switches_take_little_room),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
