/* The rows above a pane: what the recording is, the panes, and any filters. */
#pragma once

#include "report/terminal/panes/pane.h"

MUST_CHECK struct error *heading_draw_title(const struct scene *scene, const char *status,
                                            struct pen pen);
/* `ends` gets the column after each pane's tab. A pane that is NULL has none. */
void heading_draw_tabs(const struct scene *scene, const struct pane *const panes[PANES],
                       struct pen pen, int ends[PANES]);
/* False if there is no filter, and so no row. */
bool heading_draw_filters(const struct scene *scene, const struct pane *pane, struct pen pen);
/* Draws "KEY meaning  KEY meaning", as many as fit before `last`, which goes to the right edge. */
void heading_draw_hints(const char *hints, const char *last, struct pen pen);
