/* libprof: event counters from inside a program. See libprof(3).
 *
 * Open a counter for one of five scopes, start and stop it around the code of interest, and read
 * it into a result. A result has a value for each event in each row, and for all rows combined.
 *
 * A call that can fail returns NULL for success, or an error that the caller frees. Pointers must
 * not be NULL unless a call says so. The library never exits, installs a signal handler or starts
 * a thread, and it writes only to a stream that it is given. No call is async-signal-safe or safe
 * to cancel. The child of a fork may close the counters that it inherited, and nothing else.
 *
 * Later versions add calls, and add members at the end of an enum; nothing else changes.
 * The comment on each call is also its manual page. */
#ifndef PROF_H
#define PROF_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Without noplt, the first call to prof_stop() would count the dynamic linker's search for it. */
#ifdef __has_attribute
#if __has_attribute(__noplt__)
#define PROF_CHECKED __attribute__((__warn_unused_result__, __noplt__))
#else
#define PROF_CHECKED __attribute__((__warn_unused_result__))
#endif
#else
#define PROF_CHECKED
#endif

typedef struct prof_counter prof_counter;
typedef struct prof_result prof_result;
typedef struct prof_error prof_error;

/* As a row: all rows together. */
#define PROF_COMBINED ((size_t)-1)
/* As an event: none. Its value is unavailable. */
#define PROF_NO_EVENT ((size_t)-1)

typedef enum prof_code {
    PROF_OK = 0,
    PROF_ERROR_FAILED = 1,
    PROF_ERROR_NO_MEMORY = 2,
    PROF_ERROR_USAGE = 3,
    PROF_ERROR_PERMISSION = 4,
    PROF_ERROR_UNSUPPORTED = 5,
    PROF_ERROR_NOT_FOUND = 6,
    PROF_ERROR_LIMIT = 7
} prof_code;

typedef enum prof_status { PROF_EXACT = 0, PROF_ESTIMATED = 1, PROF_UNAVAILABLE = 2 } prof_status;

typedef enum prof_metric {
    PROF_IPC = 0,
    PROF_CACHE_MISS_RATE = 1,
    PROF_BRANCH_MISS_RATE = 2,
    PROF_L1D_MISS_RATE = 3,
    PROF_LLC_MISS_RATE = 4,
    PROF_DTLB_MISS_RATE = 5
} prof_metric;

typedef enum prof_format { PROF_TABLE = 0, PROF_JSON = 1 } prof_format;

/* Open a counter for the calling thread.
 *
 * The counter is stopped, at zero, and has one row. `events` is a list as for prof record -e, such
 * as "instructions:u,cycles:u"; NULL means "cycles,instructions,task-clock,page-faults". An event
 * that this machine cannot count is not an error: its values are unavailable. After an error,
 * `*counter` is NULL and nothing is left open.
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_open_thread(prof_counter **counter, const char *events);

/* Open a counter for a set of threads.
 *
 * It has a row for each of its `slots`, which a thread takes with prof_start_slot(). A slot that
 * was never started counts zero. The rest is as for prof_open_thread().
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_open_slots(prof_counter **counter, const char *events, size_t slots);

/* Open a counter for the calling thread and all that it starts.
 *
 * Its one row adds up this thread and the threads and processes that descend from it after this
 * call, living or ended. It holds its hardware counters even while it is stopped. The rest is as
 * for prof_open_thread().
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_open_inherited(prof_counter **counter, const char *events);

/* Open a counter for whole CPUs.
 *
 * It has a row for each of the `count` CPUs in the order given, or for each online CPU if `cpus`
 * is NULL and `count` is 0. It needs root, CAP_PERFMON, or kernel.perf_event_paranoid at 0 or
 * below. The rest is as for prof_open_thread().
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_open_cpus(prof_counter **counter, const char *events, const int *cpus,
                                        size_t count);

/* Open a counter for running processes.
 *
 * It has a row for each of the `count` processes in the order given, which adds up its present
 * and future threads and stays readable after its end. Child processes are left out, except before
 * Linux 5.13. The processes are not paused: if one keeps starting threads during this call, some
 * may be missed, and its row is estimated. The counter holds its hardware counters even while it
 * is stopped. The rest is as for prof_open_thread().
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_open_processes(prof_counter **counter, const char *events,
                                             const pid_t *pids, size_t count);

/* Close a counter.
 *
 * Its results stay valid. `counter` may be NULL.
 *
 * Threads: any, once no other call on this counter is in progress. */
