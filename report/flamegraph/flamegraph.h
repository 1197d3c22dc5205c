/* Flame graphs, as a standalone SVG and as a viewer in one HTML file.
 *
 * Both carry the view's stacks as JSON, and the scripts of report/flamegraph/web/, which draw them.
 * The SVG also holds the finished picture, for readers that run no script. */
#pragma once

#include "analysis/view.h"
#include "analysis/weighting/weighting.h"

struct flamegraph {
    const struct view *view;
    const struct view *old; /* NULL, or the recording that frames are coloured against */
    const struct weightings *weightings; /* of the view's profile, for the viewer; may be NULL */
    const char *title;                   /* NULL for the recorded command */
    bool by_thread, reverse;
};

MUST_CHECK struct error *flamegraph_write_svg(const struct flamegraph *graph, FILE *out);
/* The views' aggregates have kept their samples. */
MUST_CHECK struct error *flamegraph_write_html(const struct flamegraph *graph, FILE *out);
