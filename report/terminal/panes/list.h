/* A list with a cursor, which scrolls: most panes are one. */
#pragma once

#include "report/terminal/panes/pane.h"

struct line {
    uint64_t key;
    uint32_t routine; /* or NO_ID */
    uint32_t item;    /* these two are the pane's own */
    uint32_t kind;
};

struct list {
    VEC(struct line) lines;
    struct area area; /* where it was last drawn */
};

/* Moves the position to the line with its key, or else keeps it inside the list. */
void list_settle(const struct list *list, struct position *position);
void list_go_to(const struct list *list, struct position *position, size_t at);
/* NULL in an empty list. */
const struct line *list_line(const struct list *list, const struct position *position);

/* The selected line gets a pen that draws it so. */
typedef void line_drawer(void *context, const struct line *line, struct pen *pen);

/* Without `has_cursor`, no line is selected. */
void list_draw(struct list *list, struct position *position, bool has_cursor,
               struct terminal *terminal, struct area area, line_drawer *draw, void *context);

/* The lines by which a key or the wheel scrolls; 0 for any other key. */
long list_scrolling(uint32_t key, long page);

/* Takes the keys that move the cursor, and the mouse. A click on the selected line becomes Enter.
 */
void list_press(const struct list *list, struct position *position, struct press *press);

typedef bool line_test(void *context, const struct line *line);

/* Takes the keys of a search, and goes to the next line that passes. */
void list_search(const struct list *list, struct scene *scene, struct press *press, line_test *test,
                 void *context);

/* Nothing for a marker such as [idle], which is its own object. */
const char *routine_object(const struct scene *scene, uint32_t routine);
/* A function's name, marked if the search matches it. */
void draw_routine(struct pen *pen, const struct scene *scene, uint32_t routine, int width);
/* The last row of a pane: a weight with its margin, and the function's whole name and object. */
void draw_detail(struct pen *pen, const struct scene *scene, uint32_t routine, uint64_t weight);