void prof_close(prof_counter *counter);

/* Start counting.
 *
 * Counts go on from where they stood. Starting a running counter changes nothing. A counter with
 * slots is started with prof_start_slot() instead.
 *
 * Threads: any, but not during another call on this counter. */
PROF_CHECKED prof_error *prof_start(prof_counter *counter);

/* Stop counting.
 *
 * It stops every row. Stopping a stopped counter changes nothing.
 *
 * Threads: any, but not during another call on this counter, unless it has slots. */
PROF_CHECKED prof_error *prof_stop(prof_counter *counter);

/* Set all counts to zero.
 *
 * A running counter goes on running.
 *
 * Threads: any, but not during another call on this counter, unless it has slots. */
PROF_CHECKED prof_error *prof_reset(prof_counter *counter);

/* Start counting the calling thread in a slot.
 *
 * Slots are numbered from 0. A thread's first start of a slot opens descriptors, and later ones
 * only resume. A stopped slot may pass to another thread, and keeps its counts; taking one that is
 * running for another thread is an error.
 *
 * Threads: the one to be counted, at any time. */
PROF_CHECKED prof_error *prof_start_slot(prof_counter *counter, size_t slot);

/* Stop counting in a slot.
 *
 * Its counts stay readable after the thread has ended.
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_stop_slot(prof_counter *counter, size_t slot);

/* Read a counter, running or stopped.
 *
 * It overwrites `result`, which prof_result_new() made for this counter. Unless it fails, it
 * allocates nothing, and takes one system call for each group of events on each thread or CPU that
 * was opened. After an error, the result's values are unavailable.
 *
 * Threads: any, and several at once into different results. Not during a start, stop or reset of
 * this counter, unless it has slots. */
PROF_CHECKED prof_error *prof_read(prof_counter *counter, prof_result *result);

/* Make room for a reading of a counter.
 *
 * Its values are unavailable until prof_read() or prof_result_subtract() fills it, which they may
 * do any number of times. After an error, `*result` is NULL.
 *
 * Threads: any, at any time. */
PROF_CHECKED prof_error *prof_result_new(prof_result **result, const prof_counter *counter);

/* Free a result.
 *
 * The strings that it gave out end with it. `result` may be NULL.
 *
 * Threads: any, once no other call on this result is in progress. */
void prof_result_free(prof_result *result);

/* Find what was counted between two readings.
 *
 * All three results belong to one counter, which was not reset between the readings. `difference`
 * may be one of the other two, and an error leaves it as it was. Each status describes the interval
 * alone. Unless it fails, it allocates nothing.
 *
 * Threads: any, while no other call uses `difference` or writes to the readings. */
PROF_CHECKED prof_error *prof_result_subtract(prof_result *difference, const prof_result *later,
                                              const prof_result *earlier);

/* Get the number of rows.
 *
 * Rows are numbered from 0. PROF_COMBINED is not among them.
 *
 * Threads: any, at any time. */
size_t prof_result_rows(const prof_result *result);

/* Get the thread, CPU or process of a row.
 *
 * It returns a thread id, a CPU's number or a process id, as fits the scope. A slot has the id of
 * its last thread. It returns -1 for a slot that was never started, for PROF_COMBINED and for a
 * row that does not exist.
 *
 * Threads: any, while no call writes to this result. */
int prof_result_row_id(const prof_result *result, size_t row);

/* Get the number of events.
 *
 * Events are numbered from 0 in the order in which they were named. A repeated name counts once,
 * except in braces, where it becomes "NAME#2".
 *
 * Threads: any, at any time. */
size_t prof_result_events(const prof_result *result);

/* Get the name of an event.
 *
 * It returns the name as it was written, or NULL for an event that does not exist.
 *
 * Threads: any, at any time. */
const char *prof_result_event_name(const prof_result *result, size_t event);

