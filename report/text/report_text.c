#include "analysis/unnamed.h"
#include "analysis/weighting/weighting.h"
#include "report/text/count_output.h"
#include "report/text/coverage_output.h"
#include "report/text/folding.h"
#include "report/text/report.h"
#include "report/text/summary.h"
#include "report/text/width.h"

static struct error *print_coverage(const struct report *report, const struct screen *screen)
{
    AUTO_BUFFER struct buffer text = {0};
    coverage_describe(&report->counts, report->view, &text);
    TRY(screen_paragraph(screen, "%s", buffer_text(&text)));
    return buffer_check(&text);
}

static struct error *print_unnamed(const struct report *report, const struct screen *screen)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(unnamed_describe(report->view, &text));
    return screen_paragraph(screen, "%s", buffer_text(&text));
}

static void add_routine(struct table *table, const char *indent, const struct routine *routine)
{
    table_cell(table, "%s%s", indent, routine->label);
    table_name_from(table, strlen(indent));
    table_style(table, routine->kind == FRAME_KERNEL ? STYLE_CYAN : STYLE_PLAIN);
}

static void add_leaves(struct table *table, const struct report *report,
                       const struct rollup_parent *parent)
{
    const struct view *view = report->view;
    double limit = report->options->percent_limit;
    size_t most = limit >= 0 ? SIZE_MAX : parent->routine == NO_ID ? 5 : 10;
    uint64_t rest = parent->cost.weight;
    vec_for_each (leaf, &parent->leaves) {
        size_t done = (size_t)(leaf - parent->leaves.at), left = parent->leaves.len - done;
        double share = share_of(leaf->cost.weight, view->total.weight);
        char indent[32];
        table_blanks(table, table->columns.len - 1);
        if ((done >= most && left > 1) || share < limit) {
            table_cell(table, " %6.2f%%  %s more function%s", share_of(rest, view->total.weight),
                       text_count(left).text, left == 1 ? "" : "s");
            table_style(table, STYLE_DIM);
            return;
        }
        snprintf(indent, sizeof(indent), " %6.2f%%  ", share);
        add_routine(table, indent, &view->graph->routines.at[leaf->routine]);
        rest -= leaf->cost.weight;
    }
}

/* The Inclusive column is there only where one match has run inside another. */
static bool has_nested_matches(const struct rollup *rollup)
{
    vec_for_each (parent, &rollup->parents) {
        if (parent->inclusive != parent->cost.weight)
            return true;
    }
    return false;
}

static void add_parent_columns(struct table *table, const struct report *report, const char *share,
                               bool inclusive)
{
    table_column(table, ALIGN_RIGHT, "%s", share);
    table_column(table, ALIGN_RIGHT, "Margin");
    if (inclusive)
        table_column(table, ALIGN_RIGHT, "Inclusive");
    if (report->options->show_samples || report->options->separated)
        table_column(table, ALIGN_RIGHT, "Samples");
    table_column(table, ALIGN_BAR, "%s", "");
    table_droppable(table, 2);
    table_column(table, ALIGN_LEFT, "Parent");
}

static void add_parent(struct table *table, const struct report *report,
                       const struct rollup_parent *parent, const struct cost *cost,
                       const struct cost *whole, bool inclusive)
{
    double share = share_of(cost->weight, whole->weight);
    bool matched = parent->routine != NO_ID;
    table_share(table, share);
    if (!matched)
        table_style(table, STYLE_PLAIN);
    table_cell(table, view_event_is(report->view, EVENT_UNCOUNTED) ? "-" : "±%.2f",
               view_margin(report->view, cost->weight, whole));
    if (inclusive && parent->inclusive != cost->weight)
        table_cell(table, "%.2f%%", share_of(parent->inclusive, whole->weight));
    else if (inclusive)
        table_blanks(table, 1);
    if (report->options->show_samples || report->options->separated)
        table_cell(table, "%s", text_count(cost->samples).text);
    table_bar(table, matched ? share : 0, share);
    if (matched) {
        add_routine(table, "", &report->view->graph->routines.at[parent->routine]);
        table_style(table, STYLE_BOLD);
    } else {
        table_cell(table, "%s", parent->name);
    }
}

static struct error *point_out_lower_bounds(const struct view *view, const struct screen *screen)
{
    enum { LEAST_SHARE = 5 };
    return share_of(view_unsampled(view), view->total.weight) < LEAST_SHARE
               ? NULL
               : screen_footnote(screen, "Each share is a lower bound: any part of [unsampled] may "
                                         "be its own, beyond the margin.");
}

