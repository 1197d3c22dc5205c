#include "report/flamegraph.h"

#include "base/embed.h"
#include "base/text.h"

EMBED_FILE(flamegraph_script, "report/web/flamegraph.js");
EMBED_FILE(flamegraph_style, "report/web/flamegraph.css");

enum { WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 17, TOP = 50 };
#define CHARACTER_WIDTH 7.2
#define NARROWEST_SHARE 0.00005

static void put_xml(FILE *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size && text[i]; i++) {
        if (strchr("<>&\"'", text[i]))
            fprintf(out, "&#%d;", text[i]);
        else
            fputc(text[i], out);
    }
}

static unsigned hue_of(const struct node *node)
{
    unsigned hash = 0;
    for (const char *at = node->name; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return node->kernel ? 190 + hash % 30 : 10 + hash % 40;
}

static void put_frame(FILE *out, const struct node *node, const char *name, double x, double share,
                      unsigned y)
{
    double left = MARGIN + x * (WIDTH - 2 * MARGIN), width = share * (WIDTH - 2 * MARGIN);
    fprintf(out, "<g data-x=\"%.8f\" data-w=\"%.8f\" data-name=\"", x, share);
    put_xml(out, name, SIZE_MAX);
    fputs("\"><title>", out);
    put_xml(out, name, SIZE_MAX);
    fprintf(out, " (%s samples, %.2f%%)</title>", text_count(node->total.samples).text,
            100 * share);
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"hsl(%u,%d%%,68%%)\"/>",
            left, y, width, ROW_HEIGHT - 1, hue_of(node), node->kind == NODE_FUNCTION ? 85 : 0);
    fprintf(out, "<text x=\"%.2f\" y=\"%u\">", left + 3, y + 12);
    size_t room = width > 6 ? (size_t)((width - 6) / CHARACTER_WIDTH) : 0;
    bool fits = text_width(name) <= room;
    if (fits || room >= 3) {
        put_xml(out, name, text_fit(name, room - !fits));
        fputs(fits ? "" : "…", out);
    }
    fputs("</text></g>\n", out);
}

static double share_in(const struct tree *tree, const struct node *node)
{
    return node->depth ? share_of(node->total.weight, tree->nodes.at[0].total.weight) / 100 : 1;
}

static struct error *put_frames(FILE *out, const struct tree *tree, unsigned deepest)
{
    AUTO_VEC VEC(double) x_at_depth = {0};
    AUTO_BUFFER struct buffer name = {0};
    for (uint32_t id = 0; id != NO_ID;) {
        const struct node *node = &tree->nodes.at[id];
        TRY(vec_extend(&x_at_depth, node->depth + 2, 0));
        double x = x_at_depth.at[node->depth], share = share_in(tree, node);
        x_at_depth.at[node->depth] += share;
        x_at_depth.at[node->depth + 1] = x;
        name.len = 0;
        text_escape(&name, node->name, "");
        if (share >= NARROWEST_SHARE)
            put_frame(out, node, buffer_text(&name), x, share,
                      TOP + (deepest - node->depth) * ROW_HEIGHT);
        id = tree_next(tree, id, share >= NARROWEST_SHARE);
    }
    return buffer_check(&name);
}

struct error *flamegraph_write(const struct view *view, const struct tree_options *options,
                               FILE *out)
{
    CLEANUP(tree_deinit) struct tree tree = {0};
    TRY(tree_init(&tree, view, options));
    unsigned deepest = 0;
    vec_for_each (node, &tree.nodes)
        deepest = share_in(&tree, node) >= NARROWEST_SHARE ? MAX(deepest, node->depth) : deepest;
    AUTO_BUFFER struct buffer title = {0};
    text_escape(&title, profile_string(view->profile, view->profile->sources.at[0].command), "");

    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
        "<style><![CDATA[\n%s]]></style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
        "<text x=\"%d\" y=\"20\">",
        WIDTH, TOP + (deepest + 1) * ROW_HEIGHT + MARGIN, flamegraph_style, MARGIN);
    put_xml(out, buffer_text(&title), text_fit(buffer_text(&title), 150));
    fputs("</text>\n<text id=\"reset\" class=\"button\" x=\"10\" y=\"40\">[Reset zoom]</text>\n"
          "<text id=\"search\" class=\"button\" x=\"110\" y=\"40\">[Search]</text>\n"
          "<text id=\"status\" x=\"190\" y=\"40\"></text>\n<g id=\"frames\">\n",
          out);
    TRY(put_frames(out, &tree, deepest));
    fprintf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
    return buffer_check(&title);
}
