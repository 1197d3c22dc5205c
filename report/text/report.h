/* `prof report`: what it was asked, and the sums that its text and its JSON share. */
#pragma once

#include "analysis/counts/call_costs.h"
#include "analysis/rows.h"
#include "analysis/tree.h"
#include "base/json.h"
#include "report/text/table.h"

enum call_tree { TREE_NONE, TREE_CALLER, TREE_CALLEE };

struct tree_choice {
    enum call_tree direction;
    bool fractal;     /* a share is of the node above */
    double threshold; /* negative for the default */
};

struct report_options {
    const string_vec *parent; /* patterns; NULL for no rollup */
    struct sort_order order;  /* empty for the default */
    enum ranking ranking;
    bool threads, json, separated, show_samples, exclude_other;
    bool other_tables; /* the extension's take the place of the overview */
    struct tree_choice tree;
    double percent_limit; /* negative for the default */
    bool is_live;         /* one of a series: no hints follow */
    uint64_t most_rows;   /* in text; 0 for no limit */
};

/* Whether nothing in particular was asked for. */
bool report_is_overview(const struct report_options *options);

/* What another part adds: lines below the header, tables at the end, and keys. Zeroed, nothing. */
struct report_extension {
    struct error *(*print_summary)(const void *context, const struct screen *screen);
    struct error *(*print_tables)(const void *context, const struct screen *screen);
    void (*write_json)(const void *context, struct json *json);
    const void *context;
};

/* Only the parts that will be shown are made. */
struct report {
    const struct report_options *options;
    const struct view *view;
    bool overview; /* nothing in particular was asked for */
    struct rollup rollup;
    thread_parts parts;
    struct rows rows;
    struct count_table counts;
    call_costs calls;
    struct tree tree;
    double tree_limit; /* the least share that a node needs to be shown */
    struct report_extension extension;
};

/* Deinit is safe on a zeroed report, and after init failed. */
MUST_CHECK struct error *report_init(struct report *report, const struct view *view,
                                     const struct report_options *options,
                                     struct warnings *warnings);
void report_deinit(struct report *report);
/* Whether --percent-limit, or else the overview's own limit, lets a row through. */
bool report_shows_row(const struct report *report, const struct row *row);

/* With the screen's separator, it is one table and nothing else. */
MUST_CHECK struct error *report_text(const struct report *report, const struct screen *screen);
MUST_CHECK struct error *report_tree(const struct report *report, const struct screen *screen);
void report_json(const struct report *report, FILE *out);
