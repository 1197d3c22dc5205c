/* The critical path through made-up waits. */
#include "analysis/weighting/path_walk.h"
#include "tests/support/check.h"

enum { START = 1000, END = 2000 };

static void begin(struct profile *profile, uint64_t end)
{
    assert_null(profile_init(profile));
    assert_null(vec_push(&profile->sources, (struct source){.start = START, .end = end}));
}

/* Adds up each thread's time on the path. */
static void walk_into(const struct profile *profile, uint64_t *lengths)
{
    AUTO_VEC path_steps steps = {0};
    struct path_links links;
    assert_null(path_walk(profile, &(sample_vec){0}, &(spin_ends){0}, &steps, &links));
    vec_for_each (step, &steps)
        lengths[step->thread] += step->length;
}

static uint32_t add_task(struct profile *profile, uint32_t tid)
{
    struct task task = {0};
    uint32_t id;
    assert_null(profile_add_thread(
        profile,
        &(struct thread){.pid = 1, .tid = tid, .start = START, .end = profile->sources.at[0].end},
        &task.thread));
    assert_null(profile_add_task(profile, &task, &id));
    return id;
}

/* Woken by the task, after `blocked`; it then waits 10 ns for a CPU. */
static void add_wait(struct profile *profile, uint32_t task, uint64_t from, uint64_t blocked,
                     uint32_t waker)
{
    assert_null(vec_extend(&profile->wakers, NO_WAKER + 1, 0));
    assert_null(vec_push(&profile->wakers, (struct waker){.task = waker}));
    assert_null(vec_push(&profile->waits, (struct wait){.from = from,
                                                        .span = blocked + 10,
                                                        .blocked = blocked,
                                                        .delayed = 10,
                                                        .task = task,
                                                        .waker = (uint32_t)profile->wakers.len - 1,
                                                        .count = 1,
                                                        .cause = WAKE_BY_THREAD}));
}

/* The second thread wakes the first, and has blocked at 1450, before that has left its CPU. */
static void a_wakeup_before_the_switch_leaves_nothing_unknown(void **state)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    begin(&profile, END);
    uint32_t first = add_task(&profile, 1), second = add_task(&profile, 2);
    add_wait(&profile, first, 1500, 0, second);
    add_wait(&profile, second, 1450, 400, first);

    AUTO_VEC path_steps steps = {0};
    struct path_links links;
    uint64_t lengths[2] = {0};
    assert_null(path_walk(&profile, &(sample_vec){0}, &(spin_ends){0}, &steps, &links));
    vec_for_each (step, &steps) {
        assert_int_not_equal(step->kind, STEP_UNKNOWN);
        lengths[step->thread] += step->length;
    }
    assert_int_equal(lengths[first], 550);
    assert_int_equal(lengths[second], 450);
}

/* The second thread's time on the path, if the first has waited for it so long before the end. */
static uint64_t wakers_time(uint64_t blocked, unsigned times)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    begin(&profile, NS_PER_S);
    uint32_t first = add_task(&profile, 1), second = add_task(&profile, 2);
    for (unsigned left = times; left; left--)
        add_wait(&profile, first, NS_PER_S - 2 * left * blocked, blocked, second);
    uint64_t lengths[2] = {0};
    walk_into(&profile, lengths);
    assert_int_equal(lengths[first] + lengths[second], NS_PER_S - START);
    return lengths[second];
}

static void a_brief_meeting_does_not_hand_the_path_over(void **state)
{
    assert_int_equal(wakers_time(100 * NS_PER_US, 1), 0);
    assert_int_equal(wakers_time(10 * NS_PER_MS, 1), 0);
    assert_true(wakers_time(50 * NS_PER_MS, 1) > 900 * NS_PER_MS);
    assert_true(wakers_time(100 * NS_PER_US, 100) > 990 * NS_PER_MS);
}

/* The first thread waits for the second, which a timer has woken just after that began. */
static void a_wakers_long_sleep_gives_the_path_back(void **state)
{
    const uint64_t end = NS_PER_S, step = 100 * NS_PER_US;
    CLEANUP(profile_deinit) struct profile profile = {0};
    begin(&profile, end);
    uint32_t first = add_task(&profile, 1), second = add_task(&profile, 2),
             third = add_task(&profile, 3);
    add_wait(&profile, first, end - 200 * step, 190 * step, third);
    add_wait(&profile, first, end - 5 * step, 4 * step, second);
    add_wait(&profile, second, START, end - 4 * step - START, first);
    vec_last(&profile.waits)->cause = WAKE_BY_INTERRUPT;
    vec_last(&profile.waits)->waker = NO_WAKER;

    uint64_t lengths[3] = {0};
    walk_into(&profile, lengths);
    assert_int_equal(lengths[second], 3 * step);
    assert_int_equal(lengths[first] + lengths[second] + lengths[third], end - START);
}

/* The time on the path of a thread that works so long between its naps. The first thread has waited
 * for a tenth of one nap, but for next to nothing beside them all. */
static uint64_t nappers_time(uint64_t work)
{
    const uint64_t end = 2 * NS_PER_S, nap = 50 * NS_PER_MS;
    CLEANUP(profile_deinit) struct profile profile = {0};
    begin(&profile, end);
    uint32_t first = add_task(&profile, 1), timer = add_task(&profile, 2),
             third = add_task(&profile, 3);
    profile.threads.at[timer].start = nap;
    add_wait(&profile, first, end - 2 * nap, nap / 2, third);
    add_wait(&profile, first, end - nap / 10, nap / 10 - 100, timer);
    for (uint64_t from = nap; from < end; from += nap) {
        add_wait(&profile, timer, from + work - 1000, nap - work, first);
        vec_last(&profile.waits)->cause = WAKE_BY_INTERRUPT;
        vec_last(&profile.waits)->waker = NO_WAKER;
    }

    uint64_t lengths[3] = {0};
    walk_into(&profile, lengths);
    return lengths[timer];
}

static void a_timers_many_sleeps_give_the_path_back(void **state)
{
    assert_in_range(nappers_time(1000), 1, 5 * NS_PER_MS);
    assert_true(nappers_time(10 * NS_PER_MS) > NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_brief_meeting_does_not_hand_the_path_over),
        cmocka_unit_test(a_timers_many_sleeps_give_the_path_back),
        cmocka_unit_test(a_wakers_long_sleep_gives_the_path_back),
        cmocka_unit_test(a_wakeup_before_the_switch_leaves_nothing_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
