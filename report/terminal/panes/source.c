/* `prof annotate`: one function by source line or by instruction, opened at its hottest. */
#include <inttypes.h>

#include "analysis/annotate/annotate.h"
#include "report/terminal/panes/list.h"
#include "report/text/annotate/jump_arrows.h"

struct source_pane {
    const struct scene *scene;
    struct symbolize_options symbols;
    struct annotate_options options;
    struct warnings warnings;
    struct annotation annotation;
    const struct annotated_function *function; /* NULL if there is nothing to show */
    struct jump_arrows arrows;
    struct list lists[2]; /* of lines and of instructions; a line's `kind` says which */
};

static const struct split_cost *cost_of(const struct source_pane *pane, const struct line *line)
{
    return line->kind ? &pane->function->instructions.at[line->item].cost
                      : &pane->function->lines.at[line->item].cost;
}

static uint64_t weight_of(const struct split_cost *cost)
{
    return cost->self.weight + cost->calls.weight;
}

static struct error *make_lists(struct source_pane *pane)
{
    const struct annotated_function *function = pane->function;
    uint32_t routine = (uint32_t)(function->routine - pane->scene->view->graph->routines.at);
    uint64_t key = 0;
    for (uint32_t i = 0; i < function->lines.len; i++) {
        const struct annotated_line *line = &function->lines.at[i];
        key =
            hash_mix(line->inlined ? key : hash_bytes(line->file, strlen(line->file)), line->line);
        if (*line->file || function->lines.len > 1)
            TRY(vec_push(&pane->lists[false].lines, (struct line){key, routine, i, false}));
    }
    for (uint32_t i = 0; i < function->instructions.len; i++)
        TRY(vec_push(&pane->lists[true].lines,
                     (struct line){function->instructions.at[i].address + 1, routine, i, true}));
    return jump_arrows_init(&pane->arrows, function);
}

static struct error *build(void *state, struct scene *scene)
{
    struct source_pane *pane = state;
    const char *name = scene->place.function;
    pane->scene = scene;
    pane->symbols = scene->options->symbols;
    pane->symbols.depth = DEBUG_ALL;
    pane->options = *scene->annotate;
    pane->options.symbols = &pane->symbols;
    pane->options.pattern = name;
    pane->options.all = true;
    if (!name)
        return NULL;
    struct error *error =
        annotation_init(&pane->annotation, scene->view, &pane->options, &pane->warnings);
    if (error && error->code != ERROR_NO_MEMORY) {
        error_destroy(error);
        return NULL;
    }
    TRY(error);
    /* Of namesakes, the one that the user was on. */
    pane->function = pane->annotation.functions.at;
    vec_for_each (function, &pane->annotation.functions) {
        if (scene->routine_keys.at[function->routine - scene->view->graph->routines.at] ==
            scene->place.function_key)
            pane->function = function;
    }
    return make_lists(pane);
}

static void deinit(void *state)
{
    struct source_pane *pane = state;
    annotation_deinit(&pane->annotation);
    warnings_deinit(&pane->warnings);
    jump_arrows_deinit(&pane->arrows);
    vec_free(&pane->lists[false].lines);
    vec_free(&pane->lists[true].lines);
}

static struct list *list_of(struct source_pane *pane)
{
    return &pane->lists[pane->scene->place.instructions || !pane->lists[false].lines.len];
}

/* An inlined part is not a line of its own. */
static uint64_t heat_of(const struct source_pane *pane, const struct line *line)
{
    bool is_part = !line->kind && pane->function->lines.at[line->item].inlined;
    return is_part ? 0 : weight_of(cost_of(pane, line));
}

/* Goes to the hottest line that comes after `last` in the order of heat, or with NULL of all. */
static void go_to_hot(struct source_pane *pane, struct position *position, const struct line *last)
{
    const struct list *list = list_of(pane);
    const struct line *next = NULL, *hottest = NULL;
    vec_for_each (line, &list->lines) {
        uint64_t heat = heat_of(pane, line);
        if (!hottest || heat > heat_of(pane, hottest))
            hottest = line;
        if (last && heat &&
            (heat < heat_of(pane, last) || (heat == heat_of(pane, last) && line > last)) &&
            (!next || heat > heat_of(pane, next)))
            next = line;
    }
    if (hottest)
        list_go_to(list, position, (size_t)((next ? next : hottest) - list->lines.at));
}

