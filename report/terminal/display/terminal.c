#include "report/terminal/display/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>

#include "base/text.h"

/* All that end a process and can be caught. symbols/ has its own use for SIGBUS. */
static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,    SIGTRAP, SIGABRT, SIGFPE,
                                    SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,   SIGALRM, SIGTERM, SIGXCPU,
                                    SIGPROF, SIGIO,   SIGPWR,  SIGVTALRM, SIGSYS};

struct terminal {
    SCREEN *screen;
    FILE *in;
    bool colour;
    MEVENT mouse[8]; /* not yet handed on, newest first */
    size_t mouse_events;
    struct sigaction given[ARRAY_SIZE(fatal_signals)];
};

/* endwin() is not safe in a handler by the letter, but ncurses' own handler calls it too. */
static void give_back_and_die(int number)
{
    endwin(); // NOLINT(bugprone-signal-handler)
    raise(number);
}

static void catch_fatal_signals(struct terminal *terminal)
{
    struct sigaction action = {.sa_handler = give_back_and_die, .sa_flags = SA_RESETHAND};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &terminal->given[i]);
        if (terminal->given[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

/* The pair of a style has the style's number, and those of the fills follow. */
enum { FIRST_FILL_PAIR = STYLE_CYAN + 1 };

static void choose_colours(void)
{
    static const short of_256[FILLS] = {0, 116, 213, 250, 209, 215, 221, 216, 214, 222};
    static const short of_8[FILLS] = {
        0,         COLOR_CYAN,   COLOR_MAGENTA, COLOR_WHITE, COLOR_RED, COLOR_YELLOW, COLOR_YELLOW,
        COLOR_RED, COLOR_YELLOW, COLOR_YELLOW};
    use_default_colors();
    init_pair(STYLE_RED, COLOR_RED, -1);
    init_pair(STYLE_YELLOW, COLOR_YELLOW, -1);
    init_pair(STYLE_GREEN, COLOR_GREEN, -1);
    init_pair(STYLE_CYAN, COLOR_CYAN, -1);
    for (int fill = FILL_KERNEL; fill < FILLS; fill++)
        init_pair(FIRST_FILL_PAIR + fill, COLORS >= 256 ? 16 : COLOR_BLACK,
                  (COLORS >= 256 ? of_256 : of_8)[fill]);
}

static struct error *start(struct terminal *terminal, FILE *out, bool colour)
{
    const char *path = ttyname(fileno(out)), *type = getenv("TERM");
    terminal->in = fopen("/dev/tty", "re");
    if (!terminal->in && (!path || !(terminal->in = fopen(path, "re"))))
        return error_errno(errno, "cannot read keys from the terminal");
    /* All of prof's output is UTF-8, whatever locale an ssh session has brought along. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A terminal that is newer than this machine's descriptions still obeys xterm's. */
    if (type && *type && !(terminal->screen = newterm(type, out, terminal->in)))
        terminal->screen = newterm("xterm-256color", out, terminal->in);
    if (!terminal->screen || !tigetstr("cup"))
        return error_new(ERROR_UNSUPPORTED,
                         "the terminal (TERM=%s) cannot move its cursor\n"
                         "Set TERM to its type, such as xterm, or use `prof report`.",
                         type ? type : "");
    cbreak();
    noecho();
    nonl();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(25);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    terminal->colour = colour && has_colors() && start_color() == OK;
    if (terminal->colour)
        choose_colours();
    return NULL;
}

struct error *terminal_open(FILE *out, bool colour, struct terminal **terminal)
{
    TRY_ALLOC(*terminal = calloc(1, sizeof(**terminal)));
    catch_fatal_signals(*terminal);
    struct error *error = start(*terminal, out, colour);
    if (error)
        terminal_close(TAKE(*terminal));
    return error;
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    if (terminal->screen)
        endwin();
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal->given[i], NULL);
    if (terminal->screen) {
        signal(SIGTSTP, SIG_DFL); /* ncurses' handler would take the terminal again */
        delscreen(terminal->screen);
    }
    close_stream(&terminal->in);
    free(terminal);
}

struct area terminal_begin(struct terminal *terminal)
{
    werase(stdscr);
    return (struct area){.rows = LINES, .columns = COLS};
}

bool terminal_has_fills(const struct terminal *terminal)
{
    return terminal->colour;
}

static void choose_ink(const struct terminal *terminal, struct ink ink)
{
    attr_t attributes = ink.style == STYLE_BOLD ? A_BOLD : A_NORMAL;
    int pair = 0;
    if (ink.selected)
        attributes |= A_REVERSE;
    else if (ink.fill && terminal->colour)
        pair = FIRST_FILL_PAIR + (int)ink.fill;
    else if (ink.fill == FILL_FOUND)
        attributes = A_BOLD | A_UNDERLINE;
    else if (ink.style == STYLE_DIM)
        attributes = A_DIM;
    else if (ink.style >= STYLE_RED && terminal->colour)
        pair = (int)ink.style;
    wattr_set(stdscr, attributes, (short)pair, NULL);
}

/* ncurses lays cells out by wcwidth(), so a character that the C library does not know is replaced.
 */
int terminal_put(struct terminal *terminal, int row, int column, int end, struct ink ink,
                 const char *text)
{
    choose_ink(terminal, ink);
    if (wmove(stdscr, row, column) != OK)
        return column;
    for (uint32_t code; *text;) {
        size_t size = utf8_decode(text, &code);
        wchar_t character = size && wcwidth((wchar_t)code) >= 0 ? (wchar_t)code : L'?';
        int width = wcwidth(character);
        if (column + width > end)
            break;
        waddnwstr(stdscr, &character, 1);
        column += width;
        text += MAX(size, 1);
    }
    return column;
}

void terminal_show(struct terminal *terminal, bool afresh)
{
    clearok(stdscr, afresh);
    wrefresh(stdscr);
}

/* Events that arrive together, as a tap's press and release do, make one KEY_MOUSE, and getmouse()
 * gives them newest first. */
static void collect_mouse(struct terminal *terminal)
{
    while (terminal->mouse_events < ARRAY_SIZE(terminal->mouse) &&
           getmouse(&terminal->mouse[terminal->mouse_events]) == OK)
        terminal->mouse_events++;
}

static struct press next_mouse(struct terminal *terminal)
{
    if (!terminal->mouse_events)
        return (struct press){PRESS_RESIZE};
    MEVENT event = terminal->mouse[--terminal->mouse_events];
    uint32_t key = event.bstate & BUTTON4_PRESSED    ? PRESS_WHEEL_UP
                   : event.bstate & BUTTON5_PRESSED  ? PRESS_WHEEL_DOWN
                   : event.bstate & BUTTON1_PRESSED  ? PRESS_CLICK
                   : event.bstate & BUTTON1_RELEASED ? PRESS_RELEASE
                                                     : PRESS_RESIZE;
    return (struct press){key, event.y, event.x};
}

/* A key without a meaning counts as a resize, which only draws the picture again. */
static uint32_t translate(wint_t code)
{
    static const struct {
        wint_t code;
        uint32_t key;
    } keys[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},   {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_BTAB, PRESS_BACK_TAB}, {KEY_F(1), PRESS_HELP},
    };
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        if (keys[i].code == code)
            return keys[i].key;
    }
    return PRESS_RESIZE;
}

