/* What is sampled, on a made-up PMU with six counters and the NMI watchdog on. */
#include "record/event_plan.h"

#include "tests/support/check.h"

#define COMMON "cycles,instructions,cache-references,cache-misses,branches,branch-misses"

static struct error *probe(struct event_spec *event)
{
    return NULL;
}

static const char *can_sample(struct event_spec *event)
{
    return NULL;
}

static const char *cannot_sample(struct event_spec *event)
{
    return event_uses_pmu(event) ? "no interrupt" : NULL;
}

static struct error *six_fit(const event_demand *demand, bool as_group, bool *fits)
{
    *fits = demand->len <= 6;
    return NULL;
}

static bool has_watchdog(void)
{
    return true;
}

static const struct machine six_counters = {probe, can_sample, six_fit, has_watchdog};

/* `warning` is part of the only one, or NULL if there must be none. */
static void check(const struct machine *machine, const char *list, struct sampling_options sampling,
                  const char *sampled, const char *warning)
{
    struct record_options options = {.events = {&list, list != NULL}, .sampling = sampling};
    CLEANUP(events_deinit) event_list events = {0};
    CLEANUP(profile_deinit) struct profile profile;
    assert_ok(profile_init(&profile));
    assert_ok(plan_events_on(machine, &options, &events, &profile));
    char found[KIB] = "";
    for (size_t id = 0; id < events.len; id++) {
        bool is_sampled = profile.events.at[id].flags & EVENT_SAMPLED;
        assert_int_equal(events.at[id].pin_sampler, is_sampled && event_uses_pmu(&events.at[id]));
        if (is_sampled)
            snprintf(found + strlen(found), 64, "%s ", events.at[id].name);
    }
    assert_string_equal(found, sampled);
    assert_int_equal(profile.warnings.all.len, warning != NULL);
    if (warning)
        assert_non_null(strstr(profile.warnings.all.at[0].text, warning));
}

static void counts_come_before_the_sampler(void **state)
{
    const struct sampling_options usual = {0}, fixed = {.period = 10000}, off = {.off = true};
    check(&six_counters, NULL, usual, "cycles ", NULL);
    check(&six_counters, "cycles,instructions,cs/period=1/", usual, "cycles cs/period=1/ ", NULL);
    check(&six_counters, COMMON, off, "", NULL);
    check(&six_counters, COMMON, usual, "task-clock ", "task-clock is sampled instead of cycles");
    check(&six_counters, COMMON ",Task-Clock", usual, "Task-Clock ", "nmi_watchdog=0");
    check(&six_counters, COMMON, fixed, "cycles ", "leave out -c");
    check(&six_counters, COMMON ",r1", usual, "cycles ", "only 6 of the 7");
}

static void a_group_that_fits_is_kept_and_another_is_taken_apart(void **state)
{
    const char *list = "{" COMMON ",r1},{r2,r3}";
    struct record_options options = {.events = {&list, 1}, .sampling.off = true};
    CLEANUP(events_deinit) event_list events = {0};
    CLEANUP(profile_deinit) struct profile profile;
    assert_ok(profile_init(&profile));
    assert_ok(plan_events_on(&six_counters, &options, &events, &profile));
    for (size_t id = 0; id < events.len; id++)
        assert_int_equal(events.at[id].group, id < 7 ? 0 : 2);
    assert_non_null(strstr(profile.warnings.all.at[0].text, "counted apart"));
}

static void counters_without_an_interrupt_still_count(void **state)
{
    const struct machine mute = {probe, cannot_sample, six_fit, has_watchdog};
    check(&mute, NULL, (struct sampling_options){0}, "task-clock ", "cannot interrupt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_come_before_the_sampler),
        cmocka_unit_test(a_group_that_fits_is_kept_and_another_is_taken_apart),
        cmocka_unit_test(counters_without_an_interrupt_still_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
