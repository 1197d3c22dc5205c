/* Room for more descriptors than the hard limit allows. The limit applies to each table of
 * descriptors, so an extra table is a thread that has unshared its own, and whatever touches its
 * descriptors runs there. The caller waits meanwhile. */
#pragma once

#include "base/vec.h"

struct fd_table;

/* The most descriptors that a new descriptor table has room for. */
size_t fd_table_capacity(void);
/* Fails unless prof's own table has room left for the target's files, without which their stacks
 * would be cut and nameless. */
MUST_CHECK struct error *fd_table_check_room(void);
/* Once a table is shared by threads, each doubling of it waits milliseconds for an RCU grace period
 * (expand_fdtable() in fs/file.c). This grows prof's own in one step, before it has threads. */
void fd_table_grow_own(void);
/* The new table holds the standard streams, and `kept_fd` unless that is -1. */
MUST_CHECK struct error *fd_table_create(int kept_fd, struct fd_table **table);
/* Closes what is left on it. */
void fd_table_destroy(struct fd_table *table);
void fd_table_run(struct fd_table *table, void (*work)(void *argument), void *argument);

/* Descriptor tables for many small users. The first stands for a part of the caller's own table,
 * and needs no thread. Zeroed, it is empty. */
typedef VEC(struct fd_table *) fd_table_list;

/* Finds or makes a descriptor table with room for `count` descriptors, and takes that room. */
MUST_CHECK struct error *fd_tables_reserve(fd_table_list *tables, size_t count,
                                           struct fd_table **table);
void fd_table_give_back(struct fd_table *table, size_t count);
void fd_tables_deinit(fd_table_list *tables);
