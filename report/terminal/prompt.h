/* A line that the user types on the last row. */
#pragma once

#include "report/terminal/panes/pane.h"

enum prompt_kind { PROMPT_NONE, PROMPT_SEARCH, PROMPT_PATTERN, PROMPT_TIME };

/* Zeroed, it is closed. */
struct prompt {
    enum prompt_kind kind;
    struct buffer text;
};

MUST_CHECK struct error *prompt_open(struct prompt *prompt, struct scene *scene,
                                     enum prompt_kind kind);
void prompt_draw(struct prompt *prompt, struct scene *scene, struct pen pen);
/* Edits the text, and at Enter acts on it. A search acts at every key, which it turns into
 * PRESS_SEARCH; the keys that move the cursor are left for the pane. */
MUST_CHECK struct error *prompt_press(struct prompt *prompt, struct scene *scene,
                                      struct press *press);
