#include "analysis/rows.h"
#include "analysis/significance.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

struct fixture {
    struct profile profile;
    struct aggregate aggregate;
    struct call_graph graph;
    struct view view;
};

struct weighted_stack {
    enum stack_end end;
    const char *frames;
    uint64_t weight;
    size_t thread; /* from 0 */
    const char *thread_name;
};

static int set_up_with(void **state, const struct weighted_stack *stacks, size_t count)
{
    struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
    made_up_init(&fixture->profile);
    struct sample_sink sink = aggregate_sink(&fixture->aggregate);
    for (size_t i = 0; i < count; i++) {
        struct sample sample = {.weight = stacks[i].weight};
        sample.task = made_up_task(&fixture->profile, 1 + (uint32_t)stacks[i].thread,
                                   stacks[i].thread_name ?: "app");
        sample.stack = made_up_stack(&fixture->profile, stacks[i].end, stacks[i].frames);
        assert_ok(sink.add(sink.context, &sample));
    }
    assert_ok(call_graph_init(&fixture->graph, &fixture->profile, &fixture->aggregate,
                              &(struct naming_options){0}));
    assert_ok(view_init(&fixture->view, &fixture->graph, &(struct view_options){0}));
    return 0;
}

static int set_up(void **state)
{
    static const struct weighted_stack stacks[] = {
        {STACK_WHOLE, "main;parse;parse.part.0;lex", 40},
        {STACK_WHOLE, "main;parse;parse_number", 20},
        {STACK_INFERRED, "main;a[0]", 25},
        {STACK_CUT_COPY, "parse;lex", 10},
        {STACK_CUT_COPY, "lex", 5},
    };
    return set_up_with(state, stacks, ARRAY_SIZE(stacks));
}

static int set_up_odd_names(void **state)
{
    static const struct weighted_stack stacks[] = {
        {STACK_WHOLE, "main;_ZN3MapixEi", 1}, /* Map::operator[](int) */
        {STACK_WHOLE, "main;_ZN3JobclEv", 2}, /* Job::operator()() */
        {STACK_WHOLE, "main;operator()", 4},
        {STACK_WHOLE, "main;_ZN3JobplEi", 8}, /* Job::operator+(int) */
        {STACK_WHOLE, "main;Task.run;rerun", 16},
        {STACK_CUT_COPY, "lex", 32},
        {STACK_WHOLE, "[unsampled];[kernel]", 64},
    };
    return set_up_with(state, stacks, ARRAY_SIZE(stacks));
}

/* The first thread changes its name, so tasks and threads are numbered apart. */
static int set_up_threads(void **state)
{
    static const struct weighted_stack stacks[] = {
        {STACK_WHOLE, "main;serve;route;parse;lex", 1},
        {STACK_WHOLE, "main;serve;route;parse;skip;parse", 2, 0, "renamed"},
        {STACK_WHOLE, "main;serve;route", 4, 0, "renamed"},
        {STACK_WHOLE, "main;idle", 8},
        {STACK_WHOLE, "work;parse;lex", 16, 1},
        {STACK_WHOLE, "work;serve;[unsampled]", 32, 1},
    };
    return set_up_with(state, stacks, ARRAY_SIZE(stacks));
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    view_deinit(&fixture->view);
    call_graph_deinit(&fixture->graph);
    aggregate_deinit(&fixture->aggregate);
    profile_deinit(&fixture->profile);
    return 0;
}

static void assert_rollup(void **state, const char *pattern, const char *expected)
{
    CLEANUP(rollup_deinit) struct rollup rollup = {0};
    assert_ok(
        rollup_init(&rollup, &((struct fixture *)*state)->view, &(string_vec){&pattern, 1}, NULL));
    AUTO_BUFFER struct buffer text = {0};
    vec_for_each (parent, &rollup.parents)
        buffer_printf(&text, "%s=%d ", parent->name, (int)parent->cost.weight);
    assert_string_equal(buffer_text(&text), expected);
}

static void a_name_is_literal_and_counts_once(void **state)
{
    assert_rollup(state, "parse", "parse=70 [other]=25 [cut]=5 ");
    assert_rollup(state, "a[0]", "a[0]=25 [other]=60 [cut]=15 ");
}

static void the_innermost_match_of_an_expression_wins(void **state)
{
    assert_rollup(state, "^pars", "parse=50 parse_number=20 [other]=25 [cut]=5 ");
    assert_rollup(state, "lex|main", "lex=55 main=45 [other]=0 ");
}

static void operators_and_ends_of_names_are_literal(void **state)
{
    assert_rollup(state, "operator[]", "Map::operator[]=1 [other]=30 [cut]=32 [unsampled]=64 ");
    assert_rollup(state, "Map::operator[](int)",
                  "Map::operator[]=1 [other]=30 [cut]=32 [unsampled]=64 ");
    assert_rollup(state, "operator()",
                  "operator()=4 Job::operator()=2 [other]=25 [cut]=32 [unsampled]=64 ");
    assert_rollup(state, "operator*", "[other]=31 [cut]=32 [unsampled]=64 ");
    assert_rollup(state, "run", "Task.run=16 [other]=15 [cut]=32 [unsampled]=64 ");
}

