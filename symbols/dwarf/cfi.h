/* An ELF file's unwind tables, as plain data. Registers have their DWARF numbers. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/elf/go_table.h"

enum cfi_how {
    CFI_UNDEFINED,
    CFI_UNCHANGED,
    CFI_AT_CFA, /* saved at the CFA plus `offset` */
    CFI_AT_FP,  /* saved where it points itself */
    CFI_OTHER,  /* in another register, or given by an expression */
};

struct cfi_saved {
    enum cfi_how how;
    int64_t offset;
};

/* The row for one instruction, as far as it concerns the return address and the frame pointer. */
struct cfi_row {
    bool simple_cfa; /* the CFA is `cfa_register` plus `cfa_offset` */
    bool loaded_cfa; /* or rather the word at that address, plus `cfa_addend` */
    bool signal_frame;
    unsigned cfa_register;
    int64_t cfa_offset, cfa_addend;
    struct cfi_saved return_address, frame_pointer;
};

/* One file's tables, which are opened on first use. libdw's handles are not thread-safe, so each
 * user of a file has its own. Zeroed but for `file`, it is ready. */
struct cfi {
    const struct elf_file *file;
    struct Dwarf_CFI_s *eh_frame;
    struct dwarf_image *debug_frame;
    struct go_table go;
    bool tried_eh_frame, tried_debug_frame, tried_go;
};

void cfi_deinit(struct cfi *cfi);

/* From .eh_frame, .debug_frame or Go's own table. False if none covers the address. */
bool cfi_find_row(struct cfi *cfi, uint64_t address, unsigned frame_pointer, struct cfi_row *row);

/* The sorted table in .eh_frame_hdr, by file address: pairs of 32-bit offsets from `base`. */
struct cfi_table {
    uint64_t base, entries, count;
};

bool cfi_find_table(const struct elf_file *file, struct cfi_table *table);
/* The start of the last table entry at or below the address, which may end before it. */
bool cfi_entry_below(const struct elf_file *file, uint64_t address, uint64_t *start);
/* The same, with the address of that entry in .eh_frame. */
bool cfi_description_below(const struct elf_file *file, uint64_t address, uint64_t *start,
 uint64_t *description);
/* The start of the function around the address, for code that has no symbols. */
bool cfi_function_start(struct cfi *cfi, uint64_t address, uint64_t *start);
/* Whether the function keeps a frame of at least `size` bytes from the address to its very end. */
bool cfi_never_returns(struct cfi *cfi, uint64_t address, int64_t size);
