/* When a reader gives way, under models of the scheduler. */
#include "record/live/head_start.h"

#include "tests/support/check.h"

enum { READS = 10000, PERIOD = 1000000, BRIEF = PERIOD / 10 };

struct outcome {
    unsigned late, gave_way;
};

/* Every `late_every`th read is late by `delay`, unless the reader has just given way, which lasts
 * `away`. */
static struct outcome run_reads(unsigned late_every, uint64_t delay, uint64_t away)
{
    struct head_start start = {0};
    struct outcome outcome = {0};
    bool gave_way = false;
    for (uint64_t read = 1; read <= READS; read++) {
        uint64_t sampled = read * PERIOD;
        bool late = gave_way ? sampled < start.back_at : read % late_every == 0;
        gave_way = head_start_see(&start, sampled, late, late ? delay : 0);
        if (gave_way)
            start.back_at = sampled + away;
        outcome.late += late;
        outcome.gave_way += gave_way;
    }
    return outcome;
}

static void frequent_late_reads_become_rare(void **state)
{
    assert_in_range(run_reads(15, BRIEF, BRIEF).late, 1, READS / 500);
}

static void rare_or_wide_misses_cost_little(void **state)
{
    assert_int_equal(run_reads(READS + 1, BRIEF, BRIEF).gave_way, 0);
    assert_int_equal(run_reads(15, PERIOD / 2, BRIEF).gave_way, 0);
    assert_int_equal(run_reads(500, BRIEF, BRIEF).gave_way, 0);
}

static void giving_way_ends_where_it_makes_reads_late(void **state)
{
    assert_in_range(run_reads(15, BRIEF, UINT64_C(4) * PERIOD).gave_way, 1, READS / 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frequent_late_reads_become_rare),
        cmocka_unit_test(rare_or_wide_misses_cost_little),
        cmocka_unit_test(giving_way_ends_where_it_makes_reads_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
