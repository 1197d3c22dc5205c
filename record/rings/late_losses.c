#include "record/rings/late_losses.h"

#include "events/cpus.h"
#include "events/open.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

enum {
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

/* Setting a thread's name, even to the same, writes a record on the CPU where it runs. */
static bool rename_self_on(uint32_t cpu)
{
    cpu_set_t given[MAX_CPUS / CPU_SETSIZE], one[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(cpu, sizeof(one), one);
    if (sched_getaffinity(0, sizeof(given), given) != 0 ||
        sched_setaffinity(0, sizeof(one), one) != 0)
        return false;
    char name[16];
    bool renamed = prctl(PR_GET_NAME, name) == 0 && prctl(PR_SET_NAME, name) == 0;
    sched_setaffinity(0, sizeof(given), given);
    return renamed;
}

static bool write_to(const struct ring *ring)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.comm = attr.sample_id_all = attr.use_clockid = 1;
    attr.clockid = ring->attr.clockid;
    attr.sample_type = ring->attr.sample_type & TRAILER_FIELDS;
    AUTO_CLOSE int fd = perf_open(&attr, 0, (int)ring->cpu, -1);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 &&
           rename_self_on(ring->cpu);
}

static struct error *ignore(void *context, uint32_t event, const struct record *record)
{
    return NULL;
}

struct error *late_losses_collect(struct rings *rings, struct warnings *warnings)
{
    bool wrote = false;
    vec_for_each (each, &rings->all) {
        struct ring *ring = *each;
        bool was_full = ring->refused_at;
        if ((ring->attr.read_format & PERF_FORMAT_LOST) || !was_full)
            continue;
        wrote = true;
        if (!write_to(ring))
            TRY(warnings_add(warnings, WARNING_LOSSES_UNKNOWN,
                             "more may have been lost than is stated: a ring was "
                             "full, and this kernel cannot be asked what it refused"));
    }
    if (!wrote)
        return NULL;
    vec_for_each (ring, &rings->all)
        (*ring)->handler = (struct record_handler){ignore};
    return rings_drain(rings);
}
