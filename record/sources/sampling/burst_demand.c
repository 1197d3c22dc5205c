#include "record/sources/sampling/burst_demand.h"

/* Exits and samples stand for about this much of the past. */
#define MEMORY (200.0 * NS_PER_MS)
#define LEAST_EXITS 2.5
/* Of the CPU time, if every thread that has ended hid one period. */
#define MOST_HIDDEN 0.02
/* Setting a timer takes up to some microseconds, and toggling as long as a few thousand of those.
 */
#define MOST_SWITCHES_PER_MS 8.0
#define LEAST_SWITCHES_PER_S 4000.0

void burst_demand_see_switches(struct burst_demand *demand, uint64_t switches, uint64_t cpu_time)
{
    double rate = (double)switches * NS_PER_MS / (double)MAX(cpu_time, 2 * NS_PER_MS);
    demand->switches_per_ms = (demand->switches_per_ms + rate) / 2;
}

bool burst_demand_update(struct burst_demand *demand, uint64_t now)
{
    double passed = demand->updated_at ? (double)(now - demand->updated_at) : 0;
    demand->updated_at = now;
    demand->exits *= MEMORY / (MEMORY + passed);
    demand->samples *= MEMORY / (MEMORY + passed);

    double leeway = demand->wanted ? 0.5 : 1; /* so that it does not flutter at a threshold */
    double cpu_ms = demand->samples * (double)demand->period_ns / NS_PER_MS;
    bool hides = demand->exits >= leeway * MAX(LEAST_EXITS, MOST_HIDDEN * demand->samples);
    bool slows =
        demand->switches_per_ms >= leeway * MOST_SWITCHES_PER_MS &&
        demand->switches_per_ms * cpu_ms >= leeway * LEAST_SWITCHES_PER_S * MEMORY / NS_PER_S;
    bool before = demand->wanted;
    demand->wanted = (hides || slows) && demand->threads <= demand->most_threads;
    return demand->wanted != before;
}
