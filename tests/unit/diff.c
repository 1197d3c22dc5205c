/* The verdicts of prof diff on seeded samples from a profile whose true shares are known. */
#include "analysis/diff/diff.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

enum { FUNCTIONS = 100, PAIRS = 1000 };

struct run {
    struct profile profile;
    struct aggregate aggregate;
    struct call_graph graph;
    struct view view;
    uint32_t stacks[FUNCTIONS];
};

static void run_init(struct run *run)
{
    made_up_init(&run->profile);
    made_up_task(&run->profile, 1, "app");
    for (int i = 0; i < FUNCTIONS; i++) {
        char frames[32];
        snprintf(frames, sizeof(frames), "main;f%d", i);
        run->stacks[i] = made_up_stack(&run->profile, STACK_WHOLE, frames);
    }
}

static void run_deinit(struct run *run)
{
    view_deinit(&run->view);
    call_graph_deinit(&run->graph);
    aggregate_deinit(&run->aggregate);
    profile_deinit(&run->profile);
}

struct truth {
    unsigned samples;
    bool uneven;      /* weights vary, and those of every tenth function are 20 times the rest */
    unsigned f0_cost; /* in percent of its usual */
};

/* Function N costs in proportion to 1 / (N + 1). */
static void draw(struct run *run, struct truth truth, uint64_t *seed)
{
    VEC(struct { uint64_t start; }) table = {0};
    uint64_t end = 0;
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        assert_ok(vec_extend(&table, i + 1, 0));
        table.at[i].start = end;
        end += (uint64_t)10000 * (i ? 100 : truth.f0_cost) / (i + 1);
    }
    view_deinit(&run->view);
    call_graph_deinit(&run->graph);
    aggregate_deinit(&run->aggregate);
    struct sample_sink sink = aggregate_sink(&run->aggregate);
    for (unsigned i = 0; i < truth.samples; i++) {
        uint64_t point = random_below(seed, end);
        size_t function = vec_upper_bound(&table, start, point) - 1;
        struct sample sample = {.weight = 1000, .stack = run->stacks[function]};
        if (truth.uneven)
            sample.weight = (1 + random_below(seed, 1000)) * (function % 10 == 9 ? 20 : 1);
        assert_ok(sink.add(sink.context, &sample));
    }
    vec_free(&table);
    assert_ok(
        call_graph_init(&run->graph, &run->profile, &run->aggregate, &(struct naming_options){0}));
    assert_ok(view_init(&run->view, &run->graph, &(struct view_options){0}));
}

struct outcome {
    unsigned any_changed, others_changed, f0_grew_first, f0_shrank_first;
};

static struct outcome compare(struct truth before, struct truth after, unsigned pairs)
{
    CLEANUP(run_deinit) struct run old = {0};
    CLEANUP(run_deinit) struct run new = {0};
    run_init(&old);
    run_init(&new);
    struct outcome outcome = {0};
    for (uint64_t seed = 1; pairs--;) {
        draw(&old, before, &seed);
        draw(&new, after, &seed);
        CLEANUP(diff_deinit) struct diff diff = {0};
        assert_ok(diff_init(&diff, &old.view, &new.view, NULL, NULL));
        const struct diff_row *first = diff.rows.at;
        bool is_f0 = strcmp(first->name, "f0") == 0;
        outcome.any_changed += first->verdict != VERDICT_NOISE;
        outcome.others_changed += first[is_f0].verdict < VERDICT_DISPLACED;
        outcome.f0_grew_first += is_f0 && first->verdict == VERDICT_GREW;
        outcome.f0_shrank_first += is_f0 && first->verdict == VERDICT_SHRANK;
    }
    return outcome;
}

static void like_pairs_are_rarely_called_changed(void **state)
{
    static const struct truth sides[][SIDES] = {
        {{3000, false, 100}, {3900, false, 100}},
        {{5000, false, 100}, {50, false, 100}},
        {{2000, true, 100}, {2000, true, 100}},
        {{200, true, 100}, {4000, true, 100}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        unsigned alarms = compare(sides[i][SIDE_OLD], sides[i][SIDE_NEW], PAIRS).any_changed;
        print_message("%u of %d pairs\n", alarms, PAIRS);
        assert_in_range(alarms, 0, PAIRS * 5 / 100);
    }
}

static void a_function_20_percent_slower_is_first(void **state)
{
    struct outcome outcome =
        compare((struct truth){30000, false, 100}, (struct truth){30000, false, 120}, 40);
    assert_int_equal(outcome.f0_grew_first, 40);
    assert_in_range(outcome.others_changed, 0, 2);
}

static void a_speedup_does_not_make_the_rest_look_slower(void **state)
{
    struct outcome outcome =
        compare((struct truth){30000, false, 500}, (struct truth){30000, false, 50}, 40);
    assert_in_range(outcome.f0_shrank_first, 38, 40);
    assert_in_range(outcome.others_changed, 0, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_pairs_are_rarely_called_changed),
        cmocka_unit_test(a_function_20_percent_slower_is_first),
        cmocka_unit_test(a_speedup_does_not_make_the_rest_look_slower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
