/* Sums, checks, ratios, means and coverage, on made-up counts. */
#include "analysis/counts/repeated_runs.h"
#include "analysis/unsampled.h"
#include "report/text/count_output.h"
#include "report/text/coverage_output.h"
#include "report/text/stat.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

struct fixture {
    struct profile profile;
    struct count_table counts;
};

static void fixture_deinit(struct fixture *fixture)
{
    count_table_deinit(&fixture->counts);
    profile_deinit(&fixture->profile);
}

#define FIXTURE(name)                                                                              \
    CLEANUP(fixture_deinit) struct fixture name = {0};                                             \
    made_up_init(&(name).profile)

static void count(struct profile *profile, enum count_owner owner, uint32_t id, uint64_t value)
{
    struct count made = {owner, id, 0, COUNT_EXACT, NS_PER_S, 2 * NS_PER_S, value};
    assert_ok(vec_push(&profile->counts, made));
}

/* A thread that ended, with a count unless `value` is 0. Returns its task. */
static uint32_t thread(struct profile *profile, uint32_t pid, const char *name, uint64_t value)
{
    uint32_t id = (uint32_t)profile->threads.len, task = made_up_task(profile, 100 + id, name);
    profile->threads.at[id].pid = pid;
    profile->threads.at[id].end = 2 * NS_PER_S;
    if (value)
        count(profile, COUNT_OF_THREAD, id, value);
    return task;
}

static void assert_cell(const struct count_row *row, uint64_t value, enum count_status status)
{
    assert_true(row && row->cells[0].present);
    assert_int_equal(row->cells[0].value, value);
    assert_int_equal(row->cells[0].status, status);
}

static void assert_prints(const struct count_table *counts, size_t limit, const char *const *texts)
{
    AUTO_FREE char *printed = NULL;
    size_t size;
    FILE *out = open_memstream(&printed, &size);
    assert_ok(stat_text(&(struct stat_result){counts, 1, NS_PER_S}, limit, &(struct screen){out}));
    fclose(out);
    char *to = printed;
    for (const char *from = printed; *from; from++) {
        if (from[0] != ' ' || from[1] != ' ')
            *to++ = *from;
    }
    *to = 0;
    for (; *texts; texts++) {
        if (!strstr(printed, *texts))
            fail_msg("no '%s' in:\n%s", *texts, printed);
    }
}

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void a_missing_row_becomes_an_incomplete_remainder(void **state)
{
    FIXTURE(f);
    thread(&f.profile, 1, "a", 60);
    thread(&f.profile, 1, "lost", 0);
    thread(&f.profile, 2, "b", 10);
    count(&f.profile, COUNT_OF_TOTAL, 0, 100);
    assert_ok(count_table_init(&f.counts, &f.profile, NULL));
    assert_cell(&f.counts.total, 100, COUNT_EXACT);
    assert_cell(count_table_remainder(&f.counts), 30, COUNT_INCOMPLETE);
    assert_cell(&f.counts.processes.rows.at[0], 60, COUNT_INCOMPLETE);
    assert_cell(&f.counts.processes.rows.at[1], 10, COUNT_EXACT);
    assert_prints(&f.counts, 9, TEXTS("do not add up", "[remainder] >30"));
}

static void rows_above_the_total_are_not_exact(void **state)
{
    FIXTURE(f);
    thread(&f.profile, 1, "a", 101);
    count(&f.profile, COUNT_OF_TOTAL, 0, 100);
    assert_ok(count_table_init(&f.counts, &f.profile, NULL));
    assert_cell(&f.counts.rows.at[0], 101, COUNT_INCOMPLETE);
    assert_true(f.counts.unbalanced);
}

static void an_unfinished_file_has_no_exact_total(void **state)
{
    FIXTURE(f);
    f.profile.sources.at[0].finished = false;
    thread(&f.profile, 1, "ended", 60);
    thread(&f.profile, 1, "living", 10);
    f.profile.threads.at[1].end = 0;
    assert_ok(count_table_init(&f.counts, &f.profile, NULL));
    assert_cell(&f.counts.total, 70, COUNT_INCOMPLETE);
    assert_cell(&f.counts.rows.at[0], 60, COUNT_EXACT);
    assert_cell(&f.counts.rows.at[1], 10, COUNT_INCOMPLETE);

    /* Nor has it when merged with a whole one. */
    count_table_deinit(&f.counts);
    assert_ok(vec_push(&f.profile.sources, (struct source){.finished = true}));
    count(&f.profile, COUNT_OF_TOTAL, 0, 500);
    assert_ok(count_table_init(&f.counts, &f.profile, NULL));
    assert_cell(&f.counts.total, 500, COUNT_INCOMPLETE);
}

static void thousands_of_threads_are_grouped_by_name(void **state)
{
    FIXTURE(f);
    thread(&f.profile, 1, "main", 9000);
    for (unsigned i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof(name), "pool-%u", i);
        thread(&f.profile, 1, i % 3 ? name : "io7", 3);
    }
    for (char name[] = "a"; *name < 'k'; ++*name)
        thread(&f.profile, 1, name, 1);
    count(&f.profile, COUNT_OF_TOTAL, 0, 18010);
    assert_ok(count_table_init(&f.counts, &f.profile, NULL));
    assert_null(count_table_remainder(&f.counts));
    assert_prints(&f.counts, 1,
                  TEXTS("main 9,000", "pool-* (2,000 more) 6,000", "io7 (1,000 more) 3,000",
                        "3101 a 1 ", "other names (7 more) 7 ", "3,007 more threads", "-T"));
}

