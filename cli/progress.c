#include "cli/progress.h"

#include "base/text.h"

#include <sys/ioctl.h>
#include <termios.h>

#define SHOW_AFTER (3 * NS_PER_S)
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

/* A target that has left line mode draws the whole screen itself. */
static bool may_draw(struct winsize *size)
{
    struct termios modes;
    const char *terminal = getenv("TERM");
    return terminal && strcmp(terminal, "dumb") != 0 && tcgetattr(STDERR_FILENO, &modes) == 0 &&
           (modes.c_lflag & ICANON) && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row > 2 && size->ws_col > 1;
}

static void hide(struct progress *progress)
{
    if (progress->rows)
        fprintf(stderr, SAVE_CURSOR "\033[r\033[%u;1H\033[2K" RESTORE_CURSOR, progress->rows);
    progress->rows = 0;
}

void progress_show(void *context, const struct record_status *status)
{
    struct progress *progress = context;
    struct winsize size = {0};
    bool wanted = status && status->elapsed >= SHOW_AFTER && may_draw(&size);
    if (!wanted || size.ws_row != progress->rows)
        hide(progress);
    if (!wanted)
        return;
    /* Down and up again scrolls if the cursor is on the last row, and keeps its column. */
    if (!progress->rows)
        fprintf(stderr, "\033D\033M" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR, size.ws_row - 1U);
    progress->rows = size.ws_row;

    char line[192];
    snprintf(line, sizeof(line), "prof: recording for %u s, %s samples, %s (Ctrl-C ends it)",
             (unsigned)(status->elapsed / NS_PER_S), text_count(status->totals.samples).text,
             text_size(status->file_size).text);
    fprintf(stderr, SAVE_CURSOR "\033[%u;1H\033[2K%.*s" RESTORE_CURSOR, progress->rows,
            size.ws_col - 1, line);
}
