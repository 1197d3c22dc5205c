/* The tables for people. What scripts read is in count_table_data.c. */
#include "report/text/count_output.h"

#include "analysis/counts/count_ratios.h"
#include "analysis/threading/thread_family.h"
#include "analysis/weighting/weighting.h"

#include <inttypes.h>
#include <math.h>

enum subject { OF_CPUS, OF_PROCESSES, OF_THREADS };

struct layout {
    const struct count_table *counts;
    const struct view *view; /* NULL without samples */
    enum subject subject;
    bool after_totals; /* which have said what is unavailable */
    bool separated, as_rates, has_hosts, has_pids, has_spread;
    size_t grouped; /* the threads or processes that have no row of their own */
    VEC(struct ratio) ratios;
    struct table table;
};

static void layout_deinit(struct layout *layout)
{
    vec_free(&layout->ratios);
    table_deinit(&layout->table);
}

static const char *status_mark(enum count_status status)
{
    static const char *const marks[] = {"", "~", ">", ""};
    return marks[status];
}

struct short_text count_cell_text(const struct event *event, const struct count_cell *cell)
{
    struct short_text out;
    if (!count_cell_known(cell))
        snprintf(out.text, sizeof(out.text), "%s", cell->present ? "unavailable" : "-");
    else if (event->unit == UNIT_NANOSECONDS)
        snprintf(out.text, sizeof(out.text), "%s%.2f ms", status_mark(cell->status),
                 (double)cell->value / NS_PER_MS);
    else
        snprintf(out.text, sizeof(out.text), "%s%.30s", status_mark(cell->status),
                 text_count(cell->value).text);
    return out;
}

struct short_text count_rate_text(const struct profile *profile, const struct event *event,
                                  const struct count_cell *cell)
{
    uint64_t time = 0;
    vec_for_each (source, &profile->sources)
        time += source->end - MIN(source->start, source->end);
    if (!count_cell_known(cell) || !time)
        return count_cell_text(event, cell);
    struct short_text out;
    const char *mark = status_mark(cell->status);
    double rate = (double)cell->value / (double)time;
    if (event->unit == UNIT_NANOSECONDS)
        snprintf(out.text, sizeof(out.text), "%s%.1f%%%s", mark, 100 * rate,
                 strstr(profile_string(profile, event->name), "-clock") ? " CPU" : "");
    else if (cell->value && rate * NS_PER_S < 10)
        snprintf(out.text, sizeof(out.text), "%s%.1f/s", mark, rate * NS_PER_S);
    else
        snprintf(out.text, sizeof(out.text), "%s%.30s/s", mark,
                 text_count((uint64_t)(rate * NS_PER_S + 0.5)).text);
    return out;
}

static bool has_column(const struct layout *layout, const struct event *event)
{
    const struct count_table *counts = layout->counts;
    return (event->flags & EVENT_COUNTED) &&
           (!layout->after_totals ||
            count_cell_known(&counts->total.cells[event - counts->profile->events.at]));
}

static void add_count_columns(struct layout *layout)
{
    const struct profile *profile = layout->counts->profile;
    vec_for_each (event, &profile->events) {
        if (!has_column(layout, event))
            continue;
        const char *name = profile_string(profile, event->name);
        const char *scope = event_scope_suffix(event, EVENT_USER_COUNTS);
        table_column(&layout->table, ALIGN_RIGHT, "%s%s%s", name, scope,
                     layout->separated && event->unit == UNIT_NANOSECONDS ? " (ns)" : "");
        if (layout->separated)
            table_column(&layout->table, ALIGN_LEFT, "%s%s status", name, scope);
        else if (layout->has_spread)
            table_column(&layout->table, ALIGN_RIGHT, "±");
    }
}

/* A weighting mixes samples with pieces of idle time and of waits, so their number says nothing. */
static bool has_samples_column(const struct layout *layout)
{
    return layout->view && weighting_of_event(view_event_name(layout->view)) == WEIGHTING_NONE;
}

static void add_columns(struct layout *layout)
{
    static const char *const titles[] = {"CPU", "Process", "Thread"};
    struct table *table = &layout->table;
    if (layout->has_hosts)
        table_column(table, ALIGN_LEFT, "Host");
    if (layout->has_pids)
        table_column(table, ALIGN_RIGHT, "PID");
    if (layout->subject != OF_CPUS)
        table_column(table, ALIGN_RIGHT, layout->subject == OF_THREADS ? "TID" : "Threads");
    table_column(table, ALIGN_LEFT, "%s", titles[layout->subject]);
    add_count_columns(layout);
    table_column(table, ALIGN_RIGHT, "Share");
    vec_for_each (ratio, &layout->ratios) {
        table_column(table, ALIGN_RIGHT, "%s", ratio->kind->heading);
        table_droppable(table, ratio->kind->percent ? 3 : 0);
    }
    if (has_samples_column(layout)) {
        table_column(table, ALIGN_RIGHT, "Samples");
        table_droppable(table, 2);
    }
    if (layout->view && layout->subject == OF_THREADS) {
        table_column(table, ALIGN_LEFT, "Hottest");
        table_droppable(table, 1);
    }
}

