/* The elapsed time that no sample stands for. It is [unsampled] as far as the threads' counts show
 * that they ran, and otherwise [idle]. */
#pragma once

#include "analysis/times/awake.h"
#include "analysis/weighting/weighing.h"

/* A part of one recording, in which time without samples is placed. */
struct block {
    uint32_t source, host;
    uint64_t from, to;
    double vacant;    /* its length less its samples' shares */
    double in_kernel; /* the share of unsampled kernel time, as far as that is known */
    bool sampled;
};

struct division {
    const struct weighing *weighing;
    struct parallelism *parallelism;
    VEC(struct block) blocks;
    id_vec first_block; /* by source, and then the end */
    uint64_t elapsed, sampled_cpu, shared;
    VEC(double) lacks; /* by thread: its counted CPU time less its samples' */
    VEC(double)
    beside_others;  /* likewise, or empty: the part of that which takes no elapsed time */
    double threads; /* that are taken to run in unsampled time */
    uint64_t unsampled, unsampled_in_window;
    uint32_t unsampled_stack;
    struct awake awake;
};

/* So many threads ran for `length` from `time`. */
MUST_CHECK struct error *division_add_to_histogram(struct division *division, double threads,
                                                   uint64_t time, uint64_t length);
/* Comes after all samples have been taken out of the blocks, whose order it may change. */
MUST_CHECK struct error *vacancies_fill(struct division *division);
