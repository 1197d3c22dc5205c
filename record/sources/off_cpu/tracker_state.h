/* What the switch tracker knows of each living thread, and of all. */
#pragma once

#include "ingest/pipeline.h"
#include "record/sources/off_cpu/hidden_delays.h"
#include "record/sources/off_cpu/wait_log.h"

/* In place of a stack. */
enum { WAIT_UNSEEN = STACK_CUT_WAIT_UNSEEN, WAIT_AT_BIRTH = STACK_WHOLE };

/* What ended a sleep. */
struct wakeup {
    uint64_t time;
    enum wake_cause cause;
    uint32_t waker;
    uint32_t waker_tid; /* 0 unless a recorded thread was on that CPU */
};

/* One living thread. */
struct thread_times {
    uint32_t pid, tid;
    enum thread_state state;
    uint32_t stack, next_stack; /* of this wait, and of the switch that is about to be told */
    uint64_t guessed_at;        /* when the state was looked up, until a switch confirms it */
    uint64_t switched_at;       /* its last switch */
    uint64_t stack_read_at;     /* unless 0, `stack` is of this wait only if that lasts so long */
    bool doubtful;              /* records were lost since its last one */
    uint64_t since;             /* the start of what is not yet added */
    struct state_window window; /* what is not yet written */
    struct hidden_delays hidden;

    struct wait open;     /* the present wait, or time of unknown state, so far; or its span is 0 */
    struct wakeup ending; /* of that wait */
    uint64_t told_from;   /* the last wait that was written as under way ... */
    uint32_t told_stack;  /* ... and its stack then */
    /* A thread can be woken after it has decided to sleep, and before its switch is told. */
    struct wakeup early;
    uint32_t held_stack; /* of its last sample, at which it stood still to be read ... */
    uint64_t held_at;    /* ... from this time; or 0 */
    uint32_t lent_to;    /* the thread that took its CPU on being woken by it, or 0 */
    struct wait_log log;
};

struct switch_tracker {
    struct pipeline *pipeline;
    bool ignores_births;  /* only the threads that were there at the start are followed */
    uint32_t first_event; /* the states' events follow in their order */
    /* NULL if stacks are not wanted. */
    struct error *(*add_wait)(void *context, uint32_t thread, const struct off_cpu_sum *wait);
    void *context;
    struct wait_logger logger; /* zeroed likewise */
    bool measuring;
    bool has_readings; /* switch_tracker_read_delays() will be called */
    size_t next_to_read;
    uint64_t longest_hidden; /* of the means that readings have given, since its user reset it */

    uint64_t opened, sweep_at;
    uint64_t toggle_at; /* when `measuring` is to change, or 0 */
    VEC(struct thread_times) threads;
    struct id_map times_of_tid;
    uint64_t switches;
    uint64_t totals[THREAD_STATES];
    bool incomplete;
};