static void ratios_need_like_scopes(void **state)
{
    FIXTURE(f);
    static const struct {
        const char *name;
        uint64_t value, running;
    } totals[] = {{"instructions:k", 77, 4},
                  {"INSTRUCTIONS", 2500, 4},
                  {"branches", 400, 4},
                  {"branch-misses", 10, 1},
                  {"cache-misses", 5, 4}};
    count(&f.profile, COUNT_OF_CPU, 3, 1000);
    count(&f.profile, COUNT_OF_TOTAL, 0, 1000);
    for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
        struct event event = {.flags = EVENT_COUNTED};
        struct count total = {COUNT_OF_TOTAL, .status = totals[i].running < 4,
                              .value = totals[i].value, 4, totals[i].running};
        assert_ok(profile_intern(&f.profile, totals[i].name, &event.name));
        assert_ok(profile_add_event(&f.profile, &event, &total.event));
        assert_ok(vec_push(&f.profile.counts, total));
    }
    assert_ok(count_table_init(&f.counts, &f.profile, NULL));
    assert_prints(&f.counts, 9,
                  TEXTS("77 instructions:k\n", "2,500 INSTRUCTIONS 2.50 instructions a cycle",
                        "~10 branch-misses 25.0% ~2.50% of branches", "5 cache-misses\n",
                        "CPU 3 1,000"));
}

static void runs_give_mean_and_spread(void **state)
{
    CLEANUP(repeated_runs_deinit) struct repeated_runs repeated = {0};
    for (uint64_t run = 0; run < 3; run++) {
        FIXTURE(f);
        thread(&f.profile, 1, "w", 1000);
        thread(&f.profile, 1, "w", 100 + 10 * run);
        if (run == 1)
            thread(&f.profile, 1, "rare", 30);
        count(&f.profile, COUNT_OF_TOTAL, 0, 1100 + 10 * run + (run == 1 ? 30 : 0));
        assert_ok(count_table_init(&f.counts, &f.profile, NULL));
        assert_ok(repeated_runs_add(&repeated, &f.counts, NS_PER_S));
    }
    assert_ok(repeated_runs_finish(&repeated));
    const struct count_row *rows = repeated.counts.rows.at;
    assert_cell(&repeated.counts.total, 1120, COUNT_EXACT);
    assert_cell(&rows[1], 110, COUNT_EXACT);
    assert_cell(&rows[2], 10, COUNT_EXACT);
    assert_float_equal(rows[0].cells[0].spread->deviation, 0, 1e-6);
    assert_float_equal(rows[1].cells[0].spread->deviation, 10, 1e-6);
    assert_true(rows[2].cells[0].spread->least == 0 && rows[2].cells[0].spread->most == 30);
}

static void the_gap_between_samples_and_count_has_causes(void **state)
{
    FIXTURE(f);
    f.profile.events.at[0] =
        (struct event){.name = f.profile.events.at[0].name,
                       .flags = EVENT_SAMPLED | EVENT_COUNTED | EVENT_USER_SAMPLES | EVENT_NARROWED,
                       .period = 10};
    f.profile.losses[LOSS_SAMPLES] = 100;
    struct sample sample = {.weight = 4000, .task = thread(&f.profile, 1, "long", 8000)};
    sample.stack = made_up_stack(&f.profile, STACK_WHOLE, "main");
    for (unsigned i = 0; i < 250; i++)
        thread(&f.profile, 1, "short", 8);
    count(&f.profile, COUNT_OF_TOTAL, 0, 10000);
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    CLEANUP(call_graph_deinit) struct call_graph graph = {0};
    CLEANUP(view_deinit) struct view view = {0};
    struct sample_sink sink = aggregate_sink(&aggregate);
    assert_ok(sink.add(sink.context, &sample));
    assert_ok(unsampled_add(&f.profile, &aggregate, NULL));
    assert_ok(call_graph_init(&graph, &f.profile, &aggregate, &(struct naming_options){0}));
    assert_ok(view_init(&view, &graph, &(struct view_options){0}));
    assert_ok(count_table_init(&f.counts, &f.profile, &view));
    AUTO_BUFFER struct buffer text = {0};
    coverage_describe(&f.counts, &view, &text);
    for (const char *const *part = TEXTS("60.0% of the counted cycles", "20% in threads too short",
                                         "10% in samples that were lost", "30% in the kernel");
         *part; part++)
        assert_non_null(strstr(buffer_text(&text), *part));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_row_becomes_an_incomplete_remainder),
        cmocka_unit_test(rows_above_the_total_are_not_exact),
        cmocka_unit_test(an_unfinished_file_has_no_exact_total),
        cmocka_unit_test(thousands_of_threads_are_grouped_by_name),
        cmocka_unit_test(ratios_need_like_scopes),
        cmocka_unit_test(runs_give_mean_and_spread),
        cmocka_unit_test(the_gap_between_samples_and_count_has_causes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
