#include "report/text/table.h"

#include "base/text.h"
#include "report/text/fit_name.h"
#include "report/text/width.h"

#include <stdarg.h>

enum {
    GAP = 2,
    NARROWEST = 10,     /* that a column of names gets */
    COMFORTABLE = 26,   /* before it gets narrower than this, other columns are dropped */
    WIDEST_PADDED = 56, /* without a screen, a longer name pushes the rest of its row aside */
};

static void push_cell(struct table *table, struct table_cell cell)
{
    struct error *error = vec_push(&table->cells, cell);
    table->texts.failed |= error != NULL;
    error_destroy(error);
}

PRINTF(2, 0) static void add_cell(struct table *table, const char *format, va_list arguments)
{
    table->scratch.len = 0;
    buffer_vprintf(&table->scratch, format, arguments);
    size_t start = table->texts.len;
    text_escape(&table->texts, buffer_text(&table->scratch), "");
    buffer_add(&table->texts, "", 1);
    if (!table->texts.failed)
        push_cell(table, (struct table_cell){.start = start,
                                             text_width((const char *)table->texts.at + start)});
}

void table_column(struct table *table, enum alignment alignment, const char *format, ...)
{
    struct error *error = vec_push(&table->columns, (struct table_column){.alignment = alignment});
    table->texts.failed |= error != NULL;
    error_destroy(error);
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, format, arguments);
    va_end(arguments);
    table_style(table, STYLE_BOLD);
}

void table_droppable(struct table *table, unsigned rank)
{
    if (table->columns.len)
        vec_last(&table->columns)->drop_rank = rank;
}

void table_yields(struct table *table)
{
    if (table->columns.len)
        vec_last(&table->columns)->yields = true;
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, format, arguments);
    va_end(arguments);
}

void table_blanks(struct table *table, size_t count)
{
    while (count-- && !table->texts.failed)
        push_cell(table, (struct table_cell){.start = table->texts.len - 1});
}

enum style style_of_share(double percent)
{
    return percent >= 20 ? STYLE_RED : percent >= 5 ? STYLE_YELLOW : STYLE_PLAIN;
}

void table_share(struct table *table, double percent)
{
    table_cell(table, "%.2f%%", percent);
    table_style(table, percent > 0 ? style_of_share(percent) : STYLE_DIM);
}

void table_bar(struct table *table, double solid, double shaded)
{
    if (!table->texts.failed)
        push_cell(table, (struct table_cell){table->texts.len - 1, .style = style_of_share(solid),
                                             .solid = (float)solid, .shaded = (float)shaded});
}

void table_style(struct table *table, enum style style)
{
    if (table->cells.len)
        vec_last(&table->cells)->style = (uint8_t)style;
}

void table_dim_start(struct table *table, size_t bytes)
{
    if (table->cells.len)
        vec_last(&table->cells)->dim_bytes = bytes <= UINT16_MAX ? (uint16_t)bytes : 0;
}

void table_name_from(struct table *table, size_t bytes)
{
    if (!table->cells.len || bytes > UINT16_MAX)
        return;
    vec_last(&table->cells)->has_name = true;
    vec_last(&table->cells)->name_start = (uint16_t)bytes;
}

void table_keep_end(struct table *table)
{
    table_name_from(table, 0);
}

static const char *text_of(const struct table *table, const struct table_cell *cell)
{
    return (const char *)table->texts.at + cell->start;
}

/* Of the whole table, if no column of names is wider than `limit`. */
static size_t width_with(const struct table *table, size_t limit)
{
    size_t width = 0;
    vec_for_each (column, &table->columns) {
        if (!column->dropped)
            width += (width ? GAP : 0) +
                     MIN(column->width, column->alignment == ALIGN_LEFT ? limit : SIZE_MAX);
    }
    return width;
}

static void fit_columns(struct table *table, size_t room)
{
    vec_for_each (column, &table->columns) {
        if (column->yields)
            column->width = MIN(column->width, room / 6 + 4);
        while (column->yields && column->width > NARROWEST + GAP &&
               width_with(table, SIZE_MAX) > room)
            column->width--;
    }
    while (width_with(table, COMFORTABLE) > room) {
        struct table_column *next = NULL;
        vec_for_each (column, &table->columns) {
            if (!column->dropped && column->drop_rank >= (next ? next->drop_rank : 1))
                next = column;
        }
        if (!next)
            break;
        next->dropped = true;
    }
    size_t limit = room;
    while (limit > NARROWEST && width_with(table, limit) > room)
        limit--;
    vec_for_each (column, &table->columns) {
        if (column->alignment == ALIGN_LEFT)
            column->width = MIN(column->width, limit);
    }
}

static void lay_out(struct table *table, const struct screen *screen)
{
    for (size_t i = 0; i < table->cells.len; i++) {
        struct table_column *column = &table->columns.at[i % table->columns.len];
        if (screen->width || table->cells.at[i].width <= WIDEST_PADDED)
            column->width = MAX(column->width, table->cells.at[i].width);
    }
    vec_for_each (column, &table->columns) {
        if (column->alignment == ALIGN_BAR) {
            column->width = screen->width >= 120 ? 20 : 10;
            column->dropped = !screen->width;
        }
    }
    if (screen->width)
        fit_columns(table, screen->width);
}

