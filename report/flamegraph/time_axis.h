/* The viewer divides the time into slots of one width, and selects whole slots. */
#pragma once

#include "analysis/view.h"

/* Zeroed, it stands for samples without times. */
struct time_axis {
    uint64_t origin, length; /* of the whole run, or of the part that --time keeps */
    uint64_t offset;         /* of the origin from the start of the run, which --time counts from */
    uint64_t slot_width;     /* 1, 2 or 5 times a power of ten */
};

/* It takes the times from the aggregate's kept samples. */
struct time_axis time_axis_of(const struct view *view);

static inline uint64_t time_axis_slots(const struct time_axis *axis)
{
    return axis->length ? (axis->length - 1) / axis->slot_width + 1 : 0;
}

/* The place of a count's state in the viewer's list, or NO_ID if the timeline has no use for it. */
uint32_t timeline_state_of(const struct view *view, const struct count *count);
