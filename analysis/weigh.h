/* The step of loading that adds the weightings (weighting/weighting.h) which the options ask for.
 */
#pragma once

#include "analysis/aggregate.h"
#include "analysis/weighting/weighting.h"

struct weigh_request {
    enum weighting wanted; /* it is an error if this one cannot be had */
    bool all;              /* the others too, where they can be had and say something new */
    const char *event;     /* that is weighed anew; NULL for the first */
};

/* Makes `event` that of the weighting if it names one: -e elapsed is --latency. */
void weigh_request_settle(struct weigh_request *request);

/* Comes between naming the locations and making the call graph. The store has all samples, which it
 * passed on to the aggregate, and is empty afterwards. */
MUST_CHECK struct error *weigh(const struct weigh_request *request, struct profile *profile,
                               struct sample_store *store, struct aggregate *aggregate,
                               struct weightings *made);
