#include "report/text/threading/weighting_output.h"

#include "base/text.h"
#include "report/text/threading/process_output.h"

static uint64_t histogram_sum(const u64_vec *histogram, size_t first, size_t end)
{
    uint64_t sum = 0;
    for (size_t threads = first; threads < MIN(end, histogram->len); threads++)
        sum += histogram->at[threads];
    return sum;
}

/* Up to four threads have a row each, and from there each row is as wide as all before it. */
struct error *parallelism_print(const struct parallelism *parallelism, const struct filter *filter,
                                bool table, const struct screen *screen)
{
    enum { LAST_SINGLE = 4 };
    bool is_wider =
        filter_selects_threads(filter) || filter->cpus.len || filter_selects_stacks(filter);
    char spun[64] = "";
    if (share_of(parallelism->spun, parallelism->cpu_time) >= 0.5)
        snprintf(spun, sizeof(spun), ", less %s spent spinning",
                 text_duration(parallelism->spun).text);
    TRY(screen_paragraph(
        screen, "Parallelism%s: %.2f threads ran on average (%s of CPU time in %s%s)",
        is_wider ? " of all threads, unfiltered" : "", parallelism_mean(parallelism),
        text_duration(parallelism->cpu_time).text, text_duration(parallelism->elapsed).text, spun));
    if (!table)
        return NULL;
    const u64_vec *histogram = &parallelism->histogram;
    uint64_t whole = histogram_sum(histogram, 0, SIZE_MAX);
    CLEANUP(table_deinit) struct table rows = {0};
    table_column(&rows, ALIGN_RIGHT, "Running");
    table_column(&rows, ALIGN_RIGHT, "Time");
    table_column(&rows, ALIGN_RIGHT, "Share");
    table_column(&rows, ALIGN_BAR, "%s", "");
    for (size_t first = 0, end; first < histogram->len; first = end) {
        end = first <= LAST_SINGLE ? first + 1 : 2 * first - 1;
        uint64_t time = histogram_sum(histogram, first, end);
        if (share_of(histogram_sum(histogram, first, SIZE_MAX), whole) < 0.05)
            break;
        table_cell(&rows, end == first + 1 ? "%zu" : "%zu-%zu", first, end - 1);
        table_cell(&rows, "%s", text_duration(time).text);
        table_cell(&rows, "%.2f%%", share_of(time, whole));
        table_bar(&rows, share_of(time, whole), share_of(time, whole));
    }
    fputc('\n', screen->out);
    return table_print(&rows, screen);
}

void parallelism_json(const struct parallelism *parallelism, struct json *json)
{
    uint64_t whole = histogram_sum(&parallelism->histogram, 0, SIZE_MAX);
    json_begin_object(json, "parallelism");
    json_number(json, "mean", parallelism_mean(parallelism));
    json_uint(json, "elapsed", parallelism->elapsed);
    json_uint(json, "cpu_time", parallelism->cpu_time);
    json_uint(json, "spinning", parallelism->spun);
    json_begin_array(json, "histogram");
    vec_for_each (time, &parallelism->histogram)
        json_number(json, NULL, share_of(*time, whole));
    json_end_array(json);
    json_end_object(json);
}

struct path_thread {
    uint32_t thread;
    uint64_t weight;
};

static int compare_threads(const void *left, const void *right)
{
    const struct path_thread *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->thread, b->thread);
}

