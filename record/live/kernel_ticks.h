/* When a thread's sampling clock will next tick, so that a reader can wake with it. That saves the
 * sample's signal, and meets the ticks that fall in the kernel. For an ordinary user the kernel
 * drops those without a trace, but an interpreter's frames can be read without the registers.
 *
 * The clock is a timer that runs while the thread does, so the thread's CPU time tells when it is
 * due. The reader sleeps with a timeout whose slack begins just before, and a timer interrupt runs
 * every timer whose slack has begun (__hrtimer_run_queues() in kernel/time/hrtimer.c). So the
 * tick's own interrupt wakes the reader, and if no sample comes with it, the thread was in the
 * kernel. Other timers wake it too. The CPU time rules most of those out, and a sample that follows
 * at once undoes the rest.
 *
 * The signal takes a second interrupt, which in a VM is a quarter of what a read costs the thread.
 * And if only the ticks in user space had it, they would move through a regular loop at another
 * pace than the rest, and its shares would be off by a third. So the timer replaces the signal,
 * once the thread has had the CPU to itself for a while: another's sample before the slack wakes
 * nobody.
 *
 * Only a sample tells the clock's phase, and a host's stall, a change of period or a move to
 * another CPU loses it. But a thread that has run for some periods without a sample is in a long
 * call, where any moment is as good as a tick. Two reads there that find the same stack stand for
 * the CPU time between them. */
#pragma once

#include "base/util.h"

/* One reader's, for the thread that it saw last. Zeroed, it is ready. */
struct kernel_ticks {
    bool samples_kernel;       /* the clock drops no tick; this may be set at first */
    uint64_t scheduler_period; /* and this */
    uint32_t tid;
    uint64_t period;
    uint64_t last;   /* the time of its last tick */
    bool paused;     /* it has been off the CPU since */
    uint32_t turns;  /* that it has begun there since */
    uint32_t credit; /* how many more ticks are worth a timer; each dropped one renews it */
    uint32_t streak; /* its ticks since another thread's sample */
    uint32_t hidden; /* how often such a sample has woken nobody */
    int worth;       /* of the recent wake-ups */
    uint32_t rest;   /* samples for which they are not worth it */
    uint32_t last_rest;

    uint64_t due;         /* the thread's CPU time at the next tick; 0 if that is not awaited */
    uint64_t was_due;     /* that, when the last sample came */
    uint64_t sampled;     /* its CPU time then */
    uint64_t planned;     /* and when the reader last went to sleep */
    uint64_t read_until;  /* the CPU time that samples and reads stand for */
    bool is_out_of_step;  /* the phase is unknown */
    uint64_t foretold;    /* the time of the next tick, if the thread runs on */
    uint64_t from, until; /* the slack; 0 if no timeout is set */
    bool is_unsure;       /* the next tick may come before the slack, as just after another timer */
    bool gave_way;        /* the reader, before that; each switch shifts the two clocks */
    int64_t lateness[2];  /* of samples behind what the CPU time foretold, by `gave_way` */
    int64_t drift;        /* how much later each turn makes the next tick */

    /* While the ring is dithered (rings/dither.h), of the sampler that is off. */
    uint64_t other_left; /* CPU time until its tick; 0 if that is unknown */
    uint64_t turn_at;    /* when it is to take over; 0 if that is not planned */
    uint64_t paused_at;  /* when the thread was last seen to have paused */
};

/* Any sample on the CPU ends the wait for the tick. */
static inline void kernel_ticks_end_wait(struct kernel_ticks *ticks)
{
    ticks->was_due = ticks->is_out_of_step ? 0 : ticks->due;
    ticks->due = 0;
}

/* Takes a sample, for which the reader may have come `late`, and returns whether to await the next
 * tick. */
bool kernel_ticks_see_sample(struct kernel_ticks *ticks, uint32_t tid, uint64_t time,
                             uint64_t period, bool late);
/* Then this takes the thread's CPU time at the sample. */
void kernel_ticks_await(struct kernel_ticks *ticks, uint64_t cpu_time);
/* In place of both, for a thread that was in a long call when it was last followed. */
void kernel_ticks_adopt(struct kernel_ticks *ticks, uint32_t tid, uint64_t period,
                        uint64_t cpu_time);
/* Comes first, for a sample of another thread. */
void kernel_ticks_see_other(struct kernel_ticks *ticks, uint64_t time);

/* Whether a wake-up without a sample comes at the time for a tick. If the thread has `paused`, it
 * is one only if the thread was running again, and has been on no other CPU. */
bool kernel_ticks_is_due(struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time);
/* If it is: whether so exactly that the thread must have kept to this CPU's clock. */
bool kernel_ticks_is_punctual(const struct kernel_ticks *ticks, uint64_t cpu_time);
/* Then this takes the verdict. */
void kernel_ticks_see_wake(struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time,
                           bool is_tick);

/* After a tick, if the thread was read: the CPU time since the last read that got none. */
uint64_t kernel_ticks_see_read(struct kernel_ticks *ticks, uint64_t cpu_time);
/* The thread has been switched in that often since this was last called. */
void kernel_ticks_see_turns(struct kernel_ticks *ticks, uint64_t turns);
/* The thread may have been on another CPU until then, and have samples there. */
void kernel_ticks_see_switch(struct kernel_ticks *ticks, uint64_t cpu_time);
/* In place of all those, if the reader cannot tell when it was woken. */
void kernel_ticks_see_unknown_wake(struct kernel_ticks *ticks);
/* Whether the thread has run for some ticks without a sample on this CPU. */
bool kernel_ticks_is_in_long_call(const struct kernel_ticks *ticks, uint64_t cpu_time);

/* Sets `from` and `until`, just before the thread gets the CPU back. */
void kernel_ticks_plan(struct kernel_ticks *ticks, uint64_t now, uint64_t cpu_time, bool gave_way);
/* After that: whether the timer is enough. */
bool kernel_ticks_need_no_signal(const struct kernel_ticks *ticks);

/* After that, while the reader leads the dithering: sets `turn_at`, for turns of that mean length.
 * `random` is from 0 to 1. */
void kernel_ticks_plan_turn(struct kernel_ticks *ticks, uint64_t now, uint64_t length,
                            double random);
/* The reader has changed to the other sampler. */
void kernel_ticks_see_turn(struct kernel_ticks *ticks, uint64_t now, uint64_t cpu_time,
                           uint64_t next_period);
/* Another thread has, or the last tick's time is unknown. A period of 0 means no clock. */
void kernel_ticks_lose_phase(struct kernel_ticks *ticks, uint64_t period);

/* Whether a sample shows that what seemed to be the thread's last tick was none. */
static inline bool kernel_ticks_undone_by(const struct kernel_ticks *ticks, uint64_t time)
{
    return time < ticks->last + ticks->period / 2;
}
