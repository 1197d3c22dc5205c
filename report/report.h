/* `prof report`: what it was asked, and the sums that its text and its JSON share. */
#pragma once

#include "report/ledger.h"
#include "report/rows.h"
#include "report/table.h"

enum call_tree { TREE_NONE, TREE_CALLER, TREE_CALLEE };

struct report_options {
    const char *parent;
    struct sort_order order; /* empty for the default */
    bool threads, json, children, show_samples;
    enum call_tree tree;
    double percent_limit; /* negative for the default */
};

struct report {
    const struct report_options *options;
    const struct view *view;
    struct rollup rollup; /* with --parent */
    struct rows rows;
    struct ledger ledger;
};

MUST_CHECK struct error *report_write(const struct view *view, const struct report_options *options,
                                      const struct screen *screen, const struct notes *notes);

MUST_CHECK struct error *report_text(const struct report *report, const struct screen *screen);
void report_json(const struct report *report, FILE *out);
