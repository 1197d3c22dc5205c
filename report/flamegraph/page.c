#include "report/flamegraph/page.h"

#include "base/text.h"
#include "report/flamegraph/assets.h"
#include "report/flamegraph/column.h"
#include "report/flamegraph/data.h"
#include "report/flamegraph/paint.h"
#include "report/flamegraph/threading.h"
#include "report/text/count_output.h"
#include "report/text/coverage_output.h"
#include "report/text/summary.h"
#include "report/text/width.h"

static struct error *make_tree(const struct flamegraph *graph, const struct view *view,
                               struct tree *tree)
{
    /* Far below a pixel. A comparison looks up paths however light they were. */
    uint64_t least = graph->old ? 0 : view->total.weight / 10000;
    return tree_init(tree, view,
                     &(struct tree_options){.by_thread = graph->by_thread,
                                            .by_thread_name = graph->old != NULL,
                                            .reverse = graph->reverse,
                                            .merge_namesakes = true,
                                            .least_weight = least});
}

static struct error *match_old_nodes(struct page *page)
{
    TRY(vec_push(&page->old_of_node, 0));
    for (uint32_t id = 1; id < page->tree.nodes.len; id++) {
        const struct node *node = &page->tree.nodes.at[id];
        TRY(vec_push(
            &page->old_of_node,
            tree_child_like(&page->old_tree, page->old_of_node.at[node->parent], &page->tree, id)));
    }
    return NULL;
}

static void add_lines(struct page *page, const char *prefix, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        buffer_add_text(&page->lines, prefix);
        buffer_add(&page->lines, lines, (size_t)(end - lines));
        buffer_add(&page->lines, "", 1);
    }
}

static struct error *describe_coverage(struct page *page)
{
    const struct view *view = page->graph->view;
    CLEANUP(count_table_deinit) struct count_table counts = {0};
    AUTO_BUFFER struct buffer text = {0};
    TRY(count_table_init(&counts, view->profile, view));
    coverage_describe(&counts, view, &text);
    if (text.len) {
        text_escape(&page->lines, buffer_text(&text), "");
        buffer_add(&page->lines, "", 1);
    }
    return buffer_check(&text);
}

/* Widths are the new recording's, so the old one's vanished stacks have no frame to show them. */
static struct error *describe_old(struct page *page)
{
    const struct view *old = page->graph->old;
    AUTO_BUFFER struct buffer text = {0};
    TRY(summarize_view(old, &text));
    uint64_t gone = old->total.weight;
    vec_for_each (id, &page->old_of_node)
        gone -= *id == NO_ID ? 0 : page->old_tree.nodes.at[*id].self.weight;
    if (gone)
        buffer_printf(&text, "%.2f%% of it was in stacks that no longer occur, and are not drawn\n",
                      share_of(gone, old->total.weight));
    add_lines(page, "Old: ", buffer_text(&text));
    return buffer_check(&text);
}

/* A long title loses its middle, since its end says whether the recording was finished. */
static void set_title(struct page *page, const char *title)
{
    enum { HEAD = 80, TAIL = 40 };
    size_t width = text_width(title);
    if (width > HEAD + 1 + TAIL) {
        buffer_add(&page->title, title, text_fit(title, HEAD));
        buffer_add_text(&page->title, "…");
        title += text_fit(title, width - TAIL);
    }
    buffer_add_text(&page->title, title);
}

static struct error *make_heading(struct page *page)
{
    const struct flamegraph *graph = page->graph;
    AUTO_BUFFER struct buffer text = {0}, title = {0};
    TRY(summarize_view(graph->view, &text));
    const char *lines = buffer_text(&text);
    if (graph->title) {
        text_escape(&title, graph->title, "");
    } else {
        size_t size = strcspn(lines, "\n");
        buffer_add(&title, lines, size);
        lines += size + (lines[size] != '\0');
    }
    set_title(page, buffer_text(&title));
    add_lines(page, "", lines);
    TRY(describe_coverage(page));
    if (graph->weightings && graph->weightings->left_out)
        add_lines(page, "",
                  "A recording this large has shares of elapsed time only with --latency\n");
    if (graph->old)
        TRY(describe_old(page));
    TRY(buffer_check(&text));
    TRY(buffer_check(&title));
    TRY(buffer_check(&page->title));
    return buffer_check(&page->lines);
}

struct error *page_init(struct page *page, const struct flamegraph *graph, enum page_kind kind)
{
    *page = (struct page){.graph = graph, .kind = kind};
    if (kind == PAGE_SVG || graph->old)
        TRY(make_tree(graph, graph->view, &page->tree));
    if (graph->old) {
        TRY(make_tree(graph, graph->old, &page->old_tree));
        TRY(match_old_nodes(page));
        TRY(diff_init_rows(&page->diff, graph->old, graph->view));
    }
    return make_heading(page);
}

void page_deinit(struct page *page)
{
    tree_deinit(&page->tree);
    tree_deinit(&page->old_tree);
    vec_free(&page->old_of_node);
    diff_deinit(&page->diff);
    buffer_deinit(&page->title);
    buffer_deinit(&page->lines);
}

const char *page_next_line(const struct page *page, const char *line)
{
    const char *first = (const char *)page->lines.at;
    size_t at = line ? (size_t)(line - first) + strlen(line) + 1 : 0;
    return at < page->lines.len ? first + at : NULL;
}

void put_markup_text(FILE *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size && text[i]; i++) {
        if (text[i] == '<' || text[i] == '>' || text[i] == '&')
            fputs_unlocked(text[i] == '<' ? "&lt;" : text[i] == '>' ? "&gt;" : "&amp;", out);
        else
            putc_unlocked(text[i], out);
    }
}

