/* Scaling and adding up rows, and counter sets on a made-up hybrid CPU. */
#include "record/sources/counts/counts.h"
#include "events/event_list.h"
#include "record/sources/counts/counter_set.h"
#include "record/sources/counts/engines.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <errno.h>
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

/* The counts of one event, with an engine that is told what to find. */
struct fixture {
    struct profile profile;
    event_list events;
    struct memory_sink memory;
    struct watch watch;
    struct rings rings;
    struct source_context context;
    struct counts counts;
};

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof(*f));
    assert_ok(profile_init(&f->profile));
    assert_ok(vec_push(&f->profile.sources, (struct source){0}));
    assert_ok(events_parse(&f->events, "cycles"));
    f->memory.profile = &f->profile;
    f->watch.inherit = true;
    f->context =
        (struct source_context){.events = &f->events,
                                .watch = &f->watch,
                                .rings = &f->rings,
                                .warnings = &f->profile.warnings,
                                .pipeline = made_up_pipeline(&f->memory, &(struct host){0})};
    assert_ok(counts_open(&f->counts, &told_engine, &f->context, 0));
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *f = *state;
    counts_close(&f->counts);
    pipeline_destroy(f->context.pipeline);
    events_deinit(&f->events);
    profile_deinit(&f->profile);
    return 0;
}

static uint32_t thread_of(struct fixture *f, uint32_t tid)
{
    uint32_t thread;
    assert_ok(pipeline_get_thread(f->context.pipeline, 1, tid, 0, &thread));
    return thread;
}

static void add_row(struct fixture *f, uint32_t tid, struct reading reading)
{
    assert_ok(
        counts_add_row(&f->counts, COUNT_OF_THREAD, thread_of(f, tid), 0, reading, COUNT_EXACT));
}

static const struct count *finish(struct fixture *f, size_t expected)
{
    assert_ok(counts_finish(&f->counts, 0));
    assert_int_equal(f->profile.counts.len, expected);
    return f->profile.counts.at;
}

static void multiplexed_rows_are_scaled_once_and_add_up(void **state)
{
    add_row(*state, 1, (struct reading){100, 10, 10});
    add_row(*state, 2, (struct reading){200, 40, 20});
    add_row(*state, 3, (struct reading){0, 5, 0});
    const struct count *found = finish(*state, 5);
    assert_count(&found[0], COUNT_OF_THREAD, 100, COUNT_EXACT);
    assert_count(&found[1], COUNT_OF_THREAD, 400, COUNT_ESTIMATED);
    assert_count(&found[2], COUNT_OF_THREAD, 0, COUNT_UNAVAILABLE);
    assert_count(&found[3], COUNT_OF_REMAINDER, 50, COUNT_ESTIMATED);
    assert_count(&found[4], COUNT_OF_TOTAL, 550, COUNT_ESTIMATED);
}

static void a_counter_that_is_read_twice_adds_only_its_gain(void **state)
{
    struct fixture *f = *state;
    struct reading reported = {0};
    for (uint64_t value = 30; value <= 100; value += 70)
        assert_ok(counts_add_gains(&f->counts, COUNT_OF_THREAD, thread_of(f, 1),
                                   &(struct reading){value, value, value}, &reported));
    assert_count(&finish(f, 3)[2], COUNT_OF_TOTAL, 100, COUNT_EXACT);
}

static void rows_above_the_kernels_total_are_not_exact(void **state)
{
    struct fixture *f = *state;
    add_row(f, 1, (struct reading){100, 10, 10});
    f->counts.events.at[0].overdrawn = true;
    const struct count *found = finish(f, 3);
    assert_count(&found[1], COUNT_OF_TOTAL, 100, COUNT_INCOMPLETE);
    assert_count(&found[2], COUNT_OF_THREAD, 0, COUNT_INCOMPLETE);
}

static void lost_rows_leave_the_total_exact(void **state)
{
    struct fixture *f = *state;
    f->counts.events.at[0] = (struct event_counts){.rest = {40, 4, 4}, .lost = true};
    const struct count *found = finish(f, 2);
    assert_count(&found[0], COUNT_OF_REMAINDER, 40, COUNT_INCOMPLETE);
    assert_count(&found[1], COUNT_OF_TOTAL, 40, COUNT_EXACT);
}

static void a_rest_that_is_shared_out_by_samples_is_used_up(void **state)
{
    struct fixture *f = *state;
    f->counts.rest_use = REST_ESTIMATED;
    f->counts.events.at[0].rest = (struct reading){100, 4, 4};
    for (uint32_t tid = 1; tid <= 2; tid++)
        assert_ok(
            counts_see_sample(&f->counts, thread_of(f, tid), &(struct sample){.weight = tid}));
    const struct count *found = finish(f, 3);
    assert_count(&found[0], COUNT_OF_THREAD, 33, COUNT_ESTIMATED);
    assert_count(&found[1], COUNT_OF_THREAD, 67, COUNT_ESTIMATED);
    assert_count(&found[2], COUNT_OF_TOTAL, 100, COUNT_EXACT);
}

/* An exiting thread reports once for each CPU, and any of those records may be lost. */
static void a_thread_that_reported_from_only_some_cpus_is_incomplete(void **state)
{
    struct fixture *f = *state;
    counts_close(&f->counts);
    events_deinit(&f->events);
    assert_ok(events_parse(&f->events, "page-faults:u"));
    int self = 0, cpus[] = {0, 0};
    f->watch =
        (struct watch){.tasks = {&self, 1}, .cpus = {cpus, 2}, .inherit = true, .paused = true};
    assert_ok(rings_init(&f->rings));
    struct error *error =
        counts_open(&f->counts, &kernel_engine, &f->context, (size_t)getpagesize());
    bool too_old = error && error->errnum == EINVAL;
    if (too_old) {
        error_destroy(error);
        rings_deinit(&f->rings);
        skip();
    }
    assert_ok(error);
    const struct record_handler *handler = &f->rings.all.at[0]->handler;
    for (uint32_t tid = 2; tid < 5; tid++) {
        struct record report = {
            .type = PERF_RECORD_READ, .pid = 1, .tid = tid / 2, .reading = {0, 1, 1}};
        assert_ok(handler->handle(handler->context, 0, &report));
    }
    const struct count *found = finish(f, 3);
    assert_count(&found[0], COUNT_OF_THREAD, 0, COUNT_EXACT);
    assert_count(&found[1], COUNT_OF_THREAD, 0, COUNT_INCOMPLETE);
    rings_deinit(&f->rings);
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
    memset(memory, 0, PAGES * page); /* a sanitizer's own pages for it must not be counted */
    madvise(memory, PAGES * page, MADV_DONTNEED);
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
    assert_true(readings[0].running > 0 && readings[0].running == readings[0].enabled);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(multiplexed_rows_are_scaled_once_and_add_up),
        TEST(a_counter_that_is_read_twice_adds_only_its_gain),
        TEST(rows_above_the_kernels_total_are_not_exact),
        TEST(a_thread_that_reported_from_only_some_cpus_is_incomplete),
        TEST(lost_rows_leave_the_total_exact),
        TEST(a_rest_that_is_shared_out_by_samples_is_used_up),
        cmocka_unit_test(a_hybrid_group_is_one_group_on_each_pmu_and_its_parts_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
