/* The ordering of perf.data's records, and its bound on memory. */
#include "ingest/perf_data/queue.h"
#include "tests/support/check.h"

static struct error *see(void *seen, uint32_t event, const void *bytes, size_t size)
{
    return vec_push((u64_vec *)seen, *(const uint64_t *)bytes);
}

static void add(struct queue *queue, uint64_t time)
{
    assert_ok(queue_add(queue, time, 0, &time, sizeof(time)));
}

static void assert_ordered(const u64_vec *seen, size_t count)
{
    assert_int_equal(seen->len, count);
    for (size_t i = 1; i < seen->len; i++)
        assert_true(seen->at[i - 1] <= seen->at[i]);
}

static void rounds_that_overlap_come_out_in_order(void **state)
{
    AUTO_VEC u64_vec seen = {0};
    CLEANUP(queue_deinit) struct queue queue = {see, &seen};
    uint64_t seed = 1;
    for (uint64_t round = 0; round < 100; round++) {
        for (int i = 0; i < 50; i++)
            add(&queue, round * 1000 + random_below(&seed, 2000));
        assert_ok(queue_end_round(&queue));
        assert_true(queue.waiting.len <= 50);
    }
    assert_ok(queue_finish(&queue));
    assert_ordered(&seen, 5000);
}

static void without_rounds_memory_is_bounded_and_disorder_is_counted(void **state)
{
    AUTO_VEC u64_vec seen = {0};
    CLEANUP(queue_deinit) struct queue queue = {see, &seen, .limit = 8 * KIB};
    uint64_t seed = 2;
    for (uint64_t time = 100; time < 10100; time++) {
        add(&queue, time + random_below(&seed, 20));
        assert_true(queue.held <= queue.limit);
    }
    assert_ok(queue_finish(&queue));
    assert_ordered(&seen, 10000);
    assert_int_equal(queue.late, 0);
    add(&queue, 1);
    assert_int_equal(queue.late, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_that_overlap_come_out_in_order),
        cmocka_unit_test(without_rounds_memory_is_bounded_and_disorder_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