static struct error *print_threads(const struct view *view, const id_vec *commands,
                                   const struct screen *screen)
{
    enum { MOST_ROWS = 6, OTHER_COLUMNS = 48 };
    const struct profile *profile = view->profile;
    AUTO_VEC VEC(struct path_thread) threads = {0};
    AUTO_BUFFER struct buffer command = {0};
    CLEANUP(table_deinit) struct table table = {0};
    bool several = false;
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        TRY(vec_push(&threads, (struct path_thread){.thread = id}));
        several |= profile->threads.at[id].pid != profile->threads.at[0].pid;
    }
    if (threads.len < 2)
        return NULL;
    vec_for_each (entry, &view->entries)
        threads.at[profile->tasks.at[entry->task].thread].weight += entry->cost.weight;
    vec_sort(&threads, compare_threads);
    table_column(&table, ALIGN_RIGHT, "Share");
    table_column(&table, ALIGN_RIGHT, "On path");
    table_column(&table, ALIGN_RIGHT, "TID");
    table_column(&table, ALIGN_LEFT, "Thread");
    if (several)
        table_column(&table, ALIGN_LEFT, "Command");
    for (size_t i = 0; i < MIN(threads.len, MOST_ROWS) && threads.at[i].weight; i++) {
        const struct thread *thread = &profile->threads.at[threads.at[i].thread];
        table_share(&table, share_of(threads.at[i].weight, view->total.weight));
        table_cell(&table, "%s", text_duration(threads.at[i].weight).text);
        table_cell(&table, "%u", thread->tid);
        table_cell(&table, "%s", profile_string(profile, thread->name));
        if (several)
            table_cell(&table, "%s",
                       command_to_fit(profile_string(profile, commands->at[threads.at[i].thread]),
                                      screen, OTHER_COLUMNS, &command));
    }
    fputc('\n', screen->out);
    return error_first(buffer_check(&command), table_print(&table, screen));
}

static bool spins_are_too_brief(const struct path_links *links)
{
    enum { FEW = 20, PERCENT = 40 };
    return links->from_brief_spins > FEW &&
           share_of(links->from_brief_spins, links->from_spins) > PERCENT;
}

struct error *critical_path_print(const struct critical_path *path, const struct view *view,
                                  const id_vec *commands, bool table, const struct screen *screen)
{
    const struct thread *last = &view->profile->threads.at[path->links.last_thread];
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "The path ends in %s (%u). ", profile_string(view->profile, last->name),
                  last->tid);
    if (path->unknown)
        buffer_printf(&text,
                      "%.1f%% of it is unknown: it depends on wakers that were not recorded.",
                      share_of(path->unknown, path->length));
    else if (share_of(path->spun, path->length) < 5)
        buffer_add_text(&text, "None of it is unknown.");
    if (share_of(path->guessed, path->length) >= 1)
        buffer_printf(&text,
                      " For %.0f%%, prof shows a guess: the thread that ran as the wait ended.",
                      share_of(path->guessed, path->length));
    if (share_of(path->summed, path->length) >= 1)
        buffer_printf(&text,
                      " %.0f%% is estimated, where threads switched too often to keep each wait.",
                      share_of(path->summed, path->length));
    if (path->links.from_spins)
        buffer_printf(&text, " For whom threads spun is inferred from the samples%s.",
                      spins_are_too_brief(&path->links)
                          ? ", and only roughly: most spins are shorter than their period"
                          : "");
    if (share_of(path->spun, path->length) >= 5)
        buffer_printf(&text, "%sFor %.0f%% it spins, and it is not known for whom.",
                      path->unknown ? " " : "", share_of(path->spun, path->length));
    const double of_rivals = share_of(path->of_rivals, path->length);
    if (share_of(path->delayed, path->length) >= 25 || of_rivals >= 5)
        buffer_printf(&text, " For %.0f%% it waits for a CPU.",
                      share_of(path->delayed, path->length));
    if (of_rivals >= 5)
        buffer_printf(&text, " %.0f%% is therefore the work of threads that had it.", of_rivals);
    TRY(screen_paragraph(screen, "%s", buffer_text(&text)));
    TRY(buffer_check(&text));
    return table ? print_threads(view, commands, screen) : NULL;
}

void critical_path_json(const struct critical_path *path, const struct profile *profile,
                        struct json *json)
{
    json_begin_object(json, "critical_path");
    json_uint(json, "length", path->length);
    json_uint(json, "last_tid", profile->threads.at[path->links.last_thread].tid);
    json_number(json, "unknown", share_of(path->unknown, path->length));
    json_number(json, "guessed", share_of(path->guessed, path->length));
    json_number(json, "estimated", share_of(path->summed, path->length));
    json_uint(json, "assumed_links", path->links.to_ended_children);
    json_number(json, "spinning", share_of(path->spun, path->length));
    json_uint(json, "spin_links", path->links.from_spins);
    json_end_object(json);
}
