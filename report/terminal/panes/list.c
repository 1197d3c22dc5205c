#include "report/terminal/panes/list.h"

void list_settle(const struct list *list, struct position *position)
{
    const struct line *lines = list->lines.at;
    size_t count = list->lines.len, at = position->at;
    if (position->key && (at >= count || lines[at].key != position->key)) {
        for (at = 0; at < count && lines[at].key != position->key;)
            at++;
        position->at = at < count ? at : position->at;
    }
    position->at = MIN(position->at, count ? count - 1 : 0);
}

void list_go_to(const struct list *list, struct position *position, size_t at)
{
    if (!list->lines.len)
        return;
    position->at = MIN(at, list->lines.len - 1);
    position->key = list->lines.at[position->at].key;
}

const struct line *list_line(const struct list *list, const struct position *position)
{
    return position->at < list->lines.len ? &list->lines.at[position->at] : NULL;
}

/* A near line is scrolled into view, and a far one comes to the middle. */
static void scroll(const struct list *list, struct position *position, size_t rows)
{
    size_t at = position->at, top = position->top;
    if (at + 1 < top || at > top + rows)
        top = at - MIN(at, rows / 2);
    top = MIN(top, at);
    top = MAX(top + rows, at + 1) - rows;
    position->top = MIN(top, list->lines.len - MIN(list->lines.len, rows));
}

void list_draw(struct list *list, struct position *position, bool has_cursor,
               struct terminal *terminal, struct area area, line_drawer *draw, void *context)
{
    list->area = area;
    list_settle(list, position);
    if (area.rows <= 0)
        return;
    scroll(list, position, (size_t)area.rows);
    for (size_t at = position->top; at < MIN(list->lines.len, position->top + area.rows); at++) {
        struct pen pen = pen_at(terminal, area, (int)(at - position->top));
        pen.selected = has_cursor && at == position->at;
        draw(context, &list->lines.at[at], &pen);
        if (pen.selected)
            pen_skip(&pen, pen.end);
    }
}

long list_scrolling(uint32_t key, long page)
{
    enum { WHEEL_LINES = 3 };
    switch (key) {
    case PRESS_PAGE_DOWN:
    case ' ':
    case CONTROL('F'):
        return page;
    case PRESS_PAGE_UP:
    case 'b':
    case CONTROL('B'):
        return -page;
    case CONTROL('D'):
        return (page + 1) / 2;
    case CONTROL('U'):
        return -(page + 1) / 2;
    case PRESS_WHEEL_DOWN:
        return WHEEL_LINES;
    case PRESS_WHEEL_UP:
        return -WHEEL_LINES;
    default:
        return 0;
    }
}

void list_press(const struct list *list, struct position *position, struct press *press)
{
    uint32_t key = press->key;
    long at = (long)position->at, distance = list_scrolling(key, MAX(list->area.rows, 1));
    if (distance) {
        position->top = (size_t)MAX((long)position->top + distance, 0);
        at += distance;
    } else if (key == PRESS_UP || key == 'k') {
        at--;
    } else if (key == PRESS_DOWN || key == 'j') {
        at++;
    } else if (key == PRESS_HOME || key == 'g') {
        *position =
            (struct position){.is_placed = true}; /* so a live list keeps the cursor at its top */
        press->key = PRESS_NONE;
        return;
    } else if (key == PRESS_END || key == 'G') {
        at = (long)list->lines.len;
    } else if (key == PRESS_CLICK && area_has(list->area, press)) {
        at = (long)position->top + press->row - list->area.top;
    } else {
        return;
    }
    press->key = key == PRESS_CLICK && at == (long)position->at ? PRESS_ENTER : PRESS_NONE;
    list_go_to(list, position, (size_t)MAX(at, 0));
}

void list_search(const struct list *list, struct scene *scene, struct press *press, line_test *test,
                 void *context)
{
    uint32_t key = press->key;
    if ((key != PRESS_SEARCH && key != 'n' && key != 'N') || !scene->place.search)
        return;
    press->key = PRESS_NONE;
    struct position *position = scene_position(scene);
    size_t count = list->lines.len;
    for (size_t step = key != PRESS_SEARCH; count && step <= count; step++) {
        size_t at = (position->at + (key == 'N' ? count - step : step)) % count;
        if (test(context, &list->lines.at[at])) {
            list_go_to(list, position, at);
            return;
        }
    }
    scene_say(scene, "Nothing here matches.");
}

const char *routine_object(const struct scene *scene, uint32_t routine)
{
    const struct routine *shown = scene_routine(scene, routine);
    return strcmp(shown->object, shown->name) == 0 ? "" : shown->object;
}

void draw_routine(struct pen *pen, const struct scene *scene, uint32_t routine, int width)
{
    if (routine == NO_ID) {
        pen_text(pen, STYLE_YELLOW, "[cut]");
        return;
    }
    const struct routine *shown = scene_routine(scene, routine);
    bool marked = scene->found.at[routine] && scene->place.pane != PANE_FUNCTIONS;
    struct ink ink = {.style = shown->kind == FRAME_KERNEL ? STYLE_CYAN : STYLE_PLAIN,
                      .fill = marked ? FILL_FOUND : FILL_NONE};
    pen_name(pen, ink, width, shown->label);
}

void draw_detail(struct pen *pen, const struct scene *scene, uint32_t routine, uint64_t weight)
{
    const struct view *view = scene->view;
    double margin = view_margin(view, weight, &view->total);
    pen_text(pen, STYLE_PLAIN, "%.2f%%", scene_share(scene, weight));
    if (margin > 0)
        pen_text(pen, STYLE_DIM, " ±%.2f", margin);
    pen_text(pen, STYLE_PLAIN, "  %s  ", view_weight_text(view, weight).text);
    if (routine == NO_ID)
        return;
    pen_name(pen, (struct ink){STYLE_BOLD}, pen_room(pen), scene_routine(scene, routine)->label);
    pen_text(pen, STYLE_DIM, "  %s", routine_object(scene, routine));
}
