/* Room for more descriptors than the hard limit allows. The limit applies to each table of
 * descriptors, so every shelf but the first is a thread with a table of its own, and whatever
 * touches a shelf's descriptors runs there. The caller waits meanwhile: nothing runs at once. */
#pragma once

#include "base/vec.h"

struct shelf;

/* Zeroed, it is empty. */
typedef VEC(struct shelf *) shelf_list;

/* Finds or makes a shelf with room for `count` descriptors, and takes that room. */
MUST_CHECK struct error *shelves_reserve(shelf_list *shelves, size_t count, struct shelf **shelf);
void shelves_deinit(shelf_list *shelves);

void shelf_run(struct shelf *shelf, void (*work)(void *argument), void *argument);
void shelf_give_back(struct shelf *shelf, size_t count);
