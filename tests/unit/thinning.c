/* Samples that are thinned, and joined into runs, keep their sums. */
#include "analysis/times/thinning.h"
#include "analysis/times/activity.h"
#include "tests/support/check.h"

enum { SAMPLES = 1000000, MOST = 20000 };

static void long_waits_stay_and_short_ones_keep_their_sum(void **state)
{
    struct thinning thinning = {.most = MOST};
    kept_samples kept = {0};
    uint64_t offered[3] = {0}, found[3] = {0};
    for (uint32_t i = 0; i < SAMPLES; i++) {
        struct sample sample = {.time = i, .stack = i % 50000 ? i % 2 : 2};
        sample.weight = (uint64_t[]){1000, 30000, 1000 * NS_PER_S}[sample.stack];
        offered[sample.stack] += sample.weight;
        assert_null(thinning_add(&thinning, &kept, &sample, 1));
        assert_true(kept.len <= MOST);
    }
    assert_null(thinning_add(&thinning, &kept, &(struct sample){.event = 1, .weight = 1}, 1));
    assert_int_equal(kept.at[--kept.len].weight, 1);
    vec_for_each (sample, &kept)
        found[sample->stack] += sample->weight;
    assert_true(kept.len > MOST / 4);
    assert_in_range(found[0], offered[0] / 100 * 75, offered[0] / 100 * 125);
    assert_in_range(found[1], offered[1] / 100 * 95, offered[1] / 100 * 105);
    assert_int_equal(found[2], offered[2]);
    assert_int_equal(thinning_stride(&thinning, 0), howmany(SAMPLES, kept.len));
    assert_int_equal(thinning_stride(&thinning, 1), 1);
    vec_free(&kept);
    vec_free(&thinning.events);
}

static void runs_are_few_and_short_and_add_up(void **state)
{
    struct activity activity = {0};
    for (uint32_t i = 0; i < SAMPLES; i++) {
        struct sample sample = {.time = i * NS_PER_MS, .weight = 3, .task = i % 2};
        assert_null(activity_add(&activity, &sample, i % 4 == 0, i % 8 == 0));
    }
    struct sample_run sum = {0};
    vec_for_each (run, &activity.runs) {
        assert_true(run->to - run->from < SAMPLES * NS_PER_MS / 4000);
        sum.weight += run->weight;
        sum.dropped += run->dropped;
        sum.on_other_cpus += run->on_other_cpus;
    }
    assert_true(activity.runs.len < SAMPLES / 20);
    assert_int_equal(sum.weight, 3 * SAMPLES);
    assert_int_equal(sum.dropped, 3 * SAMPLES / 4);
    assert_int_equal(sum.on_other_cpus, 3 * SAMPLES / 8);
    activity_deinit(&activity);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_waits_stay_and_short_ones_keep_their_sum),
        cmocka_unit_test(runs_are_few_and_short_and_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
