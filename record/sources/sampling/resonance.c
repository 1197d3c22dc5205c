#include "record/sources/sampling/resonance.h"

#include <math.h>

/* By how many standard deviations a pattern must stand out; it is judged 125 times a second. The
 * more the costs differ, the fainter a pattern matters. */
#define IN_COSTS 4.2
#define IN_GAPS 3.8
#define WITH_READS 3.3

enum {
    JUDGE_EVERY = 8,
    MOST_TICKS = 128, /* a loop's pace drifts, and its pattern with it */
    LEAST_OF_A_KIND = 6,
    SHORT_LAG = 3, /* less than a time slice */
};

/* The least distance at which ticks are more alike than at a shorter one, or less than by chance;
 * or 0. Without a pattern, each correlation deviates by one over the root of the number of ticks.
 */
static unsigned find_lag(const struct tick_pattern *pattern, double deviations)
{
    double ticks = pattern->ticks, ones = pattern->ones / ticks;
    if (MIN(pattern->ones, pattern->ticks - pattern->ones) < LEAST_OF_A_KIND)
        return 0;
    double limit = deviations / sqrt(ticks), least = 1;
    for (unsigned lag = 1; lag <= RESONANCE_LAGS; lag++) {
        double correlation = 1 - (1 - pattern->alike[lag - 1] / ticks) / (2 * ones * (1 - ones));
        if (correlation < -limit || correlation > least + M_SQRT2 * limit)
            return lag;
        least = MIN(least, correlation);
    }
    return 0;
}

/* Returns the lag of a pattern that it has found, and then starts anew. */
static unsigned add_tick(struct tick_pattern *pattern, bool kind, double deviations)
{
    unsigned earlier = pattern->history;
    pattern->history = (uint16_t)(earlier << 1 | kind);
    if (pattern->warming < RESONANCE_LAGS) {
        pattern->warming++;
        return 0;
    }
    for (size_t lag = 0; lag < RESONANCE_LAGS; lag++)
        pattern->alike[lag] += (earlier >> lag & 1) == kind;
    pattern->ones += kind;
    if (++pattern->ticks % JUDGE_EVERY)
        return 0;
    unsigned found = find_lag(pattern, deviations);
    if (found) {
        *pattern = (struct tick_pattern){0};
    } else if (pattern->ticks == MOST_TICKS) {
        pattern->ticks /= 2;
        pattern->ones /= 2;
        for (size_t lag = 0; lag < RESONANCE_LAGS; lag++)
            pattern->alike[lag] /= 2;
    }
    return found;
}

/* Costs are in bytes of stack that take as long to copy. */
static bool is_dear(struct resonance *resonance, const struct record *sample)
{
    enum { KERNEL_CHAIN = 8 * KIB, WORTH_NOTICE = 1 * KIB };
    bool in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    uint32_t cost = (uint32_t)sample->sample.stack_size + (in_kernel ? KERNEL_CHAIN : 0);
    uint32_t mean = resonance->mean_cost ? resonance->mean_cost : cost;
    resonance->mean_cost = (15 * mean + cost) / 16;
    return cost > mean + WORTH_NOTICE;
}

/* Two gaps that are each too long for chance. */
static bool sticks(struct resonance *resonance, unsigned dropped)
{
    enum { LONG_GAP = 10, SAMPLES_MISSED = 6, REMEMBERED = 64 };
    const struct tick_pattern *gaps = &resonance->gaps;
    bool is_long = dropped >= LONG_GAP && dropped * gaps->ones > SAMPLES_MISSED * gaps->ticks;
    bool again = is_long && resonance->stuck_before;
    resonance->stuck_before -= resonance->stuck_before > 0;
    if (is_long)
        resonance->stuck_before = again ? 0 : REMEMBERED;
    return again;
}

enum resonance_verdict resonance_see(struct resonance *resonance, const struct record *sample,
                                     struct dropped_ticks dropped)
{
    const bool is_read = sample->sample.snapshot;
    unsigned found = sticks(resonance, dropped.count) ? dropped.count : 0;
    for (unsigned i = 0; i <= dropped.count; i++) {
        unsigned lag =
            add_tick(&resonance->gaps, i == dropped.count, is_read ? WITH_READS : IN_GAPS);
        found = found ? found : lag;
    }
    if (add_tick(&resonance->costs, is_dear(resonance, sample), is_read ? WITH_READS : IN_COSTS) ||
        (found && !dropped.is_guess))
        return RESONANCE_CERTAIN;
    return !found               ? RESONANCE_NONE
           : found <= SHORT_LAG ? RESONANCE_IN_SHORT_GAPS
                                : RESONANCE_IN_LONG_GAPS;
}

void resonance_see_times(struct resonance *resonance, struct thread_times times)
{
    struct thread_times *sums = &resonance->times;
    uint64_t fading = sums->elapsed > 200 * NS_PER_MS ? 2 : 1;
    *sums = (struct thread_times){.elapsed = sums->elapsed / fading + times.elapsed,
                                  .on_cpu = sums->on_cpu / fading + times.on_cpu,
                                  .sampled = sums->sampled / fading + times.sampled};
}

bool resonance_is_borne_out(const struct resonance *resonance, enum resonance_verdict verdict)
{
    const struct thread_times *times = &resonance->times;
    bool in_kernel = times->sampled + times->on_cpu / 12 + 2 * NS_PER_MS < times->on_cpu;
    bool throughout = times->on_cpu > times->elapsed / 5 * 4;
    return verdict == RESONANCE_CERTAIN || (verdict == RESONANCE_IN_SHORT_GAPS && in_kernel) ||
           (verdict == RESONANCE_IN_LONG_GAPS && in_kernel && throughout);
}
