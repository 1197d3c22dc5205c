#include "libprof/group.h"

#include "events/core_types.h"
#include "events/open.h"

#include <errno.h>
#include <sys/ioctl.h>

static struct error *explain(int errnum, const char *event, struct site site)
{
    bool refused = errnum == EACCES || errnum == EPERM;
    if (refused && site.tid < 0)
        return error_advise(error_errno(errnum, "cannot count %s on CPU %d", event, site.cpu),
                            "Counting a whole CPU needs privilege. Run as root or with "
                            "CAP_PERFMON, or: sudo sysctl kernel.perf_event_paranoid=0");
    if (refused && site.tid > 0)
        return error_advise(error_errno(errnum, "cannot count %s in thread %d", event, site.tid),
                            "It belongs to another user, or is not dumpable. Run as its user, as "
                            "root or with CAP_PERFMON.");
    struct error *error = perf_open_error(errnum, event);
    if (error->errnum == ENOSPC) /* the machine's limit, unlike a full disk */
        error->code = ERROR_UNSUPPORTED;
    return error;
}

struct error *group_open(const struct group *group, struct site site, int *fds)
{
    for (size_t i = 0; i < group->len; i++) {
        struct perf_event_attr attr = group->members[i].part->attr;
        attr.read_format = READING_FORMAT | PERF_FORMAT_GROUP;
        attr.disabled = i == 0;
        attr.pinned = i == 0 && site.pinned;
        attr.exclusive &= i == 0;
        attr.inherit = site.inherit != INHERIT_NONE;
        attr.inherit_thread = site.inherit == INHERIT_THREADS;
        fds[i] = perf_open(&attr, site.tid, site.cpu, i ? fds[0] : -1);
        if (fds[i] < 0)
            return explain(errno, group->members[i].event->name, site);
    }
    return NULL;
}

struct error *group_switch(int leader, bool on)
{
    if (ioctl(leader, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0)
        return NULL;
    return error_errno(errno, "cannot %s a counter", on ? "start" : "stop");
}

/* The kernel accepts a group that fits an empty PMU, but the NMI watchdog may hold a counter, and
 * then the group never runs. Pinned, such a group reads as empty. */
static struct error *try_at(const struct group *group, struct site site, bool *fits)
{
    int fds[MAX_MEMBERS];
    memset(fds, -1, sizeof(fds));
    struct error *error = group_open(group, site, fds);
    if (!error)
        error = group_switch(fds[0], true);
    uint64_t words[WORD_VALUES + MAX_MEMBERS];
    *fits = !error && read(fds[0], words, sizeof(words)) > 0;
    for (size_t i = group->len; i-- > 0;)
        close_fd(&fds[i]);
    if (!error || error->errnum != EINVAL)
        return error;
    error_destroy(error);
    return NULL;
}

struct error *group_try(const struct group *group, enum scope scope, bool *fits)
{
    const int_vec *cpus = &group->members[0].part->cpus;
    if (scope == SCOPE_CPUS && cpus->len)
        return try_at(group, (struct site){.tid = -1, .cpu = cpus->at[0], .pinned = true}, fits);
    struct core_visit visit = {0};
    if (cpus->len)
        core_visit_move(&visit, cpus);
    struct error *error = try_at(group, (struct site){.cpu = -1, .pinned = true}, fits);
    return error_first(error, core_visit_end(&visit));
}

/* The kernel answers ECHILD while a thread that is starting or ending has only part of the group.
 */
struct error *group_read_again(int leader, uint64_t *words, size_t size, long got)
{
    for (long pause = 1000; got < 0 && errno == ECHILD && pause < (long)NS_PER_S; pause *= 2) {
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, pause}, NULL);
        got = syscall(SYS_read, leader, words, size);
    }
    if (got == (long)size)
        return NULL;
    return error_errno(got < 0 ? errno : ENODATA, "cannot read a counter");
}
