#include "report/table.h"

#include "base/text.h"

#include <stdarg.h>

enum { GAP = 2, NARROWEST = 12 };

PRINTF(3, 0)
static void add_cell(struct table *table, size_t column, const char *format, va_list arguments)
{
    table->scratch.len = 0;
    buffer_vprintf(&table->scratch, format, arguments);
    size_t start = table->cells.len;
    text_escape(&table->cells, buffer_text(&table->scratch), "");
    buffer_add(&table->cells, "", 1);
    table->cell_count++;
    if (!table->cells.failed) {
        size_t width = text_width((const char *)table->cells.at + start);
        table->columns.at[column].width = MAX(table->columns.at[column].width, width);
    }
}

void table_column(struct table *table, enum alignment alignment, const char *format, ...)
{
    struct error *error = vec_push(&table->columns, (struct table_column){alignment, 0});
    table->cells.failed |= error != NULL;
    error_destroy(error);
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, table->columns.len - 1, format, arguments);
    va_end(arguments);
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, table->cell_count % MAX(table->columns.len, 1), format, arguments);
    va_end(arguments);
}

static void fit_columns(struct table *table, size_t room)
{
    size_t width = 0;
    vec_for_each (column, &table->columns)
        width += column->width + (width ? GAP : 0);
    for (; width > room; width--) {
        struct table_column *widest = NULL;
        vec_for_each (column, &table->columns) {
            if (column->alignment == ALIGN_LEFT && (!widest || column->width > widest->width))
                widest = column;
        }
        if (!widest || widest->width <= NARROWEST)
            return;
        widest->width--;
    }
}

/* Returns the columns that it took. */
static size_t put_cut(FILE *out, const char *text, size_t room)
{
    size_t width = text_width(text);
    if (width <= room) {
        fputs(text, out);
        return width;
    }
    fprintf(out, "%.*s…", (int)text_fit(text, room - 1), text);
    return room;
}

struct error *table_print(struct table *table, const struct screen *screen)
{
    TRY(buffer_check(&table->cells));
    TRY(buffer_check(&table->scratch));
    if (screen->width)
        fit_columns(table, screen->width);
    const char *cell = (const char *)table->cells.at;
    for (size_t row = 0; row < table->cell_count / table->columns.len; row++) {
        bool bold = row == 0 && screen->colour;
        fputs(bold ? "\033[1m" : "", screen->out);
        size_t owed = 0; /* spaces, held back so that no line ends with any */
        vec_for_each (column, &table->columns) {
            size_t spare = column->width - MIN(text_width(cell), column->width);
            owed += column->alignment == ALIGN_RIGHT ? spare : 0;
            if (*cell) {
                fprintf(screen->out, "%*s", (int)owed, "");
                put_cut(screen->out, cell, column->width);
                owed = 0;
            }
            owed += GAP + (column->alignment == ALIGN_LEFT ? spare : 0);
            cell += strlen(cell) + 1;
        }
        fputs(bold ? "\033[m\n" : "\n", screen->out);
    }
    return NULL;
}

void table_deinit(struct table *table)
{
    vec_free(&table->columns);
    buffer_deinit(&table->cells);
    buffer_deinit(&table->scratch);
}

struct error *screen_line(const struct screen *screen, const char *format, ...)
{
    AUTO_BUFFER struct buffer raw = {0};
    AUTO_BUFFER struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    text_escape(&line, buffer_text(&raw), "");
    put_cut(screen->out, buffer_text(&line), screen->width ? screen->width : SIZE_MAX);
    fputc('\n', screen->out);
    return error_first(buffer_check(&raw), buffer_check(&line));
}
