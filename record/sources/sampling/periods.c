#include "record/sources/sampling/periods.h"

#include "base/file.h"
#include "events/open.h"

struct sampler_periods periods_draw(uint64_t frequency, double per_ns, uint64_t limit,
                                    unsigned short random[3])
{
    enum {
        SHORTEST_NS = 10000, /* the kernel lengthens a clock's period to this */
        BURST_NS = 100000,
        LEAST_SAVING = 4,   /* bursts must leave the sampler off for most of the time */
        LEAST_LIMIT = 8000, /* or else the kernel would throttle one burst within a tick */
    };
    double offset = 0.02 + 0.14 * erand48(random);
    double asked = (double)NS_PER_S / (double)frequency;
    double shortest = MAX((double)NS_PER_S / (double)limit, SHORTEST_NS);
    bool shorter = erand48(random) < 0.5 && asked * (1 - offset) >= shortest;
    struct sampler_periods periods = {.steady_ns =
                                          (uint64_t)(asked * (shorter ? 1 - offset : 1 + offset))};
    if (asked >= LEAST_SAVING * BURST_NS && limit >= LEAST_LIMIT) {
        periods.burst_ns = (uint64_t)(BURST_NS * (0.85 + 0.3 * erand48(random)));
        double least = MAX(0.02, 0.16 - offset), other = least + (0.16 - least) * erand48(random);
        periods.spare = (uint64_t)(asked * (shorter ? 1 + other : 1 - other) * per_ns);
    }
    periods.steady = (uint64_t)((double)periods.steady_ns * per_ns);
    periods.burst = (uint64_t)((double)periods.burst_ns * per_ns);
    return periods;
}

static bool is_cycles(const struct event_spec *event)
{
    return event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

/* 0 if the counter did not run, as on another type of core. */
static double own_cycles_per_ns(const struct event_part *part)
{
    const uint64_t spin = 300 * NS_PER_US;
    struct perf_event_attr attr = part->attr;
    attr.read_format = READING_FORMAT;
    attr.exclude_user = 0;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    if (fd < 0)
        return 0;
    /* The first reading leaves out the start, which takes long where a VM's host sets the PMU up.
     */
    struct reading before = {0}, after = {0};
    error_destroy(counter_read(fd, &before, NULL));
    for (uint64_t end = clock_ns(CLOCK_MONOTONIC) + spin; clock_ns(CLOCK_MONOTONIC) < end;) {
        for (volatile int turn = 0; turn < 1000; turn++) /* the clock can be a system call */
            continue;
    }
    error_destroy(counter_read(fd, &after, NULL));
    if (after.running <= before.running)
        return 0;
    return (double)(after.value - before.value) / (double)(after.running - before.running);
}

/* A core that was idle is still slow, and will come near its top speed once the target runs. */
static double cycles_per_ns(const struct event_spec *event)
{
    long top_khz = file_read_long("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 0);
    double rate = 0.85 * (double)top_khz / 1e6;
    vec_for_each (part, &event->parts) {
        double own = own_cycles_per_ns(part);
        rate = MAX(rate, own);
    }
    return rate;
}

struct sampler_periods periods_choose(const struct event_spec *event, uint64_t frequency,
                                      unsigned short random[3])
{
    if (!frequency || (!event_is_clock(event) && !is_cycles(event)))
        return (struct sampler_periods){0};
    uint64_t limit = (uint64_t)file_read_long("/proc/sys/kernel/perf_event_max_sample_rate", -1);
    return periods_draw(frequency, event_is_clock(event) ? 1 : cycles_per_ns(event), limit, random);
}
