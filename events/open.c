#include "events/open.h"

#include "base/file.h"
#include "events/core_types.h"
#include "events/topdown.h"

#include <errno.h>
#include <sys/syscall.h>

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    struct perf_event_attr copy = *attr; /* the kernel writes to it when it is too large */
    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr perf_dummy_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

static bool may_open_events(void)
{
    struct perf_event_attr dummy = perf_dummy_attr();
    int fd = perf_open(&dummy, 0, -1, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static struct error *explain_refusal(struct error *error)
{
    long paranoid = file_read_long("/proc/sys/kernel/perf_event_paranoid", 2);
    if (may_open_events())
        return error_advise(error,
                            "It needs more privilege than kernel.perf_event_paranoid=%ld gives. "
                            "Run as root, or: sudo sysctl kernel.perf_event_paranoid=%d",
                            paranoid, paranoid > 1 ? 1 : -1);
    if (paranoid > 2)
        return error_advise(error,
                            "kernel.perf_event_paranoid=%ld forbids all profiling by ordinary "
                            "users. Allow it with: sudo sysctl kernel.perf_event_paranoid=2",
                            paranoid);
    return error_advise(error, "A seccomp filter or a security module forbids perf_event_open. In "
                               "a container, add --cap-add PERFMON or allow that system call.");
}

struct error *perf_open_error(int errnum, const char *what)
{
    struct error *error = error_errno(errnum, "cannot open %s", what);
    switch (errnum) {
    case EACCES:
    case EPERM:
        return explain_refusal(error);
    case ENOSYS:
        return error_advise(error, "This kernel or sandbox has no perf_event_open. Use a kernel "
                                   "built with CONFIG_PERF_EVENTS, or allow that system call.");
    case EMFILE:
        return error_advise(error, "Each event needs a descriptor for each CPU or thread. "
                                   "Raise the limit (ulimit -n), or name fewer events.");
    case EBUSY:
        return error_advise(error, "Another program has the PMU to itself. Stop that profiler.");
    case ENOSPC:
        return error_advise(error, "The CPU has no free breakpoint for it; x86-64 has four. "
                                   "Name fewer calls: and mem: events.");
    default:
        return error;
    }
}

/* 0 or an errno. */
static int try_open(const struct event_spec *event, const struct event_part *part, bool sampled)
{
    struct perf_event_attr attr = part->attr;
    attr.disabled = 1;
    if (sampled) {
        event_prepare_sampler(event, &attr);
        attr.sample_period = 1000000;
    }
    struct perf_event_attr slots = attr;
    slots.config = SLOTS_CODE;
    AUTO_CLOSE int leader = part->needs_slots ? perf_open(&slots, 0, -1, -1) : -1;
    attr.pinned &= leader < 0;
    AUTO_CLOSE int fd = event->whole_cpu ? perf_open(&attr, -1, part->cpus.at[0], -1)
                                         : perf_open(&attr, 0, -1, leader);
    return fd < 0 ? errno : 0;
}

static int try_parts(const struct event_spec *event, bool sampled)
{
    int errnum = 0;
    vec_for_each (part, &event->parts)
        errnum = errnum ? errnum : try_open(event, part, sampled);
    return errnum;
}

static bool is_refusal(int errnum)
{
    return errnum == EACCES || errnum == EPERM;
}

/* Some PMUs, such as Apple's, cannot count for guests and must be told not to. */
static int try_host_only(struct event_spec *event)
{
    vec_for_each (part, &event->parts)
        part->attr.exclude_guest |= !part->attr.exclude_host;
    return try_parts(event, false);
}

static bool means_no_counter(int errnum)
{
    return errnum == ENOENT || errnum == EOPNOTSUPP || errnum == ENODEV || errnum == ENXIO ||
           errnum == EINVAL;
}

static int try_own_codes(struct event_spec *event)
{
    vec_for_each (part, &event->parts) {
        if (try_open(event, part, false) == ENOENT)
            part_take_own_code(part);
    }
    return try_parts(event, false);
}

/* Such as the misses of L1's loads, which Intel's small cores cannot count. */
static int try_where_possible(struct event_spec *event, int errnum)
{
    bool counts = false;
    vec_for_each (part, &event->parts)
        counts |= !part->filler && try_open(event, part, false) == 0;
    if (!counts)
        return errnum;
    vec_for_each (part, &event->parts) {
        if (!part->filler && means_no_counter(try_open(event, part, false))) {
            part_make_filler(part);
            event->some_cores_lack = true;
        }
    }
    return try_own_codes(event);
}

static const char *why_rejected(const struct event_spec *event, int errnum)
{
    uint32_t type = event->parts.at[0].attr.type;
    if (type == PERF_TYPE_BREAKPOINT && errnum == EINVAL)
        return "the CPU cannot watch that: the address must be a multiple of the length, and x86 "
               "has w and rw but no r";
    if (errnum != EINVAL || type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        return "this machine has no counter for it";
    if (type >= PERF_TYPE_MAX && event->narrowed)
        return "the kernel rejects it for user space alone, and the rest needs root or "
               "kernel.perf_event_paranoid=1";
    return "the kernel rejects its parameters";
}

struct error *event_probe(struct event_spec *event)
{
    /* Where nothing may be opened, that is the news, whatever else is wrong with the event. */
    if (event->unavailable)
        return may_open_events() ? NULL : perf_open_error(errno, event->name);
    int errnum = try_parts(event, false);
    if (is_refusal(errnum) && !event->scope_given && !event->whole_cpu) {
        vec_for_each (part, &event->parts)
            part->attr.exclude_kernel = part->attr.exclude_hv = 1;
        event->narrowed = true;
        errnum = try_parts(event, false);
    }
    bool hybrid = event->parts.len > 1;
    if (hybrid && errnum == ENOENT)
        errnum = try_own_codes(event);
    if (errnum == EOPNOTSUPP)
        errnum = try_host_only(event);
    if (hybrid && means_no_counter(errnum))
        errnum = try_where_possible(event, errnum);
    if (means_no_counter(errnum))
        event->unavailable = why_rejected(event, errnum);
    else if (errnum)
        return perf_open_error(errnum, event->name);
    else if (event->kernel_only && event_leaves_out_kernel(event))
        event->unavailable = event->narrowed ? "it happens only in the kernel, which needs root or "
                                               "kernel.perf_event_paranoid=1"
                                             : "it happens only in the kernel, which is left out";
    return NULL;
}

const char *event_probe_sampling(struct event_spec *event)
{
    if (event->unavailable)
        return event->unavailable;
    unsigned wanted = event->precise;
    for (event->precise = MIN(wanted, 3); try_parts(event, true) != 0; event->precise--) {
        if (!event->precise)
            return "its PMU can count but cannot interrupt";
    }
    if (wanted != PRECISE_HIGHEST && event->precise < wanted)
        return "this machine cannot be that precise (:P takes the best that it has)";
    return NULL;
}

struct error *counter_read(int fd, struct reading *reading, uint64_t *lost)
{
    uint64_t words[4] = {0};
    ssize_t size = read(fd, words, sizeof(words));
    if (size == 0) /* a pinned counter that lost its place: enabled, and never running */
        words[1] = 1;
    else if (size < (ssize_t)sizeof(*reading))
        return error_errno(size < 0 ? errno : ENODATA, "cannot read a counter");
    *reading = (struct reading){words[0], words[1], words[2]};
    if (lost)
        *lost = words[3];
    return NULL;
}

void reading_join(struct reading *sum, const struct reading *part)
{
    sum->value += part->value;
    sum->running += part->running;
    sum->enabled = MAX(sum->enabled, part->enabled);
}

bool reading_multiplexed(const struct reading *reading)
{
    return reading->running < reading->enabled;
}

uint64_t reading_scaled(const struct reading *reading)
{
    if (!reading_multiplexed(reading) || !reading->running)
        return reading->value;
    return (uint64_t)((__uint128_t)reading->value * reading->enabled / reading->running);
}