static void add_count(struct layout *layout, const struct event *event,
                      const struct count_cell *cell)
{
    struct table *table = &layout->table;
    bool known = count_cell_known(cell);
    if (!layout->separated)
        table_cell(table, "%s",
                   (layout->as_rates ? count_rate_text(layout->counts->profile, event, cell)
                                     : count_cell_text(event, cell))
                       .text);
    else if (known)
        table_cell(table, "%" PRIu64, cell->value);
    else
        table_blanks(table, 1);
    if (layout->separated) {
        table_cell(table, "%s", count_status_name(known ? cell->status : COUNT_UNAVAILABLE));
    } else if (layout->has_spread && known && cell->spread && cell->value) {
        table_cell(table, "%.2f%%", 100 * cell->spread->deviation / (double)cell->value);
        table_style(table, STYLE_DIM);
    } else {
        table_blanks(table, layout->has_spread);
    }
}

struct short_text count_share_text(const struct count_table *counts, const struct view *view,
                                   const struct count_row *row)
{
    struct short_text out = {"-"};
    uint32_t event = counts->main_event;
    if (event != NO_ID && count_cell_known(&row->cells[event])) {
        const struct count_cell *part = &row->cells[event], *total = &counts->total.cells[event];
        bool exact = part == total || MAX(part->status, total->status) == COUNT_EXACT;
        snprintf(out.text, sizeof(out.text), "%s%.2f%%", exact ? "" : "~",
                 share_of(part->value, total->value));
    } else if (!cost_is_empty(&row->sampled)) {
        bool timed = view && view_event_is(view, EVENT_TIMED);
        snprintf(out.text, sizeof(out.text), "%s%.2f%%", timed ? "" : "~",
                 share_of(row->sampled.weight, counts->total.sampled.weight));
    }
    return out;
}

static void add_share(struct layout *layout, const struct count_row *row)
{
    struct short_text share = count_share_text(layout->counts, layout->view, row);
    table_cell(&layout->table, "%s",
               share.text + (layout->separated ? strspn(share.text, "~-") : 0));
}

static void add_values(struct layout *layout, const struct count_row *row)
{
    const struct profile *profile = layout->counts->profile;
    struct table *table = &layout->table;
    for (size_t id = 0; id < profile->events.len; id++) {
        if (has_column(layout, &profile->events.at[id]))
            add_count(layout, &profile->events.at[id], &row->cells[id]);
    }
    add_share(layout, row);
    vec_for_each (ratio, &layout->ratios) {
        double value;
        bool estimated;
        if (ratio_value(ratio, row, &value, &estimated))
            table_cell(table, "%s%.2f%s", estimated && !layout->separated ? "~" : "", value,
                       ratio->kind->percent ? "%" : "");
        else
            table_cell(table, "%s", layout->separated ? "" : "-");
    }
    if (has_samples_column(layout))
        table_cell(table, "%s", text_count(row->sampled.samples).text);
    if (layout->view && layout->subject == OF_THREADS)
        table_cell(table, "%s",
                   row->hottest == NO_ID || row->members > 1
                       ? ""
                       : layout->view->graph->routines.at[row->hottest].name);
}

static void add_named_row(struct layout *layout, const struct count_row *row, const char *name)
{
    table_blanks(&layout->table,
                 (size_t)layout->has_hosts + layout->has_pids + (layout->subject != OF_CPUS));
    table_cell(&layout->table, "%s", name);
    add_values(layout, row);
}

static void add_thread_row(struct layout *layout, const struct count_row *row)
{
    const struct profile *profile = layout->counts->profile;
    const struct thread *thread = &profile->threads.at[row->id];
    struct table *table = &layout->table;
    if (layout->has_hosts)
        table_cell(table, "%s", profile_string(profile, thread->host));
    if (layout->has_pids)
        table_cell(table, "%u", thread->pid);
    table_cell(table, "%u", layout->subject == OF_THREADS ? thread->tid : row->members);
    table_cell(table, "%s", profile_string(profile, thread->name));
    add_values(layout, row);
}

static const char *name_of(const struct count_table *counts, const struct count_row *row)
{
    return profile_string(counts->profile, counts->profile->threads.at[row->id].name);
}

