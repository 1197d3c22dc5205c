/* What the exporters share: names that are safe to write, and a sample's stack as a list. */
#pragma once

#include "analysis/view.h"
#include "base/buffer.h"

/* The name of each routine, escaped once, and after them "[cut]". */
struct export_names {
    const struct view *view;
    struct strings texts;
    string_vec of_frame;
    id_vec stack; /* what export_names_walk() found: places in `of_frame`, root first */
};

/* A function's place tells it from its namesakes, but only those that this recording has. So it is
 * left out where the output of many recordings is added up by name. */
enum export_naming { EXPORT_WITH_PLACES, EXPORT_BARE };

/* `also` is as for text_escape(). Deinit is safe on zeroed names, and after init failed. */
MUST_CHECK struct error *export_names_init(struct export_names *names, const struct view *view,
                                           enum export_naming naming, const char *also);
void export_names_deinit(struct export_names *names);
/* Fills `stack` with the frames of a call. One that did not reach its root starts with [cut]. */
MUST_CHECK struct error *export_names_walk(struct export_names *names, uint32_t call);

/* Like text_escape(), for the start of a line, where readers drop a space and skip what follows #.
 */
void escape_line_start(struct buffer *out, const char *text, const char *also);

/* The kept samples that pass the filters, as places in the aggregate, oldest first. They are of
 * every event unless the user chose one. */
MUST_CHECK struct error *export_samples(const struct view *view, id_vec *places);