/* Find an event by its name.
 *
 * It returns the number of the event that was written as `name`, or PROF_NO_EVENT.
 *
 * Threads: any, at any time. */
size_t prof_result_find(const prof_result *result, const char *name);

/* Tell whether an event leaves out the kernel.
 *
 * It returns 1 if a modifier such as :u asked for that, or if the user may not count in the kernel
 * and the event was narrowed to user space; otherwise 0. Clocks always include the kernel.
 *
 * Threads: any, at any time. */
int prof_result_user_only(const prof_result *result, size_t event);

/* Get a count and its status.
 *
 * `row` may be PROF_COMBINED. Clocks count nanoseconds. It stores the count in `*value` and
 * returns:
 *
 * - PROF_EXACT: the event was counted all the time.
 * - PROF_ESTIMATED: it was not; if it took turns on the hardware, the value is scaled up.
 * - PROF_UNAVAILABLE: there is no count, or no such row or event, and the value is 0.
 *
 * Threads: any, while no call writes to this result. */
prof_status prof_result_value(const prof_result *result, size_t row, size_t event, uint64_t *value);

/* Say why a count is not exact.
 *
 * It returns a phrase for people to read, or NULL if prof_result_value() gives PROF_EXACT.
 *
 * Threads: any, while no call writes to this result. */
const char *prof_result_reason(const prof_result *result, size_t row, size_t event);

/* Get a ratio of two counts, and its status.
 *
 * The counter needs both events, at the same privilege levels. A rate is a fraction of 1.
 *
 * - PROF_IPC: instructions / cycles
 * - PROF_CACHE_MISS_RATE: cache-misses / cache-references
 * - PROF_BRANCH_MISS_RATE: branch-misses / branches
 * - PROF_L1D_MISS_RATE: L1-dcache-load-misses / L1-dcache-loads
 * - PROF_LLC_MISS_RATE: LLC-load-misses / LLC-loads
 * - PROF_DTLB_MISS_RATE: dTLB-load-misses / dTLB-loads
 *
 * It returns the worse status of the two counts. If one is missing or the divisor is zero, that is
 * PROF_UNAVAILABLE, and `*value` is NaN.
 *
 * Threads: any, while no call writes to this result. */
prof_status prof_result_metric(const prof_result *result, size_t row, prof_metric metric,
                               double *value);

/* Write a result to a stream.
 *
 * `format` is PROF_TABLE for people, or PROF_JSON, whose keys libprof(3) lists. Neither depends on
 * the locale. The stream is flushed. To get a string, use open_memstream(3).
 *
 * Threads: any, while no call writes to this result. */
PROF_CHECKED prof_error *prof_result_print(const prof_result *result, prof_format format,
                                           FILE *stream);

/* Get the kind of an error.
 *
 * - PROF_OK: `error` is NULL.
 * - PROF_ERROR_USAGE: an event's name or another argument is wrong.
 * - PROF_ERROR_PERMISSION: it needs a privilege that the caller lacks.
 * - PROF_ERROR_UNSUPPORTED: this machine cannot do it.
 * - PROF_ERROR_NOT_FOUND: there is no such process or CPU.
 * - PROF_ERROR_LIMIT: descriptors or breakpoints ran out.
 * - PROF_ERROR_NO_MEMORY: memory ran out.
 * - PROF_ERROR_FAILED: anything else. Treat an unknown code like this one.
 *
 * Threads: any, at any time. */
prof_code prof_error_code(const prof_error *error);

/* Get the message of an error.
 *
 * Its first line names the cause, and a second one the remedy, if there is one. It has no final
 * line break, and ends with the error. For NULL it is empty.
 *
 * Threads: any, at any time. */
const char *prof_error_message(const prof_error *error);

/* Free an error.
 *
 * `error` may be NULL.
 *
 * Threads: any, once no other call on this error is in progress. */
void prof_error_free(prof_error *error);

/* Get the version of the library.
 *
 * It returns a constant string of the form "MAJOR.MINOR.PATCH".
 *
 * Threads: any, at any time. */
const char *prof_version(void);

#ifdef __cplusplus
}
#endif

#endif
