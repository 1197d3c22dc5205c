/* Writes one row of the terminal from left to right. All text is escaped, and is cut at the pen's
 * end. Without memory, it is left out. */
#pragma once

#include "report/terminal/display/terminal.h"

struct pen {
    struct terminal *terminal;
    int row, column, end;
    bool selected;
};

/* For the area's row `row`; below the area, it writes nothing. */
struct pen pen_at(struct terminal *terminal, struct area area, int row);

static inline int pen_room(const struct pen *pen)
{
    return MAX(pen->end - pen->column, 0);
}

PRINTF(3, 4) void pen_text(struct pen *pen, enum style style, const char *format, ...);
/* A column of `width` cells and a gap. Numbers go right and, with a negative width, names left. */
PRINTF(4, 5) void pen_cell(struct pen *pen, enum style style, int width, const char *format, ...);
/* A function's name in at most `width` cells, without its least telling parts if it is longer. */
void pen_name(struct pen *pen, struct ink ink, int width, const char *name);

enum { SHARE_WIDTH = 7 };

/* A column with "12.34%", coloured by its size. */
void pen_share(struct pen *pen, double percent);
/* A column as table_bar() draws it. */
void pen_bar(struct pen *pen, int width, double solid, double shaded);
/* Repeats a character up to a column. */
void pen_fill(struct pen *pen, struct ink ink, int column, const char *character);

static inline void pen_skip(struct pen *pen, int column)
{
    pen_fill(pen, (struct ink){0}, column, " ");
}
