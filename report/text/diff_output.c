#include "report/text/diff_output.h"
#include "base/json.h"
#include "report/text/summary.h"

#include <math.h>

static const char *const side_keys[SIDES] = {"old", "new"};

static double share_on(const struct diff *diff, const struct diff_row *row, enum side side)
{
    return share_of(row->costs[side].weight, diff->views[side]->total.weight);
}

static bool has_changed(const struct diff_row *row)
{
    return row->verdict < VERDICT_DISPLACED;
}

static bool reaches(const struct diff *diff, const struct diff_row *row, double limit)
{
    return share_on(diff, row, SIDE_OLD) >= limit || share_on(diff, row, SIDE_NEW) >= limit;
}

static struct error *print_side(const struct view *view, const char *title, const char *path,
                                const struct screen *screen)
{
    AUTO_FREE char *label = text_format("%s (%s): ", title, path);
    TRY_ALLOC(label);
    return screen_header(screen, view, label);
}

static void add_count(struct table *table, const struct event *event, const struct count_cell *cell)
{
    if (!count_cell_known(cell))
        table_cell(table, "-");
    else if (event->unit == UNIT_NANOSECONDS)
        table_cell(table, "%s", text_duration(cell->value).text);
    else
        table_cell(table, "%s", text_count(cell->value).text);
}

static enum count_status status_of(const struct count_cell *cell)
{
    return cell->present ? cell->status : COUNT_UNAVAILABLE;
}

static double total_change(const struct diff_total *total)
{
    const struct count_cell *cells = total->cells;
    return count_cell_known(&cells[SIDE_OLD]) && count_cell_known(&cells[SIDE_NEW])
               ? relative_change(cells[SIDE_OLD].value, cells[SIDE_NEW].value)
               : NAN;
}

static struct error *print_totals(const struct diff *diff, const struct screen *screen)
{
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_LEFT, "Total");
    table_column(&table, ALIGN_RIGHT, "Old");
    table_column(&table, ALIGN_RIGHT, "New");
    table_column(&table, ALIGN_RIGHT, "Change");
    table_column(&table, ALIGN_LEFT, "Counts");
    vec_for_each (total, &diff->totals) {
        table_cell(&table, "%s%s", total->name,
                   event_scope_suffix(total->events[SIDE_NEW], EVENT_USER_COUNTS));
        for (int side = 0; side < SIDES; side++)
            add_count(&table, total->events[side], &total->cells[side]);
        if (isfinite(total_change(total)))
            table_cell(&table, "%+.2f%%", total_change(total));
        else
            table_cell(&table, "-");
        enum count_status worst =
            MAX(status_of(&total->cells[SIDE_OLD]), status_of(&total->cells[SIDE_NEW]));
        table_cell(&table, "%s", count_status_name(worst));
        table_style(&table, worst == COUNT_EXACT ? STYLE_DIM : STYLE_YELLOW);
    }
    fputc('\n', screen->out);
    TRY(table_print(&table, screen));
    TRY(screen_footnote(screen,
                        "Each count is of one run, and runs of one program differ too: one "
                        "pair cannot tell whether a change is real. `prof stat -r 10` shows "
                        "how much they differ."));
    if (!filter_narrows_samples(&diff->views[SIDE_NEW]->options.filter))
        return NULL;
    return screen_footnote(screen, "Totals are for the whole run: the filter narrows only the "
                                   "samples.");
}

static void add_columns(struct table *table, const struct diff *diff,
                        const struct diff_options *options)
{
    table_column(table, ALIGN_LEFT, "Verdict");
    table_column(table, ALIGN_RIGHT, "Change");
    table_column(table, ALIGN_RIGHT, "Old");
    table_column(table, ALIGN_RIGHT, "New");
    table_column(table, ALIGN_RIGHT, "Old cost");
    table_column(table, ALIGN_RIGHT, "New cost");
    if (options->show_samples) {
        table_column(table, ALIGN_RIGHT, "Old samples");
        table_column(table, ALIGN_RIGHT, "New samples");
    }
    table_column(table, ALIGN_LEFT, "Object");
    table_droppable(table, 1);
    table_yields(table);
    table_column(table, ALIGN_LEFT, diff->parent ? "Parent" : "Function");
}

