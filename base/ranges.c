#include "base/ranges.h"

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->owner, b->owner);
}

void ranges_sort(range_vec *ranges)
{
    vec_sort(ranges, compare_ranges);
    for (uint32_t i = 0; i < ranges->len; i++) {
        uint32_t outer = i ? i - 1 : NO_ID;
        while (outer != NO_ID && ranges->at[outer].end <= ranges->at[i].end)
            outer = ranges->at[outer].outer;
        ranges->at[i].outer = outer;
    }
}

uint32_t ranges_find(const range_vec *ranges, uint64_t address)
{
    size_t below = vec_upper_bound(ranges, start, address);
    for (uint32_t at = below ? (uint32_t)below - 1 : NO_ID; at != NO_ID;
         at = ranges->at[at].outer) {
        if (address < ranges->at[at].end)
            return ranges->at[at].owner;
    }
    return NO_ID;
}
