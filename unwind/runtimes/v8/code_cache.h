/* Finds the code that a frame was running, although the heap is read some milliseconds later.
 * Meanwhile the collector may have freed the code, and V8 may have put other code in its place.
 *
 * Code is read once, with a few words that identify it: numbers that V8 never uses again, and the
 * pointers that lead to them. If those are the same at a later look, nothing has taken its place
 * between the two. So each piece costs a system call or two for a whole batch of samples. Further:
 *
 * 1. Bytecode has no such number, and its function may be dead and not yet overwritten. So the
 *    frame must vouch for it, by a closure or feedback vector that leads to the same function.
 *    A closure that is young may have been overwritten by then. But a script that was running at
 *    the sample is alive, and lists only functions that are, so that list can vouch as well.
 * 2. For a sample from before the first look, the frame must vouch for any code.
 * 3. A program that makes and drops scripts can get the same addresses for closure, function and
 *    code alike. So for such a sample the script must be known to be older, or the look prompt. */
#pragma once

#include "unwind/runtimes/v8/code.h"

/* The words of a frame that tell whose it is. One that the frame lacks is 0, or anything at all. */
struct v8_frame {
    uint32_t tid;
    uint64_t time; /* of the sample */
    uint64_t function, bytecode, vector;
    uint64_t listed; /* the cache's: the bytecode's SharedFunctionInfo, by a script's list */
};

struct v8_code_link {
    uint32_t code, older;
};

/* Zeroed but for `reader` and `now`, it is empty. */
struct v8_code_cache {
    struct v8_code_reader reader;
    uint64_t (*now)(void);
    VEC(struct v8_code) all;
    struct id_map of_bytecode;
    /* Machine code is listed under each page that it touches, from the newest on. */
    VEC(struct v8_code_link) links;
    struct id_map link_of_page;
    uint64_t trimmed; /* when it was last emptied */
    size_t size;      /* in bytes, roughly */
    /* The least time from a sample in code to finding another script's in its place, or 0. */
    uint64_t quickest_reuse;
    struct {
        uint32_t script;
        uint64_t time; /* of its sample; 0 for none */
    } running;         /* the last frame that was proven */
    struct {
        uint32_t tid;
        uint64_t id, since;
    } newest_scripts[16]; /* by thread, since each isolate numbers its own */
    struct {
        uint64_t block, until;
    } vain[64]; /* where a search has lately found no function's code */
};

/* Leaves it empty, and ready for more. */
void v8_code_cache_clear(struct v8_code_cache *cache);
/* Clears it if it has grown large or old. `time` is a sample's. */
void v8_code_cache_trim(struct v8_code_cache *cache, uint64_t time);

/* Each stores NULL unless the code is proven. The pointer lasts until the next call. */

MUST_CHECK struct error *v8_find_bytecode(struct v8_code_cache *cache, const struct v8_frame *frame,
                                          const struct v8_code **code);
/* `lowest` is where the search for its start ends. */
MUST_CHECK struct error *v8_find_machine_code(struct v8_code_cache *cache,
                                              const struct v8_frame *frame, uint64_t address,
                                              uint64_t lowest, const struct v8_code **code);

/* Whether the frame's function is the code's. */
bool v8_is_frames_code(const struct v8_code_cache *cache, const struct v8_code *code,
                       const struct v8_frame *frame);
/* Whether the frame's function has no bytecode: it is a builtin, or leads into WebAssembly. */
bool v8_runs_builtin(struct v8_code_cache *cache, const struct v8_frame *frame);
