#include "record/sources/sampling/bursts.h"

#include "record/live/cpu_thread.h"
#include "record/rings/dither.h"
#include "record/rings/ring_events.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

enum {
    LOG_SIZE = 4096, /* eight seconds of brief bursts at the default rate */
    BURST_PERIODS = 5,
    BRIEF_BURST_PERIODS = 2,
    KIND_BITS = 3,
    IN_BRIEF_BURST = PLACE_IN_BURST + 1, /* a kind in the log alone */
};

enum order { ORDER_STEADY, ORDER_SWAP, ORDER_DITHER, ORDER_BURSTS, ORDER_HALT, ORDER_EXIT };

struct bursts {
    struct sampler_periods periods;
    VEC(struct ring *) rings;

    pthread_t thread;
    pthread_mutex_t lock; /* the thread holds it whenever it is not asleep */
    pthread_cond_t changed;
    enum order order;
    bool on_spare;
    bool dithers;
    _Atomic uint64_t dither_until;
    _Atomic enum burst_style style;
    unsigned short random[3];
    uint64_t toggle_cost; /* a moving mean of the thread's CPU time */
    uint64_t latency;     /* see note_latency() */
    unsigned eighths;     /* see set_period() */
    atomic_bool too_costly;

    /* Each entry is a time, with the kind of place that begins then in its low bits. */
    _Atomic uint64_t log[LOG_SIZE];
    _Atomic uint64_t logged;
    uint64_t read; /* these two are the reader's */
    struct burst_place place;
};

static uint8_t burst_periods(bool brief)
{
    return brief ? BRIEF_BURST_PERIODS : BURST_PERIODS;
}

static void log_at(struct bursts *bursts, uint64_t time, unsigned kind)
{
    bursts->log[bursts->logged % LOG_SIZE] = time << KIND_BITS | kind;
    bursts->logged++;
}

static uint64_t log_now(struct bursts *bursts, unsigned kind)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    log_at(bursts, now, kind);
    return now;
}

struct burst_place bursts_place(struct bursts *bursts, uint64_t time)
{
    uint64_t logged = bursts->logged;
    for (bursts->read = MAX(bursts->read, logged - MIN(logged, LOG_SIZE - 1));
         bursts->read < logged; bursts->read++) {
        uint64_t entry = bursts->log[bursts->read % LOG_SIZE];
        if (entry >> KIND_BITS > time)
            break;
        unsigned kind = entry & ((1U << KIND_BITS) - 1);
        bursts->place = (struct burst_place){.kind = kind == IN_BRIEF_BURST ? PLACE_IN_BURST : kind,
                                             .periods = burst_periods(kind == IN_BRIEF_BURST),
                                             .number = (uint8_t)(1 + bursts->read % UINT8_MAX),
                                             .start = entry >> KIND_BITS};
    }
    struct burst_place place = bursts->place;
    place.end = place.start + place.periods * bursts->periods.burst_ns;
    if (place.kind == PLACE_IN_BURST && time >= place.end)
        place.kind = PLACE_BETWEEN_BURSTS;
    return place;
}

enum sampler {
    BURST_SAMPLER = SIDE_BURST,
    SPARE_SAMPLER = SIDE_SPARE,
    STEADY_SAMPLER = SIDE_SAMPLERS
};

static void toggle(const struct bursts *bursts, enum sampler sampler, bool on)
{
    const uint64_t periods[] = {
        [SPARE_SAMPLER] = bursts->periods.spare, [STEADY_SAMPLER] = bursts->periods.steady};
    vec_for_each (ring, &bursts->rings) {
        if (on)
            (*ring)->period = periods[sampler];
        task_events_toggle(sampler == STEADY_SAMPLER ? &(*ring)->fds : &(*ring)->sides[sampler].fds,
                           on);
    }
}

