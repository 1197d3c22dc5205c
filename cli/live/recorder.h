/* The recorder of `prof top` and `prof stat -I`. It is a process of its own, so that no screen, key
 * or slow terminal ever keeps the rings waiting. It rotates into memory, and sends each interval as
 * a descriptor. */
#pragma once

#include <sys/types.h>

#include "base/warning.h"
#include "record/options.h"

struct recorder {
    pid_t pid; /* 0 in the recorder itself, and once it has been waited for */
    int socket, signals;
    int ready; /* can be read whenever recorder_next() has news */
    bool may_drop;
    int status;    /* to exit with, once it has ended */
    int killed_by; /* the signal that ended the recorder itself, or 0 */
};

#define NO_RECORDER ((struct recorder){.socket = -1, .signals = -1, .ready = -1})

struct news {
    enum { NEWS_NONE, NEWS_INTERVAL, NEWS_SIGNAL, NEWS_END } kind;
    int fd;          /* of the interval: a whole recording, which the caller closes */
    uint64_t number; /* of the interval; those that nobody took in time are missing */
};

/* Returns in both processes, as fork() does. If the first dies, so does the recorder, and then the
 * target goes on. If intervals are not taken in time, it drops them, or else makes the next longer.
 */
MUST_CHECK struct error *recorder_fork(struct recorder *recorder, bool may_drop);
/* All that the new process has to do; what it returns is that process's result. */
MUST_CHECK struct error *recorder_run(struct recorder *recorder, struct record_options *options,
                                      struct warnings *warnings, int *exit_status);

/* Until there may be news. */
void recorder_wait(const struct recorder *recorder);
/* Does not wait. A signal that asks prof to end has been passed on to the recorder. */
struct news recorder_next(struct recorder *recorder);
/* Has it end the run, and with it any command. */
void recorder_stop(const struct recorder *recorder);
void recorder_deinit(struct recorder *recorder);
