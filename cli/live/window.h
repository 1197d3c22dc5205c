/* The last few intervals of a live run. A sample counts in full until its interval leaves, so every
 * figure is that of an ordinary recording of the same seconds. */
#pragma once

#include "analysis/load.h"

/* Zeroed but for `most`, it is empty. */
struct window {
    size_t most;
    int_vec intervals; /* descriptors, oldest first */
    uint64_t next;     /* the number of the interval that would follow */
};

/* Takes the descriptor over. After a gap it starts anew, since rates would be wrong across one. */
MUST_CHECK struct error *window_add(struct window *window, int fd, uint64_t number);
MUST_CHECK struct error *window_copy(struct window *to, const struct window *from);
void window_deinit(struct window *window);

/* As load(), and with one source. The window has an interval. */
MUST_CHECK struct error *window_load(const struct window *window,
                                     const struct load_options *options, struct loaded *loaded);
/* Writes it as PREFIX.TIMESTAMP, which replaces no file, and appends that name. */
MUST_CHECK struct error *window_save(const struct window *window, const char *prefix,
                                     struct buffer *name);
