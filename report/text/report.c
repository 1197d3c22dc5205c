#include "report/text/report.h"
#include "report/text/folding.h"

bool report_shows_row(const struct report *report, const struct row *row)
{
    const struct report_options *options = report->options;
    double self = share_of(row->self.weight, report->view->total.weight);
    double total = share_of(row->total, report->view->total.weight);
    double ranked = options->ranking == RANK_BY_TOTAL ? total : self;
    if (options->most_rows && !options->json &&
        (size_t)(row - report->rows.all.at) >= options->most_rows)
        return false;
    if (options->percent_limit >= 0)
        return ranked >= options->percent_limit;
    if (!report->overview || self >= 0.1)
        return true;
    return (ranked >= 0.1 || total >= 5) && !is_start_up(row_text(&report->rows, row, KEY_SYM));
}

/* Negative if the user set none. */
static double given_tree_limit(const struct report_options *options)
{
    return options->tree.direction && options->tree.threshold >= 0 ? options->tree.threshold
                                                                   : options->percent_limit;
}

/* Raises the limit until a person can take the tree in. */
static void shorten_tree(struct report *report)
{
    enum { MOST_LINES = 100 };
    static const double limits[] = {1, 2, 3, 5};
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        size_t lines = 0;
        vec_for_each (node, &report->tree.nodes)
            lines += share_of(node->total.weight, report->view->total.weight) >= report->tree_limit;
        if (lines <= MOST_LINES)
            return;
        report->tree_limit = limits[i];
    }
}

static struct error *make_tree(struct report *report)
{
    const struct report_options *options = report->options;
    report->tree_limit = given_tree_limit(options) < 0 ? 0.5 : given_tree_limit(options);
    double least = MIN(report->tree_limit, 99) / 100 * (double)report->view->total.weight;
    const struct tree_options shape = {.by_thread = options->threads,
                                       .reverse = options->tree.direction == TREE_CALLEE,
                                       .by_weight = true,
                                       .fold_recursion = true,
                                       .least_weight = (uint64_t)least,
                                       .match_of_call = report->rollup.match_of_call.at};
    return tree_init(&report->tree, report->view, &shape);
}

static bool is_plain(const struct report_options *options)
{
    return !options->parent && !options->threads && !options->tree.direction &&
           !options->order.count && !options->other_tables;
}

bool report_is_overview(const struct report_options *options)
{
    return is_plain(options) && !options->json && !options->separated;
}

struct error *report_init(struct report *report, const struct view *view,
                          const struct report_options *options, struct warnings *warnings)
{
    static const struct sort_order by_function = {{KEY_DSO, KEY_SYM}, 2};
    const struct sort_order *order = options->order.count ? &options->order : &by_function;
    *report = (struct report){options, view, report_is_overview(options)};
    if (options->parent) {
        TRY(rollup_init(&report->rollup, view, options->parent, warnings));
        report->rollup.matches_only = options->exclude_other;
    }
    if (options->parent && options->threads)
        TRY(rollup_by_thread(&report->rollup, view, &report->parts));
    if (options->json || is_plain(options) || options->order.count)
        TRY(rows_init(&report->rows, view, options->parent ? &report->rollup : NULL, order,
                      options->ranking));
    if (options->tree.direction || report->overview)
        TRY(make_tree(report));
    if (options->tree.direction && given_tree_limit(options) < 0 && !options->json &&
        !options->separated)
        shorten_tree(report);
    TRY(count_table_init(&report->counts, view->profile, view));
    return call_costs_find(view, &report->counts, &report->calls);
}

void report_deinit(struct report *report)
{
    rollup_deinit(&report->rollup);
    vec_free(&report->parts);
    vec_free(&report->calls);
    rows_deinit(&report->rows);
    count_table_deinit(&report->counts);
    tree_deinit(&report->tree);
}
