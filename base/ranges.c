#include "base/ranges.h"

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->owner, b->owner);
}

/* A radix sort, over the bits in which the starts differ. `spare` is as large as the vector. */
static void sort_by_start(range_vec *ranges, struct range *spare)
{
    enum { BITS = 9, DIGITS = 1 << BITS };
    struct range *from = ranges->at, *to = spare;
    uint64_t differing = 0;
    vec_for_each (range, ranges)
        differing |= range->start ^ from->start;
    while (differing) {
        const int shift = __builtin_ctzll(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        uint32_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < ranges->len; i++)
            next[(from[i].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < ranges->len; i++)
            to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
        struct range *sorted = to;
        to = from;
        from = sorted;
    }
    if (from == spare)
        memcpy(ranges->at, spare, ranges->len * sizeof(*spare));
}

static void sort(range_vec *ranges)
{
    enum { FEW = 128 };
    AUTO_FREE struct range *spare =
        ranges->len > FEW ? reallocarray(NULL, ranges->len, sizeof(*spare)) : NULL;
    if (!spare) {
        vec_sort(ranges, compare_ranges);
        return;
    }
    sort_by_start(ranges, spare);
    for (size_t first = 0, end = 0; first < ranges->len; first = end) {
        while (end < ranges->len && ranges->at[end].start == ranges->at[first].start)
            end++;
        if (end - first > 1)
            qsort(ranges->at + first, end - first, sizeof(*spare), compare_ranges);
    }
}

void ranges_sort(range_vec *ranges)
{
    sort(ranges);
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
