/* The table of functions that Go's runtime keeps in every program, stripped or not. It gives their
 * names, and the size of the frame at each instruction. This reads those of Go 1.18 and later. */
#pragma once

#include "base/cursor.h"
#include "symbols/elf/elf_file.h"

struct go_table {
    struct cursor names, steps, functions;
    uint64_t count; /* 0 where there is no table */
    uint64_t text;  /* the address that functions count from */
    unsigned instruction_size, flags_at;
};

struct go_function {
    uint64_t start, end;
    const char *name; /* in the file's image */
    bool is_outermost;
    struct cursor frame_sizes;
};

/* This may search the whole file, so keep the result. */
struct go_table go_table_find(const struct elf_file *file);
/* False if the entry makes no sense. */
bool go_function_at(const struct go_table *table, uint64_t index, struct go_function *function);
bool go_function_around(const struct go_table *table, uint64_t address,
                        struct go_function *function);
/* How far sp has moved since the function's entry. */
bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, int32_t *size);
