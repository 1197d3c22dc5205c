#include "events/cpus.h"
#include "libprof/errors.h"
#include "libprof/process.h"
#include "libprof/result.h"

#include <sys/mman.h>

enum { MAX_ROWS = 1 << 20 };

struct prof_counter {
    struct plan *plan;
    int lone_leader; /* of a thread's counter that is one group, or -1 */
    bool *is_own;    /* in a page of its own, which is empty in the child of a fork */
    size_t row_count;
    struct row rows[];
};

void prof_close(prof_counter *counter)
{
    if (!counter)
        return;
    for (size_t row = 0; row < counter->row_count; row++)
        row_deinit(&counter->rows[row]);
    plan_release(&counter->plan);
    if (counter->is_own)
        munmap(counter->is_own, 1);
    free(counter);
}

static void close_counter(prof_counter **counter)
{
    prof_close(*counter);
}

static struct error *open_row(struct row *row)
{
    switch (row->plan->scope) {
    case SCOPE_THREAD:
        return row_add_site(row, (struct site){.cpu = -1});
    case SCOPE_INHERITED:
        return row_add_site(row, (struct site){.cpu = -1, .inherit = INHERIT_ALL});
    case SCOPE_CPUS:
        return row_add_site(row, (struct site){.tid = -1, .cpu = row->label.id});
    case SCOPE_PROCESSES:
        return row_attach(row);
    default:
        return NULL;
    }
}

/* `ids` is NULL for slots. */
static struct error *open_counter(prof_counter **counter, enum scope scope, const char *events,
                                  const int *ids, size_t count)
{
    *counter = NULL;
    if (!count || count > MAX_ROWS || (!ids && scope != SCOPE_SLOTS))
        return error_new(ERROR_USAGE, "a counter needs from 1 to %d slots, CPUs or processes",
                         MAX_ROWS);
    for (size_t i = 0; ids && i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (ids[i] == ids[j])
                return error_new(ERROR_USAGE, "%s %d would be counted twice\nList it once.",
                                 scope == SCOPE_CPUS ? "CPU" : "process", ids[i]);
        }
    }
    CLEANUP(close_counter)
    prof_counter *made = calloc(1, sizeof(*made) + count * sizeof(*made->rows));
    TRY_ALLOC(made);
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY_ALLOC(made->is_own = page == MAP_FAILED ? NULL : page);
    madvise(page, 1, MADV_WIPEONFORK);
    *made->is_own = true;
    TRY(plan_create(&made->plan, scope, events, group_try));
    for (size_t i = 0; i < count; i++) {
        struct row *row = &made->rows[made->row_count++];
        TRY(row_init(row, made->plan));
        row->label.id = ids ? ids[i] : -1;
        TRY(open_row(row));
    }
    bool lone = scope == SCOPE_THREAD && made->plan->groups.len == 1;
    made->lone_leader = lone ? made->rows[0].fds.at[0] : -1;
    *counter = TAKE(made);
    return NULL;
}

prof_error *prof_open_thread(prof_counter **counter, const char *events)
{
    return published(open_counter(counter, SCOPE_THREAD, events, &(int){gettid()}, 1));
}

prof_error *prof_open_slots(prof_counter **counter, const char *events, size_t slots)
{
    return published(open_counter(counter, SCOPE_SLOTS, events, NULL, slots));
}

prof_error *prof_open_inherited(prof_counter **counter, const char *events)
{
    return published(open_counter(counter, SCOPE_INHERITED, events, &(int){gettid()}, 1));
}

static struct error *open_cpus(prof_counter **counter, const char *events, const int *cpus,
                               size_t count)
{
    *counter = NULL;
    AUTO_VEC int_vec online = {0};
    TRY(cpus_online(&online));
    if (!cpus && !count)
        return open_counter(counter, SCOPE_CPUS, events, online.at, online.len);
    for (size_t i = 0; cpus && i < count; i++) {
        if (!cpus_contain(&online, cpus[i]))
            return error_new(ERROR_NOT_FOUND,
                             "CPU %d is not online\nChoose from /sys/devices/system/cpu/online.",
                             cpus[i]);
    }
    return open_counter(counter, SCOPE_CPUS, events, cpus, count);
}

prof_error *prof_open_cpus(prof_counter **counter, const char *events, const int *cpus,
                           size_t count)
{
    return published(open_cpus(counter, events, cpus, count));
}

prof_error *prof_open_processes(prof_counter **counter, const char *events, const pid_t *pids,
                                size_t count)
{
    return published(open_counter(counter, SCOPE_PROCESSES, events, pids, count));
}

/* Only slots are shared between threads. Returns the lock for unlock(), or NULL. */
static pthread_mutex_t *lock(struct row *row)
{
    if (row->plan->scope != SCOPE_SLOTS)
        return NULL;
    pthread_mutex_lock(&row->lock);
    return &row->lock;
}

