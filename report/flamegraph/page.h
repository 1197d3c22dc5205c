/* What the SVG and the HTML file have in common: the heading, the data, the style and the script.
 */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/tree.h"
#include "base/buffer.h"
#include "report/flamegraph/flamegraph.h"

enum page_kind { PAGE_SVG, PAGE_HTML };

struct page {
    const struct flamegraph *graph;
    enum page_kind kind;
    struct tree tree, old_tree; /* made only for a picture or a comparison */
    id_vec old_of_node;         /* the same path in `old_tree`, or NO_ID */
    struct diff diff;           /* made only for a comparison */
    struct buffer title;        /* escaped, as are the lines */
    struct buffer lines;        /* the report's header; a NUL ends each line */
};

/* Deinit is safe on a zeroed page, and after init failed. */
MUST_CHECK struct error *page_init(struct page *page, const struct flamegraph *graph,
                                   enum page_kind kind);
void page_deinit(struct page *page);

/* The first line for NULL, and NULL after the last. */
const char *page_next_line(const struct page *page, const char *line);
/* Writes the elements for the style, the data and the script. */
MUST_CHECK struct error *page_put_program(struct page *page, FILE *out);
/* Writes up to `size` bytes of escaped text as the content of an element. */
void put_markup_text(FILE *out, const char *text, size_t size);
