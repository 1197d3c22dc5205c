#include "report/text/stat.h"

#include "analysis/counts/count_ratios.h"
#include "report/text/count_output.h"

#include <math.h>

static const char *command_of(const struct stat_result *result)
{
    const struct profile *profile = result->counts->profile;
    return profile_string(profile, profile->sources.at[0].command);
}

static void describe_meaning(const struct stat_result *result, uint32_t id, struct buffer *out)
{
    const struct count_table *counts = result->counts;
    const struct count_cell *cell = &counts->total.cells[id];
    bool clock = counts->profile->events.at[id].unit == UNIT_NANOSECONDS, estimated;
    struct ratio ratio;
    double value;
    if (ratio_find(counts, id, &ratio) && ratio_value(&ratio, &counts->total, &value, &estimated))
        buffer_printf(out, "%s%.2f%s %s", estimated ? "~" : "", value,
                      ratio.kind->percent ? "%" : "", ratio.kind->label);
    else if (clock && cell->present && cell->status == COUNT_EXACT && result->elapsed)
        buffer_printf(out, "%.2f CPUs in use", (double)cell->value / (double)result->elapsed);
}

static void add_spread(struct table *table, const struct spread *spread, uint64_t mean)
{
    if (spread && mean)
        table_cell(table, "±%.2f%%", 100 * spread->deviation / (double)mean);
    else
        table_blanks(table, 1);
}

static struct error *print_totals(const struct stat_result *result, const struct screen *screen)
{
    const struct profile *profile = result->counts->profile;
    const struct count_cell *cells = result->counts->total.cells;
    bool repeated = result->runs > 1, multiplexed = false;
    for (uint32_t id = 0; id < profile->events.len; id++)
        multiplexed |= count_cell_multiplexed(&cells[id]);

    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, repeated ? "Mean" : "Total");
    if (repeated)
        table_column(&table, ALIGN_RIGHT, "Spread");
    table_column(&table, ALIGN_LEFT, "Event");
    if (multiplexed)
        table_column(&table, ALIGN_RIGHT, "Ran");
    table_column(&table, ALIGN_LEFT, "%s", "");
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        table_cell(&table, "%s", count_cell_text(event, &cells[id]).text);
        if (repeated)
            add_spread(&table, cells[id].spread, cells[id].value);
        table_cell(&table, "%s%s", profile_string(profile, event->name),
                   event_scope_suffix(event, EVENT_USER_COUNTS));
        if (count_cell_multiplexed(&cells[id]))
            table_cell(&table, "%.1f%%", floor(count_cell_running(&cells[id]) * 10) / 10);
        else
            table_blanks(&table, multiplexed);
        AUTO_BUFFER struct buffer meaning = {0};
        describe_meaning(result, id, &meaning);
        table_cell(&table, "%s", buffer_text(&meaning));
    }
    table_cell(&table, "%.2f ms", (double)result->elapsed / NS_PER_MS);
    if (repeated)
        add_spread(&table, result->elapsed_spread, result->elapsed);
    table_cell(&table, "elapsed");
    table_blanks(&table, multiplexed);
    if (result->paused)
        table_cell(&table, "without %s of pause", text_duration(result->paused).text);
    else
        table_blanks(&table, 1);
    return table_print(&table, screen);
}

/* One thread's row would only repeat the totals. */
static bool has_rows_to_show(const struct count_table *counts, size_t limit)
{
    bool counted = false;
    vec_for_each (row, &counts->rows)
        counted |= count_row_has_counts(counts, row);
    return counted && (counts->rows.len > 1 || counts->cpus || limit == SIZE_MAX);
}

/* One line for each event, so that a series reads down its columns. */
static struct error *print_interval(const struct stat_result *result, size_t limit,
                                    const struct screen *screen)
{
    const struct profile *profile = result->counts->profile;
    if (!result->since)
        TRY(screen_styled_line(screen, STYLE_BOLD, "%10s  %18s  %s", "Time", "Count", "Event"));
    for (uint32_t id = 0; id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        AUTO_BUFFER struct buffer meaning = {0};
        describe_meaning(result, id, &meaning);
        TRY(screen_line(screen, "%10.3f  %18s  %s%s%s%s", (double)result->until / NS_PER_S,
                        count_cell_text(event, &result->counts->total.cells[id]).text,
                        profile_string(profile, event->name),
                        event_scope_suffix(event, EVENT_USER_COUNTS), meaning.len ? "  " : "",
                        buffer_text(&meaning)));
    }
    if (limit != SIZE_MAX)
        return NULL;
    TRY(count_table_print(result->counts, NULL, limit, screen));
    fputc('\n', screen->out);
    return NULL;
}

struct error *stat_separated(const struct stat_result *result, const struct screen *screen)
{
    struct screen series = *screen;
    series.has_heading = result->since;
    return count_table_separated(result->counts, result->until, &series);
}

struct error *stat_text(const struct stat_result *result, size_t limit, const struct screen *screen)
{
    if (result->until)
        return print_interval(result, limit, screen);
    if (result->runs > 1)
        TRY(screen_line(screen, "%s  (%s runs)", command_of(result),
                        text_count(result->runs).text));
    else
        TRY(screen_line(screen, "%s", command_of(result)));
    fputc('\n', screen->out);
    TRY(print_totals(result, screen));
    if (has_rows_to_show(result->counts, limit)) {
        fputc('\n', screen->out);
        TRY(count_table_print(result->counts, NULL, limit, screen));
    } else {
        TRY(count_table_print_marks(result->counts, screen));
    }
    if (result->runs > 1)
        TRY(screen_footnote(screen, "± is the standard deviation between runs. Threads are matched "
                                    "by name and order of birth."));
    return NULL;
}

void stat_json(const struct stat_result *result, FILE *out)
{
    const struct profile *profile = result->counts->profile;
    struct json json = {out, .line_depth = result->until ? 0 : 2};
    json_begin_object(&json, NULL);
    json_string(&json, "command", command_of(result));
    if (result->until)
        json_uint(&json, "time", result->until);
    json_uint(&json, "runs", result->runs);
    json_uint(&json, "elapsed", result->elapsed);
    if (result->elapsed_spread)
        json_number(&json, "elapsed_stddev", result->elapsed_spread->deviation);
    if (result->paused)
        json_uint(&json, "paused", result->paused);
    json_begin_array(&json, "notes");
    vec_for_each (warning, &profile->warnings.all)
        json_string(&json, NULL, warning->text);
    json_end_array(&json);
    count_table_json(result->counts, &json);
    json_end_object(&json);
}
