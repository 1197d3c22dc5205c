/* What the user should hear although nothing failed.
 *
 * Every folder adds its warnings to a list that its caller supplies, and prints nothing. The list
 * drops repeats, and passes each new warning on to a parent list or a listener. Code tells warnings
 * apart by their kind, never by their text. */
#pragma once

#include "base/intern.h"

/* Recordings store these numbers, so a new kind goes at the end. */
enum warning_kind {
    WARNING_OTHER, /* format 1 did not store kinds */
    WARNING_NO_PMU,
    WARNING_EVENT_CHANGED, /* another event, rate or grouping than was asked for */
    WARNING_EVENT_UNAVAILABLE,
    WARNING_EVENT_UNIT,
    WARNING_USER_SPACE_ONLY,
    WARNING_MULTIPLEXED,
    WARNING_SMALL_RINGS,
    WARNING_UNTRACED,
    WARNING_NO_THREAD_ROWS,
    WARNING_THREAD_UNCOUNTED,
    WARNING_ATTACH_RACE,
    WARNING_CPU_HOTPLUG,
    WARNING_NO_WAIT_STACKS,
    WARNING_LIVE_READ_REFUSED,
    WARNING_COUNTS_INCOMPLETE,
    WARNING_MAPPINGS_LOST,
    WARNING_LOSSES_UNKNOWN,
    WARNING_RUN_CUT_SHORT,
    WARNING_NAMES_MISSING,
    WARNING_INPUT_LIMITED, /* the input lacks something, or has what prof does not read */
    WARNING_BAD_FILE,      /* it is damaged, unfinished, or given twice */
    WARNING_UNVERIFIED_FILE,
    WARNING_SLOW_ROTATION,
    WARNING_OPTION, /* an option or a pattern has no effect */
    WARNING_STATUS, /* what prof is doing or waiting for */
    WARNING_PROCESS_LEFT_OUT,
    WARNING_COMMAND_FAILED,
    WARNING_UNCOUNTED_TIME,
    WARNING_OUTLIVED,
    WARNING_WORKERS_JOINED,
    WARNING_KINDS
};

/* How far a warning reaches. Each kind has one scope. */
enum warning_scope {
    SCOPE_RUN,      /* the whole run: with --rotate, every later file repeats it */
    SCOPE_INTERVAL, /* only the file that is being written or read */
    SCOPE_USER,     /* only the person at the terminal: no file stores it */
};

enum { MAX_WARNINGS = 1024 };

struct warning {
    enum warning_kind kind;
    const char *text; /* raw: it may hold the target's names */
};

/* Zeroed, it is an empty list that passes nothing on. It holds at most MAX_WARNINGS; later ones
 * still reach the parent and the listener. */
struct warnings {
    VEC(struct warning) all;
    struct strings texts;
    struct warnings *parent;
    void (*listener)(const struct warning *warning);
};

void warnings_deinit(struct warnings *warnings);
enum warning_scope warning_scope(enum warning_kind kind);

/* `warnings` may be NULL. Text beyond 1 KiB is cut. */
MUST_CHECK PRINTF(3, 4) struct error *warnings_add(struct warnings *warnings,
                                                   enum warning_kind kind, const char *format, ...);
/* The same for callers that cannot fail. Without memory, only the listener hears of it. */
PRINTF(3, 4)
void warn_of(struct warnings *warnings, enum warning_kind kind, const char *format, ...);

/* Adds those of `from` whose scope is `narrowest` or wider. */
MUST_CHECK struct error *warnings_copy(struct warnings *to, const struct warnings *from,
                                       enum warning_scope narrowest);
bool warnings_have(const struct warnings *warnings, enum warning_kind kind);
