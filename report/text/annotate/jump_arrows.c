#include "report/text/annotate/jump_arrows.h"

enum { UP = 1, DOWN = 2, RIGHT = 4, LEFT = 8 };

/* The rows from `first` to `last` hold a target and all that jumps to it. */
struct span {
    uint32_t target, first, last;
};

typedef VEC(struct span) span_vec;

static struct error *find_spans(struct jump_arrows *arrows,
                                const struct annotated_function *function, span_vec *spans)
{
    CLEANUP(id_map_deinit) struct id_map place_of = {0};
    CLEANUP(id_map_deinit) struct id_map span_at = {0};
    for (uint32_t i = 0; i < function->instructions.len; i++)
        TRY(id_map_put(&place_of, function->instructions.at[i].address, i));
    for (uint32_t i = 0; i < function->instructions.len; i++) {
        uint64_t address = function->instructions.at[i].jumps_to;
        uint32_t target = address ? id_map_get(&place_of, address) : NO_ID;
        TRY(vec_push(&arrows->rows, (struct jump_row){.target = target}));
        if (target == NO_ID)
            continue;
        struct span *span;
        TRY(id_map_item(&span_at, spans, target, &span, (struct span){target, target, target}));
        span->first = MIN(span->first, i);
        span->last = MAX(span->last, i);
    }
    return NULL;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return COMPARE(pair_key(a->last - a->first, a->target),
                   pair_key(b->last - b->first, b->target));
}

static bool is_free(const struct jump_arrows *arrows, const struct span *span, size_t lane)
{
    for (size_t at = span->first; at <= span->last; at++) {
        if (arrows->rows.at[at].lanes[lane] & (UP | DOWN))
            return false;
    }
    return true;
}

/* Lane 0 is next to the instructions. */
static void draw_span(struct jump_arrows *arrows, const struct span *span, size_t lane)
{
    arrows->width = MAX(arrows->width, lane + 1);
    for (size_t at = span->first; at <= span->last; at++) {
        struct jump_row *row = &arrows->rows.at[at];
        row->lanes[lane] |= (at > span->first ? UP : 0) | (at < span->last ? DOWN : 0);
        if (at != span->target && row->target != span->target)
            continue;
        row->is_drawn |= row->target == span->target;
        row->lanes[lane] |= RIGHT;
        for (size_t inner = 0; inner < lane; inner++)
            row->lanes[inner] |= LEFT | RIGHT;
    }
}

struct error *jump_arrows_init(struct jump_arrows *arrows,
                               const struct annotated_function *function)
{
    AUTO_VEC span_vec spans = {0};
    *arrows = (struct jump_arrows){0};
    TRY(find_spans(arrows, function, &spans));
    vec_sort(&spans, compare_spans);
    arrows->any = spans.len;
    vec_for_each (span, &spans) {
        size_t lane = 0;
        while (lane < JUMP_LANES && !is_free(arrows, span, lane))
            lane++;
        arrows->rows.at[span->target].is_target = true;
        if (lane < JUMP_LANES)
            draw_span(arrows, span, lane);
    }
    return NULL;
}

void jump_arrows_deinit(struct jump_arrows *arrows)
{
    vec_free(&arrows->rows);
}

struct short_text jump_arrows_at(const struct jump_arrows *arrows, size_t instruction)
{
    static const char *const shapes[] = {" ", "│", "│", "│", "─", "╰", "╭", "├",
                                         "─", "┴", "┬", "┼", "─", "┴", "┬", "┼"};
    const struct jump_row *row = &arrows->rows.at[instruction];
    struct short_text margin = {""};
    char *end = margin.text;
    if (!arrows->any)
        return margin;
    for (size_t lane = arrows->width; lane-- > 0;)
        end = stpcpy(end, shapes[row->lanes[lane]]);
    stpcpy(end, row->is_target              ? "▸ "
                : row->is_drawn             ? "─ "
                : row->target == NO_ID      ? "  "
                : row->target > instruction ? "↓ "
                                            : "↑ ");
    return margin;
}
