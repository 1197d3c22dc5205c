/* A counter set is one counter of every event, with no ring, on one thread or one CPU. */
#pragma once

#include "events/open.h"
#include "record/rings/extra_fd_tables.h"

#include <pthread.h>

/* One part of one event. */
struct counter_slot {
    const struct event_part *part;
    uint32_t event;
    uint32_t leader; /* the slot that leads its group, which may be itself */
};

/* What all counter sets of a run share. Deinit is safe on a zeroed one. */
struct counter_plan {
    const event_list *events;
    VEC(struct counter_slot) slots;
    fd_table_list tables;
    pthread_mutex_t tables_lock; /* any thread may make and destroy counter sets */
};

MUST_CHECK struct error *counter_plan_init(struct counter_plan *plan, const event_list *events);
void counter_plan_deinit(struct counter_plan *plan);

enum counter_start { COUNT_FROM_NOW, COUNT_FROM_EXEC, COUNT_FROM_ENABLE };

struct counter_scope {
    pid_t tid; /* or -1 */
    int cpu;   /* or -1 */
    bool inherit;
    enum counter_start start;
};

struct counter_set;

/* A thread that has already gone gets a counter set that reads 0. */
MUST_CHECK struct error *counter_set_create(struct counter_plan *plan, struct counter_scope scope,
                                            struct counter_set **set);
void counter_set_destroy(struct counter_set *set);
void counter_set_enable(struct counter_set *set, bool enable);
/* Adds the count so far, with its parts joined, to a reading for each event. */
MUST_CHECK struct error *counter_set_add_to(struct counter_set *set, struct reading *readings);

static inline void reading_add(struct reading *sum, const struct reading *part)
{
    sum->value += part->value;
    sum->enabled += part->enabled;
    sum->running += part->running;
}

static inline struct reading reading_less(const struct reading *whole, const struct reading *part)
{
    return (struct reading){whole->value - MIN(whole->value, part->value),
                            whole->enabled - MIN(whole->enabled, part->enabled),
                            whole->running - MIN(whole->running, part->running)};
}
