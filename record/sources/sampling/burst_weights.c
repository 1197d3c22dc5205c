#include "record/sources/sampling/burst_weights.h"

#include "unwind/snapshot.h"

/* Weights are in sixteenths, which keeps the file small. */
static uint64_t in_sixteenths(const struct burst_weights *weights, uint64_t part, uint64_t whole)
{
    return weights->periods.steady * MAX((16 * part + whole / 2) / whole, 1) / 16;
}

/* For a first sample: whether the thread began to run after the sampler went on. Where the kernel's
 * samples are left out, the first that is seen may be a later one, and only youth tells. */
static bool has_blind_start(const struct burst_weights *weights, const struct burst_thread *thread,
                            uint64_t time, struct burst_place place)
{
    uint64_t period = weights->periods.burst_ns;
    return time < thread->born + period * 5 / 2 ||
           (!weights->leaves_out_kernel && time > place.start + period * 5 / 4);
}

/* A live read stops the sampled thread, and its clock, while the burst runs on, which halves the
 * number of samples. So on a CPU that has been busy since the burst began, such samples share out
 * the burst's time. Work that starts later keeps its weight: reads cannot hide its beginning. */
static uint64_t weight_with_holds(struct burst_weights *weights, const struct record *sample,
                                  struct burst_place place, uint64_t weight)
{
    const struct snapshot *snapshot = sample->sample.snapshot;
    uint64_t period = weights->periods.burst_ns;
    struct burst_cpu *cpu = &weights->cpus[sample->cpu % MOST_BURST_CPUS];
    if (cpu->burst_start != place.start) {
        cpu->burst_start = place.start;
        cpu->covered = snapshot ? place.start : 0;
    }
    uint64_t from = cpu->covered;
    cpu->covered = 0;
    if (!from || sample->time > from + period * 3 / 2)
        return weight;
    cpu->covered = MIN(sample->time + period + (snapshot ? snapshot->held_ns : 0), place.end);
    return in_sixteenths(weights, cpu->covered - MIN(from, cpu->covered), period);
}

uint64_t burst_weigh(struct burst_weights *weights, struct burst_thread *thread,
                     const struct record *sample, struct burst_place place)
{
    uint64_t cpu = UINT64_C(1) << sample->cpu % MOST_BURST_CPUS;
    bool first = !(thread->started_on & cpu);
    thread->started_on |= cpu;
    if (place.kind != PLACE_IN_BURST)
        return 0;
    bool blind = first && has_blind_start(weights, thread, sample->time, place);
    return weight_with_holds(weights, sample, place,
                             in_sixteenths(weights, (blind ? 3 : 2) * sample->sample.period,
                                           2 * weights->periods.burst));
}