/* Numbers are never cut or wrapped. Columns that still do not fit go into another part below, which
 * repeats those that say what a row is: all up to the first with names. Returns the part's end. */
static size_t choose_part(struct table *table, const struct screen *screen, size_t from)
{
    struct table_column *columns = table->columns.at;
    size_t keys = 0, end = table->columns.len, used = 0;
    while (keys + 1 < end && columns[keys++].alignment != ALIGN_LEFT)
        continue;
    for (size_t i = 0; i < table->columns.len; i++) {
        bool wanted = !columns[i].dropped && (i < keys || i >= from);
        used += wanted ? (used ? GAP : 0) + columns[i].width : 0;
        if (wanted && screen->width && used > screen->width && i > MAX(keys, from))
            end = MIN(end, i);
        columns[i].hidden = !wanted || i >= end;
    }
    return end;
}

static void put_styled(const struct screen *screen, enum style style, const char *text, size_t size)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "\033[1m",    [STYLE_DIM] = "\033[2m",    [STYLE_RED] = "\033[31m",
        [STYLE_YELLOW] = "\033[33m", [STYLE_GREEN] = "\033[32m", [STYLE_CYAN] = "\033[36m",
    };
    bool styled = screen->colour && style != STYLE_PLAIN && size;
    if (styled)
        fputs(codes[style], screen->out);
    fwrite_unlocked(text, 1, size, screen->out);
    if (styled)
        fputs("\033[m", screen->out);
}

/* Returns the columns that it took. */
static size_t put_text(const struct screen *screen, const char *text, const struct table_cell *cell,
                       size_t room)
{
    AUTO_BUFFER struct buffer shorter = {0};
    if (screen->width && cell->width > room) {
        size_t before = cell->width - text_width(text + cell->name_start);
        if (cell->has_name && before + NARROWEST <= room) {
            buffer_add(&shorter, text, cell->name_start);
            fit_name(text + cell->name_start, room - before, &shorter);
        } else {
            buffer_printf(&shorter, "%.*s…", (int)text_fit(text, room - 1), text);
        }
        text = buffer_text(&shorter);
    }
    size_t size = strlen(text), dim = MIN(cell->dim_bytes, size);
    put_styled(screen, STYLE_DIM, text, dim);
    put_styled(screen, cell->style, text + dim, size - dim);
    return shorter.len ? text_width(text) : cell->width;
}

struct bar bar_of(double solid, double shaded, size_t width)
{
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = (size_t)(MIN(solid, 100) * (double)width * 8 / 100 + 0.5);
    size_t end = (size_t)(MIN(shaded, 100) * (double)width / 100 + 0.5);
    if (end > (eighths + 7) / 8) /* a part of a block would leave a gap before the shade */
        eighths = (eighths + 4) / 8 * 8;
    return (struct bar){.blocks = eighths / 8, .part = parts[eighths % 8], .shaded_to = end};
}

static size_t put_bar(const struct screen *screen, const struct table_cell *cell, size_t room)
{
    struct bar bar = bar_of(cell->solid, cell->shaded, room);
    size_t used = 0;
    for (; used < bar.blocks; used++)
        put_styled(screen, cell->style, "█", strlen("█"));
    put_styled(screen, cell->style, bar.part, strlen(bar.part));
    for (used += *bar.part != 0; used < bar.shaded_to; used++)
        put_styled(screen, STYLE_DIM, "░", strlen("░"));
    return used;
}

static void print_row(const struct table *table, const struct table_cell *cell,
                      const struct screen *screen)
{
    size_t owed = 0; /* spaces, held back so that no line ends with any */
    for (size_t i = 0; i < table->columns.len; i++, cell++) {
        const struct table_column *column = &table->columns.at[i];
        if (column->hidden)
            continue;
        const char *text = text_of(table, cell);
        size_t used = 0;
        if (column->alignment == ALIGN_RIGHT)
            owed += used = column->width - MIN(cell->width, column->width);
        bool bar = MAX(cell->solid * 8, cell->shaded) * (double)column->width >= 50;
        if (*text || bar) {
            for (; owed; owed--)
                putc_unlocked(' ', screen->out);
            used += bar ? put_bar(screen, cell, column->width)
                        : put_text(screen, text, cell, column->width);
        }
        owed += GAP + column->width - MIN(used, column->width);
    }
    fputc('\n', screen->out);
}

/* A leading apostrophe makes a spreadsheet take the rest as text. */
static void put_field(const char *text, const char *suffix, const struct screen *screen)
{
    char first = text[strspn(text, " \"")];
    bool quoted = strpbrk(text, "\",;") || strpbrk(text, screen->separator) ||
                  strpbrk(suffix, screen->separator);
    fputs(quoted ? "\"" : "", screen->out);
    fputs(first && strchr("=+-@", first) ? "'" : "", screen->out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', screen->out);
        fputc(*text, screen->out);
    }
    fprintf(screen->out, "%s%s", suffix, quoted ? "\"" : "");
}