struct press terminal_read(struct terminal *terminal)
{
    enum { ESCAPE = 27, DELETE = 127 };
    if (terminal->mouse_events)
        return next_mouse(terminal);
    wint_t code;
    int kind = wget_wch(stdscr, &code);
    if (kind == ERR)
        return (struct press){PRESS_NONE};
    if (kind == KEY_CODE_YES && code == KEY_MOUSE) {
        collect_mouse(terminal);
        return next_mouse(terminal);
    }
    if (kind == KEY_CODE_YES)
        return (struct press){translate(code)};
    return (struct press){code == '\r' || code == '\n'     ? PRESS_ENTER
                          : code == ESCAPE                 ? PRESS_ESCAPE
                          : code == DELETE || code == '\b' ? PRESS_BACKSPACE
                                                           : code};
}

struct error *terminal_wait(struct terminal *terminal, int fd, bool *fd_is_ready)
{
    /* SIGWINCH interrupts the wait. One that came just before is seen when the time is up. */
    enum { LONGEST_MS = 500 };
    struct pollfd wanted[] = {{.fd = fileno(terminal->in), .events = POLLIN},
                              {.fd = fd, .events = POLLIN}};
    poll(wanted, ARRAY_SIZE(wanted), LONGEST_MS);
    *fd_is_ready = wanted[1].revents;
    if (wanted[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return error_new(ERROR_FAILED, "the terminal has been closed");
    return NULL;
}
