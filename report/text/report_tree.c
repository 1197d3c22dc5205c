/* The call tree as text. Only a fork indents, so a deep tree stays narrow. */
#include "report/text/folding.h"
#include "report/text/report.h"

struct printer {
    const struct report *report;
    const struct screen *screen;
    const struct node *nodes;
    double limit;
    struct table table;
    flag_vec open;     /* for each fork above: whether more of its branches follow */
    id_vec level_at;   /* by depth: how many forks are above a node's children */
    struct buffer art; /* what goes before a name */
    VEC(struct chain_link)
    chain; /* the frames that only pass the present cost on, outermost first */
    bool hid_some;
};

static void printer_deinit(struct printer *printer)
{
    table_deinit(&printer->table);
    vec_free(&printer->open);
    vec_free(&printer->chain);
    vec_free(&printer->level_at);
    buffer_deinit(&printer->art);
}

static bool is_shown(const struct printer *printer, uint32_t id)
{
    return id != NO_ID && share_of(printer->nodes[id].total.weight,
                                   printer->report->view->total.weight) >= printer->limit;
}

/* Siblings go heaviest first, so the shown ones come before the rest. */
static bool forks(const struct printer *printer, uint32_t id)
{
    uint32_t first = printer->nodes[id].first_child;
    return first != NO_ID && is_shown(printer, printer->nodes[first].next_sibling);
}

static size_t run_length(const struct printer *printer, uint32_t id)
{
    size_t length = 0;
    for (const struct node *top = &printer->nodes[id], *node = top;; length++) {
        if (!is_shown(printer, node->first_child) ||
            forks(printer, (uint32_t)(node - printer->nodes)))
            return length;
        node = &printer->nodes[node->first_child];
        if (share_of(top->total.weight - node->total.weight, printer->report->view->total.weight) >=
            printer->limit)
            return length;
    }
}

static void draw_art(struct printer *printer, bool branch)
{
    const flag_vec *open = &printer->open;
    size_t width = printer->screen->width, most = width ? MAX(width, 60) / 2 - 20 : 60;
    size_t first = open->len > most ? open->len - most : 0;
    printer->art.len = 0;
    if (first)
        buffer_printf(&printer->art, "+%zu ", first);
    for (size_t i = first; i < open->len; i++) {
        if (branch && i + 1 == open->len)
            buffer_add_text(&printer->art, open->at[i] ? "├ " : "└ ");
        else
            buffer_add_text(&printer->art, open->at[i] ? "│ " : "  ");
    }
}

static void add_columns(struct printer *printer)
{
    const struct report_options *options = printer->report->options;
    struct table *table = &printer->table;
    bool down = options->tree.direction == TREE_CALLER;
    table_column(table, ALIGN_RIGHT, options->tree.fractal ? "Part" : down ? "Total" : "Share");
    if (down)
        table_column(table, ALIGN_RIGHT, "Self");
    if (options->show_samples)
        table_column(table, ALIGN_RIGHT, "Samples");
    if (printer->screen->separator) {
        table_column(table, ALIGN_RIGHT, "Depth");
        table_column(table, ALIGN_LEFT, "Function");
        return;
    }
    if (printer->screen->width >= 100)
        table_column(table, ALIGN_BAR, "%s", "");
    table_column(table, ALIGN_LEFT, "Function, then %s", down ? "what it calls" : "its callers");
}

/* What tells a function from a namesake beside it: its source file, or else its object. */
static const char *origin_of(const struct printer *printer, const struct node *node)
{
    if (!node->has_namesake)
        return "";
    const struct routine *routine = &printer->report->view->graph->routines.at[node->routine];
    return *routine->place ? routine->place : routine->object;
}

