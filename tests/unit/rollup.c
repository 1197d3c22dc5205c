#include "analysis/rows.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

struct fixture {
    struct profile profile;
    struct aggregate aggregate;
    struct call_graph graph;
    struct view view;
};

static int set_up(void **state)
{
    static const struct {
        enum stack_end end;
        const char *frames;
        uint64_t weight;
    } stacks[] = {
        {STACK_WHOLE, "main;parse;parse.part.0;lex", 40},
        {STACK_WHOLE, "main;parse;parse_number", 20},
        {STACK_INFERRED, "main;a[0]", 25},
        {STACK_CUT_COPY, "parse;lex", 10},
        {STACK_CUT_COPY, "lex", 5},
    };
    struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
    made_up_init(&fixture->profile);
    struct sample_sink sink = aggregate_sink(&fixture->aggregate);
    for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
        struct sample sample = {.weight = stacks[i].weight};
        sample.task = made_up_task(&fixture->profile, 1, "app");
        sample.stack = made_up_stack(&fixture->profile, stacks[i].end, stacks[i].frames);
        assert_ok(sink.add(sink.context, &sample));
    }
    assert_ok(call_graph_init(&fixture->graph, &fixture->profile, &fixture->aggregate,
                              &(struct naming_options){0}));
    assert_ok(view_init(&fixture->view, &fixture->graph, &(struct view_options){0}));
    return 0;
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
    assert_ok(rollup_init(&rollup, &((struct fixture *)*state)->view, pattern, NULL));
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

static void recursion_adds_to_a_total_once(void **state)
{
    CLEANUP(rows_deinit) struct rows rows = {0};
    assert_ok(rows_init(&rows, &((struct fixture *)*state)->view, NULL,
                        &(struct sort_order){{KEY_SYM}, 1}, RANK_BY_TOTAL));
    assert_string_equal(row_text(&rows, &rows.all.at[1], KEY_SYM), "parse");
    assert_int_equal(rows.all.at[1].total, 70);
}

static void margins_use_the_effective_number_of_samples(void **state)
{
    struct cost even = {10000, 10000, 10000}, uneven = {10000, 10000, 40000};
    assert_float_equal(share_margin(2000, &even), 0.784, 0.001);
    assert_float_equal(share_margin(2000, &uneven), 1.568, 0.002);
    assert_true(share_margin(0, &even) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_literal_and_counts_once),
        cmocka_unit_test(the_innermost_match_of_an_expression_wins),
        cmocka_unit_test(recursion_adds_to_a_total_once),
        cmocka_unit_test(margins_use_the_effective_number_of_samples),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
