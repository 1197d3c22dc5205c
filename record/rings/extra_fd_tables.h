/* Room for more descriptors than the hard limit allows. The limit applies to each table of
 * descriptors, so a shelf is a thread with a table of its own, and whatever
 * touches a shelf's descriptors runs there. The caller waits meanwhile: nothing runs at once. */
#pragma once

#include "base/vec.h"

struct shelf;

/* The most descriptors that a new shelf has room for. */
size_t shelf_capacity(void);
/* The new table holds the standard streams, and `kept_fd` unless that is -1. */
MUST_CHECK struct error *shelf_create(int kept_fd, struct shelf **shelf);
/* Closes what is left on it. */
void shelf_destroy(struct shelf *shelf);
void shelf_run(struct shelf *shelf, void (*work)(void *argument), void *argument);

/* Shelves for many small users. The first stands for a part of the caller's own table, and needs no
 * thread. Zeroed, it is empty. */
typedef VEC(struct shelf *) shelf_list;

/* Finds or makes a shelf with room for `count` descriptors, and takes that room. */
MUST_CHECK struct error *shelves_reserve(shelf_list *shelves, size_t count, struct shelf **shelf);
void shelf_give_back(struct shelf *shelf, size_t count);
void shelves_deinit(shelf_list *shelves);