/* Returns false as soon as the order is another. */
static bool sleep_until(struct bursts *bursts, uint64_t time, enum order order)
{
    const struct timespec when = {.tv_sec = (time_t)(time / NS_PER_S),
                                  .tv_nsec = (long)(time % NS_PER_S)};
    while (bursts->order == order &&
           !pthread_cond_clockwait(&bursts->changed, &bursts->lock, CLOCK_MONOTONIC, &when))
        continue;
    return bursts->order == order;
}

/* A toggle may take an eighth of a steady period for each CPU, and never longer than a burst. */
static void note_cost(struct bursts *bursts, uint64_t cost)
{
    uint64_t most = MIN(bursts->periods.steady_ns / 8 * bursts->rings.len,
                        BURST_PERIODS * bursts->periods.burst_ns);
    bursts->toggle_cost = (15 * bursts->toggle_cost + MIN(cost, 4 * most)) / 16;
    if (bursts->toggle_cost > most) {
        bursts->order = ORDER_STEADY; /* at once: it may be keeping the recorder off the CPU */
        bursts->too_costly = true;
        bursts->toggle_cost = 0;
    }
}

/* This reaches no inherited event, but those that are made from now on. */
static void set_period(const struct bursts *bursts, unsigned eighths)
{
    uint64_t period = bursts->periods.burst * eighths / 8;
    vec_for_each (ring, &bursts->rings) {
        vec_for_each (event, &(*ring)->sides[BURST_SAMPLER].fds)
            ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &period);
    }
}

/* About log-uniform, which spreads each multiple evenly, with a mean rate of 1: an event that is
 * not inherited goes on giving its first period in its samples. */
static void vary_period(struct bursts *bursts, enum burst_style style, unsigned slots)
{
    enum { SLOTS_FOR_EACH = 4 };
    static const unsigned eighths[] = {6, 9, 7, 11, 8, 6, 10, 7, 12, 9};
    unsigned wanted =
        style == BURSTS_PLAIN ? 8 : eighths[slots / SLOTS_FOR_EACH % ARRAY_SIZE(eighths)];
    if (wanted != bursts->eighths)
        set_period(bursts, bursts->eighths = wanted);
}

static uint64_t draw_below(struct bursts *bursts, uint64_t limit)
{
    return (uint64_t)(erand48(bursts->random) * (double)limit);
}

/* Follows the time from waking to having toggled that four bursts in five keep. */
static void note_latency(struct bursts *bursts, uint64_t latency)
{
    uint64_t step = bursts->latency / 64 + 1;
    bursts->latency = latency > bursts->latency
                          ? MIN(bursts->latency + 4 * step, bursts->periods.steady_ns / 4)
                          : bursts->latency - MIN(step, bursts->latency);
}

/* How long toggling takes depends on what the target does: it waits for a fork or an exit, and for
 * a CPU that has to wake. A burst that began once it is done would so miss the starts of threads.
 * With a lead, the sampler goes on one or two periods early, and the burst begins as planned. That
 * also gives a new thread's timer a random phase. */
