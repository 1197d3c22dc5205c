/* All that one process has said of the code that it generates, in its jitdump and its perf map. The
 * child of a fork also has what its parent had said by then. Times are since the Unix epoch. */
#pragma once

#include "symbols/jit/jit_source.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"

struct jit_log {
    struct jit_source source;
    struct perf_map map;
    struct jitdump dump; /* its descriptor is -1 without one */
    char *dump_path;
    uint64_t looked; /* when the files were last read */

    struct jit_log *parent; /* or NULL */
    uint64_t forked, last_child_forked;
    unsigned children;
    bool abandoned; /* only its children need it */
};

/* Takes over the source. `parent` may be NULL. */
MUST_CHECK struct error *jit_log_create(struct jit_source source, struct jit_log *parent,
                                        uint64_t forked, struct jit_log **log);
void jit_log_destroy(struct jit_log *log);

/* Takes over the descriptor, unless it has a jitdump already. */
MUST_CHECK struct error *jit_log_set_dump(struct jit_log *log, int *fd, const char *path,
                                          uint64_t time_offset);
/* Reads what is new in its own files. */
MUST_CHECK struct error *jit_log_read(struct jit_log *log, uint64_t now, bool *grew,
                                      struct warnings *warnings);
/* No time before `horizon` will be asked for again. */
MUST_CHECK struct error *jit_log_prune(struct jit_log *log, uint64_t horizon);

/* Whether it or an ancestor has said anything, or is about to. */
bool jit_log_has_code(const struct jit_log *log);
/* No code has come or gone after this time, as far as it has been read. */
uint64_t jit_log_last_change(const struct jit_log *log);

enum jit_doubt {
    JIT_CERTAIN,
    JIT_REPLACING,  /* the code was being replaced around that time, and may be either one */
    JIT_OVERLAPPED, /* several lines came together afterwards, and this is the last */
};

struct jit_answer {
    const struct jit_code
        *code;                  /* NULL if nothing names the address; lasts until the log changes */
    const struct jitdump *dump; /* that has it, or NULL */
    enum jit_doubt doubt;
};

/* What was at an address. If nothing is known to have been there yet, it is what the perf map has
 * there first: some are written only when the process ends. With `last_chance`, no more will be
 * read. */
struct jit_answer jit_log_find(const struct jit_log *log, uint64_t address, uint64_t time,
                               bool last_chance);
