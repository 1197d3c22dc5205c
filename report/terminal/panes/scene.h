/* Where the user is in a recording, and the analyses that the panes share.
 *
 * A place names things by text or by a key that is hashed from names, never by id. So it keeps its
 * meaning when a filter changes, and when `prof top` replaces the whole recording. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "analysis/browse/background_load.h"
#include "analysis/browse/narrowed.h"
#include "analysis/rollup.h"
#include "analysis/tree.h"

enum pane_id {
    PANE_FUNCTIONS,
    PANE_CALLS,
    PANE_CALLERS,
    PANE_FLAME,
    PANE_THREADS,
    PANE_ROLLUP,
    PANE_SOURCE,
    PANE_WAITS,
    PANES
};

/* What chooses the samples, beside the command line's filters. Zeroed, it changes nothing.
 * All texts of a place come from scene_keep(), so equal ones are one pointer. */
struct question {
    const char *event, *time, *focus, *ignore, *object;
    uint32_t tid;
    enum weighting weighting;
};

bool questions_equal(const struct question *a, const struct question *b);

/* In a list. Until it has a key, it stays on its line while the lines change. */
struct position {
    uint64_t key;
    size_t at, top;
    bool is_placed; /* it is past where a tree opens */
};

enum side { SIDE_NONE, SIDE_CALLERS, SIDE_CALLEES };

struct place {
    struct question question;
    enum pane_id pane;
    const char *parent;    /* as --parent */
    const char *function;  /* whose source is shown */
    uint64_t function_key; /* tells it from namesakes; or 0 */
    const char *search;
    bool by_total, instructions;
    enum side side; /* which list below the functions has the cursor */
    uint64_t zoom;  /* the key of the flame graph's widest node; 0 for the root */
    struct position positions[PANES], side_position;
};

/* A tree with a key for each node, from the names on its path. */
struct keyed_tree {
    struct tree tree;
    u64_vec keys;
    uint64_t whole; /* the weight in it: with --parent, less than the root's */
};

struct scene {
    struct reloader reloader;
    const struct load_options *options;
    const struct annotate_options *annotate;
    const struct loaded *loaded;
    const string_vec *given_parents; /* the command line can have several patterns, */
    const char *given_parent;        /* for which a place has this text */
    bool is_live;
    struct place place;
    VEC(struct place) history;
    struct strings texts;
    struct buffer message; /* for the last row, until the next key */
    struct id_map opened;  /* the branches that the user opened (1) or closed (0), by key */

    /* The rest follows from the above, and scene_update() keeps it so. */
    const struct view *view;
    uint64_t generation; /* grows whenever `view` changes */
    u64_vec routine_keys;
    flag_vec found; /* by routine: whether the search matches */

    struct question asked;
    struct number_range thread; /* the filter borrows these two */
    string_vec ignored;
    const char *searched, *rolled_up;
    struct background_load weighed[WEIGHTINGS]; /* each of all times, and of one event */
    struct narrowed narrowed;
    struct rollup rollup;
    struct keyed_tree trees[2];
};

void scene_deinit(struct scene *scene);
/* Drops all that was made from `loaded`, which may then change. */
void scene_forget(struct scene *scene);
/* To be called after any change of the place. */
MUST_CHECK struct error *scene_update(struct scene *scene);

/* Begins to load a weighting of the present event, unless that has been begun. */
MUST_CHECK struct error *scene_weigh(struct scene *scene, enum weighting weighting);

/* A copy that lasts as long as the scene; NULL for NULL or "". */
MUST_CHECK struct error *scene_keep(struct scene *scene, const char *text, const char **kept);
/* Remembers the present place, before a step that the user may want to take back. */
MUST_CHECK struct error *scene_remember(struct scene *scene);
bool scene_go_back(struct scene *scene);
PRINTF(2, 3) void scene_say(struct scene *scene, const char *format, ...);

/* These remember the place first. */
MUST_CHECK struct error *scene_roll_up(struct scene *scene, const char *pattern);
MUST_CHECK struct error *scene_annotate(struct scene *scene, const char *function, uint64_t key);
MUST_CHECK struct error *scene_choose_thread(struct scene *scene, uint32_t tid);

/* The patterns that the place's `parent` stands for. The result borrows from the scene. */
string_vec scene_parents(struct scene *scene);
/* Each is made when it is first asked for. The rollup is that of the place's `parent`, which it
 * must have; the trees start from the parent if there is one. */
MUST_CHECK struct error *scene_rollup(struct scene *scene, const struct rollup **rollup);
MUST_CHECK struct error *scene_tree(struct scene *scene, bool reverse,
                                    const struct keyed_tree **tree);

/* A tree from the roots opens near the end of its trunk, the calls that nearly all stacks share,
 * since in a large program those alone would fill the screen. */
void scene_skip_trunk(struct scene *scene, const struct keyed_tree *tree);

/* Whether the search matches: any part of the text, in any case unless the search has a capital. */
bool scene_finds(const struct scene *scene, const char *text);

static inline const struct routine *scene_routine(const struct scene *scene, uint32_t id)
{
    return &scene->view->graph->routines.at[id];
}

static inline struct position *scene_position(struct scene *scene)
{
    return &scene->place.positions[scene->place.pane];
}

static inline double scene_share(const struct scene *scene, uint64_t weight)
{
    return share_of(weight, scene->view->total.weight);
}