static void run_one_burst(struct bursts *bursts, enum burst_style style, uint64_t planned)
{
    const uint64_t period = bursts->periods.burst_ns;
    const bool leads = style != BURSTS_PLAIN, brief = style == BURSTS_BRIEF;
    uint64_t wake = planned - (leads ? bursts->latency + period + draw_below(bursts, period) : 0);
    if (!sleep_until(bursts, wake, ORDER_BURSTS))
        return;
    uint64_t cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    toggle(bursts, BURST_SAMPLER, true);
    note_cost(bursts, clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    note_latency(bursts, now - wake);
    uint64_t start = now < planned ? planned
                     : leads       ? now + period + draw_below(bursts, 4 * period)
                                   : now;
    log_at(bursts, start, brief ? IN_BRIEF_BURST : PLACE_IN_BURST);
    /* A thread that was being born has missed the toggle. */
    if (leads && sleep_until(bursts, start - period, ORDER_BURSTS))
        toggle(bursts, BURST_SAMPLER, true);
    sleep_until(bursts, start + burst_periods(brief) * period, ORDER_BURSTS);
    toggle(bursts, BURST_SAMPLER, false);
}

/* Every slot gets its burst, even a late one, so that all samples weigh the same. After a longer
 * stall the slots are given up, and their cost shows as [unsampled]. */
static void run_bursts(struct bursts *bursts)
{
    enum { MOST_PERIODS_BEHIND = 20, SLOTS_TO_REPEAT = 16 };
    uint64_t slot_start = log_now(bursts, PLACE_BETWEEN_BURSTS);
    bursts->on_spare = false;
    for (unsigned slots = 0; bursts->order == ORDER_BURSTS; slots++) {
        if (slots % SLOTS_TO_REPEAT == 0) { /* an exec can turn it on again */
            toggle(bursts, STEADY_SAMPLER, false);
            toggle(bursts, SPARE_SAMPLER, false);
        }
        const enum burst_style style = bursts->style;
        const uint64_t periods = burst_periods(style == BURSTS_BRIEF);
        const uint64_t slot = periods * bursts->periods.steady_ns;
        vary_period(bursts, style, slots);
        run_one_burst(bursts, style,
                      slot_start + draw_below(bursts, slot - periods * bursts->periods.burst_ns));
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        slot_start =
            MAX(slot_start + slot, now - MIN(now, MOST_PERIODS_BEHIND * bursts->periods.steady_ns));
    }
    log_now(bursts, PLACE_STEADY);
}

/* A thread that was being born has kept the old state, and hands it on to its own children. */
static void return_to_steady(struct bursts *bursts)
{
    static const uint64_t delays[] = {0, 2 * NS_PER_MS, 100 * NS_PER_MS};
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0;
         i < ARRAY_SIZE(delays) && sleep_until(bursts, start + delays[i], ORDER_STEADY); i++) {
        toggle(bursts, BURST_SAMPLER, false);
        toggle(bursts, STEADY_SAMPLER, !bursts->on_spare);
        toggle(bursts, SPARE_SAMPLER, bursts->on_spare);
    }
}

/* Both run for a moment, and the log divides the time between them. */
static void swap_periods(struct bursts *bursts)
{
    bursts->on_spare = !bursts->on_spare;
    toggle(bursts, bursts->on_spare ? SPARE_SAMPLER : STEADY_SAMPLER, true);
    log_now(bursts, bursts->on_spare ? PLACE_SPARE : PLACE_STEADY);
    bursts->order = ORDER_STEADY;
}

static void end_dither(struct bursts *bursts)
{
    if (!bursts->dithers)
        return;
    vec_for_each (ring, &bursts->rings)
        dither_enable(*ring, false);
    log_now(bursts, PLACE_STEADY);
    bursts->dithers = false;
}

/* A turn lasts about a period, or longer where toggling would take over a sixth of the time. */
static void run_dither(struct bursts *bursts)
{
    bursts->dithers = true;
    uint64_t now = log_now(bursts, PLACE_DITHERED), needed = now;
    if (bursts->on_spare) {
        toggle(bursts, STEADY_SAMPLER, true);
        toggle(bursts, SPARE_SAMPLER, false);
        bursts->on_spare = false;
    }
    while (sleep_until(bursts, needed, ORDER_DITHER)) {
        now = clock_ns(CLOCK_MONOTONIC);
        if (now >= bursts->dither_until) {
            bursts->order = ORDER_STEADY;
            break;
        }
        uint64_t cost = 0;
        needed = bursts->dither_until;
        vec_for_each (ring, &bursts->rings) {
            uint64_t next = dither_tend(*ring, now);
            needed = MIN(needed, next);
            cost += (*ring)->dither.is_on ? (*ring)->dither.cost : 0;
        }
        uint64_t mean = MAX(bursts->periods.steady_ns, 6 * cost);
        now += mean / 2 + draw_below(bursts, mean);
        needed = MAX(needed, now);
    }
    end_dither(bursts);
}

