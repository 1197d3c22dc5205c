/* --waits: a row for each kind of wait in each of the program's own functions, with who ended them.
 * It takes a view's filters, whatever its event. */
#pragma once

#include "analysis/threading/own_code.h"
#include "analysis/view.h"
#include "analysis/weighting/wait_blame.h"

/* In place of a call: the thread woke others by ending. */
#define EXIT_CALL (NO_ID - 1)

struct wait_waker {
    uint32_t row, thread;
    uint32_t call;           /* in its own function, as one of its wake-ups had it; or EXIT_CALL */
    uint32_t common_callers; /* how many of that call's callers all its wake-ups had */
    uint64_t total;
};

/* One way in which a row's function was called. */
struct wait_place {
    uint32_t row, call;
    uint64_t total;
};

struct wait_row {
    enum wait_kind kind;
    uint32_t call; /* that function, under the callers that waited longest in it; may be NO_ID */
    uint64_t total, count, longest;
    uint64_t by_cause[WAKE_CAUSES]; /* of the total */
    /* It slept by choice, or was never woken, so it is unlikely to have held anything up. */
    uint64_t in_vain; /* of its total */
    bool idle;
    const struct wait_waker *wakers; /* heaviest first */
    size_t waker_count;
    const struct wait_place *places; /* likewise */
    size_t place_count;
};

struct wait_rows {
    const struct view *view;
    VEC(struct wait_row) all; /* longest total first, with the idle ones after all others */
    VEC(struct wait_waker) wakers;
    VEC(struct wait_place) places;
    uint64_t total, by_kind[WAIT_KINDS];
};

/* Deinit is safe on zeroed rows, and after init failed. */
MUST_CHECK struct error *wait_rows_init(struct wait_rows *rows, const struct view *view);
void wait_rows_deinit(struct wait_rows *rows);

/* Stores the call of the program's own from which a thread that is to blame woke the other. */
MUST_CHECK struct error *wait_waker_call(struct own_calls *own, const struct blame *blame,
                                         uint32_t *call);
/* How many callers, from the innermost, two calls of one function have in common. */
uint32_t wait_common_callers(const struct view *view, uint32_t a, uint32_t b);
/* What ended a wait for which no thread is to blame, as the end of a sentence. */
const char *wake_cause_text(enum wake_cause cause);
/* The raw name of a row's or a waker's function. */
const char *wait_call_name(const struct view *view, uint32_t call);
