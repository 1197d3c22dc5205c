#include "events/pmu_capacity.h"

#include "base/file.h"
#include "events/open.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

static void close_all(int_vec *fds)
{
    vec_for_each (fd, fds)
        close(*fd);
    vec_free(fds);
}

/* Each was enabled as it was opened, so one that found no counter has waited ever since. */
static struct error *all_ran(const int_vec *fds, bool *ran)
{
    vec_for_each (fd, fds) {
        struct reading reading;
        TRY(counter_read(*fd, &reading, NULL));
        *ran &= !reading_multiplexed(&reading);
    }
    return NULL;
}

/* `cpu` is where this thread runs, or -1 if all cores are alike. */
static struct error *try_here(const event_demand *demand, bool as_group, int cpu, bool *fits)
{
    CLEANUP(close_all) int_vec fds = {0};
    TRY(vec_reserve(&fds, demand->len));
    vec_for_each (event, demand) {
        const struct perf_event_attr *part = event_attr_on(*event, cpu);
        if (!part)
            continue;
        struct perf_event_attr attr = *part;
        attr.read_format = READING_FORMAT;
        attr.disabled = as_group && !fds.len;
        if (as_group && fds.len)
            attr.pinned = attr.exclusive = 0;
        int fd = perf_open(&attr, 0, -1, as_group && fds.len ? fds.at[0] : -1);
        if (fd < 0 && errno != ENOSPC && errno != EINVAL)
            return perf_open_error(errno, (*event)->name);
        if (fd < 0) {
            *fits = false;
            return NULL;
        }
        fds.at[fds.len++] = fd;
    }
    if (as_group && fds.len)
        ioctl(fds.at[0], PERF_EVENT_IOC_ENABLE, 0);
    return all_ran(&fds, fits);
}

enum { CPU_SETS = 8 };

/* Moves this thread to one of the part's CPUs that it may use. Returns it, or -1. */
static int move_to(const struct event_part *part, const cpu_set_t allowed[CPU_SETS])
{
    vec_for_each (cpu, &part->cpus) {
        cpu_set_t one[CPU_SETS] = {0};
        CPU_SET_S((size_t)*cpu, sizeof(one), one);
        if (CPU_ISSET_S((size_t)*cpu, sizeof(one), allowed) &&
            sched_setaffinity(0, sizeof(one), one) == 0)
            return *cpu;
    }
    return -1;
}

struct error *demand_fits(const event_demand *demand, bool as_group, bool *fits)
{
    *fits = true;
    const struct event_spec *hybrid = NULL;
    vec_for_each (event, demand)
        hybrid = (*event)->parts.len > 1 ? *event : hybrid;
    if (!hybrid)
        return try_here(demand, as_group, -1, fits);

    cpu_set_t allowed[CPU_SETS];
    if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
        return error_errno(errno, "cannot learn which CPUs prof may use");
    struct error *error = NULL;
    vec_for_each (part, &hybrid->parts) {
        int cpu = error ? -1 : move_to(part, allowed);
        if (cpu >= 0)
            error = try_here(demand, as_group, cpu, fits);
    }
    if (sched_setaffinity(0, sizeof(allowed), allowed) != 0)
        error = error_first(error, error_errno(errno, "cannot restore which CPUs prof may use"));
    return error;
}

bool nmi_watchdog_is_on(void)
{
    return file_read_long("/proc/sys/kernel/nmi_watchdog", 0) > 0;
}
