/* Aligned text tables. Every cell is escaped, so names from the target stay text. If memory runs
 * out while a table is filled, printing it reports that. */
#pragma once

#include "base/buffer.h"

struct screen {
    FILE *out;
    size_t width; /* 0 if lines may be of any length */
    bool colour;
    bool as_rates;         /* counts are shown for each second */
    const char *separator; /* if set, tables are separated values */
    bool has_heading;      /* those go on from an earlier table, and get none */
};

/* Names go left and numbers right. A column of bars shows only on a screen that has a width. */
enum alignment { ALIGN_LEFT, ALIGN_RIGHT, ALIGN_BAR };

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_YELLOW,
    STYLE_GREEN,
    STYLE_CYAN,
};

enum style style_of_share(double percent);

/* Whole blocks, a part of one or "", and then shade up to a column. */
struct bar {
    size_t blocks;
    const char *part;
    size_t shaded_to;
};

/* Of two percentages, as table_bar() takes them. */
struct bar bar_of(double solid, double shaded, size_t width);

struct table_column {
    enum alignment alignment;
    size_t width;
    unsigned drop_rank;
    bool yields, dropped, hidden; /* the last in the part that is being printed */
};

struct table_cell {
    size_t start, width; /* of its text */
    uint16_t dim_bytes, name_start;
    uint8_t style;
    bool has_name;
    float solid, shaded; /* a bar's percentages */
};

/* Zeroed, it is empty. Add the columns, then the cells row by row. */
struct table {
    VEC(struct table_column) columns;
    VEC(struct table_cell) cells; /* the headings come first */
    struct buffer texts;          /* each ends with a NUL */
    struct buffer scratch;
};

PRINTF(3, 4)
void table_column(struct table *table, enum alignment alignment, const char *format, ...);
/* The last column may be left out of a narrow screen. The highest rank goes first; 0 never does. */
void table_droppable(struct table *table, unsigned rank);
/* The last column is shortened before other columns of names are. */
void table_yields(struct table *table);

PRINTF(2, 3) void table_cell(struct table *table, const char *format, ...);
void table_blanks(struct table *table, size_t count);
/* "12.34%", coloured by its size. */
void table_share(struct table *table, double percent);
/* Solid up to one percentage, and shaded from there to the other. */
void table_bar(struct table *table, double solid, double shaded);
/* These change the last cell. */
void table_style(struct table *table, enum style style);
void table_dim_start(struct table *table, size_t bytes);
/* It is a function's name, wholly or after some bytes. If that is too long, fit_name() shortens it.
 */
void table_keep_end(struct table *table);
void table_name_from(struct table *table, size_t bytes);

/* Shortens left-aligned columns where the screen is too narrow. In separated values, numbers lose
 * their commas and units, and no text can start a spreadsheet formula. */
MUST_CHECK struct error *table_print(struct table *table, const struct screen *screen);
void table_deinit(struct table *table);

/* Prints one escaped line, cut to the screen. */
MUST_CHECK PRINTF(2, 3) struct error *screen_line(const struct screen *screen, const char *format,
                                                  ...);
MUST_CHECK PRINTF(3, 4) struct error *screen_styled_line(const struct screen *screen,
                                                         enum style style, const char *format, ...);
/* Prints escaped text, wrapped at spaces. */
MUST_CHECK PRINTF(2, 3) struct error *screen_paragraph(const struct screen *screen,
                                                       const char *format, ...);
/* The same, dimmed; nothing among separated values. */
MUST_CHECK PRINTF(2, 3) struct error *screen_footnote(const struct screen *screen,
                                                      const char *format, ...);