static struct error *number_families(const struct count_table *counts, const struct count_row *rows,
                                     size_t count, id_vec *group_of)
{
    CLEANUP(strings_deinit) struct strings families = {0};
    AUTO_BUFFER struct buffer family = {0};
    AUTO_BUFFER struct buffer key = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t id;
        key.len = 0;
        buffer_printf(&key, " %s",
                      thread_family(name_of(counts, &rows[i]), &family)); /* never "" */
        TRY(strings_intern(&families, buffer_text(&key), &id));
        TRY(error_first(buffer_check(&family), buffer_check(&key)));
        TRY(vec_push(group_of, id - 1));
    }
    return NULL;
}

static struct error *add_family(struct layout *layout, const struct count_row *group,
                                const struct count_row *rows, size_t count)
{
    AUTO_BUFFER struct buffer family = {0};
    AUTO_BUFFER struct buffer other = {0};
    const char *name = name_of(layout->counts, group), *shown = name;
    for (size_t i = 0; i < count && group->members == 1; i++) {
        if (rows[i].id == group->id) {
            add_thread_row(layout, &rows[i]);
            return NULL;
        }
    }
    thread_family(name, &family);
    for (size_t i = 0; i < count && shown == name; i++) {
        const char *its = name_of(layout->counts, &rows[i]);
        if (its != name && strcmp(thread_family(its, &other), buffer_text(&family)) == 0)
            shown = buffer_text(&family);
    }
    AUTO_FREE char *label = text_format("%s (%s more)", shown, text_count(group->members).text);
    TRY_ALLOC(label);
    add_named_row(layout, group, label);
    return error_first(buffer_check(&family), buffer_check(&other));
}

/* The costliest names get a row each, and all other names share one. */
static struct error *add_rest(struct layout *layout, const struct count_row *rows, size_t count)
{
    enum { MOST_FAMILIES = 6 };
    const struct count_table *counts = layout->counts;
    CLEANUP(count_groups_deinit) struct count_groups groups = {0};
    AUTO_VEC id_vec group_of = {0};
    TRY(number_families(counts, rows, count, &group_of));
    TRY(count_table_group(counts, rows, group_of.at, count, &groups));
    size_t shown = groups.rows.len > MOST_FAMILIES ? MOST_FAMILIES - 1 : groups.rows.len;
    for (size_t i = 0; i < shown; i++)
        TRY(add_family(layout, &groups.rows.at[i], rows, count));
    layout->grouped = count;
    for (size_t i = 0; i < shown; i++)
        layout->grouped -= groups.rows.at[i].members == 1;
    if (shown == groups.rows.len)
        return NULL;
    CLEANUP(count_groups_deinit) struct count_groups others = {0};
    size_t members = 0;
    for (size_t i = shown; i < groups.rows.len; i++)
        members += groups.rows.at[i].members;
    group_of.len = 0;
    TRY(vec_extend(&group_of, groups.rows.len - shown, 0));
    TRY(count_table_group(counts, groups.rows.at + shown, group_of.at, group_of.len, &others));
    AUTO_FREE char *label = text_format("other names (%s more)", text_count(members).text);
    TRY_ALLOC(label);
    add_named_row(layout, &others.rows.at[0], label);
    return NULL;
}

static struct error *layout_init(struct layout *layout, const struct count_table *counts,
                                 const struct view *view, enum subject subject,
                                 const struct screen *screen)
{
    const struct profile *profile = counts->profile;
    bool sampled = view && view->event != NO_ID && subject != OF_CPUS;
    *layout = (struct layout){counts, sampled ? view : NULL,     subject,
                              !view,  screen->separator != NULL, screen->as_rates};
    vec_for_each (thread, &profile->threads) {
        layout->has_pids |= subject != OF_CPUS && thread->pid != profile->threads.at[0].pid;
        layout->has_hosts |= subject != OF_CPUS && thread->host != profile->threads.at[0].host;
    }
    for (uint32_t event = 0; event < profile->events.len; event++) {
        struct ratio ratio;
        layout->has_spread |= subject != OF_PROCESSES && counts->total.cells[event].spread;
        if (ratio_find(counts, event, &ratio) && ratio.kind->heading)
            TRY(vec_push(&layout->ratios, ratio));
    }
    add_columns(layout);
    return NULL;
}

/* Grouping one row would save nothing. */
static size_t own_rows(size_t count, size_t limit)
{
    return count && count - 1 > limit ? limit : count;
}

