#include "record/calls/breakpoint_cost.h"

/* The padding keeps the loop off the first instruction, and the alignment keeps it near. */
__attribute__((noinline, aligned(256))) static void be_called(long turns)
{
    __asm__ volatile(".rept 16\nnop\n.endr\n.p2align 5");
    while (turns--)
        __asm__ volatile("");
}

/* In nanoseconds. The best of a few rounds leaves out interruptions. */
static double time_call(int calls, long turns)
{
    enum { ROUNDS = 4 };
    void (*volatile function)(long) = be_called; /* and not a specialised copy */
    uint64_t best = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        for (int call = 0; call < calls; call++)
            function(turns);
        best = MIN(best, clock_ns(CLOCK_MONOTONIC) - start);
    }
    return (double)best / calls;
}

struct error *breakpoint_cost_tell(const struct perf_event_attr *attr, struct warnings *warnings)
{
    enum { CALLS = 25, TURNS = 100000 };
    struct perf_event_attr own = *attr;
    own.bp_addr = (uintptr_t)be_called;
    double unwatched = time_call(1, TURNS);
    AUTO_CLOSE int fd = perf_open(&own, 0, -1, -1);
    if (fd < 0) /* opening the event itself will say why */
        return NULL;
    double trap = time_call(CALLS, 0), slowdown = (time_call(1, TURNS) - trap) / MAX(unwatched, 1);
    /* Whole numbers, so that the runs of `stat -r` mostly say the same. */
    unsigned microseconds = (unsigned)(trap / NS_PER_US + 1);
    if (slowdown < 1.5)
        return warnings_add(warnings, WARNING_EVENT_CHANGED,
                            "counting adds up to %u µs to each such call, which the times include",
                            microseconds);
    return warnings_add(
        warnings, WARNING_EVENT_CHANGED,
        "counting adds up to %u µs to each such call, and on this CPU makes loops near the "
        "function up to %.0f times slower; for true times, record again without calls:",
        microseconds, slowdown);
}
