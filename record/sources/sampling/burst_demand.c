#include "record/sources/sampling/burst_demand.h"

/* Exits and samples stand for about this much of the past. */
#define MEMORY (200.0 * NS_PER_MS)
#define LEAST_EXITS 2.5
/* Of the CPU time, if every thread that has ended hid one period. */
#define MOST_HIDDEN 0.02
/* A live read takes as long as a burst's period, and an ordinary user's reader then often comes too
 * late. So a target whose samples need reads gets bursts only if it would lose more without. */
#define MOST_HIDDEN_IF_HELD 0.2
#define MOSTLY_SHORT 0.2 /* exits for each sample */
/* In a VM a switch sets the timer for up to 10 µs; a second of toggling costs as much as 2,000. */
#define MOST_SWITCHES_PER_MS 4.0
#define LEAST_SWITCHES_PER_S 3000.0
/* A look for resonance, which only steady samples show. Above this rate it costs too much, and a
 * loop that switches in each round is too short to keep time. */
#define LOOK (400 * NS_PER_MS)
#define LOOK_EVERY (8 * NS_PER_S)
#define MOST_SWITCHES_TO_LOOK 30.0
/* A thread's first answer covers all its life, also before the recording. */
#define MOST_PERIODS_PER_SAMPLE 20

void burst_demand_see_switches(struct burst_demand *demand, uint64_t switches, uint64_t cpu_time,
                               uint64_t samples)
{
    double rate = (double)switches * NS_PER_MS / (double)MAX(cpu_time, 2 * NS_PER_MS);
    demand->switches_per_ms = (demand->switches_per_ms + rate) / 2;
    uint64_t each = MIN(cpu_time / MAX(samples, 1), MOST_PERIODS_PER_SAMPLE * demand->period_ns);
    demand->cpu_per_sample = (demand->cpu_per_sample + each) / 2;
}

void burst_demand_see_dithering(struct burst_demand *demand, uint64_t until)
{
    demand->look_until = until + LOOK;
}

/* A burst cannot be dithered, and where the kernel drops ticks, a regular loop steers its later
 * ones by up to 20 points. So such a loop has to bear the cost of its switches. */
static bool looks_for_resonance(struct burst_demand *demand, uint64_t now)
{
    if (!demand->drops_ticks || demand->switches_per_ms > MOST_SWITCHES_TO_LOOK)
        return false;
    if (!demand->look_until || now >= demand->look_until + LOOK_EVERY)
        demand->look_until = now + LOOK;
    return now < demand->look_until;
}

bool burst_demand_update(struct burst_demand *demand, uint64_t now)
{
    double passed = demand->updated_at ? (double)(now - demand->updated_at) : 0;
    demand->updated_at = now;
    demand->exits *= MEMORY / (MEMORY + passed);
    demand->samples *= MEMORY / (MEMORY + passed);
    demand->held *= MEMORY / (MEMORY + passed);

    double leeway = demand->wanted ? 0.5 : 1; /* so that it does not flutter at a threshold */
    double cpu_ms =
        demand->samples * (double)MAX(demand->cpu_per_sample, demand->period_ns) / NS_PER_MS;
    bool held = demand->held > demand->samples / 4;
    double most_hidden = (held ? MOST_HIDDEN_IF_HELD : MOST_HIDDEN) * demand->samples;
    bool hides = demand->exits >= leeway * MAX(LEAST_EXITS, most_hidden);
    bool slows =
        !held && demand->switches_per_ms >= leeway * MOST_SWITCHES_PER_MS &&
        demand->switches_per_ms * cpu_ms >= leeway * LEAST_SWITCHES_PER_S * MEMORY / NS_PER_S;
    slows = slows && !looks_for_resonance(demand, now);
    enum burst_style before = demand->wanted;
    bool mostly_short =
        demand->exits >= (before == BURSTS_BRIEF ? 0.5 : 1) * MOSTLY_SHORT * demand->samples;
    if ((!hides && !slows) || demand->threads > demand->most_threads)
        demand->wanted = BURSTS_NONE;
    else if (!hides || held)
        demand->wanted = BURSTS_PLAIN;
    else
        demand->wanted =
            mostly_short && demand->threads <= demand->most_threads / 4 ? BURSTS_BRIEF : BURSTS_LED;
    return demand->wanted != before;
}
