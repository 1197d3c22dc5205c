/* Filters, totals and trees on random stacks, against a plain walk over each sample. */
#include "analysis/rows.h"
#include "analysis/tree.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

enum { SAMPLES = 400, LETTERS = 5, THREADS = 3, DEEPEST = 7 };

/* A function's name is one letter, and a stack the string of them from its root. */
struct fixture {
    struct profile profile;
    struct aggregate aggregate;
    struct call_graph graph;
    struct view view;
    struct view_options options;
    struct sample samples[SAMPLES];
    char stacks[SAMPLES][DEEPEST + 1];
};

static void fixture_deinit(struct fixture *fixture)
{
    view_deinit(&fixture->view);
    call_graph_deinit(&fixture->graph);
    aggregate_deinit(&fixture->aggregate);
    profile_deinit(&fixture->profile);
    filter_deinit(&fixture->options.filter);
}

static void fill(struct fixture *fixture, uint64_t seed)
{
    made_up_init(&fixture->profile);
    for (uint32_t tid = 0; tid < THREADS; tid++)
        made_up_task(&fixture->profile, tid, tid ? "worker" : "a,b");
    fixture->aggregate = (struct aggregate){.filter = &fixture->options.filter, &fixture->profile};
    struct sample_sink sink = aggregate_sink(&fixture->aggregate);
    for (size_t i = 0; i < SAMPLES; i++) {
        AUTO_BUFFER struct buffer frames = {0};
        for (size_t depth = 0, end = 1 + random_below(&seed, DEEPEST); depth < end; depth++) {
            fixture->stacks[i][depth] = (char)('a' + random_below(&seed, LETTERS));
            buffer_printf(&frames, depth ? ";%c" : "%c", fixture->stacks[i][depth]);
        }
        struct sample *sample = &fixture->samples[i];
        sample->time = NS_PER_S + i * NS_PER_MS;
        sample->weight = 1 + random_below(&seed, 1000);
        sample->task = (uint32_t)random_below(&seed, THREADS);
        sample->cpu = (uint32_t)random_below(&seed, 4);
        sample->stack = made_up_stack(&fixture->profile, i % 5 ? STACK_WHOLE : STACK_INFERRED,
                                      buffer_text(&frames));
        assert_ok(sink.add(sink.context, sample));
    }
    assert_ok(call_graph_init(&fixture->graph, &fixture->profile, &fixture->aggregate,
                              &(struct naming_options){0}));
    assert_ok(view_init(&fixture->view, &fixture->graph, &fixture->options));
}

static void filters_keep_exactly_their_samples(void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};
    struct filter *filter = &fixture.options.filter;
    assert_ok(vec_push(&filter->focus, "a"));
    assert_ok(vec_push(&filter->focus, "^b"));
    assert_ok(vec_push(&filter->ignore, "e"));
    assert_ok(number_set_parse("0,2-3", &filter->cpus));
    assert_ok(number_set_parse("0-1", &filter->tids));
    assert_ok(vec_push(&filter->comms, "idle,worker"));
    assert_ok(vec_push(&filter->dsos, "/bin/app"));
    assert_ok(time_window_parse("20ms,0.38", &filter->time));
    fill(&fixture, 1);
    uint64_t weight = 0;
    for (size_t i = 20; i < 380; i++) {
        const struct sample *sample = &fixture.samples[i];
        bool kept = sample->task == 1 && strpbrk(fixture.stacks[i], "ab") &&
                    !strchr(fixture.stacks[i], 'e');
        assert_int_equal(view_has_sample(&fixture.view, sample), kept);
        weight += kept && sample->cpu != 1 ? sample->weight : 0;
    }
    assert_true(weight > 0);
    assert_int_equal(fixture.view.total.weight, weight);
    assert_int_equal(fixture.view.unfiltered.samples, SAMPLES);
    assert_true(view_has_thread(&fixture.view, 1) && !view_has_thread(&fixture.view, 0));
}

