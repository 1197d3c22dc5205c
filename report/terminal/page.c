#include "report/terminal/page.h"

#include "report/text/width.h"

struct error *page_open(struct page *page, const char *text)
{
    page_close(page);
    TRY_ALLOC(page->text = strdup(text));
    return NULL;
}

void page_close(struct page *page)
{
    free(page->text);
    *page = (struct page){0};
}

/* Escapes the text, and ends each row with a NUL. */
static struct error *wrap(const char *text, size_t width, struct buffer *rows, u64_vec *starts)
{
    AUTO_FREE char *copy = strdup(text);
    AUTO_BUFFER struct buffer escaped = {0};
    TRY_ALLOC(copy);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
        escaped.len = 0;
        text_escape(&escaped, line, "");
        const char *at = buffer_text(&escaped);
        do {
            size_t size = text_fit(at, width);
            const char *space = at[size] ? memrchr(at, ' ', size) : NULL;
            size = space ? (size_t)(space - at) + 1 : size;
            TRY(vec_push(starts, rows->len));
            buffer_add(rows, at, size);
            buffer_add(rows, "", 1);
            at += size;
        } while (*at);
    }
    return error_first(buffer_check(&escaped), buffer_check(rows));
}

struct error *page_draw(struct page *page, struct terminal *terminal, struct area area)
{
    AUTO_BUFFER struct buffer rows = {0};
    AUTO_VEC u64_vec starts = {0};
    TRY(wrap(page->text, (size_t)MAX(area.columns, 2), &rows, &starts));
    page->rows = (size_t)MAX(area.rows - 1, 1);
    page->top = MIN(page->top, starts.len - MIN(starts.len, page->rows));
    for (size_t at = page->top; at < MIN(starts.len, page->top + page->rows); at++) {
        const char *row = (const char *)rows.at + starts.at[at];
        struct pen pen = pen_at(terminal, area, (int)(at - page->top));
        pen_text(&pen, ends_with(row, ":") ? STYLE_BOLD : STYLE_PLAIN, "%s", row);
    }
    struct pen pen = pen_at(terminal, area, area.rows - 1);
    pen_text(&pen, STYLE_DIM, "%sEsc closes this",
             page->top + page->rows < starts.len ? "Space shows more; " : "");
    return NULL;
}

void page_press(struct page *page, uint32_t key)
{
    long distance = key == PRESS_DOWN || key == 'j'   ? 1
                    : key == PRESS_UP || key == 'k'   ? -1
                    : key == PRESS_END || key == 'G'  ? INT32_MAX
                    : key == PRESS_HOME || key == 'g' ? -INT32_MAX
                                                      : list_scrolling(key, (long)page->rows);
    if (distance)
        page->top = (size_t)MAX((long)page->top + distance, 0);
    else if (key != PRESS_RESIZE && key != PRESS_RELEASE && key != PRESS_CLICK)
        page_close(page);
}
