/* Reads generated code for one walk. Functions that call each other were often made one after the
 * other, so once two reads lie close together, the next system call fetches their surroundings. */
#pragma once

#include "unwind/snapshot.h"

enum { CODE_WINDOW_SIZE = 16 << 10 };

/* Its bytes need no zeroing: it is empty once `last` and `held` are zero. */
struct code_window {
    uint64_t last; /* the address that was asked for before */
    struct memory_range held;
    uint8_t bytes[CODE_WINDOW_SIZE];
};

/* `wanted` lies within `mapped`, which no read leaves. */
bool code_window_read(struct code_window *window, const struct memory_reader *memory,
                      struct memory_range mapped, struct memory_range wanted, void *bytes);
