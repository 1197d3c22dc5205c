#include "analysis/counts/coverage.h"

static uint64_t period_of(const struct event *event, const struct view *view, uint64_t counted)
{
    if (event->period)
        return event->period;
    if (event->unit == UNIT_NANOSECONDS && event->frequency)
        return NS_PER_S / event->frequency;
    if (!view->total.weight)
        return counted;
    /* The mean by weight, since a new thread's first periods are tiny. */
    return (uint64_t)MIN(view->total.squares / (double)view->total.weight, (double)counted);
}

/* A thread ends within a period, and what it did since its last sample is in none. That is half a
 * period on average; a thread of only a few may lose them all, one on each CPU that it visits. */
static uint64_t short_thread_gap(const struct count_table *counts, uint32_t event, uint64_t period,
                                 bool kernel_left_out)
{
    enum { FEW_PERIODS = 4 };
    uint64_t gap = 0;
    for (size_t i = 0; i < counts->threads; i++) {
        const struct count_row *row = &counts->rows.at[counts->cpus + i];
        const struct count_cell *cell = &row->cells[event];
        uint64_t own = cell->value - MIN(row->sampled.weight, cell->value);
        bool measured = count_cell_known(cell) && (cell->status == COUNT_EXACT || cell->enabled);
        if (!measured)
            gap += period / 2;
        else if (cell->value / (kernel_left_out ? 1 : FEW_PERIODS) < period)
            gap += own;
        else
            gap += MIN(own, period / 2);
    }
    return gap;
}

static void assign(struct coverage *coverage, enum gap_cause cause, uint64_t most, uint64_t *rest)
{
    uint64_t part = MIN(most, *rest);
    coverage->gaps[cause] += part;
    *rest -= part;
}

struct coverage coverage_of(const struct count_table *counts, const struct view *view)
{
    const struct profile *profile = counts->profile;
    const struct filter *filter = &view->options.filter;
    if (view->event == NO_ID || filter_selects_threads(filter) || filter_narrows_samples(filter))
        return (struct coverage){0};
    if (profile_damaged(profile)) /* the gap would be put down to the wrong causes */
        return (struct coverage){0};
    const struct event *event = &profile->events.at[view->event];
    const struct count_cell *total = &counts->total.cells[view->event];
    if (!total->present || total->status > COUNT_ESTIMATED || !total->value)
        return (struct coverage){0};

    struct coverage coverage = {.known = true,
                                .counted = total->value,
                                .sampled = view->total.weight - view_unsampled(view)};
    memcpy(coverage.gaps, view->unsampled, sizeof(coverage.gaps));
    uint64_t period = period_of(event, view, total->value);
    bool kernel = event_misses_kernel(event);
    uint64_t rest = coverage.counted - MIN(view->total.weight, coverage.counted), lost;
    if (__builtin_mul_overflow(profile->losses[LOSS_SAMPLES], period, &lost))
        lost = UINT64_MAX;
    assign(&coverage, GAP_LOST, lost - MIN(coverage.gaps[GAP_LOST], lost), &rest);
    assign(&coverage, GAP_SHORT_THREADS, short_thread_gap(counts, view->event, period, kernel),
           &rest);
    assign(&coverage, gap_cause_of_rest(profile, view->event), rest, &rest);
    return coverage;
}