static void put_number(const char *text, const struct screen *screen)
{
    char bare[sizeof(struct short_text)] = "";
    size_t length = 0, end = strlen(text) - (ends_with(text, " ms") ? strlen(" ms") : 0);
    for (size_t i = starts_with(text, "±") ? strlen("±") : 0; i < end; i++) {
        if (text[i] != ',' && text[i] != '%' && length + 1 < sizeof(bare))
            bare[length++] = text[i];
    }
    /* A sign before digits starts no formula. */
    if (length > 1 && strchr("+-", bare[0]) && strspn(bare + 1, "0123456789.") == length - 1 &&
        !strpbrk(bare, screen->separator))
        fputs(bare, screen->out);
    else
        put_field(strcmp(bare, "-") == 0 ? "" : bare, "", screen);
}

static const char *unit_of(const struct table *table, size_t column)
{
    for (size_t i = column; i < table->cells.len; i += table->columns.len) {
        if (ends_with(text_of(table, &table->cells.at[i]), " ms"))
            return " (ms)";
    }
    return "";
}

static void print_separated(const struct table *table, const struct screen *screen)
{
    for (size_t i = screen->has_heading ? table->columns.len : 0; i < table->cells.len; i++) {
        size_t column = i % table->columns.len;
        enum alignment alignment = table->columns.at[column].alignment;
        const char *text = text_of(table, &table->cells.at[i]);
        fputs(column && alignment != ALIGN_BAR ? screen->separator : "", screen->out);
        if (alignment == ALIGN_LEFT)
            put_field(text, "", screen);
        else if (alignment == ALIGN_RIGHT && i == column)
            put_field(text, unit_of(table, column), screen);
        else if (alignment == ALIGN_RIGHT)
            put_number(text, screen);
        fputs(column + 1 == table->columns.len ? "\n" : "", screen->out);
    }
}

struct error *table_print(struct table *table, const struct screen *screen)
{
    TRY(buffer_check(&table->texts));
    TRY(buffer_check(&table->scratch));
    if (screen->separator) {
        print_separated(table, screen);
        return NULL;
    }
    lay_out(table, screen);
    for (size_t done = 0; done < table->columns.len;) {
        fputs(done ? "\n" : "", screen->out);
        done = choose_part(table, screen, done);
        for (size_t row = 0; row < table->cells.len / table->columns.len; row++)
            print_row(table, &table->cells.at[row * table->columns.len], screen);
    }
    return NULL;
}

void table_deinit(struct table *table)
{
    vec_free(&table->columns);
    vec_free(&table->cells);
    buffer_deinit(&table->texts);
    buffer_deinit(&table->scratch);
}

static void put_wrapped(const struct screen *screen, enum style style, const char *text)
{
    for (size_t indent = 0; *text; indent = GAP) {
        size_t size =
            screen->width > NARROWEST ? text_fit(text, screen->width - indent) : strlen(text);
        const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
        if (space && space > text)
            size = (size_t)(space - text);
        fprintf(screen->out, "%*s", (int)indent, "");
        put_styled(screen, style, text, size);
        fputc('\n', screen->out);
        text += size + strspn(text + size, " ");
    }
}

PRINTF(4, 0)
static struct error *print_text(const struct screen *screen, enum style style, bool wrap,
                                const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer raw = {0};
    AUTO_BUFFER struct buffer line = {0};
    buffer_vprintf(&raw, format, arguments);
    text_escape(&line, buffer_text(&raw), "");
    const char *text = buffer_text(&line);
    if (wrap) {
        put_wrapped(screen, style, text);
    } else {
        struct table_cell cell = {.width = text_width(text), .style = (uint8_t)style};
        put_text(screen, text, &cell, screen->width);
        fputc('\n', screen->out);
    }
    return error_first(buffer_check(&raw), buffer_check(&line));
}

#define PRINT_TEXT(screen, style, wrap, format)                                                    \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        struct error *error = print_text(screen, style, wrap, format, arguments);                  \
        va_end(arguments);                                                                         \
        error;                                                                                     \
    })

struct error *screen_line(const struct screen *screen, const char *format, ...)
{
    return PRINT_TEXT(screen, STYLE_PLAIN, false, format);
}

struct error *screen_styled_line(const struct screen *screen, enum style style, const char *format,
                                 ...)
{
    return PRINT_TEXT(screen, style, false, format);
}

struct error *screen_paragraph(const struct screen *screen, const char *format, ...)
{
    return PRINT_TEXT(screen, STYLE_PLAIN, true, format);
}

struct error *screen_footnote(const struct screen *screen, const char *format, ...)
{
    return screen->separator ? NULL : PRINT_TEXT(screen, STYLE_DIM, true, format);
}
