/* An ELF file's unwind tables, as plain data. Registers have their DWARF numbers. */
#pragma once

#include "symbols/dwarf/cfi_program.h"
#include "symbols/dwarf/cfi_table.h"
#include "symbols/elf/go_table.h"

/* One file's tables, which are opened on first use. libdw's handles are not thread-safe, so each
 * user of a file has its own. Zeroed but for `file`, it is ready. */
struct cfi {
    const struct elf_file *file;
    struct cfi_finder finder;
    struct cfi_commons commons;
    struct Dwarf_CFI_s *eh_frame;
    struct dwarf_image *debug_frame;
    struct go_table go;
    bool tried_eh_frame, tried_debug_frame, tried_go;
    bool only_libdw; /* libdw finds every row, as a check on cfi_program.c */
};

void cfi_deinit(struct cfi *cfi);

/* From .eh_frame, .debug_frame or Go's own table. False if none covers the address. */
bool cfi_find_row(struct cfi *cfi, uint64_t address, unsigned frame_pointer, struct cfi_row *row);

/* The start of the function around the address, for code that has no symbols. */
bool cfi_function_start(struct cfi *cfi, uint64_t address, uint64_t *start);
/* The same from Go's own table, since Go has no .eh_frame. */
bool cfi_go_function(struct cfi *cfi, uint64_t address, struct go_function *function);
/* Whether the function has a frame of at least `size` bytes at the address, and no epilogue: also
 * none before, since a compiler puts some blocks behind the last return. */
bool cfi_never_returns(struct cfi *cfi, uint64_t address, int64_t size);
