#include "report/terminal/display/pen.h"

#include "base/text.h"
#include "report/text/fit_name.h"
#include "report/text/width.h"

struct pen pen_at(struct terminal *terminal, struct area area, int row)
{
    bool inside = row >= 0 && row < area.rows;
    return (struct pen){.terminal = terminal,
                        .row = area.top + row,
                        .column = area.left,
                        .end = area.left + (inside ? area.columns : 0)};
}

static void put(struct pen *pen, struct ink ink, int end, const char *escaped)
{
    end = MIN(end, pen->end);
    ink.selected |= pen->selected;
    if (pen->column >= end)
        return;
    bool cut = text_width(escaped) > (size_t)(end - pen->column);
    pen->column = terminal_put(pen->terminal, pen->row, pen->column, end - cut, ink, escaped);
    if (cut)
        pen->column = terminal_put(pen->terminal, pen->row, pen->column, end, ink, "…");
}

void pen_fill(struct pen *pen, struct ink ink, int column, const char *character)
{
    ink.selected |= pen->selected;
    for (; pen->column < MIN(column, pen->end); pen->column++)
        terminal_put(pen->terminal, pen->row, pen->column, pen->end, ink, character);
}

PRINTF(2, 0) static void format_escaped(struct buffer *out, const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer raw = {0};
    buffer_vprintf(&raw, format, arguments);
    text_escape(out, buffer_text(&raw), "");
}

void pen_text(struct pen *pen, enum style style, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    format_escaped(&text, format, arguments);
    va_end(arguments);
    put(pen, (struct ink){style}, pen->end, buffer_text(&text));
}

void pen_cell(struct pen *pen, enum style style, int width, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    format_escaped(&text, format, arguments);
    va_end(arguments);
    int end = pen->column + abs(width);
    if (width > 0)
        pen_skip(pen, end - (int)text_width(buffer_text(&text)));
    put(pen, (struct ink){style}, width > 0 ? pen->end : end, buffer_text(&text));
    pen_skip(pen, MAX(end, pen->column) + 1);
}

void pen_name(struct pen *pen, struct ink ink, int width, const char *name)
{
    AUTO_BUFFER struct buffer escaped = {0};
    AUTO_BUFFER struct buffer fitted = {0};
    width = MIN(width, pen_room(pen));
    if (width <= 0)
        return;
    text_escape(&escaped, name, "");
    fit_name(buffer_text(&escaped), (size_t)width, &fitted);
    put(pen, ink, pen->column + width, buffer_text(&fitted));
}

void pen_share(struct pen *pen, double percent)
{
    pen_cell(pen, percent > 0 ? style_of_share(percent) : STYLE_DIM, SHARE_WIDTH, "%.2f%%",
             percent);
}

void pen_bar(struct pen *pen, int width, double solid, double shaded)
{
    int end = pen->column + width;
    struct bar bar = bar_of(solid, shaded, (size_t)width);
    struct ink ink = {style_of_share(solid)};
    /* In reverse, a bar would show the part that it does not have. */
    bool selected = pen->selected;
    pen->selected = false;
    int start = pen->column;
    pen_fill(pen, ink, start + (int)bar.blocks, "█");
    put(pen, ink, end, bar.part);
    pen_fill(pen, (struct ink){STYLE_DIM}, start + (int)bar.shaded_to, "░");
    pen_skip(pen, end);
    pen->selected = selected;
    pen_skip(pen, end + 1);
}
