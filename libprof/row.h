/* One row of a counter: the plan's groups on each of some threads, or on a CPU.
 *
 * The kernel's counts are never reset, as that would leave out their times and ended children: the
 * row's counts are the kernel's plus an offset. Inherited events are never stopped either, since a
 * thread that is being born can miss the switch. For those, stopping folds the kernel's counts
 * into the offset, and starting takes them out again. */
#pragma once

#include "libprof/group.h"

#include <pthread.h>

/* What a result keeps of a row beside its words. */
struct row_label {
    int id;
    bool partial; /* threads may have been missed */
    uint64_t resets;
};

struct row {
    const struct plan *plan;
    struct row_label label;
    int_vec fds; /* the plan's for each site in turn; -1 where a group does not count */
    uint64_t *offset, *scratch;
    bool running;
    bool always_on;

    /* For a slot. */
    pthread_mutex_t lock;
    uint64_t thread_mark; /* tells its thread from a later one with the same id */
};

/* Deinit is safe after init failed. */
MUST_CHECK struct error *row_init(struct row *row, const struct plan *plan);
void row_deinit(struct row *row);

/* After an error, the row is as it was. */
MUST_CHECK struct error *row_add_site(struct row *row, struct site site);
void row_close_sites(struct row *row);
/* Closes the sites, but keeps what they have counted. */
MUST_CHECK struct error *row_retire_sites(struct row *row);

MUST_CHECK struct error *row_switch(struct row *row, bool on);
MUST_CHECK struct error *row_reset(struct row *row);
/* The kernel's counts, added up over the sites. */
MUST_CHECK struct error *row_read_kernel(const struct row *row, uint64_t *words);
MUST_CHECK struct error *row_read(const struct row *row, uint64_t *words);
