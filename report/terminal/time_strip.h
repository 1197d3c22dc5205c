/* One row that shows the cost over the time of the recording, and chooses a part of that time. */
#pragma once

#include "report/terminal/panes/pane.h"

/* Zeroed, it is ready. */
struct time_strip {
    VEC(double) weights; /* one for each column */
    struct question of;  /* which they were added up for; it has no time */
    struct area area;
    bool dragging;
    int from; /* the column where the drag began */
};

/* Folded text has no times, and a live recording no fixed ones. */
bool time_strip_applies(const struct scene *scene);
MUST_CHECK struct error *time_strip_draw(struct time_strip *strip, const struct scene *scene,
                                         struct pen pen);
/* Takes a drag of the mouse, and [ and ], which move the range. */
MUST_CHECK struct error *time_strip_press(struct time_strip *strip, struct scene *scene,
                                          struct press *press);
