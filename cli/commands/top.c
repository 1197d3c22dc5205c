#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/live/held_output.h"
#include "cli/live/recorder.h"
#include "cli/live/window.h"
#include "cli/messages.h"
#include "cli/run_options.h"
#include "cli/sampling_options.h"
#include "cli/source_options.h"
#include "report/terminal/browser.h"
#include "report/text/report.h"

struct arguments {
    struct record_options record;
    struct load_options load;
    struct annotate_options annotate;
    struct report_options report;
    string_vec parents;
    uint64_t window;
    const char *output, *separator;
    bool as_text;
};

static void arguments_deinit(struct arguments *arguments)
{
    run_options_deinit(&arguments->record);
    filter_deinit(&arguments->load.view.filter);
    vec_free(&arguments->annotate.source_directories);
    vec_free(&arguments->parents);
}

static struct error *parse_interval(void *field, const char *value)
{
    TRY(run_options_parse_time(value, NS_PER_S, field));
    return *(uint64_t *)field >= 100 * NS_PER_MS
               ? NULL
               : error_new(ERROR_USAGE, "the time must be 100ms or more");
}

static struct error *parse_order(void *field, const char *value)
{
    return sort_order_parse(value, field);
}

static struct error *rank_by_total(void *ranking, const char *value)
{
    *(enum ranking *)ranking = RANK_BY_TOTAL;
    return NULL;
}

static struct error *show_one_interval(void *window, const char *value)
{
    *(uint64_t *)window = 1;
    return NULL;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
    {'d', "interval", "TIME", parse_interval, AT(record.rotate), "the time between updates (1s)"},
    {0, "window", "TIME", parse_interval, AT(window), "how long a sample stays in view (10s)"},
    {'z', "zero", NULL, show_one_interval, AT(window), "show only the last interval"},
    {'o', "output", "FILE", option_string, AT(output), "S saves as FILE.TIMESTAMP (prof.data)"},
    {0, "parent", "PATTERN", option_list, AT(parents), "start with this rollup"},
    {0, "children", NULL, rank_by_total, AT(report.ranking), "rank by total cost"},
    {0, "no-children", NULL, option_ignored, 0, NULL},
    {0, "comm", "NAME,...", option_list, AT(load.view.filter.comms),
     "only threads with these names"},
    {0, "comms", "NAME,...", option_list, AT(load.view.filter.comms), NULL},
    {0, "dsos", "NAME,...", option_list, AT(load.view.filter.dsos),
     "only samples in these objects"},
    {0, "no-inline", NULL, option_flag, AT(load.naming.no_inline), "leave out inlined functions"},
    {0, "tui", NULL, option_ignored, 0, NULL},
    {0},
};

static const struct option_spec text_options[] = {
    {0, "stdio", NULL, option_flag, AT(as_text),
     "print a table at each interval, as without a terminal"},
    {'E', "entries", "N", option_positive, AT(report.most_rows), "the rows of that table (20)"},
    {'s', "sort", "KEYS", parse_order, AT(report.order),
     "group them by comm,pid,tid,cpu,dso,sym,srcline"},
    {0, "json", NULL, option_flag, AT(report.json), "print JSON at each interval"},
    {0, "field-separator", "SEP", option_separator, AT(separator),
     "print separated values at each interval"},
    {0},
};

struct top {
    const struct arguments *arguments;
    struct recorder recorder;
    struct window latest, shown;
    struct loaded loaded; /* of what is shown */
    FILE *output;
    struct browser *browser;
    bool frozen, is_behind, stopping;
};

static void top_deinit(struct top *top)
{
    browser_close(&top->browser);
    recorder_deinit(&top->recorder);
    loaded_deinit(&top->loaded);
    window_deinit(&top->latest);
    window_deinit(&top->shown);
    close_stream(&top->output);
}

