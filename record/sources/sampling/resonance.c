#include "record/sources/sampling/resonance.h"

#include <math.h>

/* By how many standard deviations a pattern must stand out; it is judged 125 times a second. A live
 * read makes a tick several times as dear, and then a fainter pattern matters. */
#define CLEAR 4.0
#define FAINT 3.3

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

static bool is_deep(struct resonance *resonance, uint32_t stack_size)
{
    uint32_t mean = resonance->mean_size ? resonance->mean_size : stack_size;
    resonance->mean_size = (15 * mean + stack_size) / 16;
    return stack_size > mean + KIB;
}

/* The longest copy and a live read can steer ticks with hardly a pattern. Then it is enough that
 * they often change between user space and the kernel. */
static bool changes_often(const struct tick_pattern *modes)
{
    return modes->ticks >= 32 && modes->alike[0] < modes->ticks / 5 * 4;
}

/* Two gaps that are each too long for chance. */
static bool sticks(struct resonance *resonance, unsigned dropped)
{
    enum { LONG_GAP = 10, SAMPLES_MISSED = 6, REMEMBERED = 64 };
    const struct tick_pattern *modes = &resonance->modes;
    bool is_long = dropped >= LONG_GAP && dropped * modes->ones > SAMPLES_MISSED * modes->ticks;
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
    const bool in_kernel =
        (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    const double deviations = is_read ? FAINT : CLEAR;
    unsigned found = sticks(resonance, dropped.count) ? dropped.count : 0;
    for (unsigned i = 0; i <= dropped.count; i++) {
        unsigned lag = add_tick(&resonance->modes, i == dropped.count && !in_kernel, deviations);
        found = found ? found : lag;
    }
    if (is_read && sample->sample.stack_is_full && changes_often(&resonance->modes)) {
        resonance->modes = (struct tick_pattern){0};
        found = 1;
    }
    bool deep = is_deep(resonance, (uint32_t)sample->sample.stack_size);
    if (add_tick(&resonance->depths, deep, deviations) || (found && !dropped.is_guess))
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
