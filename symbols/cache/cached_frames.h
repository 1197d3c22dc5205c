/* The frames that earlier reports found at an object's addresses, so that the next one need not
 * inflate and index its DWARF again.
 *
 * There is one cache file for each build id. It applies only while every file that the frames came
 * from, and prof itself, is the very same: the search for debug files still runs each time, and one
 * that has come, gone or changed makes a miss. */
#pragma once

#include "symbols/cache/cache.h"
#include "symbols/dwarf/source_frame.h"
#include "symbols/elf/elf_file.h"

enum { FRAME_SOURCES = 4 };

struct cached_address {
    uint64_t address;
    uint64_t start; /* of its function, if that has no name */
    uint32_t first_frame, frame_count;
    uint32_t naming;        /* an enum naming */
    uint32_t is_first_byte; /* of a function that has inlined frames there */
};

/* Zeroed, it holds nothing and stores nothing. */
struct cached_frames {
    char name[96];
    struct file_stamp stamps[1 + FRAME_SOURCES];
    struct cached file;
    struct {
        const struct cached_address *at;
        size_t len;
    } known;
    VEC(struct cached_address) added;
    source_frames added_frames;
};

/* Any of the sources may be NULL. */
void cached_frames_open(struct cached_frames *cache, const struct build_id *id,
                        const struct elf_file *const sources[FRAME_SOURCES]);
void cached_frames_deinit(struct cached_frames *cache);

/* NULL for a miss. */
const struct cached_address *cached_frames_find(const struct cached_frames *cache,
                                                uint64_t address);
/* Replaces `frames`. Their strings live as long as the cache. */
MUST_CHECK struct error *cached_frames_get(const struct cached_frames *cache,
                                           const struct cached_address *found,
                                           source_frames *frames);

/* The frames' strings are borrowed until the store. */
MUST_CHECK struct error *cached_frames_add(struct cached_frames *cache, struct cached_address entry,
                                           const source_frames *frames);
/* Writes those that were added, and the earlier ones unless they have become too many. */
MUST_CHECK struct error *cached_frames_store(struct cached_frames *cache);
