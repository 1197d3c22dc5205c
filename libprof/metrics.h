/* The ratios that prof.h offers, under the names that it gives them. */
#pragma once

#include "events/event.h"
#include "events/ratios.h"
#include "libprof/prof.h"

enum { METRICS = PROF_DTLB_MISS_RATE + 1 };

struct metric {
    const char *key, *title;
    enum ratio_id ratio;
};

extern const struct metric metrics[METRICS];

struct event_pair {
    size_t dividend, divisor;
};

/* The first two events that make the metric and count at the same privilege levels. */
bool metric_find(const struct metric *metric, const event_list *events, struct event_pair *pair);
