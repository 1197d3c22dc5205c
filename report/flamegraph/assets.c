/* The scripts and styles of web/, where data.js describes their input. The modules are joined in
 * one scope, so top-level names must be unique. */
#include "report/flamegraph/assets.h"

#include "base/embed.h"

EMBED_FILE(web_flame_css, "report/flamegraph/web/flame.css");
EMBED_FILE(web_viewer_css, "report/flamegraph/web/viewer.css");
EMBED_FILE(web_data, "report/flamegraph/web/data.js");
EMBED_FILE(web_significance, "report/flamegraph/web/significance.js");
EMBED_FILE(web_dom, "report/flamegraph/web/dom.js");
EMBED_FILE(web_format, "report/flamegraph/web/format.js");
EMBED_FILE(web_address, "report/flamegraph/web/address.js");
EMBED_FILE(web_pattern, "report/flamegraph/web/pattern.js");
EMBED_FILE(web_verdicts, "report/flamegraph/web/verdicts.js");
EMBED_FILE(web_old_side, "report/flamegraph/web/old_side.js");
EMBED_FILE(web_stacks, "report/flamegraph/web/stacks.js");
EMBED_FILE(web_selection, "report/flamegraph/web/selection.js");
EMBED_FILE(web_flame_tree, "report/flamegraph/web/flame_tree.js");
EMBED_FILE(web_paint, "report/flamegraph/web/paint.js");
EMBED_FILE(web_flame_drawing, "report/flamegraph/web/flame_drawing.js");
EMBED_FILE(web_flame_view, "report/flamegraph/web/flame_view.js");
EMBED_FILE(web_flame_panel, "report/flamegraph/web/flame_panel.js");
EMBED_FILE(web_heading, "report/flamegraph/web/heading.js");
EMBED_FILE(web_picture, "report/flamegraph/web/picture.js");
EMBED_FILE(web_table, "report/flamegraph/web/table.js");
EMBED_FILE(web_functions, "report/flamegraph/web/functions.js");
EMBED_FILE(web_function_panel, "report/flamegraph/web/function_panel.js");
EMBED_FILE(web_thread_panel, "report/flamegraph/web/thread_panel.js");
EMBED_FILE(web_lanes, "report/flamegraph/web/lanes.js");
EMBED_FILE(web_threading, "report/flamegraph/web/threading.js");
EMBED_FILE(web_timeline, "report/flamegraph/web/timeline.js");
EMBED_FILE(web_selection_bar, "report/flamegraph/web/selection_bar.js");
EMBED_FILE(web_viewer, "report/flamegraph/web/viewer.js");

/* Each module comes after those that it imports. */
static const char *const shared_modules[] = {
    web_data,          web_dom,        web_format,      web_significance,
    web_address,       web_pattern,    web_stacks,      web_selection,
    web_verdicts,      web_old_side,   web_flame_tree,  web_paint,
    web_flame_drawing, web_flame_view, web_flame_panel, web_heading};
static const char *const viewer_modules[] = {
    web_table,     web_functions, web_function_panel, web_thread_panel, web_lanes,
    web_threading, web_timeline,  web_selection_bar,  web_viewer};

void assets_put_style(bool viewer, FILE *out)
{
    fputs(web_flame_css, out);
    fputs(viewer ? web_viewer_css : "", out);
}

/* A page in one file cannot import, so the modules are joined in one scope: import statements and
 * the word "export" are left out. */
static void put_module(const char *line, FILE *out)
{
    while (*line) {
        bool import = starts_with(line, "import ");
        line += starts_with(line, "export ") ? strlen("export ") : 0;
        const char *end = strchrnul(import ? strchrnul(line, ';') : line, '\n');
        end += *end != '\0';
        if (!import)
            fwrite(line, 1, (size_t)(end - line), out);
        line = end;
    }
}

void assets_put_script(bool viewer, FILE *out)
{
    fputs("(() => {\n\"use strict\";\n", out);
    for (size_t i = 0; i < ARRAY_SIZE(shared_modules); i++)
        put_module(shared_modules[i], out);
    for (size_t i = 0; viewer && i < ARRAY_SIZE(viewer_modules); i++)
        put_module(viewer_modules[i], out);
    put_module(viewer ? "" : web_picture, out);
    fputs("})();\n", out);
}
