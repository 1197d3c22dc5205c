#include "cli/live/stat_intervals.h"

#include "cli/live/recorder.h"
#include "cli/live/window.h"

static struct error *print_interval(const struct window *window, uint64_t *start,
                                    interval_printer *print, void *context)
{
    struct load_options options = {.is_named = true};
    CLEANUP(loaded_deinit) struct loaded loaded = {0};
    CLEANUP(count_table_deinit) struct count_table counts = {0};
    TRY(window_load(window, &options, &loaded));
    TRY(count_table_init(&counts, &loaded.profile, NULL));
    const struct source *source = loaded.profile.sources.at;
    *start = *start ? *start : source->start;
    uint64_t paused = 0, length = source->end - source->start;
    vec_for_each (pause, &loaded.profile.pauses)
        paused += MIN(pause->to - pause->from, length - paused);
    return print(context, &(struct stat_result){.counts = &counts,
                                                .runs = 1,
                                                .elapsed = length - paused,
                                                .paused = paused,
                                                .since = source->start - *start,
                                                .until = source->end - *start});
}

struct error *stat_intervals(struct record_options *options, struct warnings *warnings,
                             interval_printer *print, void *context, int *exit_status)
{
    CLEANUP(recorder_deinit) struct recorder recorder = NO_RECORDER;
    CLEANUP(window_deinit) struct window window = {.most = 1};
    TRY(recorder_fork(&recorder, false));
    if (!recorder.pid)
        return recorder_run(&recorder, options, warnings, exit_status);
    for (uint64_t start = 0; recorder.pid;) {
        recorder_wait(&recorder);
        struct news news = recorder_next(&recorder);
        if (news.kind != NEWS_INTERVAL)
            continue;
        TRY(window_add(&window, news.fd, news.number));
        TRY(print_interval(&window, &start, print, context));
    }
    *exit_status = recorder.status;
    return NULL;
}
