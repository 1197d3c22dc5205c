/* How many ticks of a clock fell in the kernel between two of a thread's samples.
 *
 * For an ordinary user the kernel drops those without a trace. But from Linux 6.12 a sample can
 * carry its clock's count, which is the thread's own on that CPU. Before, only the time tells. */
#pragma once

#include "ingest/record.h"

/* One thread's. Zeroed, it has none. */
struct last_tick {
    uint64_t clock, period;
    uint32_t cpu;
};

struct dropped_ticks {
    unsigned count; /* 0 if that is unknown */
    bool is_guess;  /* the thread may as well have been off the CPU */
};

/* Whether an inherited clock takes PERF_SAMPLE_READ. */
bool dropped_ticks_can_be_counted(void);
/* Takes each of the kernel's samples outside bursts and dithering. */
struct dropped_ticks dropped_ticks_before(struct last_tick *last, const struct record *sample);
