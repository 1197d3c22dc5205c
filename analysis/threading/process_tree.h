/* --processes: who started whom, with each one's command, life and counts, and the sums for each
 * command name. */
#pragma once

#include "analysis/counts/count_table.h"

struct process_node {
    const struct count_row *row;
    const struct thread *leader;
    const char *command; /* raw; its name if the arguments were not recorded */
    uint64_t start, end; /* `end` is 0 if it outlived the recording */
    uint64_t cost;       /* what the counts are ranked by, with its descendants' */
    uint32_t parent, depth;
};

struct process_tree {
    const struct count_table *counts;
    struct count_groups processes;
    VEC(struct process_node) nodes; /* as those rows: costliest first */
    id_vec order;                   /* depth first, with the costliest branch first */
    struct count_groups names;      /* a row's `members` are processes */
    bool has_arguments;
};

/* It takes the table's rows of processes over. Deinit is safe on a zeroed tree, and after init
 * failed. */
MUST_CHECK struct error *process_tree_init(struct process_tree *tree, struct count_table *counts);
void process_tree_deinit(struct process_tree *tree);

/* The command line of each thread's process, as a string of the profile; 0 where it has none. */
MUST_CHECK struct error *process_commands(const struct profile *profile, id_vec *command_of_thread);
