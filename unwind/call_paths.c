#include "unwind/call_paths.h"

enum {

    BUCKETS = 2048,
    WAYS = 8,
    MOST_KEPT_WORDS = 4 * MIB / sizeof(uint64_t),
    LINE = 64
};

/* The newest comes first. */
struct path_bucket {
    struct {
        uint32_t tag, at; /* the tag is odd, or 0 in a free way */
    } ways[WAYS];
};

struct kept_path {
    uint64_t space, ip;
    uint64_t fp_place; /* where the start's fp must point, if it matters */
    bool needs_fp;
    uint32_t count;
    struct known_callers callers;
    uint64_t words[];
};

/* Paths to one call mostly differ in depth, and threads' stacks begin alike within a page. */
static uint64_t hash_of(const struct path_start *start)
{
    return hash_mix(hash_mix(start->ip, start->sp % 4096), start->space);
}

static uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 32) | 1;
}

static bool matches(const struct kept_path *path, const struct path_start *start,
                    const struct memory_bytes *copy)
{
    if (path->space != start->space || path->ip != start->ip ||
        (path->needs_fp && path->fp_place != start->fp - start->sp))
        return false;
    for (size_t i = 0; i < path->count; i++) {
        const uint64_t place = path->words[i] >> PATH_VALUE_BITS, is_fp = place & 1;
        const uint64_t value = path->words[i] & ((UINT64_C(1) << PATH_VALUE_BITS) - 1);
        uint64_t word;
        if (!stack_bytes_word(copy, start->sp + place - is_fp, &word) ||
            (is_fp ? word - start->sp : word & host_arch.address_mask) != value)
            return false;
    }
    return true;
}

struct known_callers *call_paths_find(struct call_paths *paths, const struct path_start *start,
                                      const struct memory_bytes *copy)
{
    const uint64_t hash = hash_of(start);
    for (size_t way = 0; paths->buckets && way < WAYS; way++) {
        const struct path_bucket *bucket = &paths->buckets[hash % BUCKETS];
        if (bucket->ways[way].tag != tag_of(hash))
            continue;
        struct kept_path *path = (void *)(paths->kept.at + bucket->ways[way].at);
        for (size_t line = 1; line <= 5; line++)
            __builtin_prefetch((const char *)path + line * LINE);
        if (matches(path, start, copy))
            return &path->callers;
    }
    struct path_trail *trail = &paths->trail;
    trail->start = *start;
    trail->fp_place = PLACE_OF_START;
    trail->needs_fp = trail->overflowed = false;
    trail->count = 0;
    return NULL;
}

/* Returns whether it had been, or one like it. */
static bool mark_as_seen(struct call_paths *paths, uint64_t hash)
{
    uint64_t *word = &paths->marks[hash / 64 % ARRAY_SIZE(paths->marks)], bit = UINT64_C(1)
                                                                                << hash % 64;
    if (*word & bit)
        return true;
    if (++paths->marked == ARRAY_SIZE(paths->marks) * 64 / 4) {
        memset(paths->marks, 0, sizeof(paths->marks));
        paths->marked = 0;
    }
    *word |= bit;
    return false;
}

struct error *call_paths_keep(struct call_paths *paths, const struct unwound *unwound,
                              uint32_t stack, uint32_t path)
{
    const struct path_trail *trail = &paths->trail;
    const size_t size = sizeof(struct kept_path) / sizeof(uint64_t) + trail->count;
    const uint64_t hash = hash_of(&trail->start);
    if (!mark_as_seen(paths, hash))
        return NULL;
    if (!paths->buckets)
        TRY_ALLOC(paths->buckets = aligned_alloc(LINE, BUCKETS * sizeof(*paths->buckets)));
    if (!paths->kept.len || paths->kept.len + size > MOST_KEPT_WORDS) {
        memset(paths->buckets, 0, BUCKETS * sizeof(*paths->buckets));
        paths->kept.len = 0;
    }
    TRY(vec_reserve(&paths->kept, paths->kept.len + size));
    struct kept_path *kept = (void *)(paths->kept.at + paths->kept.len);
    *kept = (struct kept_path){
        .space = trail->start.space,
        .ip = trail->start.ip,
        .fp_place = trail->start.fp - trail->start.sp,
        .needs_fp = trail->needs_fp,
        .count = (uint32_t)trail->count,
        .callers = {.innermost = unwound->frames.at[trail->first],
                    .calls = trail->calls,
                    .count = (uint32_t)(unwound->frames.len - trail->first),
                    .stack = stack,
                    .path = path},
    };
    memcpy(kept->words, trail->words, trail->count * sizeof(*kept->words));

    struct path_bucket *bucket = &paths->buckets[hash % BUCKETS];
    memmove(bucket->ways + 1, bucket->ways, (WAYS - 1) * sizeof(*bucket->ways));
    bucket->ways[0].tag = tag_of(hash);
    bucket->ways[0].at = (uint32_t)paths->kept.len;
    paths->kept.len += size;
    return NULL;
}

void call_paths_deinit(struct call_paths *paths)
{
    free(TAKE(paths->buckets));
    vec_free(&paths->kept);
}
