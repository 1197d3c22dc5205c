/* --timeline: how busy each thread was in each of some equal steps of time, from a view whose
 * aggregate has kept its samples. */
#pragma once

#include "analysis/view.h"

struct lane {
    const char *name;  /* raw; in a group, digits that differ are a star */
    uint32_t thread;   /* the first */
    uint32_t threads;  /* how many it stands for */
    uint64_t from, to; /* when the first of them started and the last one ended */
    uint64_t weight;
    double *busy; /* for each step, the mean number of its threads that ran */
};

struct timeline {
    uint64_t origin; /* of the recording, which --time counts from */
    uint64_t start, step;
    size_t steps;
    bool of_time;           /* otherwise `busy` has the event's weights */
    VEC(struct lane) lanes; /* in the order of their start */
    struct lane all;
    double *cells;
    struct strings names;
};

/* More than `most_lanes` threads are grouped by name, and then the lightest names together. Deinit
 * is safe on a zeroed timeline, and after init failed. */
MUST_CHECK struct error *timeline_init(struct timeline *timeline, const struct view *view,
                                       size_t steps, size_t most_lanes);
void timeline_deinit(struct timeline *timeline);
