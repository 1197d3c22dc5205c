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

struct error *hotplug_check(const struct watch *watch, struct counts *counts, bool *told)
{
    if (*told)
        return NULL;
    AUTO_VEC int_vec online = {0};
    TRY(cpus_online(&online));
    /* A task's events outlast a CPU's absence, but the CPU's own end for good. */
    bool of_cpus = counts->engine == &cpu_engine, chosen = watch->chosen_cpus.len > 0;
    int came = chosen ? -1 : first_missing(&online, &watch->cpus);
    int went = of_cpus ? first_missing(chosen ? &watch->chosen_cpus : &watch->cpus, &online) : -1;
    if (came < 0 && went < 0)
        return NULL;
    *told = true;
    bool uncounted = of_cpus || counts->engine == &kernel_engine;
    counts->missed_cpu = uncounted;
    vec_for_each (count, &counts_profile(counts)->counts) { /* it was noticed only now */
        if (uncounted)
            count->status = MAX(count->status, COUNT_INCOMPLETE);
    }
    return profile_add_remark(counts_profile(counts),
                              "CPU %d %s during the run; what ran on it afterwards was not %s",
                              came < 0 ? went : came, came < 0 ? "went offline" : "came online",
                              uncounted ? "sampled or counted" : "sampled");
}
