#include "events/pmu_capacity.h"

#include "base/file.h"
#include "events/core_types.h"
#include "events/open.h"

#include <errno.h>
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
        const struct event_part *part = event_part_on(*event, cpu);
        if (!part || (part->needs_slots && !as_group)) /* a metric takes no counter */
            continue;
        struct perf_event_attr attr = part->attr;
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

struct error *demand_fits(const event_demand *demand, bool as_group, bool *fits)
{
    *fits = true;
    const struct event_spec *hybrid = NULL;
    vec_for_each (event, demand)
        hybrid = (*event)->parts.len > 1 ? *event : hybrid;
    if (!hybrid)
        return try_here(demand, as_group, -1, fits);

    struct core_visit visit = {0};
    struct error *error = NULL;
    vec_for_each (part, &hybrid->parts) {
        int cpu = error ? -1 : core_visit_move(&visit, &part->cpus);
        if (cpu >= 0)
            error = try_here(demand, as_group, cpu, fits);
    }
    return error_first(error, core_visit_end(&visit));
}

bool nmi_watchdog_is_on(void)
{
    return file_read_long("/proc/sys/kernel/nmi_watchdog", 0) > 0;
}
