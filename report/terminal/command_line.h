/* The command that prints what the browser shows. */
#pragma once

#include "report/terminal/panes/pane.h"

/* Appends it, quoted for a shell. */
void command_line_describe(struct scene *scene, const struct pane *pane, const string_vec *inputs,
                           struct buffer *out);
