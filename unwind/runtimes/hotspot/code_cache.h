/* The JVM's generated code. It lies in a few heaps, as "blobs": the interpreter, stubs, adapters
 * between the calling conventions, and compiled methods.
 *
 * A blob may be freed and another take its place, so one that is known is checked again before it
 * serves a later sample. */
#pragma once

#include "unwind/runtimes/hotspot/loops.h"
#include "unwind/runtimes/hotspot/methods.h"
#include "unwind/runtimes/runtime.h"

/* All that is known about one instruction (sites.h). */
struct site {
    uint32_t first_frame, frame_count; /* in the blob's; innermost first */
    bool inlining_guessed;
    bool may_be_returned_to;
    bool thaws; /* a virtual thread returns to it, to get more of its frames back from the heap */
    enum scan_outcome outcome;
    struct caller_rule rule;
};

/* What tells a blob from any other that has been at its address. */
struct blob_identity {
    uint64_t name, size, compile_id;
};

struct blob {
    uint64_t address;
    struct blob_identity identity;
    uint64_t found, checked; /* when it was first and last seen there */
    uint64_t ran;            /* the time of the sample for which it last was */
    uint64_t since;          /* an earlier sample may have met another blob at its address */
    char name[64];
    struct code code;

    /* Of an nmethod. To deoptimise one of its frames, the JVM puts a handler in the place of the
     * address at which it would go on, and keeps that address in the frame. */
    uint64_t method;
    uint64_t prologue_end;
    uint64_t deopt_handlers[2];
    int32_t original_pc_offset;
    /* It calls an interpreted method by calling one of these, at the end of its own code. */
    uint64_t call_stubs, call_stubs_end;
    loop_list loops; /* empty until a sample may be in one */

    VEC(struct site) sites;
    struct id_map site_ids;
    VEC(struct interpreted_frame) frames;
};

struct code_heap {
    uint64_t start, end;
    uint64_t segment_map;
    unsigned segment_shift;
};

struct blob_place {
    uint64_t start, end;
    struct blob *blob;
};

enum { MOST_CODE_HEAPS = 8 };

/* Zeroed, it is empty. */
struct code_cache {
    struct code_heap heaps[MOST_CODE_HEAPS];
    size_t heap_count;
    VEC(struct blob_place) blobs; /* sorted and disjoint */
    size_t bytes;                 /* about how many it has allocated */
};

/* Keeps the heaps, and stays usable. */
void code_cache_clear(struct code_cache *cache);

/* The heap around the address, or NULL. */
const struct code_heap *code_cache_heap(struct code_cache *cache, const struct vm *vm,
                                        uint64_t address);

/* Stores the blob whose code holds the address, or NULL. It is valid until the next call. */
MUST_CHECK struct error *code_cache_find(struct code_cache *cache, const struct vm *vm,
                                         struct history *history, uint64_t address,
                                         struct blob **found);
