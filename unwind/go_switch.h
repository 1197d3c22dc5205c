/* The way back from Go's system stack to the goroutine's.
 *
 * Only fp leads there. But morestack keeps no frame record, nor does systemstack before Go 1.21.
 * Then the record at fp is the caller's, and following it would leave the caller out. Its own
 * return address lies below, just where the size of its frame says. */
#pragma once

#include "unwind/address_space.h"
#include "unwind/memory.h"

enum { GO_LARGEST_SWITCHING_FRAME = 2048 };

struct go_return {
    enum { GO_BY_RECORD, GO_BELOW_RECORD, GO_UNKNOWN } way;
    uint64_t ip, sp; /* the caller's, for GO_BELOW_RECORD */
};

/* `address` is in a function of `mapping` that has RULE_SWITCHES. */
MUST_CHECK struct error *go_find_return(const struct mapping *mapping, uint64_t address,
                                        uint64_t fp, const struct stack_memory *memory,
                                        struct go_return *found);
