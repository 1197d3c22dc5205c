/* The proof that a thread has not run between its sample and the end of a read of its memory. It is
 * made on the sample's CPU, by the thread that reads. All of this must hold:
 *
 * 1. The thread lost the CPU within the time that an interrupt and a switch take: to the reader, or
 *    on a busy machine to a third task, and then has not had it since. A wake-up that does not
 *    preempt at once waits for a tick, or until the thread blocks. Where the sample woke the
 *    reader and the kernel tells when, the time counts from then.
 * 2. The reader kept the CPU to the end, or (1) still holds then; and the thread is still listed on
 *    it. So it has run neither here nor elsewhere since (1).
 * 3. The thread did not block of its own accord in the moment before (1): it is runnable, or sleeps
 *    in the very system call in which it was sampled.
 * 4. The innermost bytes of its stack still equal the copy. That proves little by itself, because
 *    frames stay in memory after they return. */
#pragma once

#include "base/procfs.h"
#include "ingest/record.h"
#include "unwind/snapshot.h"

/* One of a thread's files in /proc. Zeroed, it is closed. */
struct thread_file {
    uint32_t tid;
    int fd;
};

/* What one CPU's proofs share. */
struct holder {
    int cpu;
    uint64_t prompt;   /* the limit in (1); 0 until the first proof */
    unsigned measures; /* of that, after the first */
    bool is_real_time; /* the reader, or of the highest priority; it sets this */
    struct thread_file stats[8];
    struct thread_file own_sched, sched;
    _Atomic uint64_t signalled_since; /* each later sample wakes the reader; or UINT64_MAX */
    uint64_t rested_at;               /* when the reader last went to sleep; 0 before the first */
    struct task_runs own_runs;        /* then */
    struct kept_runs own_runs_file;
    uint32_t back_tid; /* of the last hold_found_back() */
    uint64_t back_migrations;

    /* The proof in hand. */
    uint64_t sampled, leave_by;
    uint64_t delay; /* for which the reader waited for the CPU; UINT64_MAX if that is unknown */
    uint64_t woken; /* when it began to, if that is known */
    uint64_t since; /* the proof holds for the thread's samples from then on; a host's stall makes
                       several */
    long switches;
    uint64_t cpu_time; /* the reader's, at its start or its rest */
    bool in_kernel;
};

void holder_deinit(struct holder *holder);
/* The reader is about to sleep. */
void hold_rest(struct holder *holder);
/* What a sample can have woken the reader by. */
struct wake {
    bool by_signal;
    uint64_t timer_from; /* when its timer's slack began; 0 if it had none */
};

/* Whether there is any use in reading. */
bool hold_begin(struct holder *holder, const struct record *sample, struct wake wake);
/* The same for a wake-up by the reader's own timer, which stands for the sample. */
bool hold_begin_at_wake(struct holder *holder, uint32_t tid);
/* After that, for a thread that has been off the CPU: false if its runs at the reader's rest and
 * now show that it did not have it then. The next check would use up the reader's share just before
 * the tick. */
bool hold_may_be_back(const struct holder *holder, struct task_runs at_rest, struct task_runs now);
/* Then: whether it had it, and was not only just woken by a timer of its own. Stores whether it may
 * have been on another since the last call. */
bool hold_found_back(struct holder *holder, uint32_t tid, bool *moved);
/* After the last read: whether it all stands. */
bool hold_end(struct holder *holder, const struct held_thread *thread);
/* Where a thread is listed now. */
struct task_place hold_place_of(struct holder *holder, uint32_t tid);
/* If the reader has lost the CPU since hold_begin(), the time that it has run; otherwise 0. */
uint64_t hold_interrupted_after(const struct holder *holder);