/* Takes in what the recorder has sent; with `one_interval`, no more than that. */
static struct error *take_news(struct top *top, bool one_interval)
{
    for (struct news news; (news = recorder_next(&top->recorder)).kind;) {
        top->stopping |= news.kind == NEWS_SIGNAL;
        if (news.kind == NEWS_END && top->recorder.killed_by && !top->stopping)
            return error_new(ERROR_FAILED,
                             "the process that records was ended by a signal (%s)\n"
                             "The target was not ended. Attach to it again with -p.",
                             strsignal(top->recorder.killed_by));
        if (news.kind != NEWS_INTERVAL)
            continue;
        TRY(window_add(&top->latest, news.fd, news.number));
        top->is_behind = true;
        if (one_interval)
            break;
    }
    return NULL;
}

static struct error *catch_up(struct top *top)
{
    top->is_behind = false;
    loaded_deinit(&top->loaded);
    top->loaded = (struct loaded){0};
    TRY(window_copy(&top->shown, &top->latest));
    return window_load(&top->shown, &top->arguments->load, &top->loaded);
}

static struct error *print_table(const struct top *top)
{
    const struct arguments *arguments = top->arguments;
    CLEANUP(report_deinit) struct report report = {0};
    TRY(report_init(&report, &top->loaded.view, &arguments->report, NULL));
    struct destination out;
    TRY(destination_open(&out, NULL));
    out.screen.separator = arguments->separator;
    out.screen.as_rates = true;
    if (!arguments->report.json)
        return destination_close(&out, report_text(&report, &out.screen));
    report_json(&report, out.screen.out);
    return destination_close(&out, NULL);
}

static struct error *print_tables(struct top *top)
{
    while (top->recorder.pid) {
        recorder_wait(&top->recorder);
        TRY(take_news(top, true));
        if (top->is_behind) {
            TRY(catch_up(top));
            TRY(print_table(top));
        }
    }
    return NULL;
}

static void show_status(struct top *top)
{
    const struct source *source = top->loaded.profile.sources.at;
    char text[64] = "Recording the first interval…";
    if (source)
        snprintf(text, sizeof(text), "%s %.*f s",
                 top->frozen         ? "FROZEN"
                 : top->recorder.pid ? "LIVE"
                                     : "ENDED",
                 source->end - source->start < 3 * NS_PER_S,
                 (double)(source->end - source->start) / NS_PER_S);
    browser_set_status(top->browser, text);
}

static void save(struct top *top)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!top->shown.intervals.len)
        return;
    buffer_add_text(&text, "Saved; next: prof view ");
    struct error *error = window_save(&top->shown, top->arguments->output, &text);
    if (error) {
        text.len = 0;
        buffer_add(&text, error->message, strcspn(error->message, "\n"));
        error_destroy(error);
    }
    browser_say(top->browser, buffer_text(&text));
}

static struct error *show_output(struct top *top)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(held_output_read(top->output, &text));
    for (size_t i = 0; i < text.len; i++)
        text.at[i] = text.at[i] && text.at[i] != '\t' && text.at[i] != '\r' ? text.at[i] : ' ';
    return browser_page(top->browser, text.len ? buffer_text(&text) : "Nothing has been printed.");
}

static struct error *load_again(void *window, const struct load_options *wanted,
                                struct loaded *loaded)
{
    return window_load(window, wanted, loaded);
}

/* It stays open after the run has ended, unless there is nothing to show. */
static struct error *browse_live(struct top *top)
{
    const struct arguments *arguments = top->arguments;
    struct browser_options shape = {
        .load = &arguments->load,
        .reloader = {load_again, &top->shown},
        .annotate = &arguments->annotate,
        .inputs = &(string_vec){0},
        .parents = &arguments->parents,
        .first = {.pane = arguments->report.parent ? PANE_ROLLUP : PANE_FUNCTIONS,
                  .by_total = arguments->report.ranking == RANK_BY_TOTAL},
        .is_live = true,
        .colour = screen_for(stdout).colour};
    TRY(browser_open(&shape, stdout, &top->browser));
    while (!top->stopping && (top->recorder.pid || top->latest.intervals.len)) {
        if (top->is_behind && !top->frozen) {
            browser_show(top->browser, NULL);
            TRY(catch_up(top));
            browser_show(top->browser, &top->loaded);
        }
        show_status(top);
        enum browser_request request;
        TRY(browser_run(top->browser, top->recorder.ready, &request));
        if (request == BROWSER_QUIT)
            break;
        top->frozen ^= request == BROWSER_FREEZE && top->shown.intervals.len;
        if (request == BROWSER_SAVE)
            save(top);
        if (request == BROWSER_OUTPUT)
            TRY(show_output(top));
        TRY(take_news(top, false));
        held_output_trim(top->output);
    }
    return NULL;
}

