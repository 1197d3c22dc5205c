/* Aligned text tables. Every cell is escaped, so names from the target stay text. If memory runs
 * out while a table is filled, printing it reports that. */
#pragma once

#include "base/buffer.h"

struct screen {
    FILE *out;
    size_t width; /* 0 if lines may be of any length */
    bool colour;
};

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct table_column {
    enum alignment alignment;
    size_t width;
};

/* Zeroed, it is empty. Add the columns, then the cells row by row. */
struct table {
    VEC(struct table_column) columns;
    struct buffer cells; /* each ends with a NUL; the headings come first */
    struct buffer scratch;
    size_t cell_count;
};

PRINTF(3, 4)
void table_column(struct table *table, enum alignment alignment, const char *format, ...);
PRINTF(2, 3) void table_cell(struct table *table, const char *format, ...);
/* Shortens left-aligned columns where the screen is too narrow. */
MUST_CHECK struct error *table_print(struct table *table, const struct screen *screen);
void table_deinit(struct table *table);

/* Prints one escaped line, cut to the screen. */
MUST_CHECK PRINTF(2, 3) struct error *screen_line(const struct screen *screen, const char *format,
                                                  ...);