/* A burst that had to wait for a free CPU would favour the moments when the target sleeps. */
static void ask_to_wake_on_time(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO,
                              &(struct sched_param){.sched_priority = 1}))
        ask_for_short_slices(0);
}

static void *follow_orders(void *argument)
{
    struct bursts *bursts = argument;
    pthread_mutex_lock(&bursts->lock);
    while (bursts->order != ORDER_EXIT) {
        if (bursts->order == ORDER_BURSTS) {
            ask_to_wake_on_time();
            run_bursts(bursts);
            return_to_steady(bursts);
        } else if (bursts->order == ORDER_DITHER) {
            ask_to_wake_on_time();
            run_dither(bursts);
            return_to_steady(bursts);
        } else if (bursts->order == ORDER_SWAP) {
            swap_periods(bursts);
            return_to_steady(bursts);
        } else {
            pthread_cond_wait(&bursts->changed, &bursts->lock);
        }
    }
    pthread_mutex_unlock(&bursts->lock);
    return NULL;
}

static void give_order(struct bursts *bursts, enum order order)
{
    pthread_mutex_lock(&bursts->lock);
    if (order == ORDER_HALT && bursts->logged) {
        end_dither(bursts);
        toggle(bursts, BURST_SAMPLER, false);
        toggle(bursts, SPARE_SAMPLER, false);
        if (bursts->on_spare)
            log_now(bursts, PLACE_STEADY);
        bursts->on_spare = false;
        vec_for_each (ring, &bursts->rings)
            (*ring)->period = bursts->periods.steady;
    }
    if (order != ORDER_SWAP || bursts->order != ORDER_DITHER)
        bursts->order = order;
    pthread_mutex_unlock(&bursts->lock);
    pthread_cond_signal(&bursts->changed);
}

void bursts_want(struct bursts *bursts, enum burst_style style)
{
    if (style)
        bursts->style = style;
    give_order(bursts, style ? ORDER_BURSTS : ORDER_STEADY);
}

void bursts_swap_periods(struct bursts *bursts)
{
    give_order(bursts, ORDER_SWAP);
}

void bursts_dither(struct bursts *bursts, uint64_t until)
{
    bursts->dither_until = until;
    give_order(bursts, ORDER_DITHER);
}

void bursts_halt(struct bursts *bursts)
{
    give_order(bursts, ORDER_HALT);
}

bool bursts_were_too_costly(struct bursts *bursts)
{
    return atomic_exchange(&bursts->too_costly, false);
}

struct error *bursts_add_ring(struct bursts *bursts, struct ring *ring)
{
    return vec_push(&bursts->rings, ring);
}

struct error *bursts_create(const struct sampler_periods *periods, const unsigned short random[3],
                            struct bursts **result)
{
    AUTO_FREE struct bursts *bursts = malloc(sizeof(*bursts));
    TRY_ALLOC(bursts);
    *bursts = (struct bursts){
        .periods = *periods,
        .eighths = 8,
        .latency = periods->burst_ns,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    memcpy(bursts->random, random, sizeof(bursts->random));
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * KIB);
    int errnum = pthread_create(&bursts->thread, &small, follow_orders, bursts);
    pthread_attr_destroy(&small);
    if (errnum)
        return error_advise(
            error_errno(errnum, "cannot start the thread that times the sampler"),
            "Raise the limit on processes (ulimit -u), or set a fixed period with -c.");
    *result = TAKE(bursts);
    return NULL;
}

void bursts_destroy(struct bursts *bursts)
{
    if (!bursts)
        return;
    give_order(bursts, ORDER_EXIT);
    pthread_join(bursts->thread, NULL);
    vec_free(&bursts->rings);
    free(bursts);
}
