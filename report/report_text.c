#include "base/text.h"
#include "report/ledger_output.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/tree.h"

static struct error *print_header(const struct view *view, const struct screen *screen)
{
    const struct profile *profile = view->profile;
    const struct source *source = &profile->sources.at[0];
    const struct screen unlimited = {.out = screen->out};
    TRY(screen_line(screen, "%s  (%s%s)", profile_string(profile, source->command),
                    text_duration(source->end - source->start).text,
                    profile_finished(profile) ? "" : ", unfinished"));
    uint64_t ends[STACK_ROOTS];
    for (size_t end = 0; end < STACK_ROOTS; end++)
        ends[end] = view->ends[end].samples;
    AUTO_BUFFER struct buffer summary = {0};
    summarize_samples(profile, view->event, ends, &summary);
    TRY(screen_line(&unlimited, "%s", buffer_text(&summary)));
    vec_for_each (remark, &profile->remarks)
        TRY(screen_line(&unlimited, "Note: %s", profile_string(profile, *remark)));
    return buffer_check(&summary);
}

static double limit_of(const struct report *report, double fallback)
{
    return report->options->percent_limit < 0 ? fallback : report->options->percent_limit;
}

static void add_leaves(struct table *table, const struct view *view,
                       const struct rollup_parent *parent, size_t most)
{
    uint64_t rest = parent->cost.weight;
    for (size_t i = 0; i < parent->leaves.len && i <= most; i++) {
        const struct rollup_leaf *leaf = &parent->leaves.at[i];
        table_cell(table, "%s", "");
        table_cell(table, "%s", "");
        if (i < most || i + 1 == parent->leaves.len)
            table_cell(table, " %6.2f%%  %s", share_of(leaf->cost.weight, view->total.weight),
                       view->routines.at[leaf->routine].name);
        else
            table_cell(table, " %6.2f%%  (%zu more functions)", share_of(rest, view->total.weight),
                       parent->leaves.len - i);
        rest -= leaf->cost.weight;
    }
}

static struct error *print_rollup(const struct report *report, const struct screen *screen)
{
    const struct view *view = report->view;
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "Total");
    table_column(&table, ALIGN_RIGHT, "Margin");
    table_column(&table, ALIGN_LEFT, "Parent");
    vec_for_each (parent, &report->rollup.parents) {
        table_cell(&table, "%.2f%%", share_of(parent->cost.weight, view->total.weight));
        table_cell(&table, "±%.2f", share_margin(parent->cost.weight, &view->total));
        table_cell(&table, "%s", parent->name);
        add_leaves(&table, view, parent, parent->routine == NO_ID ? 5 : 10);
    }
    return table_print(&table, screen);
}

static struct error *print_rows(const struct report *report, const struct screen *screen)
{
    const struct rows *rows = &report->rows;
    uint64_t whole = report->view->total.weight;
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "Self");
    table_column(&table, ALIGN_RIGHT, "Total");
    if (report->options->show_samples)
        table_column(&table, ALIGN_RIGHT, "Samples");
    for (size_t i = 0; i < rows->order.count; i++) {
        enum sort_key key = rows->order.keys[i];
        table_column(&table, sort_key_is_number(key) ? ALIGN_RIGHT : ALIGN_LEFT, "%s",
                     sort_key_title(key));
    }
    vec_for_each (row, &rows->all) {
        uint64_t ranked_by = report->options->children ? row->total : row->self.weight;
        if (share_of(ranked_by, whole) < limit_of(report, 0))
            break;
        table_cell(&table, "%.2f%%", share_of(row->self.weight, whole));
        table_cell(&table, "%.2f%%", share_of(row->total, whole));
        if (report->options->show_samples)
            table_cell(&table, "%s", text_count(row->self.samples).text);
        for (size_t i = 0; i < rows->order.count; i++) {
            enum sort_key key = rows->order.keys[i];
            if (sort_key_is_number(key))
                table_cell(&table, "%d", (int)row->values[key]);
            else
                table_cell(&table, "%s", row_text(rows, row, key));
        }
    }
    return table_print(&table, screen);
}

static struct error *print_tree(const struct report *report, const struct screen *screen)
{
    uint64_t whole = report->view->total.weight;
    bool reverse = report->options->tree == TREE_CALLEE;
    CLEANUP(tree_deinit) struct tree tree = {0};
    TRY(tree_init(&tree, report->view,
                  &(struct tree_options){.reverse = reverse, .by_weight = true}));
    CLEANUP(table_deinit) struct table table = {0};
    table_column(&table, ALIGN_RIGHT, "Total");
    table_column(&table, ALIGN_LEFT,
                 reverse ? "Function, then its callers" : "Function, then what it calls");
    for (uint32_t id = tree_next(&tree, 0, true); id != NO_ID;) {
        const struct node *node = &tree.nodes.at[id];
        bool shown = share_of(node->total.weight, whole) >= limit_of(report, 0.5);
        if (shown) {
            table_cell(&table, "%.2f%%", share_of(node->total.weight, whole));
            table_cell(&table, "%*s%s", 2 * ((int)node->depth - 1), "", node->name);
        }
        id = tree_next(&tree, id, shown);
    }
    return table_print(&table, screen);
}

struct error *report_text(const struct report *report, const struct screen *screen)
{
    enum { THREADS_IN_OVERVIEW = 8 };
    const struct report_options *options = report->options;
    const struct view *view = report->view;
    bool overview =
        !options->parent && !options->threads && !options->tree && !options->order.count;
    if (options->parent && !options->order.count) {
        TRY(print_rollup(report, screen));
        fputc('\n', screen->out);
    }
    TRY(print_header(view, screen));
    if (options->threads || (overview && (report->ledger.rows.len > 1 || !view->total.samples))) {
        fputc('\n', screen->out);
        TRY(ledger_print(&report->ledger, view, overview ? THREADS_IN_OVERVIEW : SIZE_MAX, screen));
    }
    if (view->total.samples && (overview || options->order.count)) {
        fputc('\n', screen->out);
        TRY(print_rows(report, screen));
    }
    if (view->total.samples && options->tree) {
        fputc('\n', screen->out);
        TRY(print_tree(report, screen));
    }
    return NULL;
}
