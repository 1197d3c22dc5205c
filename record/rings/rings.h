/* All the rings of a recording: opening their events, mapping them, and waiting on them. */
#pragma once

#include "record/rings/merge.h"
#include "record/rings/ring_events.h"

/* What the events are opened on. */
struct watch {
    int_vec cpus;         /* all that are online */
    int_vec chosen_cpus;  /* if there are any, the others only report threads and mappings */
    int_vec tasks;        /* 0 is prof itself, whose events the target inherits; -1 is every task */
    size_t tasks_to_come; /* with no `tasks`: about how many rings_add_task() will add */
    bool inherit;
    bool prompt_births;      /* each thread record wakes whoever waits for its ring */
    bool named_threads_only; /* -t: the threads that they start are of no interest */
    bool start_at_exec;
    bool paused; /* nothing is measured until rings_enable(), but threads and mappings are followed
                  */
};

struct rings {
    ring_vec all, heap;
    int epoll_fd;         /* readable when a ring has passed its watermark */
    int wake_fd;          /* makes it readable too; valid if it is */
    bool mapping_refused; /* the last failure was for lack of locked memory */
    bool stopped;
    bool behind;                   /* the last drain left records that were due */
    bool came_late, fills_quickly; /* see rings_wake_at() */
    uint64_t drained_until;        /* it has handed on all records before this time */
    uint64_t young_until;
    uint64_t losses[LOSS_KINDS]; /* since the start, as of the last drain */
};

struct ring_request {
    struct perf_event_attr attr; /* the clock, the trailer and the watermark are added */
    const char *name;            /* for messages */
    int cpu;
    size_t size, watermark;
    struct record_handler handler;
    uint32_t event;
    enum loss_kind loss_kind;
    const struct ring *leader; /* of its group, on the same CPU and the only task; or NULL */
};

MUST_CHECK struct error *rings_init(struct rings *rings);
/* Safe on rings whose epoll_fd is -1 and that are otherwise zeroed. */
void rings_deinit(struct rings *rings);

/* Opens the event for each watched task on one CPU, all writing to one new ring, which `rings`
 * owns. `ring` may be NULL. */
MUST_CHECK struct error *rings_open(struct rings *rings, const struct watch *watch,
                                    const struct ring_request *request, struct ring **ring);
enum ring_choice { RINGS_OF_TASKS, OTHER_RINGS };

/* For a watch without tasks: opens the events of those rings on one. Sets `ended` if it has. */
MUST_CHECK struct error *rings_add_task(struct rings *rings, pid_t task, enum ring_choice choice,
                                        bool *ended);
void rings_remove_task(struct rings *rings, pid_t task);
/* Before the start: empties all rings but those of threads and mappings. */
void rings_skip_measured(struct rings *rings);
/* The same, and hands the records of threads and mappings so far to `handler` instead of theirs. */
MUST_CHECK struct error *rings_skip(struct rings *rings, const struct record_handler *handler);

/* Starts or pauses all events but those that report threads and mappings. */
void rings_enable(const struct rings *rings, bool enable);
/* Stops those too. */
void rings_stop(struct rings *rings);
/* Takes a ring out of `epoll_fd`, or puts it back. A wake-up reaches only one of those who wait for
 * a ring, so the thread that waits instead calls rings_wake() when it should be drained. */
void rings_listen(const struct rings *rings, const struct ring *ring, bool listen);
/* For any thread. */
void rings_wake(const struct rings *rings);

/* Delivers the records so far, in order. Times are CLOCK_MONOTONIC. */
MUST_CHECK struct error *rings_drain(struct rings *rings);
/* The same, but after a tenth of a second it leaves the rest, and sets `behind`. */
MUST_CHECK struct error *rings_drain_awhile(struct rings *rings);
/* When to drain without being woken, or UINT64_MAX. A high watermark leaves little room for a late
 * drain, and cannot be lowered. So after one such drain, busy rings are emptied by the clock. So
 * are all for the first half second: in a short run, each sample that the sampler acts on late
 * counts. */
uint64_t rings_wake_at(const struct rings *rings, uint64_t now);
/* Delivers the records up to a time that has passed. */
MUST_CHECK struct error *rings_drain_until(struct rings *rings, uint64_t time);
/* A LOST record comes only with a later write, so at the end this asks the events themselves. */
MUST_CHECK struct error *rings_settle_losses(struct rings *rings);
