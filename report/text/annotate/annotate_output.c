#include "report/text/annotate/annotate_output.h"
#include "base/json.h"
#include "report/text/annotate/jump_arrows.h"

#include <inttypes.h>

static uint64_t weight_of(const struct split_cost *cost)
{
    return cost->self.weight + cost->calls.weight;
}

static uint64_t samples_of(const struct split_cost *cost)
{
    return cost->self.samples + cost->calls.samples;
}

struct page {
    const struct annotation *annotation;
    const struct annotated_function *function;
    const struct screen *screen;
};

static void add_cost_columns(struct table *table, const struct page *page)
{
    table_column(table, ALIGN_RIGHT, "Self");
    if (!cost_is_empty(&page->function->cost.calls))
        table_column(table, ALIGN_RIGHT, "Calls");
    if (page->annotation->options->show_samples)
        table_column(table, ALIGN_RIGHT, "Samples");
}

static void add_part(struct table *table, const struct page *page, const struct cost *cost,
                     bool dim)
{
    if (cost_is_empty(cost)) {
        table_blanks(table, 1);
        return;
    }
    double share = share_of(cost->weight, weight_of(&page->function->cost));
    if (!dim) {
        table_share(table, share);
        return;
    }
    table_cell(table, "(%.2f)", share);
    table_style(table, STYLE_DIM);
}

static void add_cost(struct table *table, const struct page *page, const struct split_cost *cost,
                     bool dim)
{
    add_part(table, page, &cost->self, dim);
    if (!cost_is_empty(&page->function->cost.calls))
        add_part(table, page, &cost->calls, dim);
    if (page->annotation->options->show_samples)
        table_cell(table, "%s", samples_of(cost) ? text_count(samples_of(cost)).text : "");
}

/* Starts a row that has only its last cell, which the caller adds. */
static void start_comment(struct table *table)
{
    table_blanks(table, table->columns.len - 1);
}

static void add_gap(struct table *table)
{
    start_comment(table);
    table_cell(table, "…");
    table_style(table, STYLE_DIM);
}

static void add_inlined_line(struct table *table, const struct annotated_line *line)
{
    const char *text = line->text ? line->text + strspn(line->text, " ") : "";
    table_blanks(table, 1);
    table_cell(table, "  ↳ %s, %s:%u%s%s", line->inlined,
               *line->file ? base_name(line->file) : "??", line->line, *text ? ":  " : "", text);
    table_style(table, STYLE_CYAN);
}

static struct error *print_lines(const struct page *page)
{
    const struct annotated_function *function = page->function;
    if (function->lines.len == 1 && !*function->lines.at[0].file)
        return screen_paragraph(page->screen,
                                "It has no line information: build it with -g (Go: without "
                                "-w), or install its debug package.");
    CLEANUP(table_deinit) struct table table = {0};
    add_cost_columns(&table, page);
    table_column(&table, ALIGN_RIGHT, "Line");
    table_column(&table, ALIGN_LEFT, "%s",
                 *function->lines.at[0].file ? base_name(function->lines.at[0].file) : "??");
    const struct annotated_line *previous = NULL;
    vec_for_each (line, &function->lines) {
        if (previous && !line->inlined && line->file != previous->file) {
            start_comment(&table);
            table_cell(&table, "%s", base_name(line->file));
            table_style(&table, STYLE_BOLD);
        } else if (previous && !line->inlined && line->text && line->line > previous->line + 1) {
            add_gap(&table);
        }
        add_cost(&table, page, &line->cost, line->inlined);
        if (line->inlined) {
            add_inlined_line(&table, line);
            continue;
        }
        table_cell(&table, "%u", line->line);
        table_style(&table, STYLE_DIM);
        table_cell(&table, "%s",
                   !line->line  ? "(code to which the compiler gave no line)"
                   : line->text ? line->text
                                : "");
        table_style(&table, weight_of(&line->cost) ? STYLE_PLAIN : STYLE_DIM);
        previous = line;
    }
    fputc('\n', page->screen->out);
    return table_print(&table, page->screen);
}

/* Of a long function, only the neighbours of sampled instructions are shown. */
static bool is_shown(const struct page *page, size_t at)
{
    enum { SHORT_FUNCTION = 80, CONTEXT = 4 };
    const struct annotated_function *function = page->function;
    size_t end = MIN(at + CONTEXT + 1, function->instructions.len);
    for (size_t i = at - MIN(at, CONTEXT); i < end; i++) {
        if (weight_of(&function->instructions.at[i].cost))
            return true;
    }
    return page->annotation->options->all || function->instructions.len <= SHORT_FUNCTION;
}

static void add_origin(struct table *table, const struct annotated_instruction *instruction,
                       const struct annotated_instruction *previous)
{
    if (!*instruction->file ||
        (previous && previous->line == instruction->line &&
         previous->inlined == instruction->inlined && !strcmp(previous->file, instruction->file))) {
        table_blanks(table, 1);
        return;
    }
    table_cell(table, instruction->inlined ? "%s:%u  %s" : "%s:%u", base_name(instruction->file),
               instruction->line, instruction->inlined);
    table_style(table, instruction->inlined ? STYLE_CYAN : STYLE_DIM);
}

