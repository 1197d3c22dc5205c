/* What has been read of one JVM. */
#pragma once

#include "unwind/runtimes/hotspot/code_cache.h"

struct stub {
    uint64_t name, start, end; /* addresses in the JVM */
};

/* Zeroed but for `vm` and its clock, it is ready. */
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
