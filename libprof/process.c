/* A thread that is born while the others are being opened may or may not inherit their events, and
 * nothing tells which. So an attempt holds only if a second listing shows no new thread. */
#include "libprof/process.h"

#include "base/procfs.h"
#include "events/open.h"

#include <errno.h>
#include <sys/stat.h>

enum { ATTEMPTS = 10 };
#define CLONE_TIME (500 * NS_PER_US) /* on a CPU; more than a clone() needs */
#define PATIENCE (200 * NS_PER_MS)

static struct error *no_process(pid_t pid)
{
    return error_new(ERROR_NOT_FOUND, "there is no running process %d", pid);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static struct error *list_threads(pid_t pid, int_vec *tids)
{
    AUTO_VEC task_list threads = {0};
    TRY(procfs_threads(pid, &threads));
    if (!threads.len)
        return no_process(pid);
    vec_for_each (thread, &threads)
        TRY(vec_push(tids, thread->tid));
    vec_sort(tids, compare_ids);
    return NULL;
}

/* A listing can miss a thread while others come and go, but the folder's links count them all. */
static size_t count_threads(pid_t pid)
{
    struct stat status;
    return stat(procfs_path(pid, "..").text, &status) == 0 && status.st_nlink > 2
               ? status.st_nlink - 2
               : 0;
}

static bool can_inherit_to_threads_alone(void)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.inherit = attr.inherit_thread = 1;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    return fd >= 0 || errno != EINVAL;
}

/* Whether a thread may still be in a clone() that began before its events were opened. */
static struct error *may_be_cloning(const struct row *row, size_t site, pid_t tid, bool *cloning)
{
    const struct group *group = &row->plan->groups.at[0];
    uint64_t words[WORD_VALUES + MAX_MEMBERS];
    TRY(group_read(group, row->fds.at[site * row->plan->fds], words));
    *cloning = false;
    if (words[WORD_ENABLED] >= CLONE_TIME || tid == gettid())
        return NULL;
    char state = procfs_status(tid).state;
    *cloning = state == 'R' || state == 'D';
    return NULL;
}

/* Lets the threads that are half born appear, so that the second listing has them. A thread that
 * gets no CPU for all that time is taken not to be cloning. */
static struct error *await_clones(const struct row *row, const int_vec *opened)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE;
    for (size_t site = 0; site < opened->len;) {
        bool cloning;
        TRY(may_be_cloning(row, site, opened->at[site], &cloning));
        if (cloning && clock_ns(CLOCK_MONOTONIC) < deadline)
            nanosleep(&(struct timespec){0, CLONE_TIME}, NULL);
        else
            site++;
    }
    return NULL;
}

static struct error *attempt(struct row *row, struct site site)
{
    AUTO_VEC int_vec before = {0};
    AUTO_VEC int_vec opened = {0};
    AUTO_VEC int_vec after = {0};
    TRY(list_threads(row->label.id, &before));
    vec_for_each (tid, &before) {
        site.tid = *tid;
        struct error *error = row_add_site(row, site);
        if (error && error->errnum != ESRCH)
            return error;
        if (!error)
            TRY(vec_push(&opened, *tid));
        error_destroy(error);
    }
    if (!opened.len)
        return no_process(row->label.id);
    if (row->plan->groups.len)
        TRY(await_clones(row, &opened));
    size_t threads = count_threads(row->label.id);
    TRY(list_threads(row->label.id, &after));
    row->label.partial = after.len < threads;
    vec_for_each (tid, &after)
        row->label.partial |= !bsearch(tid, before.at, before.len, sizeof(*tid), compare_ids);
    return row_read_kernel(row, row->scratch);
}

struct error *row_attach(struct row *row)
{
    pid_t pid = row->label.id;
    /* Signal 0 is not sent. It tells a process from a thread, which /proc also shows. */
    if (pid <= 0 || (syscall(SYS_tgkill, pid, pid, 0) < 0 && errno == ESRCH))
        return no_process(pid);
    struct site site = {.cpu = -1};
    site.inherit = can_inherit_to_threads_alone() ? INHERIT_THREADS : INHERIT_ALL;
    for (int tries = 1;; tries++) {
        struct error *error = attempt(row, site);
        /* These come of a thread that was born with half a group, or died with half of one. */
        bool raced =
            error ? error->errnum == ECHILD || error->errnum == EINVAL || error->errnum == ENODEV
                  : row->label.partial;
        if (!raced || tries >= (error ? 2 * ATTEMPTS : ATTEMPTS))
            return error;
        error_destroy(error);
        row_close_sites(row);
    }
}
