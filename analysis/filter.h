/* Which samples a reading command looks at. Time and CPU are tested as samples stream into the
 * aggregate, and the rest once for each distinct stack, in the view. Zeroed, it keeps everything.
 */
#pragma once

#include "base/buffer.h"
#include "base/parse.h"
#include "profile/profile.h"

/* Empty, it stands for every number. */
typedef number_ranges number_set;

/* From `from` up to but not including `to`, in nanoseconds: since the start of the first
 * recording, or since the epoch if they are too large for that. */
struct time_window {
    const char *text; /* as it was typed; NULL for all time */
    uint64_t from, to;
    bool has_from; /* without one, a merged recording that started before the first is kept */
};

struct filter {
    number_set pids, tids, cpus;
    string_vec comms, dsos; /* each is one name, or several with commas between */
    struct time_window time;
    string_vec focus, ignore; /* patterns, of which any may match */
};

void filter_deinit(struct filter *filter);

/* Adds "1,4-7" to the set. */
MUST_CHECK struct error *number_set_parse(const char *text, number_set *set);
bool number_set_has(const number_set *set, uint32_t number);
/* `text` must outlive the window. */
MUST_CHECK struct error *time_window_parse(const char *text, struct time_window *window);
bool time_window_has(const struct time_window *window, uint64_t start, uint64_t time);
/* Shortens a stretch of time to its part in the window, and returns whether it has one. */
bool time_window_clip(const struct time_window *window, uint64_t start, uint64_t *time,
                      uint64_t *length);
/* True for an empty list. */
bool name_list_has(const string_vec *list, const char *name);

/* --pid, --tid and --comm choose threads, and so choose among the exact counts too. */
bool filter_selects_threads(const struct filter *filter);
/* The others choose among a thread's samples, which its counts cannot follow. */
bool filter_narrows_samples(const struct filter *filter);
/* By their functions or objects. */
bool filter_selects_stacks(const struct filter *filter);
/* Appends the options as they would be typed, each after a space. */
void filter_describe(const struct filter *filter, struct buffer *out);
