/* Other ways to weigh a recording's samples than by what was sampled. Each becomes one more event
 * of the profile, with samples of its own, so every view, filter and output works on it unchanged.
 *
 * A weighting needs to see all samples in time order, which a plain report never keeps. So the
 * samples pass through a store on their way to the aggregate. */
#pragma once

#include "analysis/weighting/critical_path.h"

enum weighting { WEIGHTING_NONE, WEIGHTING_ELAPSED, WEIGHTING_CRITICAL_PATH, WEIGHTINGS };

/* "elapsed" and "critical-path". */
const char *weighting_event_name(enum weighting weighting);
/* `name` may be NULL. */
enum weighting weighting_of_event(const char *name);

/* Zeroed but for the first four fields, it is empty. */
struct sample_store {
    const struct profile *profile;
    struct sample_sink next;
    /* Keeps a few thousand samples only: all those of some slices of time, picked at random. */
    bool thinned;
    size_t most; /* if not 0, it keeps none once more have come, and is `overflowed` */
    bool overflowed;
    unsigned halvings;
    sample_vec samples;
    /* The loader finds these. */
    struct spinning spinning;
    unsampled_pieces in_kernel;
};

struct sample_sink sample_store_sink(struct sample_store *store);
void sample_store_deinit(struct sample_store *store);
/* Leaves only what threads were sampled doing, by one event. */
void sample_store_select(struct sample_store *store, uint32_t event);

/* What the weightings find beside their samples. */
struct weightings {
    uint32_t events[WEIGHTINGS]; /* in the profile, or NO_ID; the first is the one that is weighed
                                    anew */
    bool left_out;               /* there were too many samples to make them unasked */
    struct parallelism parallelism;
    struct critical_path path;
};

/* An error that names the command which would record what is missing, or NULL. `event` is the
 * sampled one to weigh anew. */
MUST_CHECK struct error *weighting_check(enum weighting weighting, const struct profile *profile,
                                         uint32_t event);
/* Likewise for any view of waits. `option` is the one that asked for it. */
MUST_CHECK struct error *waits_check(const struct profile *profile, const char *option);

/* After the check, and once the locations have their names. The store has been left with `event`,
 * and the new samples go where its own went. */
MUST_CHECK struct error *weighting_add(enum weighting weighting, struct profile *profile,
                                       uint32_t event, struct sample_store *store,
                                       struct time_range window, struct weightings *made);
void weightings_deinit(struct weightings *made);
