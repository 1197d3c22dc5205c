/* Bounds the samples that are kept for a picture of time, by threshold sampling.
 *
 * An event with too many gets a threshold. A sample at least that heavy stays as it is, and a
 * lighter one stays with the chance weight / threshold, and then weighs the threshold. So every sum
 * of weights keeps its expected value, and no long wait is ever lost. */
#pragma once

#include "profile/profile.h"

struct thinned_event {
    uint64_t threshold; /* 0 while all are kept */
    uint64_t offered, kept;
};

/* Zeroed, it keeps everything. */
struct thinning {
    size_t most; /* for each event */
    uint64_t random;
    VEC(struct thinned_event) events; /* may be short */
};

typedef VEC(struct sample) kept_samples;

MUST_CHECK struct error *thinning_add(struct thinning *thinning, kept_samples *kept,
                                      const struct sample *offered, size_t count);
/* How many samples of the event a kept one stands for on average, rounded up. */
uint64_t thinning_stride(const struct thinning *thinning, uint32_t event);