static void markers_match_only_themselves(void **state)
{
    assert_rollup(state, "[lost]", "[other]=31 [cut]=32 [unsampled]=64 ");
    assert_rollup(state, "[kernel]", "[kernel]=64 [other]=31 [cut]=32 ");
    assert_rollup(state, "l", "lex=32 [other]=31 [unsampled]=64 ");

    const struct call_graph *graph = &((struct fixture *)*state)->graph;
    const char *patterns[] = {"[cut]", "[unsampled]"};
    CLEANUP(view_deinit) struct view rest = {0}, cut = {0};
    assert_ok(view_init(&rest, graph, &(struct view_options){.filter.ignore = {patterns, 2}}));
    assert_int_equal(rest.total.weight, 31);
    assert_ok(view_init(&cut, graph, &(struct view_options){.filter.focus = {patterns, 1}}));
    assert_int_equal(cut.total.weight, 32);
}

static void several_patterns_add_up_and_nest(void **state)
{
    CLEANUP(rollup_deinit) struct rollup rollup = {0};
    const char *patterns[] = {"parse", "lex", "parse_number"};
    assert_ok(
        rollup_init(&rollup, &((struct fixture *)*state)->view, &(string_vec){patterns, 3}, NULL));
    AUTO_BUFFER struct buffer text = {0};
    vec_for_each (parent, &rollup.parents)
        buffer_printf(&text, "%s=%d/%d ", parent->name, (int)parent->cost.weight,
                      (int)parent->inclusive);
    assert_string_equal(buffer_text(&text),
                        "lex=55/55 parse_number=20/20 parse=0/70 [other]=25/25 ");
}

static void a_parent_has_its_leaves_and_what_nests_far_below(void **state)
{
    const struct view *view = &((struct fixture *)*state)->view;
    CLEANUP(rollup_deinit) struct rollup rollup = {0};
    const char *patterns[] = {"serve", "parse"};
    assert_ok(rollup_init(&rollup, view, &(string_vec){patterns, 2}, NULL));
    AUTO_BUFFER struct buffer text = {0};
    vec_for_each (parent, &rollup.parents) {
        buffer_printf(&text, "%s=%d/%d:", parent->name, (int)parent->cost.weight,
                      (int)parent->inclusive);
        vec_for_each (leaf, &parent->leaves)
            buffer_printf(&text, "%s=%d ", view->graph->routines.at[leaf->routine].name,
                          (int)leaf->cost.weight);
    }
    assert_string_equal(buffer_text(&text), "serve=36/39:[unsampled]=32 route=4 "
                                            "parse=19/19:lex=17 parse=2 [other]=8/8:idle=8 ");
}

static void a_threads_part_is_set_against_all_of_that_thread(void **state)
{
    const struct view *view = &((struct fixture *)*state)->view;
    CLEANUP(rollup_deinit) struct rollup rollup = {0};
    assert_ok(rollup_init(&rollup, view, &(string_vec){(const char *[]){"parse"}, 1}, NULL));
    rollup.matches_only = true;
    AUTO_VEC thread_parts parts = {0};
    assert_ok(rollup_by_thread(&rollup, view, &parts));
    AUTO_BUFFER struct buffer text = {0};
    vec_for_each (part, &parts)
        buffer_printf(&text, "%u:%d/%d ", view->profile->threads.at[part->thread].tid,
                      (int)part->cost.weight, (int)part->whole.weight);
    assert_string_equal(buffer_text(&text), "2:16/48 1:3/15 ");
}

static void a_burst_counts_as_one_draw(void **state)
{
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    struct sample_sink sink = aggregate_sink(&aggregate);
    for (unsigned i = 0; i < 3000; i++)
        assert_ok(
            sink.add(sink.context,
                     &(struct sample){.weight = 7, .burst = (uint8_t)(1 + i / 5 % UINT8_MAX)}));
    assert_float_equal(cost_effective_samples(&aggregate.entries.at[0].cost), 600, 0.001);
}

static void recursion_adds_to_a_total_once(void **state)
{
    CLEANUP(rows_deinit) struct rows rows = {0};
    assert_ok(rows_init(&rows, &((struct fixture *)*state)->view, NULL,
                        &(struct sort_order){{KEY_SYM}, 1}, RANK_BY_TOTAL));
    assert_string_equal(row_text(&rows, &rows.all.at[1], KEY_SYM), "parse");
    assert_int_equal(rows.all.at[1].total, 70);
}

static double margin_of(double share, const struct cost *whole)
{
    return significance_margin((struct sampled_share){share, cost_effective_samples(whole)});
}

static void margins_use_the_effective_number_of_samples(void **state)
{
    struct cost even = {10000, 10000, 10000}, uneven = {10000, 10000, 40000};
    assert_float_equal(margin_of(0.2, &even), 0.784, 0.001);
    assert_float_equal(margin_of(0.2, &uneven), 1.568, 0.002);
    assert_true(margin_of(0, &even) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_literal_and_counts_once),
        cmocka_unit_test(the_innermost_match_of_an_expression_wins),
        cmocka_unit_test_setup_teardown(operators_and_ends_of_names_are_literal, set_up_odd_names,
                                        tear_down),
        cmocka_unit_test_setup_teardown(markers_match_only_themselves, set_up_odd_names, tear_down),
        cmocka_unit_test(several_patterns_add_up_and_nest),
        cmocka_unit_test_setup_teardown(a_parent_has_its_leaves_and_what_nests_far_below,
                                        set_up_threads, tear_down),
        cmocka_unit_test_setup_teardown(a_threads_part_is_set_against_all_of_that_thread,
                                        set_up_threads, tear_down),
        cmocka_unit_test(a_burst_counts_as_one_draw),
        cmocka_unit_test(recursion_adds_to_a_total_once),
        cmocka_unit_test(margins_use_the_effective_number_of_samples),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
