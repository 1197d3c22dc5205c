/* Wakes the recorder's loop, so that it drains the rings and then looks into /proc. */
#pragma once

#include "record/rings/rings.h"

struct look_timer {
    int fd; /* -1 until it is first set */
};

MUST_CHECK struct error *look_timer_set(struct look_timer *timer, const struct rings *rings,
                                        uint64_t pause);
