/* What the files of a sample reader share. See sample_reader.h. */
#pragma once

#include "record/live/cpu_thread.h"
#include "record/live/dither_lead.h"
#include "record/live/handover.h"
#include "record/live/head_start.h"
#include "record/live/hold.h"
#include "record/live/kernel_ticks.h"
#include "record/live/needs.h"
#include "record/live/snapshot_queue.h"
#include "record/rings/reader_turns.h"
#include "record/rings/rings.h"
#include "record/rings/tap.h"

struct read_ring {
    struct sample_reader *reader;
    struct ring *ring;
    struct tap tap;
    struct snapshot_queue queue;
};

struct sample_reader {
    struct rings *rings;
    struct live_needs *needs;
    uint32_t own_pid;
    struct cpu_thread thread;
    struct holder holder;
    struct head_start head_start;
    bool gives_way;
    bool has_missed;    /* a read, since it woke */
    void *memo;         /* made for the first capture */
    struct taken *next; /* the thread's: where the next snapshot goes */
    uint64_t cpu_time;  /* the thread's, when it had dealt with the last sample */
    VEC(struct read_ring) all;
    pthread_mutex_t signal_lock; /* for changes to these three */
    atomic_bool armed;           /* only the main thread changes it */
    atomic_bool muted;           /* `ticking` sends no signal */
    _Atomic uint64_t unmuted_until;
    atomic_bool guesses;
    atomic_int refusal;
    struct reader_turns *turns; /* NULL unless switches are recorded */

    /* For waking with a clock's ticks. */
    struct read_ring *ticking; /* NULL if none samples a clock */
    struct kernel_ticks ticks;
    struct followed_thread ticking_thread;
    struct followed_thread in_call; /* the last that was seen in a long one */
    uint32_t returns_left;          /* to that, unless it is seen there again */
    struct kept_runs ticking_runs;
    struct task_runs runs; /* as read last */
    struct taken *at_tick;
    bool is_unconfirmed; /* `at_tick` waits for the next wake-up to show that it was one */
    struct dither_lead lead;
    handover_vec *handovers;
};

static inline struct handover *reader_handover(const struct sample_reader *reader)
{
    return &reader->handovers->at[reader->holder.cpu];
}
