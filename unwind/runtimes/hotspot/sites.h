/* What is worked out once for each instruction of generated code: the frames that it stands for,
 * and the way to its caller. */
#pragma once

#include "unwind/runtimes/hotspot/code_cache.h"

struct stub {
    uint64_t name, start, end; /* addresses in the JVM */
};

/* What has been read of one JVM. Zeroed but for `vm` and its clock, it is ready. */
struct metadata {
    struct vm vm;
    struct history history;
    uint64_t call_stub_return; /* where Java returns to native code; 0 until it is known */
    struct code_cache code;
    struct methods methods;
    VEC(struct stub) stubs;
};

/* Forgets all but the layout and the heaps, and stays usable. */
void metadata_clear(struct metadata *metadata);

/* The address is in the blob's code. A site has no frames if it is the interpreter's, whose frames
 * are on the stack, or if its methods cannot be read. */
MUST_CHECK struct error *site_at(struct metadata *metadata, struct blob *blob, uint64_t address,
                                 bool returned_to, struct site *site);
