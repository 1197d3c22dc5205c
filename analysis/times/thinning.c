#include "analysis/times/thinning.h"

/* The seed is fixed, so one recording always gives the same page. */
static bool survives(struct thinning *thinning, uint64_t threshold, struct sample *sample)
{
    if (sample->weight >= threshold)
        return true;
    thinning->random =
        thinning->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    if ((uint64_t)((__uint128_t)thinning->random * threshold >> 64) >= sample->weight)
        return false;
    sample->weight = threshold;
    return true;
}

/* The threshold becomes twice the mean of the lighter samples. Twice the mean of all would let a
 * few very long waits crowd out the short ones. */
static void halve(struct thinning *thinning, kept_samples *kept, uint32_t id)
{
    struct thinned_event *event = &thinning->events.at[id];
    __uint128_t weight = 0;
    vec_for_each (sample, kept)
        weight += sample->event == id ? sample->weight : 0;
    __uint128_t light = 0;
    uint64_t mean = (uint64_t)(weight / event->kept), lighter = 0;
    vec_for_each (sample, kept) {
        if (sample->event == id && sample->weight <= mean) {
            light += sample->weight;
            lighter++;
        }
    }
    event->threshold = (uint64_t)MIN(MAX(2 * (light / MAX(lighter, 1)), 1), UINT64_MAX);
    size_t left = 0;
    vec_for_each (sample, kept) {
        if (sample->event != id || survives(thinning, event->threshold, sample))
            kept->at[left++] = *sample;
        else
            event->kept--;
    }
    kept->len = left;
}

static struct error *offer(struct thinning *thinning, kept_samples *kept, struct sample sample)
{
    TRY(vec_extend(&thinning->events, (size_t)sample.event + 1, 0));
    struct thinned_event *event = &thinning->events.at[sample.event];
    event->offered++;
    if (!survives(thinning, event->threshold, &sample))
        return NULL;
    TRY(vec_push(kept, sample));
    if (++event->kept <= thinning->most)
        return NULL;
    /* Each round at least doubles the threshold, so there are 64 at most. */
    for (int round = 0; round < 64 && event->kept > thinning->most / 4 * 3; round++)
        halve(thinning, kept, sample.event);
    return NULL;
}

struct error *thinning_add(struct thinning *thinning, kept_samples *kept,
                           const struct sample *offered, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(thinning->most ? offer(thinning, kept, offered[i]) : vec_push(kept, offered[i]));
    return NULL;
}

uint64_t thinning_stride(const struct thinning *thinning, uint32_t event)
{
    if (event >= thinning->events.len || !thinning->events.at[event].threshold)
        return 1;
    return MAX(
        2, howmany(thinning->events.at[event].offered, MAX(thinning->events.at[event].kept, 1)));
}
