#include "tests/fuzz/fuzz.h"

#include "analysis/load.h"
#include "analysis/pools/joining.h"
#include "analysis/unsampled.h"
#include "analysis/weigh.h"
#include "report/export/folded.h"
#include "report/export/pprof.h"
#include "report/export/sample_rows.h"
#include "report/export/script.h"
#include "report/export/speedscope.h"
#include "report/export/trace.h"
#include "report/flamegraph/flamegraph.h"
#include "report/text/threading/threading_report.h"

#include <sys/mman.h>

int fuzz_file(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || file_write_all(fd, data, size) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        abort();
    return fd;
}

static struct error *write_outputs(const struct view *view, FILE *out)
{
    const struct report_options reports[] = {
        {.percent_limit = -1},
        {.parent = &(string_vec){(const char *[]){"a"}, 1}, .threads = true, .tree = {TREE_CALLEE}},
        {.order = {{KEY_COMM, KEY_SRCLINE}, 2}, .json = true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
        CLEANUP(report_deinit) struct report report = {0};
        TRY(report_init(&report, view, &reports[i], NULL));
        if (reports[i].json)
            report_json(&report, out);
        else
            TRY(report_text(&report, &(struct screen){out, 80}));
    }
    TRY(folded_write(view, true, out));
    TRY(pprof_write(view, out));
    TRY(speedscope_write(view, out));
    TRY(sample_rows_write(view, out));
    return script_write(view, &(struct script_options){.fields = USUAL_FIELDS, .dump = true}, out);
}

/* What is made of a recording's times, waits and wakers. A refusal of one part stops no other. */
static void write_threading(struct loaded *loaded, FILE *out)
{
    const struct threading_options tables[] = {
        {0}, {.waits = true}, {.timeline = true}, {.processes = true}};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        const struct report_options options = {.percent_limit = -1, .other_tables = i > 0};
        CLEANUP(report_deinit) struct report report = {0};
        CLEANUP(threading_report_deinit) struct threading_report threading = {0};
        struct error *error = report_init(&report, &loaded->view, &options, NULL);
        if (!error)
            error = threading_report_init(&threading, &tables[i], loaded, &report, 80);
        error_destroy(error ? error : report_text(&report, &(struct screen){out, 80}));
    }
    error_destroy(trace_write(&loaded->view, true, out));
    error_destroy(flamegraph_write_html(
        &(struct flamegraph){.view = &loaded->view, .weightings = &loaded->weightings}, out));
}

/* One line of folded text can stand for millions of samples, which would only slow the search. */
static struct error *add_sample(void *context, const struct sample *sample)
{
    struct loaded *loaded = context;
    if (loaded->store.samples.len + loaded->aggregate.samples.len >= 2000)
        return error_new(ERROR_FAILED, "enough samples");
    struct sample_sink sink = sample_store_sink(&loaded->store);
    return sink.add(sink.context, sample);
}

static struct error *read_and_report(fuzz_reader *read, struct input *input)
{
    CLEANUP(loaded_deinit) struct loaded loaded = {.aggregate.keep_samples = true};
    TRY(profile_init(&loaded.profile));
    const struct filter none = {0};
    loaded.aggregate.filter = &none;
    loaded.aggregate.profile = &loaded.profile;
    loaded.store = (struct sample_store){.profile = &loaded.profile,
                                         .next = aggregate_sink(&loaded.aggregate)};
    struct sample_sink sink = {add_sample, &loaded};
    TRY(read(input, &loaded.profile, &sink));
    TRY(unsampled_add(&loaded.profile, &loaded.aggregate, &loaded.store.in_kernel));
    const struct symbolize_options no_files = {.symfs = "/nonexistent"};
    TRY(symbolize(&loaded.profile, &no_files, NULL));
    CLEANUP(pool_roles_deinit) struct pool_roles roles = {0};
    TRY(pool_roles_update(&roles, &loaded.profile));
    TRY(pools_join(&loaded.profile, &roles, &loaded.store.samples, &(struct joined_samples){0}));
    TRY(spinning_find(&loaded.profile, &loaded.store.samples, &no_files, &loaded.store.spinning));
    struct weigh_request request = {.all = true};
    weigh_request_settle(&request);
    memset(loaded.weightings.events, FILL_NO_ID, sizeof(loaded.weightings.events));
    TRY(weigh(&request, &loaded.profile, &loaded.store, &loaded.aggregate, &loaded.weightings));
    TRY(call_graph_init(&loaded.graph, &loaded.profile, &loaded.aggregate,
                        &(struct naming_options){0}));
    TRY(view_init(&loaded.view, &loaded.graph, &(struct view_options){0}));
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    if (!out)
        return NULL;
    write_threading(&loaded, out);
    return write_outputs(&loaded.view, out);
}

void fuzz_read_and_report(fuzz_reader *read, const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = fuzz_file(data, size);
    CLEANUP(input_deinit) struct input input = {.fd = fd, .name = "input"};
    error_destroy(read_and_report(read, &input));
}
