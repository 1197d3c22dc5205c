#include "analysis/times/cpu_clock.h"

/* The total of whole CPUs has their idle time in it. */
static uint64_t counted_total(const struct profile *profile, uint32_t event)
{
    uint64_t total = 0;
    vec_for_each (count, &profile->counts) {
        bool is_total = count->owner == COUNT_OF_TOTAL && count->event == event;
        if (count->owner == COUNT_OF_CPU || (is_total && count->status > COUNT_ESTIMATED))
            return 0;
        total += is_total ? count->value : 0;
    }
    return profile_totals_of(profile, event) < profile->sources.len ? 0 : total;
}

uint64_t counted_cpu_time(const struct profile *profile)
{
    return counted_total(profile, profile_choose_event(profile, "task-clock", EVENT_COUNTED));
}

bool cpu_clock_init(struct cpu_clock *clock, const struct profile *profile, uint32_t event)
{
    *clock = (struct cpu_clock){.event = event, .per_event = 1};
    if (event == NO_ID)
        return false;
    const struct event *sampled = &profile->events.at[event];
    if (sampled->unit == UNIT_NANOSECONDS)
        return true;
    const char *name = profile_string(profile, sampled->name);
    if (!strcasestr(name, "cycles") || strcasestr(name, "stall"))
        return false;
    /* Cycles that leave out the kernel cannot be set against a clock that does not. */
    uint64_t cycles = counted_total(profile, event), time = counted_cpu_time(profile);
    bool comparable = !(sampled->flags & EVENT_USER_COUNTS) || !sampled->frequency;
    clock->per_event = cycles && comparable ? (double)time / (double)cycles : 0;
    if (!(clock->per_event > 0) && sampled->frequency)
        clock->per_sample = NS_PER_S / sampled->frequency;
    return clock->per_event > 0 || clock->per_sample;
}

static int compare_times(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->task, b->task);
}

void samples_sort_by_time(struct sample *samples, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (samples[i].time < samples[i - 1].time) {
            qsort(samples, count, sizeof(*samples), compare_times);
            return;
        }
    }
}
