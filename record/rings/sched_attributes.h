/* The kernel's struct sched_attr and its flags. Its header clashes with older glibcs' <sched.h>. */
#pragma once

#include <stdint.h>

enum { ATTRIBUTE_RESET_ON_FORK = 1 << 0, ATTRIBUTE_RECLAIM = 1 << 1 };

struct sched_attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
};
