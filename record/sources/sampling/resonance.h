/* Whether a thread's loop is so regular that the cost of the ticks steers where they fall.
 *
 * A clock runs on through its own interrupt, so each tick takes some microseconds out of the period
 * that follows. How many depends on where it falls: an ordinary user's tick in the kernel writes no
 * sample, and a deep stack takes longer to copy. So ticks move through some parts of a loop faster
 * than through others, or stick where two parts meet. In a loop of 0.1 ms that moves shares by up
 * to 30 points, at any period; only dither.h helps.
 *
 * It takes a loop that keeps time from one tick to the next, and that shows: dear and cheap ticks
 * then come in a pattern. In other programs, two ticks are ever less alike the further apart they
 * are, down to what chance gives. But ticks that stick in the kernel show no more than long gaps. A
 * slow loop or a long system call can look like either, which costs only the dithering. */
#pragma once

#include "record/sources/sampling/dropped_ticks.h"

enum { RESONANCE_LAGS = 10 };

/* Of ticks that are of one kind or the other. */
struct tick_pattern {
    uint16_t history; /* a bit for each, the latest lowest */
    uint8_t ticks, ones;
    uint8_t alike[RESONANCE_LAGS]; /* pairs, by their distance less one */
    uint8_t warming;               /* ticks in `history` */
};

struct thread_times {
    uint64_t elapsed, on_cpu, sampled;
};

/* One thread's. Zeroed, it is ready. */
struct resonance {
    struct tick_pattern depths; /* whether a sample had more stack than most */
    struct tick_pattern modes;  /* whether a tick fell in user space */
    struct thread_times times;  /* of late */
    uint32_t mean_size;
    uint8_t stuck_before; /* samples for which a long gap is remembered */
};

enum resonance_verdict {
    RESONANCE_NONE,
    /* Where time off the CPU looks like dropped ticks, these hold only if the thread ... */
    RESONANCE_IN_LONG_GAPS,  /* ... has run throughout, partly in the kernel */
    RESONANCE_IN_SHORT_GAPS, /* ... has run partly in the kernel */
    RESONANCE_CERTAIN,
};

/* Takes each of the kernel's samples outside bursts and dithering. */
enum resonance_verdict resonance_see(struct resonance *resonance, const struct record *sample,
                                     struct dropped_ticks dropped);
/* Takes what the thread has done since the last call. */
void resonance_see_times(struct resonance *resonance, struct thread_times times);
/* After that: whether a verdict stands. */
bool resonance_is_borne_out(const struct resonance *resonance, enum resonance_verdict verdict);
