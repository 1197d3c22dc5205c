/* The whole terminal as a grid of cells, with keys and a mouse. Only this file knows ncurses. */
#pragma once

#include "base/error.h"
#include "report/text/table.h"

/* A key is a Unicode character, or one of these. */
enum {
    PRESS_NONE = 0,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_ENTER,
    PRESS_ESCAPE,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_HELP,
    PRESS_CLICK,   /* the left button went down */
    PRESS_RELEASE, /* and up again */
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_RESIZE,
    PRESS_SEARCH, /* from no key: the text to search for has changed */
};

#define CONTROL(letter) ((letter) - 'A' + 1)

struct press {
    uint32_t key;
    int row, column; /* of the mouse */
};

struct area {
    int top, left, rows, columns;
};

static inline bool area_has(struct area area, const struct press *press)
{
    return press->row >= area.top && press->row < area.top + area.rows &&
           press->column >= area.left && press->column < area.left + area.columns;
}

/* Backgrounds for the frames of a flame graph. */
enum fill { FILL_NONE, FILL_KERNEL, FILL_FOUND, FILL_GREY, FILL_WARM, FILLS = FILL_WARM + 6 };

struct ink {
    enum style style;
    enum fill fill;
    bool selected;
};

struct terminal;

/* Takes over the terminal that `out` leads to, and reads keys from it even if standard input is
 * something else. A signal that ends or stops the process gives the terminal back first. */
MUST_CHECK struct error *terminal_open(FILE *out, bool colour, struct terminal **terminal);
void terminal_close(struct terminal *terminal);

/* Starts a new picture, and returns its size. */
struct area terminal_begin(struct terminal *terminal);
/* Writes escaped text, of which nothing passes `end`. Returns the column after it. */
int terminal_put(struct terminal *terminal, int row, int column, int end, struct ink ink,
                 const char *text);
/* Sends what differs from the last picture. With `afresh`, it sends all. */
void terminal_show(struct terminal *terminal, bool afresh);
bool terminal_has_fills(const struct terminal *terminal);

/* The next key that is waiting, or PRESS_NONE. */
struct press terminal_read(struct terminal *terminal);
/* Sleeps until there may be a key, or `fd` can be read; -1 is none. Fails if the terminal has gone.
 */
MUST_CHECK struct error *terminal_wait(struct terminal *terminal, int fd, bool *fd_is_ready);
