/* How a counter's events are divided into groups, which the kernel schedules and reads as one.
 * A plan never changes once it is made; the counter and its results share it.
 *
 * A row's counts are an array of words: each group in turn, as read() gives it. */
#pragma once

#include "events/event.h"

#include <stdatomic.h>

enum scope { SCOPE_THREAD, SCOPE_SLOTS, SCOPE_INHERITED, SCOPE_CPUS, SCOPE_PROCESSES };

enum { WORD_MEMBERS, WORD_ENABLED, WORD_RUNNING, WORD_VALUES };
enum { MAX_MEMBERS = 64 };

struct member {
    const struct event_spec *event;
    const struct event_part *part;
};

struct group {
    struct member members[MAX_MEMBERS]; /* they all count on the same CPUs */
    size_t len;
    size_t first_word, first_fd;
};

struct plan {
    atomic_size_t users;
    enum scope scope;
    event_list events;
    VEC(struct group) groups;
    size_t words; /* of a row */
    size_t fds;   /* for one thread or CPU */
};

/* Says whether the hardware can count all of a group at once. */
typedef struct error *group_trial(const struct group *group, enum scope scope, bool *fits);

/* Parses and probes the events, and divides them by trials. */
MUST_CHECK struct error *plan_create(struct plan **plan, enum scope scope, const char *events,
                                     group_trial *trial);
/* Makes the groups of the plan's available events: one if they fit, and otherwise so that software
 * events stay exact, and the events in braces and those of a metric stay together. */
MUST_CHECK struct error *plan_divide(struct plan *plan, group_trial *trial);
struct plan *plan_share(struct plan *plan);
void plan_release(struct plan **plan);

static inline size_t group_words(const struct group *group)
{
    return WORD_VALUES + group->len;
}

/* `cpu` is -1 for a thread, which may run anywhere. */
bool group_counts_on(const struct group *group, int cpu);
