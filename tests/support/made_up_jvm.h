/* The memory of a small JVM for x86-64, and a thread of it that is in
 *
 *   [native] -> call stub -> App.main (interpreted) -> App.outer (compiled) -> App.inner (inlined)
 *
 * Its structures have offsets of their own, which only its tables tell. */
#pragma once

#include "base/buffer.h"
#include "unwind/runtimes/hotspot/hotspot.h"

enum { MADE_UP_JVM_BASE = 0x100000, MADE_UP_JVM_SIZE = 0x4000 };

struct made_up_jvm {
    uint8_t bytes[MADE_UP_JVM_SIZE];
    size_t used;
    bool readable;

    /* Addresses, for tests to look at or to change. */
    uint64_t symbols;
    uint64_t compiled_code, compile_id, deopt_handler;
    uint64_t main_class_name; /* the text */
    uint64_t unloaded_classes;
    uint64_t sp_at_call; /* of the thread as it enters App.outer; the return address is there */
    uint64_t main_fp;

    struct warnings warnings;
    struct runtime_process process;
    void *state;
};

/* Offsets in App.outer. */
enum {
    OUTER_PUSHED = 1,    /* after its push of fp */
    OUTER_BODY = 5,      /* its frame of 32 bytes is complete */
    OUTER_SPILLED = 6,   /* one more word has been pushed */
    OUTER_RETURNED = 12, /* after a call by App.inner */
    OUTER_POPPING = 16,  /* before its pop of fp */
    OUTER_RETURNING = 17,
    OUTER_CALL_STUB = 20, /* through which it calls an interpreted method */
};

/* Version 25 keeps a compiled method's data apart from it. */
MUST_CHECK struct error *made_up_jvm_init(struct made_up_jvm *jvm, unsigned version);
void made_up_jvm_deinit(struct made_up_jvm *jvm);

void made_up_jvm_write(struct made_up_jvm *jvm, uint64_t address, const void *bytes, size_t size);

/* Walks the generated code of a sample that was taken `age` nanoseconds ago, and appends
 * " NAME:LINE" for each frame. */
MUST_CHECK struct error *made_up_jvm_walk(struct made_up_jvm *jvm,
                                          const struct registers *registers, bool returned_to,
                                          uint64_t age, struct buffer *frames);