static struct error *run_browser(struct top *top)
{
    struct error *error = browse_live(top);
    browser_close(&top->browser);
    bool ends_it = top->recorder.pid && !top->stopping;
    top->stopping = true;
    if (ends_it)
        recorder_stop(&top->recorder);
    while (top->recorder.pid) {
        recorder_wait(&top->recorder);
        error = error_first(error, take_news(top, false));
    }
    top->recorder.status = ends_it ? 0 : top->recorder.status;
    AUTO_BUFFER struct buffer text = {0};
    error = error_first(error, held_output_read(top->output, &text));
    if (text.len)
        fwrite(text.at, 1, text.len, stdout);
    return error;
}

static struct error *settle(struct arguments *arguments)
{
    enum { MOST_INTERVALS = 300 };
    struct record_options *record = &arguments->record;
    struct report_options *report = &arguments->report;
    report->parent = arguments->parents.len ? &arguments->parents : NULL;
    record->all_cpus |=
        !record_has_command(record) && !record_attaches(record) && !record->cpus.len;
    if (record->sampling.off)
        return error_new(
            ERROR_USAGE,
            "with -n there would be nothing to show\nFor counts alone, use `prof stat -I 1000`.");
    if (arguments->window / record->rotate > MOST_INTERVALS)
        return error_new(
            ERROR_USAGE,
            "the window may have at most %d intervals\nRaise -d, or use `prof record --rotate`.",
            MOST_INTERVALS);
    if (sort_order_has(&report->order, KEY_PARENT) && !report->parent)
        return error_new(ERROR_USAGE, "the sort key 'parent' needs --parent PATTERN");
    if (arguments->separator && report->json)
        return error_new(ERROR_USAGE, "--field-separator and --json are two formats; choose one");
    report->separated = arguments->separator;
    arguments->as_text |=
        report->json || report->separated || report->order.count || !isatty(STDOUT_FILENO);
    arguments->load.by_cpu = sort_order_has(&report->order, KEY_CPU);
    TRY(sampling_options_check(&record->sampling));
    return run_options_check(&top_command, record);
}

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(arguments_deinit)
    struct arguments arguments = {.record.rotate = NS_PER_S,
                                  .load.is_named = true,
                                  .report = {.is_live = true, .percent_limit = -1, .most_rows = 20},
                                  .window = 10 * NS_PER_S,
                                  .output = "prof.data"};
    TRY(options_parse(&top_command, argc, argv, &arguments, &arguments.record.command));
    TRY(settle(&arguments));
    CLEANUP(top_deinit)
    struct top top = {.arguments = &arguments,
                      .recorder = NO_RECORDER,
                      .latest.most = MAX(arguments.window / arguments.record.rotate, 1)};
    if (!arguments.as_text)
        TRY(held_output_open(&top.output));
    TRY(recorder_fork(&top.recorder, true));
    if (!top.recorder.pid) {
        if (top.output)
            TRY(held_output_redirect(top.output));
        return recorder_run(&top.recorder, &arguments.record, user_warnings(), status);
    }
    TRY(arguments.as_text ? print_tables(&top) : run_browser(&top));
    *status = top.recorder.status;
    return NULL;
}

const struct command top_command = {
    .name = "top",
    .rank = 36,
    .operands = "[--] [COMMAND...]",
    .summary = "Browse a command, a process or the whole machine while it runs",
    .example = "prof top -p $(pidof server)",
    .groups = {{"Options", options, 0},
               {"As text", text_options, 0},
               {"What to measure", run_option_specs, AT(record)},
               {"Sampling", sampling_option_specs, AT(record.sampling)},
               {"Source", source_option_specs, AT(annotate)}},
    .runs_target = true,
    .run = run,
};