static struct error *print_rollup(const struct report *report, const struct screen *screen)
{
    const struct report_options *options = report->options;
    const struct rollup *rollup = &report->rollup;
    const struct cost *whole = &report->view->total;
    CLEANUP(table_deinit) struct table table = {0};
    bool inclusive = !screen->separator && has_nested_matches(rollup);
    add_parent_columns(&table, report, "Total", inclusive);
    for (size_t i = 0; i < rollup->parents.len && rollup_shows(rollup, i); i++) {
        const struct rollup_parent *parent = &rollup->parents.at[i];
        if (share_of(parent->inclusive, whole->weight) < options->percent_limit)
            continue;
        add_parent(&table, report, parent, &parent->cost, whole, inclusive);
        if (!screen->separator && !options->threads && !options->tree.direction &&
            !options->order.count)
            add_leaves(&table, report, parent);
    }
    TRY(table_print(&table, screen));
    return screen->separator ? NULL : point_out_lower_bounds(report->view, screen);
}

static struct error *print_call_costs(const struct report *report, const struct screen *screen)
{
    vec_for_each (cost, &report->calls) {
        AUTO_BUFFER struct buffer text = {0};
        call_cost_describe(cost, report->view, &text);
        TRY(screen_paragraph(screen, "%s", buffer_text(&text)));
    }
    return NULL;
}

static struct error *print_parts(const struct report *report, const struct screen *screen)
{
    const struct view *view = report->view;
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "TID");
    table_column(&table, ALIGN_LEFT, "Thread");
    table_column(&table, ALIGN_RIGHT, "Cost");
    table_droppable(&table, 1);
    table_column(&table, ALIGN_RIGHT, "Of all");
    add_parent_columns(&table, report, "Of thread", false);
    uint32_t previous = NO_ID;
    vec_for_each (part, &report->parts) {
        const struct thread *thread = &view->profile->threads.at[part->thread];
        double share = share_of(part->cost.weight, view->total.weight);
        if (share < report->options->percent_limit)
            continue;
        if (part->thread == previous && !screen->separator) {
            table_blanks(&table, 2);
        } else {
            table_cell(&table, "%u", thread->tid);
            table_cell(&table, "%s", profile_string(view->profile, thread->name));
        }
        previous = part->thread;
        table_cell(&table, "%s",
                   screen->separator ? text_count(part->cost.weight).text
                                     : view_weight_text(view, part->cost.weight).text);
        table_cell(&table, "%.2f%%", share);
        add_parent(&table, report, &report->rollup.parents.at[part->parent], &part->cost,
                   &part->whole, false);
    }
    return table_print(&table, screen);
}

static bool has_totals(const struct report *report)
{
    const struct sort_order *order = &report->rows.order;
    return report->options->ranking != RANK_SELF_ONLY &&
           (sort_order_has(order, KEY_SYM) || sort_order_has(order, KEY_DSO) ||
            sort_order_has(order, KEY_SRCLINE));
}

static void add_row(struct table *table, const struct report *report, const struct row *row)
{
    const struct rows *rows = &report->rows;
    uint64_t whole = report->view->total.weight;
    table_share(table, share_of(row->self.weight, whole));
    if (has_totals(report))
        table_cell(table, "%.2f%%", share_of(row->total, whole));
    if (report->options->show_samples)
        table_cell(table, "%s", text_count(row->self.samples).text);
    table_bar(table, share_of(row->self.weight, whole), share_of(row->total, whole));
    for (size_t i = 0; i < rows->order.count; i++) {
        enum sort_key key = rows->order.keys[i];
        if (key == KEY_SYM)
            add_routine(table, "", &report->view->graph->routines.at[row->values[key]]);
        else if (!sort_key_is_number(key))
            table_cell(table, "%s", row_text(rows, row, key));
        else
            table_cell(table, row->values[key] == NO_ID ? "-" : "%u", row->values[key]);
        if (key == KEY_DSO && report->overview)
            table_style(table, STYLE_DIM);
    }
}

static struct error *print_rows(const struct report *report, const struct screen *screen)
{
    const struct rows *rows = &report->rows;
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "Self");
    if (has_totals(report))
        table_column(&table, ALIGN_RIGHT, "Total");
    if (report->options->show_samples)
        table_column(&table, ALIGN_RIGHT, "Samples");
    table_column(&table, ALIGN_BAR, "%s", "");
    table_droppable(&table, rows->order.count > 2);
    for (size_t i = 0; i < rows->order.count; i++) {
        enum sort_key key = rows->order.keys[i];
        table_column(&table, sort_key_is_number(key) ? ALIGN_RIGHT : ALIGN_LEFT, "%s",
                     sort_key_title(key));
        if (key == KEY_DSO && report->overview)
            table_yields(&table);
    }
    uint64_t hidden = 0, hidden_weight = 0;
    vec_for_each (row, &rows->all) {
        if (report_shows_row(report, row)) {
            add_row(&table, report, row);
        } else {
            hidden++;
            hidden_weight += row->self.weight;
        }
    }
    TRY(table_print(&table, screen));
    if (!hidden || report->options->is_live)
        return NULL;
    return screen_footnote(screen, "%.2f%% is in %s smaller row%s. --percent-limit 0 shows all.",
                           share_of(hidden_weight, report->view->total.weight),
                           text_count(hidden).text, hidden == 1 ? "" : "s");
}

