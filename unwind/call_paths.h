/* A program is mostly sampled below callers that it has had before. Walking them again would wait
 * for one rule after another, so a path from the leaf's caller to the root is kept as the words of
 * the stack that decided its walk. If a stack has all those words in the same places, its walk
 * would be the same, and the words can be compared side by side. */
#pragma once

#include "unwind/memory.h"

enum { MOST_PATH_WORDS = 256, KNOWN_LEAVES = 4 };

/* All that is needed of a path's frames. */
struct known_callers {
    struct unwound_frame innermost;
    uint32_t calls; /* as in its rule */
    uint32_t count;
    uint32_t stack, path; /* the numbers that were given to call_paths_keep() */
    /* For whoever gives stacks their ids: the latest leaves below it, by run-time address. */
    uint64_t leaves[KNOWN_LEAVES];
    uint32_t leaf_stacks[KNOWN_LEAVES];
};

/* Where a walk stands after its first step. */
struct path_start {
    uint64_t space; /* its version */
    uint64_t ip, sp, fp;
};

/* The path that is being walked. Places are offsets from the start's sp. */
struct path_trail {
    struct path_start start;
    bool is_whole;     /* it has reached the root, and nothing in it is out of range */
    size_t first;      /* the place of the leaf's caller among the frames */
    uint32_t calls;    /* of that frame */
    uint64_t fp_place; /* of the word that fp was last loaded from, or PLACE_OF_START */
    bool needs_fp;     /* the start's */
    bool overflowed;
    size_t count;
    uint64_t words[MOST_PATH_WORDS];
};

#define PLACE_OF_START UINT64_MAX

/* Zeroed, it is empty. It must not outlive the modules of its paths. */
struct call_paths {
    uint64_t marks[1024]; /* a bit for each start that has been seen */
    size_t marked;
    struct path_bucket *buckets;
    u64_vec kept; /* for each path a header, and its words */
    struct path_trail trail;
    uint64_t leaf; /* the run-time address of the last walk's first frame */
};

/* NULL if the path is not known; `trail` is then ready for it. Valid until the next one is kept. */
struct known_callers *call_paths_find(struct call_paths *paths, const struct path_start *start,
                                      const struct memory_bytes *copy);
/* Keeps the trail, which must be whole, of the stack that `unwound` has. In a large program most
 * paths never come again, so one is kept only when its start is seen for the second time. */
MUST_CHECK struct error *call_paths_keep(struct call_paths *paths, const struct unwound *unwound,
                                         uint32_t stack, uint32_t path);
void call_paths_deinit(struct call_paths *paths);

/* A kept word has its place in the top 16 bits. The lowest of those marks a frame pointer, which
 * is kept as a place too, so that a path holds in every thread. */
enum { PATH_VALUE_BITS = 48 };

static inline void trail_add(struct path_trail *trail, uint64_t place, bool is_fp, uint64_t value)
{
    trail->overflowed |= (trail->count >= MOST_PATH_WORDS) | (place > UINT16_MAX) | (place & 1) |
                         (value >> PATH_VALUE_BITS != 0);
    trail->words[trail->count++ % MOST_PATH_WORDS] = (place | is_fp) << PATH_VALUE_BITS | value;
}

/* The walk is about to find a frame by fp. */
static inline void trail_use_fp(struct path_trail *trail, uint64_t fp)
{
    if (trail->fp_place == PLACE_OF_START)
        trail->needs_fp = true;
    else
        trail_add(trail, trail->fp_place, true, fp - trail->start.sp);
}
