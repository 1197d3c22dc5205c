/* libprof's groups, statuses and ratios on made-up machines. */
#include "libprof/result.h"
#include "tests/support/check.h"

#include <math.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define AUTO_PLAN CLEANUP(plan_release)

static struct plan *new_plan(enum scope scope)
{
    struct plan *plan = calloc(1, sizeof(*plan));
    assert_non_null(plan);
    plan->users = 1;
    plan->scope = scope;
    return plan;
}

/* With `core_types`, it has a part on each of that many CPUs. */
static struct event_spec *add(struct plan *plan, const char *name, uint32_t type, uint64_t config,
                              int core_types)
{
    struct event_spec event = {.name = strdup(name)};
    for (int cpu = 0; cpu < MAX(core_types, 1); cpu++) {
        struct event_part part = {.attr = {.type = type, .config = config}};
        if (core_types)
            assert_ok(vec_push(&part.cpus, cpu));
        assert_ok(vec_push(&event.parts, part));
    }
    assert_ok(vec_push(&plan->events, event));
    return vec_last(&plan->events);
}

static struct error *three_counters(const struct group *group, enum scope scope, bool *fits)
{
    size_t needed = 0;
    for (size_t i = 0; i < group->len; i++)
        needed += group->members[i].part->attr.type != PERF_TYPE_SOFTWARE;
    *fits = needed <= 3;
    return NULL;
}

static void assert_groups(struct plan *plan, const char *expected)
{
    assert_ok(plan_divide(plan, three_counters));
    char found[200] = "", *at = found;
    vec_for_each (group, &plan->groups) {
        for (size_t i = 0; i < group->len; i++)
            at = stpcpy(stpcpy(at, i ? "," : "{"), group->members[i].event->name);
        at = stpcpy(at, "}");
    }
    assert_string_equal(found, expected);
}

static void events_that_fit_are_one_group(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_THREAD);
    add(plan, "c", HARDWARE(CPU_CYCLES), 0);
    add(plan, "t", SOFTWARE(TASK_CLOCK), 0);
    add(plan, "gone", HARDWARE(BUS_CYCLES), 0)->unavailable = "it is made up";
    add(plan, "i", HARDWARE(INSTRUCTIONS), 0);
    assert_groups(plan, "{c,t,i}");
}

static void ratios_and_braces_stay_together(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_THREAD);
    add(plan, "c", HARDWARE(CPU_CYCLES), 0);
    add(plan, "b", HARDWARE(BRANCH_INSTRUCTIONS), 0);
    add(plan, "x", PERF_TYPE_RAW, 1, 0)->group = 1;
    add(plan, "t", SOFTWARE(TASK_CLOCK), 0);
    add(plan, "bm", HARDWARE(BRANCH_MISSES), 0);
    add(plan, "i", HARDWARE(INSTRUCTIONS), 0);
    add(plan, "y", PERF_TYPE_RAW, 2, 0)->group = 1;
    add(plan, "z", PERF_TYPE_RAW, 3, 0);
    add(plan, "f", SOFTWARE(PAGE_FAULTS), 0);
    assert_groups(plan, "{c,i,z}{b,bm}{x,y}{t,f}");
}

static void braces_that_do_not_fit_are_refused(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_THREAD);
    for (int i = 0; i < 4; i++)
        add(plan, "x", PERF_TYPE_RAW, i, 0)->group = 1;
    assert_error(plan_divide(plan, three_counters), "fewer events in the braces");
}

static prof_result *made_up(struct plan *plan, size_t rows, const uint64_t *words)
{
    prof_result *result;
    assert_ok(result_create(&result, plan, rows));
    memcpy(result->words, words, rows * plan->words * sizeof(*words));
    for (size_t row = 0; row < rows; row++)
        result->labels[row].id = (int)row;
    result->filled = true;
    return result;
}

static void assert_value(const prof_result *result, size_t row, prof_status status,
                         uint64_t expected)
{
    uint64_t value = 1;
    assert_int_equal(prof_result_value(result, row, 0, &value), status);
    assert_int_equal(value, expected);
    assert_int_equal(prof_result_reason(result, row, 0) == NULL, status == PROF_EXACT);
}

