/* A reader's part in dithering (rings/dither.h). While it awaits a thread's ticks it makes the
 * turns itself, with the thread off the CPU, and so knows what is left of each sampler's period. */
#pragma once

#include "record/live/kernel_ticks.h"
#include "record/rings/ring.h"

/* Zeroed but for the first two fields, it is ready. */
struct dither_lead {
    struct ring *ring; /* NULL if none samples a clock */
    struct kernel_ticks *ticks;
    bool is_on;
    uint32_t turns; /* as far as `ticks` has been told */
    unsigned short random[3];
};

/* Comes first in each of the reader's wake-ups. */
void dither_lead_catch_up(struct dither_lead *lead);
/* Once the ticks' `turn_at` has come. It takes the thread's CPU time. */
void dither_lead_turn(struct dither_lead *lead, uint64_t now, uint64_t cpu_time);
/* After kernel_ticks_plan(): sets or clears `turn_at`. */
void dither_lead_plan(struct dither_lead *lead, uint64_t now);