static void draw_part(const struct source_pane *pane, const struct cost *cost, bool dim,
                      struct pen *pen)
{
    double share = share_of(cost->weight, weight_of(&pane->function->cost));
    if (cost_is_empty(cost))
        pen_skip(pen, pen->column + SHARE_WIDTH + 1);
    else if (dim)
        pen_cell(pen, STYLE_DIM, SHARE_WIDTH, "(%.2f)", MIN(share, 99.99));
    else
        pen_share(pen, share);
}

static void draw_source(const struct source_pane *pane, const struct annotated_line *line,
                        struct pen *pen)
{
    enum { NUMBER_WIDTH = 5 };
    const char *text = line->text ? line->text : "";
    if (line->inlined) {
        pen_text(pen, STYLE_CYAN, "%*s   ↳ ", NUMBER_WIDTH, "");
        pen_name(pen, (struct ink){STYLE_CYAN}, pen_room(pen) / 2, line->inlined);
        pen_text(pen, STYLE_CYAN, ", %s:%u  %s", base_name(line->file), line->line,
                 text + strspn(text, " "));
        return;
    }
    pen_cell(pen, STYLE_DIM, NUMBER_WIDTH, "%u", line->line);
    if (line->text)
        pen_text(pen, scene_finds(pane->scene, text) ? STYLE_GREEN : STYLE_PLAIN, "%s", text);
    else
        pen_text(pen, STYLE_DIM, "%s", *line->file ? base_name(line->file) : "(no line)");
}

static void draw_instruction(const struct source_pane *pane, size_t at, struct pen *pen)
{
    enum { LEAST_WITH_ORIGIN = 70, ORIGIN_WIDTH = 24 };
    const struct annotated_instruction *instruction = &pane->function->instructions.at[at];
    pen_text(pen, STYLE_DIM, "%6" PRIx64 " %s", instruction->address,
             jump_arrows_at(&pane->arrows, at).text);
    bool has_origin = pen_room(pen) >= LEAST_WITH_ORIGIN;
    pen_cell(pen, scene_finds(pane->scene, instruction->text) ? STYLE_GREEN : STYLE_PLAIN,
             -(pen_room(pen) - (has_origin ? ORIGIN_WIDTH : 0)), "%s", instruction->text);
    if (*instruction->file && (!at || instruction[-1].line != instruction->line))
        pen_text(pen, instruction->inlined ? STYLE_CYAN : STYLE_DIM, "%s:%u",
                 base_name(instruction->file), instruction->line);
}

static void draw_line(void *state, const struct line *line, struct pen *pen)
{
    const struct source_pane *pane = state;
    bool inlined = !line->kind && pane->function->lines.at[line->item].inlined;
    draw_part(pane, &cost_of(pane, line)->self, inlined, pen);
    if (!cost_is_empty(&pane->function->cost.calls))
        draw_part(pane, &cost_of(pane, line)->calls, inlined, pen);
    if (!line->kind)
        draw_source(pane, &pane->function->lines.at[line->item], pen);
    else
        draw_instruction(pane, line->item, pen);
}

static void draw_origin(const struct source_pane *pane, const struct line *line, struct pen *pen)
{
    const struct annotated_function *function = pane->function;
    const char *file = line->kind ? function->instructions.at[line->item].file
                                  : function->lines.at[line->item].file;
    uint32_t number = line->kind ? function->instructions.at[line->item].line
                                 : function->lines.at[line->item].line;
    if (*file)
        pen_text(pen, STYLE_BOLD, "%s:%u  ", base_name(file), number);
    if (function->stale_source)
        pen_text(pen, STYLE_YELLOW, "The source is newer than the program: lines may have moved.");
    else if (pane->warnings.all.len)
        pen_text(pen, STYLE_YELLOW, "%s", pane->warnings.all.at[0].text);
    else if (!pane->lists[false].lines.len)
        pen_text(pen, STYLE_DIM, "No lines: build it with -g, or install its debug package.");
    else if (line->kind && function->instructions.at[line->item].inlined)
        pen_name(pen, (struct ink){STYLE_CYAN}, pen_room(pen),
                 function->instructions.at[line->item].inlined);
    else
        pen_text(pen, STYLE_DIM, "%.2f%% of all",
                 scene_share(pane->scene, weight_of(cost_of(pane, line))));
}