static void time_on_another_core_type_is_not_multiplexing(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_SLOTS);
    add(plan, "c", HARDWARE(CPU_CYCLES), 2);
    add(plan, "t", SOFTWARE(TASK_CLOCK), 0);
    assert_groups(plan, "{c}{c}{t}");
    const uint64_t words[2][12] = {
        {1, 102, 30, 300, 1, 100, 70, 500, 1, 98, 98, 98},
        {1, 102, 30, 300, 1, 100, 20, 500, 1, 98, 98, 98},
    };
    prof_result *result = made_up(plan, 2, (const uint64_t *)words);
    assert_value(result, 0, PROF_EXACT, 800);
    assert_value(result, 1, PROF_ESTIMATED, 1600);
    assert_value(result, PROF_COMBINED, PROF_ESTIMATED, 2400);
    prof_result_free(result);
}

static void a_cpu_without_the_event_does_not_spoil_the_sum(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_CPUS);
    add(plan, "c", PERF_TYPE_RAW, 1, 2)->parts.at[1].filler = true;
    assert_groups(plan, "{c}");
    prof_result *result = made_up(plan, 2, (const uint64_t[]){1, 10, 10, 7, 0, 0, 0, 0});
    assert_value(result, 1, PROF_UNAVAILABLE, 0);
    assert_value(result, PROF_COMBINED, PROF_EXACT, 7);
    prof_result_free(result);
}

static void a_difference_is_judged_by_its_own_times(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_CPUS);
    add(plan, "c", HARDWARE(CPU_CYCLES), 0);
    assert_groups(plan, "{c}");
    prof_result *early = made_up(plan, 2, (const uint64_t[]){1, 100, 50, 10, 1, 100, 100, 5});
    prof_result *late = made_up(plan, 2, (const uint64_t[]){1, 200, 150, 17, 1, 200, 100, 5});
    assert_value(early, 0, PROF_ESTIMATED, 20);
    assert_ok((struct error *)prof_result_subtract(late, late, early));
    assert_value(late, 0, PROF_EXACT, 7);
    assert_value(late, 1, PROF_UNAVAILABLE, 0);
    assert_value(late, PROF_COMBINED, PROF_ESTIMATED, 14);
    prof_result_free(early);
    prof_result_free(late);
}

static void assert_printed(const prof_result *result, prof_format format, const char *expected)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    AUTO_FCLOSE FILE *stream = open_memstream(&text, &size);
    assert_ok((struct error *)prof_result_print(result, format, stream));
    if (!strstr(text, expected))
        fail_msg("%s", text);
}

static void ratios_are_derived_and_printed(void **state)
{
    AUTO_PLAN struct plan *plan = new_plan(SCOPE_THREAD);
    add(plan, "cycles", HARDWARE(CPU_CYCLES), 0);
    add(plan, "instructions", HARDWARE(INSTRUCTIONS), 0);
    add(plan, "loads", PERF_TYPE_HW_CACHE, 0, 0);
    add(plan, "misses\n", PERF_TYPE_HW_CACHE, 0x10000, 0);
    assert_groups(plan, "{cycles,instructions}{loads,misses\n}");
    prof_result *result =
        made_up(plan, 1, (const uint64_t[]){2, 10, 10, 1000, 2500, 2, 10, 5, 400, 10});
    double value;
    assert_int_equal(prof_result_metric(result, 0, PROF_IPC, &value), PROF_EXACT);
    assert_true(value == 2.5);
    assert_int_equal(prof_result_metric(result, 0, PROF_LLC_MISS_RATE, &value), PROF_UNAVAILABLE);
    assert_true(isnan(value));
    assert_printed(
        result, PROF_TABLE,
        "Event          Value  Status\n"
        "cycles         1,000  exact\n"
        "instructions   2,500  exact\n"
        "loads            800  estimated: it had a hardware counter only part of the time\n"
        "misses\\x0a        20  estimated: it had a hardware counter only part of the time\n"
        "IPC             2.50  exact\n"
        "L1d miss rate  2.50%  estimated\n");
    assert_printed(result, PROF_JSON,
                   "\"l1d_miss_rate\": {\"value\": 0.025, \"status\": \"estimated\"}");

    plan->events.at[0].parts.at[0].attr.exclude_kernel = 1;
    assert_int_equal(prof_result_metric(result, 0, PROF_IPC, &value), PROF_UNAVAILABLE);
    prof_result_free(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_that_fit_are_one_group),
        cmocka_unit_test(ratios_and_braces_stay_together),
        cmocka_unit_test(braces_that_do_not_fit_are_refused),
        cmocka_unit_test(time_on_another_core_type_is_not_multiplexing),
        cmocka_unit_test(a_cpu_without_the_event_does_not_spoil_the_sum),
        cmocka_unit_test(a_difference_is_judged_by_its_own_times),
        cmocka_unit_test(ratios_are_derived_and_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