static void add_row(struct table *table, const struct diff *diff, const struct diff_row *row,
                    const struct diff_options *options)
{
    static const enum style styles[] = {STYLE_RED, STYLE_GREEN, STYLE_DIM, STYLE_DIM, STYLE_PLAIN};
    table_cell(table, "%s", verdict_name(row->verdict));
    table_style(table, styles[row->verdict]);
    table_cell(table, "%+.2f", row->change);
    table_style(table, styles[row->verdict]);
    for (int side = 0; side < SIDES; side++)
        table_cell(table, cost_is_empty(&row->costs[side]) ? "-" : "%.2f%%",
                   share_on(diff, row, side));
    for (int side = 0; side < SIDES; side++)
        table_cell(table, cost_is_empty(&row->costs[side]) ? "-" : "%s",
                   view_weight_text(diff->views[side], row->costs[side].weight).text);
    for (int side = 0; side < SIDES && options->show_samples; side++)
        table_cell(table, "%s", text_count(row->costs[side].samples).text);
    table_cell(table, "%s", row->object);
    table_style(table, STYLE_DIM);
    if (row->old_file)
        table_cell(table, "%s (%s → %s)", row->name, row->old_file, row->file);
    else
        table_cell(table, *row->file ? "%s (%s)" : "%s", row->name, row->file);
    table_keep_end(table);
    table_style(table, has_changed(row) ? STYLE_BOLD : STYLE_PLAIN);
}

/* Rows that kept their ratios look the same whether the runs did unlike amounts of work, as two
 * seconds of a server may, or each of them changed alike. Only the user knows which. */
static struct error *point_out_common_change(const struct diff *diff, size_t changed,
                                             const struct screen *screen)
{
    if (diff->judged_by_cost)
        return screen_paragraph(screen, "That is if both runs did the same work. If not, the "
                                        "displaced rows may be the ones that changed.");
    double ratio = diff_is_testable(diff) ? diff_steady_ratio(diff) : 0;
    if (!ratio)
        return NULL;
    bool grew = ratio > 1;
    return screen_paragraph(screen,
                            "Together %s cost %.*f times as much: they all %s, "
                            "unless the new run did %s work or had a %s machine.",
                            changed ? "the rest" : "they", grew ? 1 : 2, ratio,
                            grew ? "grew" : "shrank", grew ? "more" : "less",
                            grew ? "slower" : "faster");
}

static struct error *point_out_coverage(const struct diff *diff, const struct screen *screen)
{
    enum { LEAST_POINTS = 5 };
    double shares[SIDES];
    for (int side = 0; side < SIDES; side++)
        shares[side] = share_of(view_unsampled(diff->views[side]), diff->views[side]->total.weight);
    if (fabs(shares[SIDE_NEW] - shares[SIDE_OLD]) < LEAST_POINTS)
        return NULL;
    return screen_paragraph(screen,
                            "[unsampled] went from %.0f%% to %.0f%%. Cost that was only sampled "
                            "better or worse in one run looks like a change too.",
                            shares[SIDE_OLD], shares[SIDE_NEW]);
}

