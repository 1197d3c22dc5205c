/* Opens a counter set on each new thread, as soon as the kernel tells of its birth.
 *
 * The record comes on the parent's CPU, just before the child may run. A thread that is pinned
 * there preempts the parent and opens the set, whatever the recorder's main thread is busy with.
 * That finds the set later, when it gets to the same record. */
#pragma once

#include "record/rings/rings.h"
#include "record/sources/counts/counter_set.h"

struct newborn {
    uint32_t tid;
    struct counter_set *set; /* NULL if it could not be opened */
    bool late; /* the thread may have run, while counting was on, before it had this */
};

struct birth_watch;

/* For each of the rings of thread records. Destroy it after a failure too. With `eager`, the main
 * thread is woken for each of their records, and otherwise only when they fill. */
MUST_CHECK struct error *birth_watch_create(struct rings *rings, struct counter_plan *plan,
                                            bool paused, bool eager, struct birth_watch **watch);
void birth_watch_destroy(struct birth_watch *watch);
/* For the sets that have not been taken yet, and for later ones. */
void birth_watch_enable(struct birth_watch *watch, bool enable);
/* For each FORK record, in order, before it leaves its ring. The caller gets the set. */
struct newborn birth_watch_take(struct birth_watch *watch, const struct record *birth);