static struct error *draw(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area)
{
    struct source_pane *pane = state;
    struct pen pen = pen_at(terminal, area, 0);
    if (!pane->function) {
        pen_text(&pen, STYLE_DIM,
                 scene->place.function ? "The function has no samples here."
                                       : "Press a on a function.");
        return NULL;
    }
    const struct annotated_function *function = pane->function;
    pen_cell(&pen, STYLE_BOLD, SHARE_WIDTH, "Self");
    if (!cost_is_empty(&function->cost.calls))
        pen_cell(&pen, STYLE_BOLD, SHARE_WIDTH, "Calls");
    pen_text(&pen, STYLE_DIM, "of the %.2f%% in ", scene_share(scene, weight_of(&function->cost)));
    pen_name(&pen, (struct ink){STYLE_BOLD}, pen_room(&pen), function->routine->label);

    struct position *position = scene_position(scene);
    if (!position->key)
        go_to_hot(pane, position, NULL);
    list_draw(list_of(pane), position, true, terminal,
              (struct area){area.top + 1, area.left, area.rows - 2, area.columns}, draw_line, pane);
    pen = pen_at(terminal, area, area.rows - 1);
    if (list_line(list_of(pane), position))
        draw_origin(pane, list_line(list_of(pane), position), &pen);
    return NULL;
}

static bool belongs_to(const struct annotated_instruction *instruction,
                       const struct annotated_line *line)
{
    return instruction->line == line->line && strcmp(instruction->file, line->file) == 0;
}

/* Goes from a line to its hottest instruction, or back. */
static void switch_lists(struct source_pane *pane, struct scene *scene, const struct line *from)
{
    const struct annotated_function *function = pane->function;
    const struct line *best = NULL;
    scene->place.instructions = !from->kind;
    vec_for_each (line, &list_of(pane)->lines) {
        size_t instruction = (line->kind ? line : from)->item,
               source = (line->kind ? from : line)->item;
        if (line->kind != from->kind &&
            belongs_to(&function->instructions.at[instruction], &function->lines.at[source]) &&
            (!best || heat_of(pane, line) > heat_of(pane, best)))
            best = line;
    }
    *scene_position(scene) = (struct position){.key = best ? best->key : 0};
}

static struct error *follow(struct source_pane *pane, struct scene *scene, const struct line *line)
{
    size_t target = line->kind ? jump_arrows_target(&pane->arrows, line->item) : SIZE_MAX;
    const char *callee = line->kind ? pane->function->instructions.at[line->item].callee
                                    : pane->function->lines.at[line->item].inlined;
    if (callee && target == SIZE_MAX)
        return scene_annotate(scene, callee, 0);
    if (line->kind && target == SIZE_MAX)
        return NULL;
    TRY(scene_remember(scene));
    if (line->kind)
        list_go_to(list_of(pane), scene_position(scene), target);
    else
        switch_lists(pane, scene, line);
    return NULL;
}

static bool is_found(void *state, const struct line *line)
{
    const struct source_pane *pane = state;
    const char *text = line->kind ? pane->function->instructions.at[line->item].text
                                  : pane->function->lines.at[line->item].text;
    return text && scene_finds(pane->scene, text);
}

static struct error *press_key(void *state, struct scene *scene, struct press *press)
{
    struct source_pane *pane = state;
    struct position *position = scene_position(scene);
    list_press(list_of(pane), position, press);
    list_search(list_of(pane), scene, press, is_found, pane);
    list_go_to(list_of(pane), position, position->at);
    const struct line *line = list_line(list_of(pane), position);
    uint32_t key = press->key;
    if (!line || (key != PRESS_ENTER && key != 's' && key != 'H'))
        return NULL;
    press->key = PRESS_NONE;
    if (key == PRESS_ENTER)
        return follow(pane, scene, line);
    if (key == 's')
        switch_lists(pane, scene, line);
    else
        go_to_hot(pane, position, line);
    return NULL;
}

static struct selection selected(void *state, struct scene *scene)
{
    const struct line *line = list_line(list_of(state), scene_position(scene));
    return line ? (struct selection){line->routine} : NO_SELECTION;
}

const struct pane source_pane = {
    .title = "Source",
    .hints = "s lines/instructions  H next hottest  Enter follow  p rollup",
    .command = "annotate",
    .dependencies = ON_FUNCTION,
    .size = sizeof(struct source_pane),
    .build = build,
    .deinit = deinit,
    .draw = draw,
    .press = press_key,
    .selected = selected,
};
