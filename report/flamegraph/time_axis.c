#include "report/flamegraph/time_axis.h"

enum { MOST_SLOTS = 2000, MOST_CELLS_OF_WAITS = 300000 };

uint32_t timeline_state_of(const struct view *view, const struct count *count)
{
    static const char *const states[] = {"running", "preempted", "blocked"};
    const struct event *event = &view->profile->events.at[count->event];
    if (!(event->flags & EVENT_STATE) || count->owner != COUNT_OF_THREAD || !count->value ||
        count->to <= count->from || !view_has_thread(view, count->id))
        return NO_ID;
    for (uint32_t state = 0; state < ARRAY_SIZE(states); state++) {
        if (strcmp(profile_string(view->profile, event->name), states[state]) == 0)
            return state;
    }
    return NO_ID;
}

static uint64_t choose_slot_width(const struct view *view, uint64_t length)
{
    uint64_t width = NS_PER_US, waits = view_event_is(view, EVENT_WAITS) ? view->total.weight : 0;
    for (unsigned step = 0;
         (length - 1) / width >= MOST_SLOTS || waits / width > MOST_CELLS_OF_WAITS; step++)
        width = step % 3 == 1 ? width / 2 * 5 : width * 2;
    return width;
}

struct time_axis time_axis_of(const struct view *view)
{
    const struct profile *profile = view->profile;
    uint64_t first = UINT64_MAX, last = 0;
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample))
            continue;
        first = MIN(first, sample->time);
        last = MAX(last, sample->time);
    }
    if (first > last && view->total.weight) /* the samples were not kept */
        return (struct time_axis){0};
    vec_for_each (count, &profile->counts) {
        if (timeline_state_of(view, count) == NO_ID)
            continue;
        first = MIN(first, count->from);
        last = MAX(last, count->to);
    }
    if (first >= last)
        return (struct time_axis){0};
    vec_for_each (source, &profile->sources) {
        first = source->start ? MIN(first, source->start) : first;
        last = MAX(last, source->end);
    }
    struct time_axis axis = {.origin = first, .length = MIN(last - first, UINT64_MAX - 1) + 1};
    if (!time_window_clip(&view->options.filter.time, profile->sources.at[0].start, &axis.origin,
                          &axis.length))
        return (struct time_axis){0};
    axis.offset = axis.origin - first;
    axis.slot_width = choose_slot_width(view, axis.length);
    return axis;
}
