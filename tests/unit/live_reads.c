/* How soon the main thread comes back for samples whose names are read afterwards. */
#include "record/live/live_reads.h"

#include "tests/support/check.h"

static uint64_t wait_after(struct live_reads *live, uint64_t time, struct unwound stack)
{
    assert_ok(live_reads_see(live, &(struct record){.time = time}, &stack));
    return live_reads_wake_at(live, time) - time;
}

static void code_that_has_gone_brings_the_next_looks_forward(void **state)
{
    static struct rings rings;
    struct live_reads live = {.rings = &rings};
    const struct unwound found = {.reads_late = true},
                         missed = {.reads_late = true, .missed_code = true};
    assert_true(wait_after(&live, NS_PER_S, (struct unwound){0}) > NS_PER_S);
    assert_int_equal(wait_after(&live, 2 * NS_PER_S, found), 4 * NS_PER_MS);
    assert_int_equal(wait_after(&live, 3 * NS_PER_S, missed), NS_PER_MS);
    assert_int_equal(wait_after(&live, 3 * NS_PER_S + NS_PER_S / 10, found), NS_PER_MS);
    assert_int_equal(wait_after(&live, 4 * NS_PER_S, found), 4 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_that_has_gone_brings_the_next_looks_forward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
