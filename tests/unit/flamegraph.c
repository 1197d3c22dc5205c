#include "report/flamegraph/flamegraph.h"
#include "report/flamegraph/paint.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

static void add_sample(struct aggregate *aggregate, uint32_t stack, uint64_t weight)
{
    struct sample_sink sink = aggregate_sink(aggregate);
    assert_ok(sink.add(sink.context, &(struct sample){NS_PER_S, weight, .stack = stack}));
}

/* Adds a frame of a function in `object`, with another inlined into it unless that is NULL. */
static uint32_t add_frame(struct profile *profile, uint32_t parent, uint32_t object,
                          const char *name, const char *inlined, bool inferred)
{
    struct frame frames[2] = {0};
    size_t count = inlined ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        struct function function = {.object = object};
        assert_ok(profile_intern(profile, i + 1 < count ? inlined : name, &function.name));
        assert_ok(profile_add_function(profile, &function, &frames[i].function));
    }
    uint32_t location = 0, stack = 0;
    assert_ok(profile_add_location(profile, object, profile->locations.len, &location));
    assert_ok(profile_name_location(profile, location, NAMING_DEBUG, frames, count));
    assert_ok(profile_add_stack(profile, parent, location, inferred, &stack));
    return stack;
}

static void assert_painted(const char *svg, const char *name, enum paint_id paint, const char *mark)
{
    char title[64];
    snprintf(title, sizeof(title), "<title>%s (", name);
    const char *start = strstr(svg, title);
    assert_non_null(start);
    AUTO_FREE char *line = strndup(start, strcspn(start, "\n"));
    assert_non_null(strstr(line, paint_colour(paint, shade_of(name))));
    assert_non_null(strstr(line, mark));
}

static void kinds_of_frame_and_losses_are_shown(void **state)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    CLEANUP(call_graph_deinit) struct call_graph graph = {0};
    CLEANUP(view_deinit) struct view view = {0};
    made_up_init(&profile);
    made_up_task(&profile, 7, "app");
    profile.losses[LOSS_SAMPLES] = 1234;
    uint32_t kernel = 0;
    assert_ok(profile_add_object(&profile, &(struct object){.kind = OBJECT_KERNEL}, &kernel));
    uint32_t stack = add_frame(&profile, STACK_INFERRED, 0, "guessed", NULL, true);
    stack = add_frame(&profile, stack, 0, "outer", "inner", false);
    add_sample(&aggregate, add_frame(&profile, stack, kernel, "sys_read", NULL, false), 10000);
    add_sample(&aggregate, made_up_stack(&profile, STACK_CUT_COPY, "lost"), 10000);
    for (char name[] = "a"; *name <= 'z'; ++*name)
        add_sample(&aggregate, add_frame(&profile, stack, 0, name, NULL, false), 2);
    assert_ok(call_graph_init(&graph, &profile, &aggregate, &(struct naming_options){0}));
    assert_ok(view_init(&view, &graph, &(struct view_options){0}));

    AUTO_FREE char *svg = NULL;
    size_t size;
    FILE *out = open_memstream(&svg, &size);
    assert_ok(flamegraph_write_svg(&(struct flamegraph){.view = &view}, out));
    assert_int_equal(fclose(out), 0);
    assert_painted(svg, "guessed", PAINT_INFERRED, "stroke-dasharray");
    assert_painted(svg, "outer", PAINT_USER, ")</title>");
    assert_painted(svg, "inner", PAINT_INLINED, "italic");
    assert_painted(svg, "sys_read", PAINT_KERNEL, "kernel</title>");
    assert_painted(svg, "[cut]", PAINT_CUT, "49.87%");
    *strstr(svg, "<style>") = '\0';
    assert_non_null(strstr(svg, "1,234"));
    assert_null(strstr(svg, "<title>a ("));
    assert_non_null(strstr(strstr(svg, "<title>inner"), paint_colour(PAINT_NARROW, 0)));
}

static void short_labels_drop_only_qualifiers(void **state)
{
    assert_string_equal(unqualified_name("main"), "main");
    assert_string_equal(unqualified_name("std::map<a::b>::find(c::d)"), "find(c::d)");
    assert_string_equal(unqualified_name("a::operator> <b::c>"), "operator> <b::c>");
    assert_string_equal(unqualified_name("app::run::{closure#0}"), "run::{closure#0}");
    assert_string_equal(unqualified_name("a::"), "a::");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_of_frame_and_losses_are_shown),
        cmocka_unit_test(short_labels_drop_only_qualifiers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