/* In columns, since there may be 100,000 threads. */
static struct error *put_thread_counts(const struct count_table *counts, struct json *json)
{
    AUTO_BUFFER struct buffer column = {0};
    const struct {
        const struct count_row *at;
        size_t len;
    } rows = {counts->threads ? counts->rows.at + counts->cpus : NULL, counts->threads};
    PUT_COLUMN(json, "threadIds", &column, row, &rows, row->id);
    json_begin_array(json, "statuses");
    for (enum count_status status = 0; status <= COUNT_UNAVAILABLE; status++)
        json_string(json, NULL, count_status_name(status));
    json_end_array(json);
    json_begin_array(json, "columns");
    for (size_t id = 0; id < counts->profile->events.len; id++) {
        const struct event *event = &counts->profile->events.at[id];
        if (!(event->flags & EVENT_COUNTED))
            continue;
        json_begin_object(json, NULL);
        json_string(json, "event", profile_string(counts->profile, event->name));
        PUT_COLUMN(json, "value", &column, row, &rows, row->cells[id].value);
        PUT_COLUMN(json, "status", &column, row, &rows,
                   row->cells[id].present ? row->cells[id].status : COUNT_UNAVAILABLE);
        json_end_object(json);
    }
    json_end_array(json);
    return buffer_check(&column);
}

static struct error *put_count_table(const struct view *view, struct json *json)
{
    CLEANUP(count_table_deinit) struct count_table counts = {0};
    TRY(count_table_init(&counts, view->profile, view));
    json_begin_object(json, "countTable");
    TRY(put_thread_counts(&counts, json));
    json_begin_array(json, "cpus");
    for (size_t i = 0; i < counts.cpus; i++) {
        json_begin_object(json, NULL);
        count_row_json(&counts, &counts.rows.at[i], json);
        json_end_object(json);
    }
    json_end_array(json);
    if (count_table_remainder(&counts))
        count_cells_json(&counts, count_table_remainder(&counts), "remainder", json);
    count_cells_json(&counts, &counts.total, "totals", json);
    if (counts.unbalanced)
        json_bool(json, "unbalanced", true);
    json_begin_array(json, "clocks");
    vec_for_each (event, &view->profile->events) {
        if (event->unit == UNIT_NANOSECONDS)
            json_string(json, NULL, profile_string(view->profile, event->name));
    }
    json_end_array(json);
    json_end_object(json);
    return NULL;
}

/* Both sides have slots of one width, so that a selection means the same time in each. */
static struct error *put_sides(const struct page *page, struct json *json)
{
    const struct flamegraph *graph = page->graph;
    struct time_axis axis = time_axis_of(graph->view);
    if (page->kind == PAGE_HTML)
        TRY(flamegraph_threading_json(graph, &axis, json));
    if (!graph->old)
        return flamegraph_stacks_json(graph->view, &axis, NULL, "stacks", json);
    struct time_axis old_axis = time_axis_of(graph->old);
    axis.slot_width = old_axis.slot_width = MAX(axis.slot_width, old_axis.slot_width);
    const id_vec *rows = page->diff.row_of_routine;
    TRY(flamegraph_stacks_json(graph->view, &axis, &rows[SIDE_NEW], "stacks", json));
    return flamegraph_stacks_json(graph->old, &old_axis, &rows[SIDE_OLD], "old", json);
}

static struct error *put_data(struct page *page, FILE *out)
{
    const struct flamegraph *graph = page->graph;
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_string(&json, "title", buffer_text(&page->title));
    json_begin_array(&json, "lines");
    for (const char *line = NULL; (line = page_next_line(page, line));)
        json_string(&json, NULL, line);
    json_end_array(&json);
    json_bool(&json, "byThread", graph->by_thread);
    json_bool(&json, "reverse", graph->reverse);
    paint_json(graph->old, &json);
    TRY(put_sides(page, &json));
    if (page->kind == PAGE_HTML)
        TRY(put_count_table(graph->view, &json));
    json_end_object(&json);
    return NULL;
}

/* libxml2 refuses a text node of more than 10 MB, so empty comments break the data up. */
static ssize_t write_markup_text(void *out, const char *text, size_t size)
{
    size_t before = 0;
    while (before < size && (uint8_t)text[before] >= 0x80) /* not inside a character */
        before++;
    put_markup_text(out, text, before);
    fputs(before < size ? "<!---->" : "", out);
    put_markup_text(out, text + before, size - before);
    return (ssize_t)size;
}

/* JSON is safe as it stands in an HTML script element, but XML parses what its elements hold. */
static struct error *put_data_in_xml(struct page *page, FILE *out)
{
    CLEANUP(close_stream)
    FILE *escaping = fopencookie(out, "w", (cookie_io_functions_t){.write = write_markup_text});
    TRY_ALLOC(escaping);
    return put_data(page, escaping);
}

struct error *page_put_program(struct page *page, FILE *out)
{
    bool html = page->kind == PAGE_HTML;
    const char *open = html ? "" : "<![CDATA[", *close = html ? "" : "]]>";
    fprintf(out, "<style>%s\n", open);
    assets_put_style(html, out);
    fprintf(out, "%s</style>\n<script id=\"data\" type=\"application/json\">", close);
    TRY(html ? put_data(page, out) : put_data_in_xml(page, out));
    fprintf(out, "</script>\n<script>%s\n", open);
    assets_put_script(html, out);
    fprintf(out, "%s</script>\n", close);
    return NULL;
}
