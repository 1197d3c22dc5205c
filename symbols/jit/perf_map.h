/* Names for generated code, from the /tmp/perf-PID.map that a run-time system writes. */
#pragma once

#include "base/buffer.h"
#include "base/warning.h"

#include <sys/types.h>

struct jit_source {
    uint32_t pid; /* as the process knows it */
    uid_t owner;
    uint64_t since; /* a file last written before this was left by an earlier process */
    bool has_folder;
    int folder; /* the /tmp of a process that has its own */
};

/* For a process that cannot be asked any more, and that started no earlier than `since`. */
struct jit_source jit_source_of_past(uint32_t pid, uint64_t since);
/* Asks a living process. If it has gone, this is the same as the above. */
struct jit_source jit_source_of_process(uint32_t pid, uint64_t since);
void jit_source_deinit(struct jit_source *source);

/* Stores a name or NULL for each of the sorted addresses; they point into `text`. Where entries
 * overlap, the later one holds. `root` goes before /tmp, and may be NULL. */
MUST_CHECK struct error *jit_find_names(const struct jit_source *source, const char *root,
                                        const u64_vec *addresses, const char **names,
                                        struct buffer *text, struct warnings *warnings);
/* The same for a map that has been read; it changes the text. Returns whether one of the addresses
 * had two names. */
bool jit_apply_map(struct buffer *text, const u64_vec *addresses, const char **names);
