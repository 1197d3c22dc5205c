/* Functions of one name are told apart by the ends of their source files' paths. Only the end of a
 * path is the same wherever a program was built or installed. Twins, which are namesakes within one
 * file, are told apart by where they start. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* A function as it is shown. Its clones are one routine, and so are its builds in merged files. */
struct routine {
    const char *name, *object;       /* raw text: an output must escape them */
    const char *path;                /* its source file, if it is static or interpreted; else "" */
    const char *path_end;            /* as much of it as tells it from namesakes, or "" */
    const char *place;               /* that, with its position */
    const char *label;               /* "NAME (PLACE)", or without a place the name */
    struct source_position start;    /* if it could have a twin */
    struct source_position position; /* as much of its start as tells it from its twins */
    bool has_namesake;               /* in its object */
    enum frame_kind kind;
};

typedef VEC(struct routine) routine_vec;

/* ":LINE:COLUMN", as far as it is known. */
struct short_text position_text(struct source_position position);

/* Gives each routine its `path_end`, `place` and `label`, which are kept in `names`. */
MUST_CHECK struct error *routines_label(struct routine *all, size_t count, struct strings *names);

/* Whether the text is "NAME (PLACE)" with an end of the routine's path. If so, it stores the length
 * of NAME. */
bool routine_is_placed_by(const struct routine *routine, const char *text, size_t *name_length);
/* For namesakes of two recordings, whether each is in the other's place. */
bool routines_share_place(const struct routine *a, const struct routine *b);

/* Stores, for each string that is the file of a frame, as much of its end as tells it from the
 * other files. For any other string it stores NULL. */
MUST_CHECK struct error *source_places(const struct profile *profile, string_vec *places);
/* How many whole parts two paths have in common at their ends. */
size_t common_path_parts(const char *a, const char *b);

/* The length of a static function's path without the "#N" that stands for its symbol's serial. */
size_t path_without_serial(const char *path);
/* The last `parts` parts of a path, or all if it has fewer. */
const char *path_end(const char *path, size_t parts);
/* By their last bytes first, so that paths with the same end are neighbours. */
int compare_path_ends(const char *a, const char *b);
