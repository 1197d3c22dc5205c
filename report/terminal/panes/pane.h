/* One screen of the browser. Its state starts zeroed, and is made anew from the scene whenever
 * something that it depends on has changed. What should last is in the scene's place. */
#pragma once

#include "report/terminal/display/pen.h"
#include "report/terminal/panes/scene.h"

/* What the cursor is on. */
struct selection {
    uint32_t routine; /* or NO_ID */
    uint32_t tid;     /* or 0 */
};

#define NO_SELECTION ((struct selection){.routine = NO_ID})

/* Every pane depends on the view. */
enum dependency { ON_PARENT = 1, ON_FUNCTION = 2, ON_RANKING = 4 };

struct pane {
    const char *title;
    const char *hints;   /* "KEY meaning", with two spaces between them */
    const char *command; /* prints the same, after "prof " and before the filters */
    unsigned dependencies;
    size_t size; /* of the state */
    struct error *(*build)(void *state, struct scene *scene);
    void (*deinit)(void *state);
    /* Its last row is for what there is to say about the selection. */
    struct error *(*draw)(void *state, struct scene *scene, struct terminal *terminal,
                          struct area area);
    /* Sets the key to PRESS_NONE if it has used it. It has been drawn before. */
    struct error *(*press)(void *state, struct scene *scene, struct press *press);
    struct selection (*selected)(void *state, struct scene *scene);
};

extern const struct pane functions_pane, calls_pane, callers_pane, flame_pane, threads_pane,
    rollup_pane, source_pane, waits_pane;
