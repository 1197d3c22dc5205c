#include "report/text/threading/threading_report.h"

#include "report/text/summary.h"
#include "report/text/threading/process_output.h"
#include "report/text/threading/timeline_output.h"
#include "report/text/threading/wait_output.h"
#include "report/text/threading/weighting_output.h"

static bool shows(const struct threading_report *threading, enum weighting weighting)
{
    uint32_t event = threading->report->view->event;
    return event != NO_ID && event == threading->weightings->events[weighting];
}

static struct error *print_summary(const void *context, const struct screen *screen)
{
    const struct threading_report *threading = context;
    const struct report *report = threading->report;
    const struct serial_hint *hint = &threading->hint;
    if (shows(threading, WEIGHTING_ELAPSED))
        return parallelism_print(&threading->weightings->parallelism, &report->view->options.filter,
                                 report->overview, screen);
    if (shows(threading, WEIGHTING_CRITICAL_PATH))
        return critical_path_print(&threading->weightings->path, report->view, &threading->commands,
                                   report->overview, screen);
    if (hint->routine == NO_ID)
        return NULL;
    return screen_paragraph(
        screen, "%s is %.0f%% of CPU time, but %.0f%% of elapsed time: see --latency",
        report->view->graph->routines.at[hint->routine].name, hint->cpu_share, hint->elapsed_share);
}

static struct error *print_tables(const void *context, const struct screen *screen)
{
    const struct threading_report *threading = context;
    double limit = threading->report->options->percent_limit;
    if (threading->options->waits)
        TRY(waits_print(&threading->waits, limit, screen));
    if (threading->options->timeline)
        TRY(timeline_print(&threading->timeline, threading->report->view, screen));
    if (!threading->options->processes)
        return NULL;
    TRY(processes_print(&threading->processes, limit, screen));
    const char *caveat = summary_of_wider_counts(threading->report->view);
    return caveat && !screen->separator ? screen_footnote(screen, "%s", caveat) : NULL;
}

static void write_json(const void *context, struct json *json)
{
    const struct threading_report *threading = context;
    const struct view *view = threading->report->view;
    if (shows(threading, WEIGHTING_ELAPSED))
        parallelism_json(&threading->weightings->parallelism, json);
    if (shows(threading, WEIGHTING_CRITICAL_PATH))
        critical_path_json(&threading->weightings->path, view->profile, json);
    if (threading->options->waits)
        waits_json(&threading->waits, threading->report->options->percent_limit, json);
    if (threading->options->timeline)
        timeline_json(&threading->timeline, view->profile, json);
    if (threading->options->processes)
        processes_json(&threading->processes, json);
}

struct error *threading_report_init(struct threading_report *threading,
                                    const struct threading_options *options, struct loaded *loaded,
                                    struct report *report, size_t width)
{
    enum { MOST_LANES = 24 };
    const struct view *view = report->view;
    *threading = (struct threading_report){.options = options,
                                           .report = report,
                                           .weightings = &loaded->weightings,
                                           .hint.routine = NO_ID};
    report->extension = (struct report_extension){.print_summary = print_summary,
                                                  .print_tables = print_tables,
                                                  .write_json = write_json,
                                                  .context = threading};
    if (report->overview)
        TRY(serial_hint_find(view, &loaded->store, &threading->hint));
    if (shows(threading, WEIGHTING_CRITICAL_PATH))
        TRY(process_commands(view->profile, &threading->commands));
    if (options->waits) {
        TRY(waits_check(view->profile, "--waits"));
        TRY(wait_rows_init(&threading->waits, view));
    }
    if (options->timeline)
        TRY(timeline_init(&threading->timeline, view, timeline_steps(width), MOST_LANES));
    const struct source *source = view->profile->sources.at;
    if (options->processes && (!source->end || source->imported))
        return error_new(ERROR_FAILED,
                         "--processes needs the lives of processes, and this input has "
                         "none\nRead a recording, made with `prof record COMMAND`.");
    return options->processes ? process_tree_init(&threading->processes, &report->counts) : NULL;
}

void threading_report_deinit(struct threading_report *threading)
{
    wait_rows_deinit(&threading->waits);
    timeline_deinit(&threading->timeline);
    process_tree_deinit(&threading->processes);
    vec_free(&threading->commands);
}
