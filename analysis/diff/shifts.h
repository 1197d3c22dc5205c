/* Pairs the two sides' functions where only a number, which an edit changes, tells them apart. The
 * old numbers are shifted by what makes the most of them meet a new one. Those that are then left
 * over on both sides lose their numbers and are compared as one, as nothing tells which is which.
 */
#pragma once

#include "analysis/naming/routine.h"
#include "analysis/verdict.h"

enum { FEWEST_SAMPLES = 10 }; /* of a function that the other side cannot have missed by chance */

struct numbered {
    enum side side;
    struct routine *routine;
    const char *name; /* as it was loaded */
    const char *stem; /* its name without numbers */
    uint32_t file;    /* its base name */
    int64_t number;
    uint32_t line;    /* the first that has samples */
    uint64_t samples; /* with its children */
    double share;
    bool is_paired;
    const struct numbered *like; /* whose number it is to have; NULL for none */
};

/* Those of one stem and file: each side's, heaviest first. */
struct group {
    struct numbered *first, *fresh, *end;
    struct id_map fresh_at; /* by number */
    int64_t hints[2];       /* the shifts of its neighbours in the file */
    size_t hint_count;
};

/* Each is then like itself. */
MUST_CHECK struct error *group_init(struct group *group, struct numbered *first,
                                    struct numbered *end);
void group_deinit(struct group *group);

/* A turn can change where no line does. */
bool group_keeps_line_not_number(const struct group *group);
/* Sets each one's `like`. Both sides have some. */
void group_pair(const struct group *group);
/* Whether the pairs differ much, and yet both sides have the same costs: the functions have then
 * more likely changed places than their work. */
bool group_seems_reordered(const struct group *group);
