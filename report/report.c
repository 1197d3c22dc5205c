#include "report/report.h"

static void report_deinit(struct report *report)
{
    rollup_deinit(&report->rollup);
    rows_deinit(&report->rows);
    ledger_deinit(&report->ledger);
}

struct error *report_write(const struct view *view, const struct report_options *options,
                           const struct screen *screen, const struct notes *notes)
{
    static const struct sort_order by_function = {{KEY_DSO, KEY_SYM}, 2};
    const struct sort_order *order = options->order.count ? &options->order : &by_function;
    if (sort_order_has(order, KEY_PARENT) && !options->parent)
        return error_new(ERROR_USAGE, "the sort key 'parent' needs --parent PATTERN");

    CLEANUP(report_deinit) struct report report = {.options = options, .view = view};
    if (options->parent)
        TRY(rollup_init(&report.rollup, view, options->parent, notes));
    TRY(rows_init(&report.rows, view, options->parent ? &report.rollup : NULL, order,
                  options->children));
    TRY(ledger_init(&report.ledger, view->profile, view));
    if (!options->json)
        return report_text(&report, screen);
    report_json(&report, screen->out);
    return NULL;
}
