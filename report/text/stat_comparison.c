#include "report/text/stat_comparison.h"

#include "analysis/diff/diff.h"
#include "report/text/count_output.h"

#include <math.h>

/* A row with its event, of which the elapsed time has a stand-in. */
struct line {
    const struct paired_row *row;
    const struct event *event;
    const char *name, *scope;
    bool known;
};

static struct line line_of(const struct stat_comparison *comparison, const struct paired_row *row)
{
    static const struct event elapsed = {.unit = UNIT_NANOSECONDS};
    const struct profile *profile = comparison->profile;
    size_t id = (size_t)(row - comparison->paired->rows.at);
    if (id == profile->events.len)
        return (struct line){row, &elapsed, "elapsed", "", true};
    const struct event *event = &profile->events.at[id];
    return (struct line){row, event, profile_string(profile, event->name),
                         event_scope_suffix(event, EVENT_USER_COUNTS),
                         row->status != COUNT_UNAVAILABLE};
}

static double mean_of(const struct line *line, enum side side)
{
    return line->known ? (double)line->row->sides[side].mean : NAN;
}

/* Not finite if the old command counted nothing and the new one did. */
static double percent_of_old(const struct line *line, double value)
{
    return line->known && value == 0 ? 0 : 100 * value / mean_of(line, SIDE_OLD);
}

static struct short_text amount_text(const struct line *line, double value,
                                     enum count_status status)
{
    struct short_text out;
    if (line->known && line->event->unit != UNIT_NANOSECONDS && status == COUNT_EXACT &&
        value < 100 && value != floor(value)) {
        snprintf(out.text, sizeof(out.text), "%.1f", value);
        return out;
    }
    struct count_cell cell = {true, status, line->known ? (uint64_t)(value + 0.5) : 0};
    return count_cell_text(line->event, &cell);
}

static void add_change(struct table *table, const struct line *line)
{
    double change = line->row->change, margin = line->row->margin;
    bool relative = mean_of(line, SIDE_OLD) > 0;
    if (!line->known)
        table_blanks(table, 1);
    else if (relative)
        table_cell(table, "%+.2f%%", percent_of_old(line, change));
    else
        table_cell(table, "+%s", amount_text(line, change, COUNT_EXACT).text);
    if (isnan(margin))
        table_blanks(table, 1);
    else if (relative)
        table_cell(table, "±%.2f%%", percent_of_old(line, margin));
    else
        table_cell(table, "±%s", amount_text(line, margin, COUNT_EXACT).text);
}

static struct error *print_text(const struct stat_comparison *comparison,
                                const struct screen *screen)
{
    static const enum style styles[] = {STYLE_RED, STYLE_GREEN, STYLE_DIM, STYLE_DIM, STYLE_PLAIN};
    TRY(screen_line(screen, "Old: %s", comparison->commands[SIDE_OLD]));
    TRY(screen_line(screen, "New: %s", comparison->commands[SIDE_NEW]));
    if (!comparison->paired->rounds)
        return screen_footnote(screen, "No round was finished, so there is nothing to compare.");
    fputc('\n', screen->out);
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_LEFT, "Event");
    static const char *const numbers[] = {"Old", "New", "Change", "Margin"};
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        table_column(&table, ALIGN_RIGHT, "%s", numbers[i]);
    table_column(&table, ALIGN_LEFT, "Verdict");
    vec_for_each (row, &comparison->paired->rows) {
        struct line line = line_of(comparison, row);
        table_cell(&table, "%s%s", line.name, line.scope);
        for (enum side side = 0; side < SIDES; side++)
            table_cell(&table, "%s", amount_text(&line, mean_of(&line, side), row->status).text);
        add_change(&table, &line);
        table_cell(&table, "%s", verdict_name(row->verdict));
        table_style(&table, styles[row->verdict]);
    }
    TRY(table_print(&table, screen));
    if (comparison->paired->rounds < 2)
        return screen_footnote(screen, "One run of each cannot tell a change from noise.");
    return screen_footnote(screen,
                           "Means of %s runs each, in random order. The margins hold together, at "
                           "95%%; four times the runs (-r) halve them.",
                           text_count(comparison->paired->rounds).text);
}

enum { FIGURES = 6 };

static const char *const figure_names[FIGURES] = {"old",    "new",     "change",
                                                  "margin", "percent", "percent_margin"};

static double figure_of(const struct line *line, size_t which)
{
    double change = line->known ? line->row->change : NAN, margin = line->row->margin;
    return (double[FIGURES]){
        mean_of(line, SIDE_OLD),      mean_of(line, SIDE_NEW),     change, margin,
        percent_of_old(line, change), percent_of_old(line, margin)}[which];
}

static struct error *print_separated(const struct stat_comparison *comparison,
                                     const struct screen *screen)
{
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_LEFT, "event");
    for (size_t i = 0; i < FIGURES; i++)
        table_column(&table, ALIGN_RIGHT, "%s", figure_names[i]);
    static const char *const words[] = {"verdict", "unit", "status", "scope"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        table_column(&table, ALIGN_LEFT, "%s", words[i]);
    vec_for_each (row, &comparison->paired->rows) {
        struct line line = line_of(comparison, row);
        table_cell(&table, "%s", line.name);
        for (size_t i = 0; i < FIGURES; i++) {
            if (isfinite(figure_of(&line, i)))
                table_cell(&table, "%.2f", figure_of(&line, i));
            else
                table_blanks(&table, 1);
        }
        table_cell(&table, "%s", verdict_name(row->verdict));
        table_cell(&table, "%s", line.event->unit == UNIT_NANOSECONDS ? "ns" : "");
        table_cell(&table, "%s", count_status_name(row->status));
        table_cell(&table, "%s", *line.scope ? "user" : "");
    }
    return table_print(&table, screen);
}

struct error *stat_comparison_print(const struct stat_comparison *comparison,
                                    const struct screen *screen)
{
    return (screen->separator ? print_separated : print_text)(comparison, screen);
}

void stat_comparison_json(const struct stat_comparison *comparison, FILE *out)
{
    struct json json = {out, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_string(&json, "command", comparison->commands[SIDE_NEW]);
    json_string(&json, "old_command", comparison->commands[SIDE_OLD]);
    json_uint(&json, "runs", comparison->paired->rounds);
    json_begin_array(&json, "notes");
    vec_for_each (warning, &comparison->profile->warnings.all)
        json_string(&json, NULL, warning->text);
    json_end_array(&json);
    json_begin_object(&json, "comparison");
    vec_for_each (row, &comparison->paired->rows) {
        struct line line = line_of(comparison, row);
        json_begin_object(&json, line.name);
        for (size_t i = 0; i < FIGURES; i++)
            json_number(&json, figure_names[i], figure_of(&line, i));
        json_string(&json, "verdict", verdict_name(row->verdict));
        json_string(&json, "status", count_status_name(row->status));
        if (*line.scope)
            json_string(&json, "scope", "user");
        json_end_object(&json);
    }
    json_end_object(&json);
    json_end_object(&json);
}
