/* The static picture. It uses attributes, not style rules, so that any SVG reader draws it. */
#include "base/text.h"
#include "report/flamegraph/page.h"
#include "report/flamegraph/paint.h"
#include "report/text/width.h"

enum { WIDTH = 1200, MARGIN = 12, INNER = WIDTH - 2 * MARGIN, ROW = 18, TITLE_HEIGHT = 32 };
enum { LINE_HEIGHT = 17, LINE_COLUMNS = 160, LEGEND_HEIGHT = 32 };
#define COLUMN_WIDTH 7.25 /* of a monospaced font of 12 pixels */
#define NARROWEST 0.5
#define INK "#1c1f24"

struct picture {
    FILE *out;
    const struct page *page;
    unsigned top, deepest;
    struct buffer text;
};

static double width_of(const struct tree *tree, const struct node *node)
{
    return node->depth ? INNER * share_of(node->total.weight, tree->nodes.at[0].total.weight) / 100
                       : INNER;
}

static unsigned row_y(const struct picture *picture, unsigned depth)
{
    return picture->top + ROW * (picture->page->graph->reverse ? depth : picture->deepest - depth);
}

static void put_box(FILE *out, double x, unsigned y, double width, unsigned height,
                    struct look look, unsigned shade)
{
    fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%u\" rx=\"2\" fill=\"%s\"%s/>",
            x, y, width, height, paint_colour(look.paint, shade),
            look.dashed ? " stroke=\"#4d6b43\" stroke-dasharray=\"3 2\"" : "");
}

static void put_fitted(FILE *out, const char *text, size_t columns)
{
    bool fits = text_width(text) <= columns;
    put_markup_text(out, text, text_fit(text, columns - !fits));
    fputs(fits ? "" : "…", out);
}

static void put_label(FILE *out, double x, unsigned y, bool italic, const char *text,
                      size_t columns)
{
    fprintf(out, "<text x=\"%.2f\" y=\"%u\"%s>", x, y, italic ? " font-style=\"italic\"" : "");
    put_fitted(out, text, columns);
    fputs("</text>", out);
}

static void put_frame(struct picture *picture, uint32_t id, double x, double width)
{
    FILE *out = picture->out;
    const struct page *page = picture->page;
    const struct node *node = &page->tree.nodes.at[id];
    const struct cost *whole = &page->tree.nodes.at[0].total;
    struct look look = look_of_node(node);
    bool kernel = node->kernel > node->total.weight / 2;
    picture->text.len = 0;
    text_escape(&picture->text, node->name, "");

    fputs("<g><title>", out);
    put_markup_text(out, buffer_text(&picture->text), SIZE_MAX);
    if (view_event_is(page->graph->view, EVENT_WAITS | EVENT_UNCOUNTED))
        fprintf(out, " (%s", view_weight_text(page->graph->view, node->total.weight).text);
    else
        fprintf(out, " (%s sample%s", text_count(node->total.samples).text,
                node->total.samples == 1 ? "" : "s");
    fprintf(out, ", %.2f%%", share_of(node->total.weight, whole->weight));
    if (page->graph->old) {
        const struct cost *old_whole = &page->graph->old->total;
        uint32_t old = page->old_of_node.at[id];
        uint64_t before = old == NO_ID ? 0 : page->old_tree.nodes.at[old].total.weight;
        fprintf(out, ", was %.2f%%", share_of(before, old_whole->weight));
        if (look.paint != PAINT_CUT)
            look.paint = paint_of_change(&page->diff, (uint64_t[]){before, node->total.weight});
        buffer_add_text(&picture->text, kernel ? " [k]" : "");
    }
    fprintf(out, ")%s%s%s</title>", kernel ? " kernel" : "", look.italic ? " inlined" : "",
            !look.dashed                       ? ""
            : node->inferred > node->tail_call ? " inferred"
                                               : " tail call");

    unsigned y = row_y(picture, node->depth);
    const char *name = node->has_namesake ? page->tree.routines[node->routine].name : node->name;
    put_box(out, x, y, width > 3 ? width - 1 : width, ROW - 1, look, shade_of(name));
    const char *label = buffer_text(&picture->text);
    size_t columns = (size_t)(MAX(width - 8, 0) / COLUMN_WIDTH);
    if (node->kind == NODE_FUNCTION && text_width(label) > columns)
        label = unqualified_name(label);
    if (columns >= 3)
        put_label(out, x + 4, y + 13, look.italic, label, columns);
    fputs("</g>\n", out);
}

