/* Several recordings in one report. */
#include "analysis/counts/count_table.h"
#include "analysis/load.h"
#include "analysis/rows.h"
#include "profile/format/writer.h"
#include "report/text/summary.h"
#include "tests/support/check.h"
#include "tests/support/made_up.h"

#include <sys/mman.h>

enum { BOTH = EVENT_SAMPLED | EVENT_COUNTED };

struct file {
    const char *host, *event;
    uint32_t flags;
    enum event_unit unit;
};

/* One sample of weight 10 in main;work, and a total of 100 if the event is counted. */
static int write_file(const struct file *file)
{
    CLEANUP(profile_deinit) struct profile profile;
    made_up_init(&profile);
    profile.events.at[0].flags = file->flags;
    profile.events.at[0].unit = file->unit;
    assert_ok(profile_intern(&profile, file->event, &profile.events.at[0].name));
    assert_ok(profile_intern(&profile, file->host, &profile.sources.at[0].host));
    struct sample sample = {.time = NS_PER_S, .weight = 10};
    sample.task = made_up_task(&profile, 1, "app");
    sample.stack = made_up_stack(&profile, STACK_WHOLE, "main;work");
    if (file->flags & EVENT_COUNTED)
        assert_ok(vec_push(&profile.counts, (struct count){COUNT_OF_TOTAL, .value = 100}));
    int fd = memfd_create("recording", MFD_CLOEXEC);
    struct writer *writer;
    assert_ok(writer_create(&profile, fd, "recording", &writer));
    struct profile_sink sink = writer_sink(writer);
    made_up_send(&profile, &sink, &(struct made_up_sent){0});
    assert_ok(sink.add_sample(sink.context, &sample));
    assert_ok(writer_finish(writer));
    writer_destroy(writer);
    return fd;
}

/* Loads `count` files: the first kind and the second by turns. */
static struct error *merge(struct file first, struct file second, size_t count,
                           struct loaded *loaded)
{
    static const struct load_options options = {0};
    AUTO_CLOSE int a = write_file(&first);
    AUTO_CLOSE int b = write_file(&second);
    AUTO_FREE char *a_path = text_format("/proc/self/fd/%d", a);
    AUTO_FREE char *b_path = text_format("/proc/self/fd/%d", b);
    AUTO_VEC string_vec paths = {0};
    while (paths.len < count)
        assert_ok(vec_push(&paths, paths.len % 2 ? b_path : a_path));
    return load(&options, paths.at, count, NULL, loaded);
}

static void a_thousand_files_merge_by_name_and_sort_by_host(void **state)
{
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    assert_ok(merge((struct file){"north", "cycles", BOTH}, (struct file){"south", "cycles", BOTH},
                    1001, &loaded));
    /* main and work, and the two markers of the 90 that each file counted but did not sample. */
    assert_int_equal(loaded.view.graph->routines.len, 4);
    assert_int_equal(loaded.profile.stacks.len, STACK_ROOTS + 4);
    CLEANUP(rows_deinit) struct rows rows = {0};
    assert_ok(rows_init(&rows, &loaded.view, NULL, &(struct sort_order){{KEY_HOST}, 1}, 0));
    assert_int_equal(rows.all.len, 2);
    assert_string_equal(row_text(&rows, &rows.all.at[1], KEY_HOST), "south");
    assert_int_equal(rows.all.at[1].self.weight, 500 * 100);
    AUTO_BUFFER struct buffer header = {0};
    assert_ok(summarize_sources(&loaded.profile, &header));
    assert_string_equal(buffer_text(&header),
                        "1,001 recordings from 2 hosts, 1001.00 s in all: ./app");
}

static void unlike_events_are_refused(void **state)
{
    static const struct {
        struct file other;
        const char *words;
    } cases[] = {
        {{"", "task-clock", BOTH, UNIT_NANOSECONDS}, "sampled task-clock, so they cannot be added"},
        {{"", "cycles", BOTH, UNIT_NANOSECONDS}, "different units"},
        {{"", "cycles:u", BOTH | EVENT_USER_SAMPLES}, "sampled cycles:u, so"},
        {{"", "cycles", BOTH | EVENT_USER_SAMPLES}, "includes the kernel in"},
        {{"", "cycles", BOTH | EVENT_USER_COUNTS}, "includes the kernel in"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(loaded_deinit) struct loaded loaded = {0};
        assert_error(merge((struct file){"", "cycles", BOTH}, cases[i].other, 2, &loaded),
                     cases[i].words);
    }
}

static void a_total_that_one_file_lacks_is_incomplete(void **state)
{
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    assert_ok(merge((struct file){"", "cycles", BOTH}, (struct file){"", "cycles", EVENT_SAMPLED},
                    2, &loaded));
    CLEANUP(count_table_deinit) struct count_table counts = {0};
    assert_ok(count_table_init(&counts, &loaded.profile, &loaded.view));
    assert_int_equal(counts.total.cells[0].value, 100);
    assert_int_equal(counts.total.cells[0].status, COUNT_INCOMPLETE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_files_merge_by_name_and_sort_by_host),
        cmocka_unit_test(unlike_events_are_refused),
        cmocka_unit_test(a_total_that_one_file_lacks_is_incomplete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