static void windows_and_lists_have_exact_edges(void **state)
{
    const uint64_t start = 1800000000 * NS_PER_S;
    struct time_window window;
    assert_ok(time_window_parse("1800000001.000001,", &window));
    assert_false(time_window_has(&window, start, start + NS_PER_S + 999));
    assert_true(time_window_has(&window, start, start + NS_PER_S + 1000));
    assert_ok(time_window_parse(",2m", &window));
    assert_true(time_window_has(&window, start, start + 120 * NS_PER_S - 1));
    assert_false(time_window_has(&window, start, start + 120 * NS_PER_S));
    static const char *const wrong[] = {"1", "-1,2", "1e3,", "nan,", "10%,20%", "1,2,3", "1x,2"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_error(time_window_parse(wrong[i], &window), "FROM,TO");
    AUTO_VEC string_vec names = {0};
    assert_ok(vec_push(&names, "a,b,worker"));
    assert_true(name_list_has(&names, "a,b") && name_list_has(&names, "worker"));
    assert_false(name_list_has(&names, "work") || name_list_has(&names, ""));
}

static void rows_count_each_sample_once(void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};
    fill(&fixture, 2);
    CLEANUP(rows_deinit) struct rows rows = {0};
    assert_ok(rows_init(&rows, &fixture.view, NULL, &(struct sort_order){{KEY_TID, KEY_SYM}, 2},
                        RANK_BY_SELF));
    assert_int_equal(rows.all.len, THREADS * LETTERS);
    vec_for_each (row, &rows.all) {
        char letter = *row_text(&rows, row, KEY_SYM);
        uint64_t self = 0, total = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            const char *last = strrchr(fixture.stacks[i], letter);
            if (!last || fixture.samples[i].task != row->values[KEY_TID])
                continue;
            total += fixture.samples[i].weight;
            self += last[1] ? 0 : fixture.samples[i].weight;
        }
        assert_int_equal(row->self.weight, self);
        assert_int_equal(row->total, total);
    }
}

/* A sample's way down the tree: its thread's digit, then letters. */
static void spell_path(const struct fixture *fixture, size_t sample,
                       const struct tree_options *options, char *path)
{
    const char *stack = fixture->stacks[sample];
    size_t length = strlen(stack), used = 0;
    if (options->by_thread)
        path[used++] = (char)('0' + fixture->samples[sample].task);
    for (size_t i = 0; i < length; i++) {
        char letter = stack[options->reverse ? length - 1 - i : i];
        if (!options->fold_recursion || !used || path[used - 1] != letter)
            path[used++] = letter;
    }
}

static void check_tree(const struct fixture *fixture, const struct tree_options *options)
{
    CLEANUP(tree_deinit) struct tree tree = {0};
    assert_ok(tree_init(&tree, &fixture->view, options));
    uint64_t all = 0;
    for (uint32_t id = tree_next(&tree, 0, true); id != NO_ID; id = tree_next(&tree, id, true)) {
        char prefix[DEEPEST + 2] = "";
        for (const struct node *at = &tree.nodes.at[id]; at->depth; at = &tree.nodes.at[at->parent])
            prefix[at->depth - 1] = at->name[strlen(at->name) - 1];
        uint64_t self = 0, total = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            char path[DEEPEST + 2] = "";
            spell_path(fixture, i, options, path);
            total += starts_with(path, prefix) ? fixture->samples[i].weight : 0;
            self += strcmp(path, prefix) == 0 ? fixture->samples[i].weight : 0;
        }
        assert_int_equal(tree.nodes.at[id].total.weight, total);
        assert_int_equal(tree.nodes.at[id].self.weight, self);
        all += self;
    }
    assert_int_equal(all, fixture->view.total.weight);
}

static void trees_of_every_shape_add_up(void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};
    fill(&fixture, 3);
    for (unsigned shape = 0; shape < 8; shape++)
        check_tree(&fixture, &(struct tree_options){.by_thread = shape & 1,
                                                    .reverse = shape & 2,
                                                    .fold_recursion = shape & 4});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_keep_exactly_their_samples),
        cmocka_unit_test(windows_and_lists_have_exact_edges),
        cmocka_unit_test(rows_count_each_sample_once),
        cmocka_unit_test(trees_of_every_shape_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