static void add_node(struct printer *printer, const struct node *node)
{
    const struct report_options *options = printer->report->options;
    struct table *table = &printer->table;
    uint64_t whole = printer->report->view->total.weight, weight = node->total.weight;
    bool down = options->tree.direction == TREE_CALLER;
    table_share(table,
                share_of(weight, options->tree.fractal ? printer->nodes[node->parent].total.weight
                                                       : whole));
    if (down && (!cost_is_empty(&node->self) || printer->screen->separator))
        table_share(table, share_of(node->self.weight, whole));
    else if (down)
        table_blanks(table, 1);
    if (options->show_samples)
        table_cell(table, "%s", text_count(node->total.samples).text);
    if (printer->screen->separator) {
        table_cell(table, "%u", node->depth - 1);
        table_cell(table, "%s", node->name);
        return;
    }
    if (printer->screen->width >= 100)
        table_bar(table, share_of(down ? node->self.weight : weight, whole),
                  share_of(weight, whole));
    const char *origin = origin_of(printer, node);
    table_cell(table, "%s%s%s%s%s%s%s", buffer_text(&printer->art), node->name, *origin ? " (" : "",
               origin, *origin ? ")" : "", node->inlined > weight / 2 ? " (inlined)" : "",
               node->inferred > weight / 2    ? " (inferred)"
               : node->tail_call > weight / 2 ? " (tail call)"
                                              : "");
    table_name_from(table, printer->art.len);
    table_dim_start(table, printer->art.len);
    if (node->kind == NODE_THREAD || (!down && node->depth == 1U + options->threads))
        table_style(table, STYLE_BOLD);
    else if (node->kind == NODE_CUT || node->kernel > weight / 2)
        table_style(table, node->kind == NODE_CUT ? STYLE_YELLOW : STYLE_CYAN);
}

/* Places a node under its parent, and returns whether it starts a branch. */
static struct error *place(struct printer *printer, const struct node *node, bool *branch)
{
    TRY(vec_extend(&printer->level_at, node->depth + 1, 0));
    printer->open.len = printer->level_at.at[node->depth - 1];
    *branch = node->parent && forks(printer, node->parent);
    if (*branch)
        TRY(vec_push(&printer->open, is_shown(printer, node->next_sibling)));
    printer->level_at.at[node->depth] = (uint32_t)printer->open.len;
    return NULL;
}

static bool goes_down(const struct printer *printer)
{
    return printer->report->options->tree.direction == TREE_CALLER;
}

/* In the order of printing. */
static struct chain_link *link_at(const struct printer *printer, size_t place)
{
    return &printer->chain.at[goes_down(printer) ? place : printer->chain.len - 1 - place];
}

static struct error *start_chain(struct printer *printer, uint32_t id)
{
    bool whole = printer->screen->separator || !printer->limit;
    printer->chain.len = 0;
    TRY(vec_extend(&printer->chain, whole ? 1 : run_length(printer, id) + 1, 0));
    for (size_t place = 0; place < printer->chain.len; place++, id = printer->nodes[id].first_child)
        link_at(printer, place)->node = &printer->nodes[id];
    fold_chain(printer->report->view->graph, printer->chain.at, printer->chain.len);
    return NULL;
}

/* The first frame of a fold stands for all of it. */
static void add_fold(struct printer *printer, size_t place)
{
    static const char *const kinds[] = {
        [FOLD_START_UP] = "start-up ", [FOLD_KERNEL] = "kernel ", [FOLD_OUTER] = ""};
    struct table *table = &printer->table;
    enum fold fold = link_at(printer, place)->fold;
    if (place && link_at(printer, place - 1)->fold == fold)
        return;
    size_t end = place;
    while (end < printer->chain.len && link_at(printer, end)->fold == fold)
        end++;
    table_blanks(table, table->columns.len - 1);
    table_cell(table, "%s… %zu %sframes", buffer_text(&printer->art), end - place, kinds[fold]);
    table_style(table, STYLE_DIM);
    printer->hid_some = true;
}

static struct error *add_nodes(struct printer *printer)
{
    const struct tree *tree = &printer->report->tree;
    struct table *table = &printer->table;
    size_t next = 0; /* in the chain */
    for (uint32_t id = tree_next(tree, 0, true); id != NO_ID;
         id = tree_next(tree, id, is_shown(printer, id))) {
        const struct node *node = &printer->nodes[id];
        printer->hid_some |= !is_shown(printer, id);
        if (!is_shown(printer, id))
            continue;
        bool branch;
        TRY(place(printer, node, &branch));
        if (next == printer->chain.len) {
            TRY(start_chain(printer, id));
            next = 0;
        }
        draw_art(printer, branch);
        if (!node->parent && id != printer->nodes[0].first_child && !printer->screen->separator)
            table_blanks(table, table->columns.len);
        if (link_at(printer, next)->fold)
            add_fold(printer, next);
        else
            add_node(printer, node);
        next++;
    }
    return buffer_check(&printer->art);
}

struct error *report_tree(const struct report *report, const struct screen *screen)
{
    CLEANUP(printer_deinit)
    struct printer printer = {report, screen, report->tree.nodes.at, report->tree_limit};
    add_columns(&printer);
    TRY(add_nodes(&printer));
    TRY(table_print(&printer.table, screen));
    if (!printer.hid_some)
        return NULL;
    return screen_footnote(screen, "Left out: what costs under %g%%. --percent-limit 0 shows all.",
                           printer.limit);
}
