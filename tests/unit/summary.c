#include "report/text/summary.h"
#include "tests/support/check.h"

static void assert_remedy(const struct profile *profile, const char *ending)
{
    const uint64_t ends[STACK_ROOTS] = {[STACK_WHOLE] = 9, [STACK_CUT_COPY] = 1};
    AUTO_BUFFER struct buffer line = {0};
    summarize_samples(profile, NO_ID, ends, &line);
    assert_string_equal(strrchr(buffer_text(&line), ')'), ending);
}

static void the_remedy_for_deep_stacks_suits_the_recorder(void **state)
{
    CLEANUP(profile_deinit) struct profile profile;
    assert_ok(profile_init(&profile));
    assert_ok(vec_push(&profile.sources, (struct source){0}));
    assert_remedy(&profile, "), none lost; for deep stacks, use prof record");
    assert_ok(profile_intern(&profile, "trace", &profile.sources.at[0].engine));
    assert_remedy(&profile, "), none lost");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_remedy_for_deep_stacks_suits_the_recorder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
