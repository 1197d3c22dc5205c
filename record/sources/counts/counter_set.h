/* A meter is one counter of every event, with no ring, on one thread or one CPU. */
#pragma once

#include "events/open.h"
#include "record/rings/extra_fd_tables.h"

/* One part of one event. */
struct meter_slot {
    const struct event_part *part;
    uint32_t event;
    uint32_t leader; /* the slot that leads its group, which may be itself */
};

/* What all meters of a run share. Deinit is safe on a zeroed one. */
struct meter_plan {
    const event_list *events;
    VEC(struct meter_slot) slots;
    shelf_list shelves;
};

MUST_CHECK struct error *meter_plan_init(struct meter_plan *plan, const event_list *events);
void meter_plan_deinit(struct meter_plan *plan);

enum meter_start { METER_NOW, METER_AT_EXEC, METER_LATER };

struct meter_place {
    pid_t tid; /* or -1 */
    int cpu;   /* or -1 */
    bool inherit;
    enum meter_start start;
};

struct meter;

/* A thread that has already gone gets a meter that reads 0. */
MUST_CHECK struct error *meter_create(struct meter_plan *plan, struct meter_place place,
                                      struct meter **meter);
void meter_destroy(struct meter *meter);
void meter_enable(struct meter *meter, bool enable);
/* Adds the count so far, with its parts joined, to a reading for each event. */
MUST_CHECK struct error *meter_add_to(struct meter *meter, struct reading *readings);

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