static struct error *print_rows(const struct diff *diff, const struct diff_options *options,
                                const struct screen *screen)
{
    CLEANUP(table_deinit) struct table table = {0};
    add_columns(&table, diff, options);
    size_t hidden = 0, changed = 0;
    bool displaced = false;
    vec_for_each (row, &diff->rows) {
        changed += has_changed(row);
        bool shown = options->percent_limit >= 0
                         ? reaches(diff, row, options->percent_limit)
                         : diff->parent || has_changed(row) || reaches(diff, row, 0.5);
        if (shown)
            add_row(&table, diff, row, options);
        hidden += !shown;
        displaced |= shown && row->verdict == VERDICT_DISPLACED;
    }
    fputc('\n', screen->out);
    if (!diff_is_testable(diff))
        TRY(screen_paragraph(screen, "Without the numbers of samples, a change cannot be told from "
                                     "sampling noise."));
    else
        TRY(screen_paragraph(screen, "%s of %s %s%s changed by more than sampling noise.",
                             changed ? text_count(changed).text : "None",
                             text_count(diff->rows.len).text, diff->parent ? "row" : "function",
                             diff->rows.len == 1 ? "" : "s"));
    TRY(point_out_common_change(diff, changed, screen));
    TRY(point_out_coverage(diff, screen));
    fputc('\n', screen->out);
    TRY(table_print(&table, screen));
    if (hidden)
        TRY(screen_footnote(screen, "Left out: %s small row%s. --percent-limit 0 shows all.",
                            text_count(hidden).text, hidden == 1 ? "" : "s"));
    TRY(screen_footnote(screen, "Change is in points of the share of %s.",
                        view_event_name(diff->views[SIDE_NEW])));
    return displaced ? screen_footnote(screen, "A displaced share moved only because others did.")
                     : NULL;
}

struct error *diff_text(const struct diff *diff, const struct diff_options *options,
                        const struct screen *screen)
{
    TRY(print_side(diff->views[SIDE_OLD], "Old", options->paths[SIDE_OLD], screen));
    TRY(print_side(diff->views[SIDE_NEW], "New", options->paths[SIDE_NEW], screen));
    if (diff->totals.len)
        TRY(print_totals(diff, screen));
    return diff->rows.len ? print_rows(diff, options, screen) : NULL;
}

static void write_totals(const struct diff *diff, struct json *json)
{
    json_begin_object(json, "totals");
    vec_for_each (total, &diff->totals) {
        json_begin_object(json, total->name);
        for (int side = 0; side < SIDES; side++) {
            json_begin_object(json, side_keys[side]);
            if (count_cell_known(&total->cells[side]))
                json_uint(json, "value", total->cells[side].value);
            else
                json_null(json, "value");
            json_string(json, "status", count_status_name(status_of(&total->cells[side])));
            json_end_object(json);
        }
        json_number(json, "change", total_change(total));
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_row(const struct diff *diff, const struct diff_row *row, struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, diff->parent ? "parent" : "sym", row->name);
    json_string(json, "dso", row->object);
    if (*row->file)
        json_string(json, "file", row->file);
    if (row->old_file)
        json_string(json, "old_file", row->old_file);
    json_bool(json, "changed", has_changed(row));
    json_string(json, "verdict", verdict_name(row->verdict));
    json_number(json, "change", row->change);
    for (int side = 0; side < SIDES; side++) {
        json_begin_object(json, side_keys[side]);
        json_number(json, "share", share_on(diff, row, side));
        json_uint(json, "weight", row->costs[side].weight);
        json_uint(json, "samples", row->costs[side].samples);
        json_end_object(json);
    }
    json_end_object(json);
}

void diff_json(const struct diff *diff, const struct diff_options *options, FILE *out)
{
    struct json json = {out, .line_depth = 2};
    json_begin_object(&json, NULL);
    if (diff->views[SIDE_NEW]->event == NO_ID)
        json_null(&json, "event");
    else
        json_string(&json, "event", view_event_name(diff->views[SIDE_NEW]));
    for (int side = 0; side < SIDES; side++) {
        const struct view *view = diff->views[side];
        json_begin_object(&json, side_keys[side]);
        json_string(&json, "file", options->paths[side]);
        json_uint(&json, "samples", view->total.samples);
        json_uint(&json, "weight", view->total.weight);
        json_uint(&json, "lost", view->profile->losses[LOSS_SAMPLES]);
        json_uint(&json, "cut", view_cut(view).samples);
        json_bool(&json, "finished", profile_finished(view->profile));
        json_end_object(&json);
    }
    write_totals(diff, &json);
    json_begin_array(&json, "rows");
    vec_for_each (row, &diff->rows) {
        if (reaches(diff, row, options->percent_limit))
            write_row(diff, row, &json);
    }
    json_end_array(&json);
    json_end_object(&json);
}
