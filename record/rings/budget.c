#include "record/rings/budget.h"

#include "base/file.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    /* A busy machine can keep the recorder off the CPU this long; a ring should outlast that. */
    STALL_MS = 12,
    SAMPLE_OVERHEAD = 512, /* registers and a typical kernel chain */
};

static size_t power_of_two_above(size_t size)
{
    size_t power = 1;
    while (power < size)
        power *= 2;
    return power;
}

size_t budget_cost(const struct ring_needs *needs, const struct ring_plan *plan)
{
    size_t page = needs->page_size;
    return needs->cpus * (needs->samplers * (plan->sample_ring + page) + (plan->task_ring + page) +
                          needs->counters * (plan->count_ring + page));
}

/* Halves one ring, and returns whether it could. Samples give way first, down to twice the rest. */
static bool shrink(const struct ring_needs *needs, struct ring_plan *plan)
{
    struct {
        size_t *size, weight;
    } rings[] = {
        {&plan->sample_ring, needs->sample_ring ? 0 : needs->samplers},
        {&plan->count_ring, needs->counters * 2},
        {&plan->task_ring, 4},
    };
    size_t *largest = NULL, largest_cost = 0;
    for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
        size_t cost = *rings[i].size * rings[i].weight;
        if (*rings[i].size > needs->page_size && cost > largest_cost) {
            largest = rings[i].size;
            largest_cost = cost;
        }
    }
    if (largest)
        *largest /= 2;
    return largest != NULL;
}

struct ring_plan budget_plan(const struct ring_needs *needs)
{
    size_t in_stall = MAX(needs->rate * STALL_MS / 1000, 8);
    size_t ideal = power_of_two_above(4 * in_stall * (needs->stack_copy + SAMPLE_OVERHEAD));
    struct ring_plan plan = {
        .sample_ring =
            needs->sample_ring ? needs->sample_ring : MIN(MAX(ideal, 256 * KIB), MAX_PLANNED_RING),
        .task_ring = MAX(128 * KIB, needs->page_size),
        .count_ring = needs->many_exits ? MIB : MAX(64 * KIB, needs->page_size),
        .stack_copy = needs->stack_copy,
    };
    const struct ring_plan wanted = plan;
    while (budget_cost(needs, &plan) > needs->budget && shrink(needs, &plan))
        continue;
    /* Rings that the user chose beyond the budget will be refused, or else there is no limit. */
    if (needs->sample_ring && budget_cost(needs, &plan) > needs->budget)
        plan = wanted;

    /* The ring is charged for the whole copy, however shallow the stack is. */
    size_t room = needs->stack_copy_fixed ? plan.sample_ring / 2
                                          : MAX(plan.sample_ring / in_stall, KIB + SAMPLE_OVERHEAD);
    plan.stack_copy = MIN(plan.stack_copy, room - SAMPLE_OVERHEAD) / 8 * 8;

    /* The recorder wakes with cold caches, so a sample costs less in a larger batch. */
    size_t long_stall = in_stall * 5 / 2 * (plan.stack_copy + SAMPLE_OVERHEAD);
    plan.sample_watermark = plan.sample_ring / (plan.sample_ring / 2 >= long_stall ? 2 : 4);
    return plan;
}

/* Being root is not enough: a container drops the capability, and one that a user namespace gives
 * is of no use here. */
static bool has_lock_capability(void)
{
    const ino_t initial_user_namespace = 0xeffffffd;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    struct stat users;
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) &&
           (stat("/proc/self/ns/user", &users) != 0 || users.st_ino == initial_user_namespace);
}

bool budget_is_unlimited(void)
{
    return has_lock_capability() || file_read_long("/proc/sys/kernel/perf_event_paranoid", 2) < 0;
}

bool budget_lacks_capability(void)
{
    return geteuid() == 0 && !budget_is_unlimited();
}

size_t budget_available(size_t cpus)
{
    /* A privileged user has no limit, but the memory is the machine's all the same. */
    size_t generous = MIN(cpus * 40 * MIB, 1024 * MIB);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (budget_is_unlimited() || limit.rlim_cur >= generous)
        return generous;
    long per_cpu = file_read_long("/proc/sys/kernel/perf_event_mlock_kb", 516);
    return MIN(cpus * (size_t)per_cpu * KIB + limit.rlim_cur, generous);
}

uint64_t budget_affordable_rate(size_t cpus)
{
    enum { USEFUL_COPY = 16 * KIB };
    const size_t ring = power_of_two_above(budget_available(cpus) / cpus * 3 / 4) / 2;
    return ring / (USEFUL_COPY + SAMPLE_OVERHEAD) * 1000 / STALL_MS;
}