/* Follows the heaviest call for as long as it has a good part of all the cost, and shows the end
 * of that path. */
static struct error *print_hot_path(const struct report *report, const struct screen *screen)
{
    enum { LEAST_SHARE = 20, MOST_FRAMES = 6 };
    const struct node *nodes = report->tree.nodes.at, *last = nodes;
    uint64_t whole = report->view->total.weight;
    while (last->first_child != NO_ID &&
           nodes[last->first_child].total.weight > last->self.weight &&
           share_of(nodes[last->first_child].total.weight, whole) >= LEAST_SHARE)
        last = &nodes[last->first_child];
    /* A path needs two functions, and the mark of a cut stack is none. */
    if (last->depth < 2 || (last->depth == 2 && strcmp(nodes[last->parent].name, "[cut]") == 0))
        return NULL;
    size_t room = screen->width ? screen->width : SIZE_MAX, count = 0;
    size_t used = strlen("Hottest path (100.0%): ..");
    const struct node *path[MOST_FRAMES], *node = last;
    bool done = false;
    for (; !done && node->depth && count < MOST_FRAMES; node = &nodes[node->parent]) {
        used += text_width(node->name) + 3;
        if (count >= 2 && used > room)
            break;
        path[count++] = node;
        done = strcmp(node->name, "main") == 0 ||
               (count >= 2 && is_start_up(nodes[node->parent].name));
    }
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, node->depth && !done ? "… → " : "");
    while (count--)
        buffer_printf(&line, "%s%s", path[count]->name, count ? " → " : "");
    TRY(screen_paragraph(screen, "Hottest path (%.1f%%): %s", share_of(last->total.weight, whole),
                         buffer_text(&line)));
    return buffer_check(&line);
}

static struct error *print_threads(const struct report *report, const struct screen *screen)
{
    enum { THREADS_IN_OVERVIEW = 6 };
    const struct view *view = report->view;
    TRY(count_table_print(&report->counts, view, report->overview ? THREADS_IN_OVERVIEW : SIZE_MAX,
                          screen));
    const char *caveat = summary_of_wider_counts(view);
    return caveat ? screen_footnote(screen, "%s", caveat) : NULL;
}

static struct error *print_separated(const struct report *report, const struct screen *screen)
{
    const struct report_options *options = report->options;
    if (options->other_tables)
        return report->extension.print_tables(report->extension.context, screen);
    if (options->tree.direction)
        return report_tree(report, screen);
    if (options->threads)
        return options->parent ? print_parts(report, screen) : print_threads(report, screen);
    if (options->parent && !options->order.count)
        return print_rollup(report, screen);
    return print_rows(report, screen);
}

static struct error *print_section(const struct report *report, const struct screen *screen,
                                   struct error *(*print)(const struct report *,
                                                          const struct screen *))
{
    fputc('\n', screen->out);
    return print(report, screen);
}

struct error *report_text(const struct report *report, const struct screen *screen)
{
    const struct report_options *options = report->options;
    const struct view *view = report->view;
    bool sampled = !cost_is_empty(&view->total);
    bool is_weighted = weighting_of_event(view_event_name(view)) != WEIGHTING_NONE;
    if (screen->separator)
        return print_separated(report, screen);
    if (options->parent && sampled) {
        TRY(print_rollup(report, screen));
        if (report->calls.len)
            TRY(print_section(report, screen, print_call_costs));
        if (options->threads)
            TRY(print_section(report, screen, print_parts));
        fputc('\n', screen->out);
    }
    TRY(screen_header(screen, view, ""));
    TRY(print_coverage(report, screen));
    if (!options->is_live)
        TRY(print_unnamed(report, screen));
    if (report->overview && sampled)
        TRY(print_hot_path(report, screen));
    if (report->overview && sampled)
        TRY(print_call_costs(report, screen));
    if (report->extension.context)
        TRY(report->extension.print_summary(report->extension.context, screen));
    if (options->threads ||
        (report->overview && !is_weighted &&
         (report->counts.rows.len > 1 || options->is_live || !view->unfiltered.samples)))
        TRY(print_section(report, screen, print_threads));
    if (sampled && (report->overview || options->order.count))
        TRY(print_section(report, screen, print_rows));
    if (sampled && options->tree.direction)
        TRY(print_section(report, screen, report_tree));
    if (options->other_tables)
        TRY(report->extension.print_tables(report->extension.context, screen));
    if (options->is_live) {
        fputc('\n', screen->out);
        return NULL;
    }
    if ((report->overview || options->threads) && !view_event_is(view, EVENT_WAITS) &&
        view->profile->waits.len)
        TRY(screen_footnote(
            screen,
            "--waits shows who waited for whom, and --critical-path what held the run up."));
    if (!sampled || !report->overview || !screen->width)
        return NULL;
    fputc('\n', screen->out);
    TRY(screen_footnote(screen, "Self is a function's own cost; Total adds all that it calls."));
    return screen_footnote(
        screen, "Next: prof view, prof report -g, prof report -p FUNCTION, prof annotate");
}