static struct error *print_table(const struct count_table *counts, const struct view *view,
                                 enum subject subject, size_t limit, const struct screen *screen,
                                 size_t *grouped)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    TRY(layout_init(&layout, counts, view, subject, screen));
    if (subject == OF_CPUS) {
        for (size_t i = 0; i < counts->cpus; i++) {
            table_cell(&layout.table, "CPU %u", counts->rows.at[i].id);
            add_values(&layout, &counts->rows.at[i]);
        }
    } else if (counts->threads) {
        bool threads = subject == OF_THREADS;
        const struct count_row *rows =
            threads ? counts->rows.at + counts->cpus : counts->processes.rows.at;
        size_t count = threads ? counts->threads : counts->processes.rows.len;
        size_t shown = own_rows(count, limit);
        for (size_t i = 0; i < shown; i++)
            add_thread_row(&layout, &rows[i]);
        if (shown < count)
            TRY(add_rest(&layout, rows + shown, count - shown));
    }
    if (count_table_remainder(counts) && (subject != OF_CPUS || !counts->threads))
        add_named_row(&layout, count_table_remainder(counts), "[remainder]");
    if (subject != OF_PROCESSES)
        add_named_row(&layout, &counts->total, "Total");
    *grouped = layout.grouped;
    return table_print(&layout.table, screen);
}

static struct error *explain_estimates(const struct count_table *counts,
                                       const struct screen *screen)
{
    const struct profile *profile = counts->profile;
    AUTO_BUFFER struct buffer turns = {0};
    for (size_t id = 0; id < profile->events.len; id++) {
        const struct count_cell *total = &counts->total.cells[id];
        /* Rounded down, so that 100% means all. */
        if (count_cell_multiplexed(total))
            buffer_printf(&turns, "%s%s %.1f%%", turns.len ? ", " : "",
                          profile_string(profile, profile->events.at[id].name),
                          floor(count_cell_running(total) * 10) / 10);
    }
    if (turns.len)
        TRY(screen_footnote(screen,
                            "~ estimated: scaled up from the share of the time that the counter "
                            "ran (%s)",
                            buffer_text(&turns)));
    else
        TRY(screen_footnote(screen, "~ estimated"));
    return buffer_check(&turns);
}

static void note_statuses(const struct count_table *counts, const struct count_row *row, bool *used)
{
    for (size_t id = 0; id < counts->profile->events.len; id++) {
        const struct count_cell *cell = &row->cells[id];
        /* An event that could not be opened was never enabled, and has a warning of its own. */
        used[cell->status] |= count_cell_known(cell) || count_cell_multiplexed(cell);
    }
}

struct error *count_table_print_marks(const struct count_table *counts, const struct screen *screen)
{
    bool used[COUNT_UNAVAILABLE + 1] = {false};
    note_statuses(counts, &counts->total, used);
    vec_for_each (row, &counts->rows)
        note_statuses(counts, row, used);
    vec_for_each (row, &counts->processes.rows)
        note_statuses(counts, row, used);
    if (used[COUNT_ESTIMATED])
        TRY(explain_estimates(counts, screen));
    if (used[COUNT_INCOMPLETE])
        TRY(screen_footnote(screen, "> incomplete: part of it was lost, or never recorded"));
    if (used[COUNT_UNAVAILABLE])
        TRY(screen_footnote(screen, "Some counts are unavailable because their turn on the PMU "
                                    "never came."));
    if (counts->unbalanced)
        TRY(screen_footnote(screen, "The rows do not add up to the kernel's total."));
    return NULL;
}

struct error *count_table_print(const struct count_table *counts, const struct view *view,
                                size_t limit, const struct screen *screen)
{
    bool has_threads = counts->threads || !counts->cpus;
    size_t grouped = 0, grouped_processes = 0;
    /* Separated values are one table. Processes of one thread each would only repeat the threads.
     */
    if (counts->cpus && !(screen->separator && has_threads)) {
        TRY(print_table(counts, view, OF_CPUS, limit, screen, &grouped));
        fputs(has_threads ? "\n" : "", screen->out);
    }
    size_t processes = counts->processes.rows.len;
    if (processes && processes < counts->threads && !screen->separator) {
        TRY(print_table(counts, view, OF_PROCESSES, limit == SIZE_MAX ? limit : limit / 2, screen,
                        &grouped_processes));
        fputc('\n', screen->out);
    }
    if (has_threads)
        TRY(print_table(counts, view, OF_THREADS, limit, screen, &grouped));

    if (grouped)
        TRY(screen_footnote(screen, "%s more threads are grouped by name: -T shows them all",
                            text_count(grouped).text));
    else if (grouped_processes)
        TRY(screen_footnote(screen, "More processes are grouped by name: -T shows them all"));
    if (count_table_remainder(counts))
        TRY(screen_footnote(screen, "[remainder] is the joint count of what has no row of its "
                                    "own, such as threads that still ran at the end"));
    return count_table_print_marks(counts, screen);
}
