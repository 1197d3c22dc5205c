/* Shares one budget of locked memory among all rings, and sizes the stack copy to fit. */
#pragma once

#include "base/util.h"

enum { MAX_STACK_COPY = 65528, MAX_PLANNED_RING = 16 << 20 };

struct ring_needs {
    size_t budget; /* bytes, for all rings and their header pages */
    size_t page_size;
    size_t cpus;
    size_t samplers, counters; /* rings on each CPU, beside the one for mappings and threads */
    bool many_exits;       /* the counters' rings should hold the reports of thousands of threads */
    uint64_t rate;         /* samples a second expected on each sampler's ring */
    size_t stack_copy;     /* the most that is wanted */
    bool stack_copy_fixed; /* the user chose it */
    size_t sample_ring;    /* the user's choice, or 0 */
};

struct ring_plan {
    size_t sample_ring, task_ring, count_ring; /* bytes; powers of two */
    size_t sample_watermark;
    size_t stack_copy;
};

/* Where even the smallest rings exceed the budget, it plans those, unless the user chose a size. */
struct ring_plan budget_plan(const struct ring_needs *needs);
size_t budget_cost(const struct ring_needs *needs, const struct ring_plan *plan);

/* What this process may lock, unless its user has other rings. */
size_t budget_available(size_t cpus);
/* About the highest rate of one sampler at which that still leaves most stacks whole. */
uint64_t budget_affordable_rate(size_t cpus);
/* Whether the kernel lets this process lock any amount. */
bool budget_is_unlimited(void);
/* Whether it is root and still limited, as in a container. Raising the limit is refused there. */
bool budget_lacks_capability(void);
