#include "record/sources/sampling/dropped_ticks.h"

#include "events/open.h"

bool dropped_ticks_can_be_counted(void)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.inherit = 1;
    attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    return fd >= 0;
}

/* A time that is no whole number of periods has a pause in it, but for the live reads. */
struct dropped_ticks dropped_ticks_before(struct last_tick *last, const struct record *sample)
{
    enum { MOST = 200 };
    const bool is_guess = !sample->sample.readings;
    struct last_tick tick = {
        .clock = sample->time, .period = sample->sample.period, .cpu = sample->cpu};
    if (!is_guess)
        sample_reading(&(struct perf_event_attr){0}, &sample->sample, 0, &tick.clock,
                       &(uint64_t){0});
    bool follows = tick.period == last->period && tick.cpu == last->cpu && tick.clock > last->clock;
    uint64_t gap = tick.clock - last->clock, leeway = tick.period / (is_guess ? 16 : 2);
    *last = tick;
    uint64_t ticks = follows ? (gap + leeway) / tick.period : 0;
    uint64_t for_reads = sample->sample.snapshot ? ticks * tick.period / 10 : 0;
    bool is_whole = ticks && gap <= ticks * tick.period + leeway + for_reads;
    return (struct dropped_ticks){.count = is_whole ? (unsigned)MIN(ticks - 1, MOST) : 0,
                                  .is_guess = is_guess};
}
