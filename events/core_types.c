#include "events/core_types.h"

#include "events/generic.h"

#include <errno.h>

struct perf_event_attr filler_attr(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_HARDWARE,
                                    .config = PERF_COUNT_HW_CPU_CYCLES,
                                    .exclude_user = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

void part_make_filler(struct event_part *part)
{
    bool host_only = part->attr.exclude_guest;
    part->attr = filler_attr();
    part->attr.config |= (uint64_t)part->own.pmu_type << PERF_PMU_TYPE_SHIFT;
    part->attr.exclude_guest = host_only;
    part->own.event = part->own.cycles;
    part->filler = true;
    part->recoded = part->needs_slots = false;
}

/* As the kernel's drivers for Arm's and Apple's cores map them; the first that a PMU has wins. */
static const struct {
    const char *generic, *own;
} own_names[] = {
    {"cycles", "cpu_cycles"},
    {"cycles", "cycles"},
    {"instructions", "inst_retired"},
    {"instructions", "instructions"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"branches", "br_retired"},
    {"branches", "pc_write_retired"},
    {"branch-misses", "br_mis_pred"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"L1-dcache-loads", "l1d_cache"},
    {"L1-dcache-load-misses", "l1d_cache_refill"},
    {"L1-icache-loads", "l1i_cache"},
    {"L1-icache-load-misses", "l1i_cache_refill"},
    {"dTLB-loads", "l1d_tlb"},
    {"dTLB-load-misses", "l1d_tlb_refill"},
    {"iTLB-loads", "l1i_tlb"},
    {"iTLB-load-misses", "l1i_tlb_refill"},
    {"LLC-loads", "ll_cache_rd"},
    {"LLC-load-misses", "ll_cache_miss_rd"},
    {"branch-loads", "br_pred"},
    {"branch-load-misses", "br_mis_pred"},
};

static struct error *find_own_code(const struct pmu *pmu, uint32_t type, uint64_t config,
                                   uint64_t *code)
{
    *code = NO_CODE;
    for (size_t i = 0; i < ARRAY_SIZE(own_names) && *code == NO_CODE; i++) {
        struct perf_event_attr attr = {0};
        generic_parse(own_names[i].generic, &attr);
        if (attr.type == type && attr.config == config)
            TRY(pmu_find_code(pmu, own_names[i].own, code));
    }
    return NULL;
}

struct error *core_codes_find(const struct pmu *pmu, const struct perf_event_attr *attr,
                              struct core_codes *codes)
{
    codes->pmu_type = pmu->type;
    TRY(find_own_code(pmu, attr->type, attr->config, &codes->event));
    return find_own_code(pmu, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, &codes->cycles);
}

bool part_take_own_code(struct event_part *part)
{
    if (!part->own.pmu_type || part->own.event == NO_CODE || part->recoded)
        return false;
    part->generic_type = part->attr.type;
    part->generic_config = part->attr.config;
    part->attr.type = part->own.pmu_type;
    part->attr.config = part->own.event;
    part->recoded = true;
    return true;
}

int core_visit_move(struct core_visit *visit, const int_vec *cpus)
{
    if (!visit->moved && sched_getaffinity(0, sizeof(visit->allowed), visit->allowed) != 0)
        return -1;
    vec_for_each (cpu, cpus) {
        cpu_set_t one[ARRAY_SIZE(visit->allowed)] = {0};
        CPU_SET_S((size_t)*cpu, sizeof(one), one);
        if (CPU_ISSET_S((size_t)*cpu, sizeof(one), visit->allowed) &&
            sched_setaffinity(0, sizeof(one), one) == 0) {
            visit->moved = true;
            return *cpu;
        }
    }
    return -1;
}

struct error *core_visit_end(struct core_visit *visit)
{
    if (visit->moved && sched_setaffinity(0, sizeof(visit->allowed), visit->allowed) != 0)
        return error_errno(errno, "cannot restore which CPUs this thread may use");
    visit->moved = false;
    return NULL;
}