/* Callees that are too narrow must not look like their caller's own cost. */
static void put_narrow_runs(const struct picture *picture, const struct node *parent, double x)
{
    const struct tree *tree = &picture->page->tree;
    double run = 0;
    for (uint32_t id = parent->first_child;; id = tree->nodes.at[id].next_sibling) {
        double width = id == NO_ID ? 0 : width_of(tree, &tree->nodes.at[id]);
        if (id != NO_ID && width < NARROWEST) {
            run += width;
            continue;
        }
        if (run >= NARROWEST)
            put_box(picture->out, x, row_y(picture, parent->depth + 1), run, ROW - 1,
                    (struct look){PAINT_NARROW}, 0);
        if (id == NO_ID)
            return;
        x += run + width;
        run = 0;
    }
}

static struct error *put_frames(struct picture *picture)
{
    const struct tree *tree = &picture->page->tree;
    AUTO_VEC VEC(double) x_at_depth = {0};
    TRY(vec_extend(&x_at_depth, picture->deepest + 2, 0));
    for (uint32_t id = 0; id != NO_ID;) {
        const struct node *node = &tree->nodes.at[id];
        double x = x_at_depth.at[node->depth], width = width_of(tree, node);
        x_at_depth.at[node->depth] += width;
        if (width >= NARROWEST) {
            x_at_depth.at[node->depth + 1] = x;
            put_frame(picture, id, MARGIN + x, width);
            put_narrow_runs(picture, node, MARGIN + x);
        }
        id = tree_next(tree, id, width >= NARROWEST);
    }
    return NULL;
}

/* Wraps the heading's lines, and returns how many rows they take. `out` may be NULL. */
static unsigned put_lines(const struct page *page, FILE *out)
{
    unsigned rows = 0;
    for (const char *line = NULL; (line = page_next_line(page, line));) {
        for (const char *rest = line; *rest; rows++) {
            size_t size = text_fit(rest, LINE_COLUMNS);
            const char *space = rest[size] ? memrchr(rest, ' ', size) : NULL;
            size = space ? (size_t)(space - rest) + 1 : size;
            if (out) {
                fprintf(out, "<text x=\"%d\" y=\"%u\" fill=\"#565d68\">", MARGIN,
                        TITLE_HEIGHT + rows * LINE_HEIGHT + 12);
                put_markup_text(out, rest, size);
                fputs("</text>\n", out);
            }
            rest += size;
        }
    }
    return rows;
}

static void put_legend(FILE *out, bool diff, unsigned y)
{
    double x = MARGIN;
    for (const struct legend_item *item = legend_for(diff); item->label; item++) {
        put_box(out, x, y, 12, 12, item->look, 0);
        x += 12;
        if (!*item->label)
            continue;
        put_label(out, x + 5, y + 10, item->look.italic, item->label, SIZE_MAX);
        x += 21 + COLUMN_WIDTH * (double)strlen(item->label);
    }
    fputc('\n', out);
}

static unsigned find_deepest(const struct tree *tree)
{
    unsigned deepest = 0;
    vec_for_each (node, &tree->nodes) {
        if (width_of(tree, node) >= NARROWEST)
            deepest = MAX(deepest, node->depth + (node->first_child != NO_ID));
    }
    return deepest;
}

struct error *flamegraph_write_svg(const struct flamegraph *graph, FILE *out)
{
    CLEANUP(page_deinit) struct page page = {0};
    TRY(page_init(&page, graph, PAGE_SVG));
    struct picture picture = {out, &page, TITLE_HEIGHT + put_lines(&page, NULL) * LINE_HEIGHT + 12,
                              find_deepest(&page.tree)};
    unsigned bottom = picture.top + (picture.deepest + 1) * ROW, height = bottom + LEGEND_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\">\n"
            "<g id=\"static\" font-family=\"DejaVu Sans Mono,Menlo,Consolas,monospace\" "
            "font-size=\"12\" fill=\"" INK "\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    put_markup_text(out, buffer_text(&page.title), SIZE_MAX);
    fputs("</text>\n", out);
    put_lines(&page, out);
    put_legend(out, graph->old, bottom + 9);
    struct error *error = put_frames(&picture);
    error = error_first(error, buffer_check(&picture.text));
    buffer_deinit(&picture.text);
    TRY(error);
    fputs("</g>\n", out);
    TRY(page_put_program(&page, out));
    fputs("</svg>\n", out);
    return NULL;
}
