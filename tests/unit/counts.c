/* Scaling and adding up rows, and counter sets on a made-up hybrid CPU. */
#include "record/sources/counts/counts.h"
#include "events/event_list.h"
#include "record/sources/counts/counter_set.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <sys/mman.h>

static struct error *do_nothing(struct counts *counts)
{
    return NULL;
}

static void close_nothing(struct counts *counts)
{
}

static const struct counts_engine told_engine = {
    .open = do_nothing, .finish = do_nothing, .close = close_nothing};

static void assert_count(const struct count *count, enum count_owner owner, uint64_t value,
                         enum count_status status)
{
    assert_int_equal(count->owner, owner);
    assert_int_equal(count->value, value);
    assert_int_equal(count->status, status);
}

static void multiplexed_rows_are_scaled_once_and_add_up(void **state)
{
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(events_deinit) event_list events = {0};
    assert_ok(profile_init(&profile));
    assert_ok(vec_push(&profile.sources, (struct source){0}));
    assert_ok(events_parse(&events, "cycles"));
    struct memory_sink memory = {.profile = &profile};
    struct pipeline *pipeline = made_up_pipeline(&memory, &(struct host){0});
    struct watch watch = {.inherit = true};
    struct rings rings = {0};
    struct source_context context = {
        .events = &events, .watch = &watch, .rings = &rings, .pipeline = pipeline};
    CLEANUP(counts_close) struct counts counts;
    assert_ok(counts_open(&counts, &told_engine, &context, 0));

    const struct reading readings[] = {{100, 10, 10}, {200, 40, 20}, {0, 5, 0}};
    for (uint32_t i = 0, thread; i < ARRAY_SIZE(readings); i++) {
        assert_ok(pipeline_get_thread(pipeline, 1, i + 1, 0, &thread));
        assert_ok(counts_add_row(&counts, COUNT_OF_THREAD, thread, 0, readings[i], COUNT_EXACT));
    }
    assert_ok(counts_finish(&counts, 0));
    pipeline_destroy(pipeline);
    assert_int_equal(profile.counts.len, 5);
    assert_count(&profile.counts.at[0], COUNT_OF_THREAD, 100, COUNT_EXACT);
    assert_count(&profile.counts.at[1], COUNT_OF_THREAD, 400, COUNT_ESTIMATED);
    assert_count(&profile.counts.at[2], COUNT_OF_THREAD, 0, COUNT_UNAVAILABLE);
    assert_count(&profile.counts.at[3], COUNT_OF_REMAINDER, 50, COUNT_ESTIMATED);
    assert_count(&profile.counts.at[4], COUNT_OF_TOTAL, 550, COUNT_ESTIMATED);
}

/* Both parts count all the time here, so each event reads double. */
static void a_hybrid_group_is_one_group_on_each_pmu_and_its_parts_add_up(void **state)
{
    enum { PAGES = 64 };
    CLEANUP(events_deinit) event_list events = {0};
    assert_ok(events_parse(&events, "{page-faults:u,minor-faults:u},faults:u"));
    for (size_t i = 0; i < 2; i++)
        assert_ok(vec_push(&events.at[i].parts, (struct event_part){events.at[i].parts.at->attr}));
    CLEANUP(counter_plan_deinit) struct counter_plan plan;
    assert_ok(counter_plan_init(&plan, &events));
    const uint32_t leaders[] = {0, 1, 0, 1, 4};
    assert_int_equal(plan.slots.len, ARRAY_SIZE(leaders));
    for (size_t i = 0; i < ARRAY_SIZE(leaders); i++)
        assert_int_equal(plan.slots.at[i].leader, leaders[i]);

    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    struct counter_set *set;
    assert_ok(
        counter_set_create(&plan, (struct counter_scope){0, -1, false, COUNT_FROM_NOW}, &set));
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    counter_set_enable(set, false);
    struct reading readings[3] = {0};
    assert_ok(counter_set_add_to(set, readings));
    counter_set_destroy(set);
    munmap(memory, PAGES * page);
    assert_in_range(readings[0].value, 2 * PAGES, 3 * PAGES);
    assert_in_range(readings[1].value, 2 * PAGES, 3 * PAGES);
    assert_in_range(readings[2].value, PAGES, 2 * PAGES - 1);
    assert_true(readings[0].enabled < readings[0].running);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplexed_rows_are_scaled_once_and_add_up),
        cmocka_unit_test(a_hybrid_group_is_one_group_on_each_pmu_and_its_parts_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