static void unlock(pthread_mutex_t **held)
{
    if (*held)
        pthread_mutex_unlock(*held);
}

#define HOLD(row) CLEANUP(unlock) __attribute__((unused)) pthread_mutex_t *held = lock(row)

/* The child's descriptors lead to the parent's events, which it would switch. */
static struct error *refuse_child(void)
{
    return error_new(ERROR_USAGE, "this counter belongs to the process that opened it\n"
                                  "The child of a fork can close it, and open its own.");
}

static struct error *switch_rows(prof_counter *counter, size_t first, size_t count, bool on)
{
    if (!*counter->is_own)
        return refuse_child();
    for (struct row *row = counter->rows + first; count--; row++) {
        HOLD(row);
        TRY(row_switch(row, on));
    }
    return NULL;
}

prof_error *prof_start(prof_counter *counter)
{
    if (counter->plan->scope == SCOPE_SLOTS)
        return published(error_new(ERROR_USAGE, "this counter has slots\n"
                                                "Call prof_start_slot() from each thread."));
    return published(switch_rows(counter, 0, counter->row_count, true));
}

prof_error *prof_stop(prof_counter *counter)
{
    return published(switch_rows(counter, 0, counter->row_count, false));
}

prof_error *prof_reset(prof_counter *counter)
{
    struct error *error = NULL;
    for (size_t row = 0; row < counter->row_count && !error; row++) {
        HOLD(&counter->rows[row]);
        error = row_reset(&counter->rows[row]);
    }
    return published(error);
}

static struct error *check_slot(const prof_counter *counter, size_t slot)
{
    if (counter->plan->scope != SCOPE_SLOTS)
        return error_new(ERROR_USAGE, "this counter has no slots\n"
                                      "Use prof_start() and prof_stop(), or prof_open_slots().");
    if (slot >= counter->row_count)
        return error_new(ERROR_USAGE, "there is no slot %zu\nThis counter has slots 0 to %zu.",
                         slot, counter->row_count - 1);
    return NULL;
}

/* Thread ids are reused, but not within a nanosecond. */
static uint64_t thread_mark(void)
{
    static _Thread_local uint64_t first_seen;
    if (!first_seen)
        first_seen = clock_ns(CLOCK_MONOTONIC);
    return first_seen;
}

static struct error *start_slot(prof_counter *counter, size_t slot)
{
    TRY(check_slot(counter, slot));
    if (!*counter->is_own)
        return refuse_child();
    struct row *row = &counter->rows[slot];
    pid_t tid = gettid();
    uint64_t mark = thread_mark();
    HOLD(row);
    if (row->label.id != tid || row->thread_mark != mark) {
        if (row->running)
            return error_new(ERROR_USAGE,
                             "slot %zu is running for thread %d\n"
                             "Give each thread its own slot, or stop this one first.",
                             slot, row->label.id);
        TRY(row_retire_sites(row));
        row->thread_mark = 0;
        TRY(row_add_site(row, (struct site){.cpu = -1}));
        row->label.id = tid;
        row->thread_mark = mark;
    }
    return row_switch(row, true);
}

prof_error *prof_start_slot(prof_counter *counter, size_t slot)
{
    return published(start_slot(counter, slot));
}

prof_error *prof_stop_slot(prof_counter *counter, size_t slot)
{
    struct error *error = check_slot(counter, slot);
    return published(error ? error : switch_rows(counter, slot, 1, false));
}

prof_error *prof_result_new(prof_result **result, const prof_counter *counter)
{
    return published(result_create(result, counter->plan, counter->row_count));
}

__attribute__((noinline)) static struct error *read_rows(prof_counter *counter, prof_result *result)
{
    if (result->plan != counter->plan)
        return error_new(ERROR_USAGE, "the result belongs to another counter\n"
                                      "Make one for this counter with prof_result_new().");
    for (size_t i = 0; i < counter->row_count; i++) {
        struct row *row = &counter->rows[i];
        HOLD(row);
        result->labels[i] = row->label;
        TRY(row_read(row, result->words + i * counter->plan->words));
    }
    result->filled = true;
    return NULL;
}

prof_error *prof_read(prof_counter *counter, prof_result *result)
{
    const struct plan *plan = counter->plan;
    result->filled = false;
    if (counter->lone_leader < 0 || result->plan != plan)
        return published(read_rows(counter, result));

    /* The common case, which should cost no more than its system call. */
    const struct row *row = counter->rows;
    result->labels[0] = row->label;
    struct error *error = group_read(plan->groups.at, counter->lone_leader, result->words);
    for (size_t i = WORD_ENABLED; row->label.resets && i < plan->words; i++)
        result->words[i] += row->offset[i];
    result->filled = !error;
    return published(error);
}
