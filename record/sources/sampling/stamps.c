#include "record/sources/sampling/stamps.h"

#include "base/cursor.h"
#include "base/file.h"
#include "events/event_list.h"
#include "events/open.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

bool stamps_run_ahead(const struct stamped_count *samples, size_t count)
{
    enum { SKID = 2000 }; /* what may be counted between an overflow and its interrupt */
    long votes = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t own = samples[i].stamp, earlier = samples[i - 1].stamp;
        uint64_t gain = samples[i].count - samples[i - 1].count;
        if (distance(own, earlier) > 2 * SKID)
            votes += distance(gain, earlier) < distance(gain, own) ? 1 : -1;
    }
    return votes > 0;
}

/* The ring is never emptied, so its records lie in order from its start. */
static bool judge_ring(const struct perf_event_mmap_page *page)
{
    struct stamped_count samples[128];
    size_t count = 0;
    struct cursor in = cursor_over((const char *)page + page->data_offset,
                                   __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE));
    while (count < ARRAY_SIZE(samples) && cursor_u32(&in) == PERF_RECORD_SAMPLE) {
        cursor_u32(&in);
        samples[count].stamp = cursor_u64(&in);
        samples[count++].count = cursor_u64(&in);
    }
    return stamps_run_ahead(samples, count);
}

static bool try_sampler(struct perf_event_attr attr)
{
    const uint64_t spin = 3 * NS_PER_MS;
    const size_t size = 2 * (size_t)getpagesize();
    attr.disabled = attr.freq = 1;
    attr.sample_freq = 1000;
    attr.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    void *page = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return false;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    const uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start < spin) {
        for (volatile int turn = 0; turn < 10000; turn++)
            continue;
    }
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    bool ahead = judge_ring(page);
    munmap(page, size);
    return ahead;
}

/* The event itself may be too rare for a short trial, and the driver treats cycles alike. */
struct error *stamps_probe(const struct event_spec *event, bool *run_ahead)
{
    *run_ahead = !event_uses_pmu(event) && !event_is_clock(event);
    if (!event_uses_pmu(event))
        return NULL;
    CLEANUP(events_deinit) event_list cycles = {0};
    TRY(events_parse(&cycles, "cycles:u"));
    TRY(event_probe(&cycles.at[0]));
    const struct perf_event_attr *here = event_attr_on(&cycles.at[0], sched_getcpu());
    if (!here || cycles.at[0].unavailable)
        return NULL;
    struct perf_event_attr attr = *here;
    event_prepare_sampler(event, &attr);
    *run_ahead = try_sampler(attr);
    return NULL;
}

uint64_t stamps_take(struct last_stamp *last, uint32_t cpu, uint64_t stamp)
{
    enum { MOST_GROWTH = 3 };
    if (!last->stamp || last->cpu != cpu)
        *last = (struct last_stamp){.stamp = stamp, .advance = last->stamp ? stamp / 2 : 0};
    const uint64_t behind = last->stamp - last->advance;
    const uint64_t advance = MIN((stamp - MIN(stamp, 1)) / 2, MOST_GROWTH * last->advance + 1);
    *last = (struct last_stamp){.stamp = stamp, .advance = advance, .cpu = cpu};
    return behind + advance;
}
