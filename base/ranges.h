/* Address ranges that may overlap, each standing for an item of the caller's. */
#pragma once

#include "base/vec.h"

struct range {
    uint64_t start, end;
    uint32_t owner;
    uint32_t outer; /* the nearest range before this one that ends later; set by the sort */
};

typedef VEC(struct range) range_vec;

/* Sort before the first lookup. */
void ranges_sort(range_vec *ranges);
/* The owner of the innermost range around the address, the highest of equals; or NO_ID. */
uint32_t ranges_find(const range_vec *ranges, uint64_t address);
