/* A fallible function returns NULL for success, or an error that the caller owns.
 * The message is for the user: it names the cause and, where there is one, the remedy. */
#pragma once

#include "base/util.h"

enum error_code {
    ERROR_FAILED = 1,
    ERROR_NO_MEMORY,
    ERROR_USAGE,       /* the user asked for something malformed */
    ERROR_PERMISSION,  /* it needs a privilege that the user lacks */
    ERROR_UNSUPPORTED, /* this machine or build cannot do it */
    ERROR_NOT_FOUND,
    ERROR_BAD_DATA,
    ERROR_WRITE, /* a recording could not be written; errnum says why */
    ERROR_EXEC,  /* the target could not be started; errnum says why */
};

struct error {
    enum error_code code;
    int errnum; /* 0 unless a system call failed */
    const char *message;
};

#define RETURNS_ERROR __attribute__((returns_nonnull, warn_unused_result))

RETURNS_ERROR PRINTF(2, 3) struct error *error_new(enum error_code code, const char *format, ...);
/* "MESSAGE: strerror(errnum)", with the code that fits errnum. */
RETURNS_ERROR PRINTF(2, 3) struct error *error_errno(int errnum, const char *format, ...);
/* Consumes `cause`, and returns "MESSAGE: its message" with the same code. */
RETURNS_ERROR PRINTF(2, 3) struct error *error_wrap(struct error *cause, const char *format, ...);
/* Consumes `error`, and adds a line that tells the user what to do. */
RETURNS_ERROR PRINTF(2, 3) struct error *error_advise(struct error *error, const char *format, ...);
void error_destroy(struct error *error);

extern const struct error no_memory_error;

/* Allocates nothing. */
RETURNS_ERROR static inline struct error *error_no_memory(void)
{
    return (struct error *)&no_memory_error;
}

/* Keeps the first of two errors, either of which may be NULL. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *tried_ = (call);                                                             \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)

/* For an allocation: TRY_ALLOC(name = strdup(text)). */
#define TRY_ALLOC(pointer)                                                                         \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return error_no_memory();                                                              \
    } while (0)

#ifdef __clang_analyzer__
/* The analyzer ignores returns_nonnull, and would take a new error for a success. */
static inline struct error *error_present(struct error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

#define error_new(...) error_present(error_new(__VA_ARGS__))
#define error_errno(...) error_present(error_errno(__VA_ARGS__))
#define error_wrap(...) error_present(error_wrap(__VA_ARGS__))
#define error_advise(...) error_present(error_advise(__VA_ARGS__))
#endif