static struct error *print_instructions(const struct page *page)
{
    const struct annotated_function *function = page->function;
    CLEANUP(table_deinit) struct table table = {0};
    add_cost_columns(&table, page);
    table_column(&table, ALIGN_RIGHT, "Address");
    table_column(&table, ALIGN_LEFT, "Instruction");
    table_column(&table, ALIGN_LEFT, "From");
    CLEANUP(jump_arrows_deinit) struct jump_arrows arrows = {0};
    TRY(jump_arrows_init(&arrows, function));
    const struct annotated_instruction *previous = NULL;
    size_t hidden = 0;
    vec_for_each (instruction, &function->instructions) {
        if (!is_shown(page, (size_t)(instruction - function->instructions.at))) {
            hidden++;
            continue;
        }
        bool moved = instruction->host != (previous ? previous->host : NULL);
        if (moved || (previous && (previous + 1 != instruction || !instruction->follows))) {
            table_blanks(&table, table.columns.len - 2);
            table_cell(&table, moved && instruction->host ? "inlined in %s:" : "…",
                       instruction->host);
            table_style(&table, STYLE_DIM);
            table_blanks(&table, 1);
            previous = NULL;
        }
        add_cost(&table, page, &instruction->cost, false);
        table_cell(&table, "%" PRIx64, instruction->address);
        table_style(&table, STYLE_DIM);
        struct short_text margin =
            jump_arrows_at(&arrows, (size_t)(instruction - function->instructions.at));
        table_cell(&table, "%s%s", margin.text, instruction->text);
        table_dim_start(&table, strlen(margin.text));
        add_origin(&table, instruction, previous);
        previous = instruction;
    }
    fputc('\n', page->screen->out);
    TRY(table_print(&table, page->screen));
    if (!hidden)
        return NULL;
    return screen_footnote(page->screen,
                           "Left out: %s instructions far from any sample. --all shows them.",
                           text_count(hidden).text);
}

static struct error *print_function(const struct page *page)
{
    const struct view *view = page->annotation->view;
    const struct annotated_function *function = page->function;
    const struct split_cost *cost = &function->cost;
    TRY(screen_styled_line(page->screen, STYLE_BOLD, "%s  (%s)", function->routine->label,
                           function->routine->object));
    bool of_time = view_event_is(view, EVENT_WAITS);
    TRY(screen_paragraph(
        page->screen,
        "%.2f%% of %s in all, %.2f%% in its own and inlined code. Shares below "
        "are of its %s%s.",
        share_of(weight_of(cost), view->total.weight), view_event_name(view),
        share_of(cost->self.weight, view->total.weight),
        (of_time ? text_duration(weight_of(cost)) : text_count(samples_of(cost))).text,
        of_time                 ? ""
        : samples_of(cost) == 1 ? " sample"
                                : " samples"));
    if (function->stale_source)
        TRY(screen_paragraph(page->screen,
                             "Warning: %s is newer than the program, so its lines may have moved.",
                             function->stale_source));
    TRY(print_lines(page));
    return function->instructions.len ? print_instructions(page) : NULL;
}

struct error *annotation_text(const struct annotation *annotation, const struct screen *screen)
{
    bool any_instructions = false;
    vec_for_each (function, &annotation->functions) {
        TRY(print_function(&(struct page){annotation, function, screen}));
        fputc('\n', screen->out);
        any_instructions |= function->instructions.len && samples_of(&function->cost);
    }
    if (!annotation->options->pattern)
        TRY(screen_footnote(
            screen,
            "These have the most cost of their own. `prof annotate FUNCTION` shows any other."));
    if (!any_instructions)
        return NULL;
    return screen_footnote(screen, "Samples skid: a cost often shows on the instruction after the "
                                   "slow one, or a few later.");
}

static void write_cost(const struct split_cost *cost, uint64_t whole, struct json *json)
{
    json_number(json, "self", share_of(cost->self.weight, whole));
    json_number(json, "calls", share_of(cost->calls.weight, whole));
    json_uint(json, "samples", samples_of(cost));
}

static void write_origin(const char *file, uint32_t line, const char *inlined, const char *text,
                         struct json *json)
{
    json_string(json, "file", file);
    json_uint(json, "line", line);
    if (inlined)
        json_string(json, "inlined", inlined);
    if (text && *text)
        json_string(json, "text", text);
}

static void write_function(const struct annotated_function *function, const struct view *view,
                           struct json *json)
{
    uint64_t whole = weight_of(&function->cost);
    json_string(json, "sym", function->routine->name);
    json_string(json, "dso", function->routine->object);
    write_cost(&function->cost, view->total.weight, json);
    json_bool(json, "source_is_newer", function->stale_source);
    json_begin_array(json, "lines");
    vec_for_each (line, &function->lines) {
        if (!weight_of(&line->cost))
            continue;
        json_begin_object(json, NULL);
        write_origin(line->file, line->line, line->inlined, line->text, json);
        write_cost(&line->cost, whole, json);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "instructions");
    vec_for_each (instruction, &function->instructions) {
        char address[24];
        snprintf(address, sizeof(address), "0x%" PRIx64, instruction->address);
        json_begin_object(json, NULL);
        json_string(json, "address", address);
        write_origin(instruction->file, instruction->line, instruction->inlined, instruction->text,
                     json);
        write_cost(&instruction->cost, whole, json);
        json_end_object(json);
    }
    json_end_array(json);
}

void annotation_json(const struct annotation *annotation, FILE *out)
{
    struct json json = {out, .line_depth = 4};
    json_begin_object(&json, NULL);
    json_string(&json, "event", view_event_name(annotation->view));
    json_begin_array(&json, "functions");
    vec_for_each (function, &annotation->functions) {
        json_begin_object(&json, NULL);
        write_function(function, annotation->view, &json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}
