/* When a CPU's sample reader ran. A switch record does not say who took the CPU, so this tells the
 * waits that prof causes from those for a busy machine. The reader adds; the main thread asks, in
 * time order. Times are the records'. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct reader_turn {
    uint64_t from, to;
};

enum { READER_TURNS_KEPT = 1024 };

/* Zeroed, it has none. */
struct reader_turns {
    struct {
        _Atomic uint64_t from, to;
    } at[READER_TURNS_KEPT];
    _Atomic uint64_t count;
    uint64_t passed; /* by the main thread */
};

void reader_turns_add(struct reader_turns *turns, struct reader_turn turn);
/* The last that ended by that time; zeroed if there is none, or it is no longer kept. */
struct reader_turn reader_turns_before(struct reader_turns *turns, uint64_t time);
