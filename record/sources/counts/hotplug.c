#include "record/sources/counts/hotplug.h"

#include "events/cpus.h"

/* The first of `cpus` that is not among `others`, or -1. */
static int first_missing(const int_vec *cpus, const int_vec *others)
{
    vec_for_each (cpu, cpus) {
        if (!cpus_contain(others, *cpu))
            return *cpu;
    }
    return -1;
}

struct error *hotplug_check(struct counts *counts)
{
    const struct watch *watch = counts->context->watch;
    struct warnings *warnings = counts->context->warnings;
    if (warnings_have(warnings, WARNING_CPU_HOTPLUG))
        return NULL;
    AUTO_VEC int_vec online = {0};
    TRY(cpus_online(&online));
    /* A task's events outlast a CPU's absence, but the CPU's own end for good. */
    bool of_cpus = counts->engine->of_cpus, chosen = watch->chosen_cpus.len > 0;
    int came = chosen ? -1 : first_missing(&online, &watch->cpus);
    int went = of_cpus ? first_missing(chosen ? &watch->chosen_cpus : &watch->cpus, &online) : -1;
    if (came < 0 && went < 0)
        return NULL;

    bool uncounted = counts->missed_cpu = counts->engine->per_cpu;
    vec_for_each (thread, pipeline_threads(counts->context->pipeline)) {
        if (uncounted && counts_has_row(counts, *thread)) /* it was noticed only now */
            TRY(counts_doubt_rows(counts, *thread));
    }
    return warnings_add(warnings, WARNING_CPU_HOTPLUG,
                        "CPU %d %s during the run; what ran on it afterwards was not %s",
                        came < 0 ? went : came, came < 0 ? "went offline" : "came online",
                        uncounted ? "sampled or counted" : "sampled");
}
