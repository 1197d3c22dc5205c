/* Adds samples up as they stream in, so that all later work is done once for each distinct stack.
 */
#pragma once

#include "analysis/filter.h"
#include "analysis/times/activity.h"
#include "analysis/times/thinning.h"

struct cost {
    uint64_t samples, weight;
    double squares; /* of the weights of independent draws: single samples, or whole bursts */
};

static inline void cost_add(struct cost *sum, const struct cost *cost)
{
    sum->samples += cost->samples;
    sum->weight += cost->weight;
    sum->squares += cost->squares;
}

/* [unsampled] and [idle] have weight, but no samples. */
static inline bool cost_is_empty(const struct cost *cost)
{
    return !cost->samples && !cost->weight;
}

/* In percent. */
static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* (sum of weights)² / sum of squares: as many equal samples would be worth the same. */
double cost_effective_samples(const struct cost *cost);

RETURNS_ERROR struct error *weights_overflow(void);

struct aggregate_entry {
    uint32_t event, task, stack;
    uint32_t cpu; /* NO_ID unless by_cpu */
    struct cost cost;
};

/* Of all the samples of one event that have come, whether they were wanted or not. */
struct event_tally {
    struct cost all;
    uint64_t in_bursts; /* of its weight */
    uint8_t burst;      /* the latest, and its weight so far */
    double burst_weight;
};

enum { AGGREGATE_BATCH = 64 };

/* Zeroed but for its choices, it is ready. */
struct aggregate {
    bool by_cpu;
    bool keep_samples;        /* for outputs that show time */
    struct thinning thinning; /* of those */
    bool keep_activity;       /* even without them */
    bool batched;             /* faster, but the last samples wait for aggregate_flush */
    /* With these two, it drops the samples at other times and on other CPUs. */
    const struct filter *filter;
    const struct profile *profile;

    VEC(struct cost) dropped; /* by event; may be short */
    VEC(struct aggregate_entry) entries;
    kept_samples samples;
    struct activity activity;        /* see aggregate_knows_times(); it has no waits */
    VEC(struct event_tally) tallies; /* by event; may be short */
    struct index index;
    struct sample batch[AGGREGATE_BATCH];
    double batch_squares[AGGREGATE_BATCH];
    size_t waiting;
};

static inline bool aggregate_drops_samples(const struct aggregate *aggregate)
{
    const struct filter *filter = aggregate->filter;
    return filter && (filter->time.text || filter->cpus.len);
}

static inline bool aggregate_knows_times(const struct aggregate *aggregate)
{
    return aggregate->keep_samples || aggregate->keep_activity ||
           aggregate_drops_samples(aggregate);
}

struct sample_sink aggregate_sink(struct aggregate *aggregate);

MUST_CHECK struct error *aggregate_flush(struct aggregate *aggregate);
/* The entry that a sample has been added to, or NO_ID. */
uint32_t aggregate_entry_of(const struct aggregate *aggregate, struct sample sample);
void aggregate_deinit(struct aggregate *aggregate);
