/* An ELF file's unwind tables, as plain data. Registers have their DWARF numbers. */
#pragma once

#include "symbols/elf/elf_file.h"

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

/* From .eh_frame, .debug_frame or Go's own table. False if none covers the address. */
bool cfi_find_row(struct elf_file *file, uint64_t address, unsigned frame_pointer,
                  struct cfi_row *row);

/* The sorted table in .eh_frame_hdr, by file address: pairs of 32-bit offsets from `base`. */
struct cfi_table {
    uint64_t base, entries, count;
};

bool cfi_find_table(const struct elf_file *file, struct cfi_table *table);
/* The start of the last table entry at or below the address, which may end before it. */
bool cfi_entry_below(const struct elf_file *file, uint64_t address, uint64_t *start);
/* The start of the function around the address, for code that has no symbols. */
bool cfi_function_start(struct elf_file *file, uint64_t address, uint64_t *start);
/* Whether the function keeps a frame of at least `size` bytes from the address to its very end. */
bool cfi_never_returns(struct elf_file *file, uint64_t address, int64_t size);

/* Code whose tables are missing or mislead, known by its section or its name. */
struct special_range {
    enum {
        CFI_PLT,
        CFI_GO_ROOT,
        CFI_GO_SWITCH,    /* it moves to another stack */
        CFI_GO_INTERRUPT, /* a signal handler makes it look called */
    } kind;
    uint64_t start, size;
};

struct cfi_survey {
    bool go, glibc; /* which runtime the file has */
    size_t count;
    struct special_range ranges[24];
};

void cfi_survey(struct elf_file *file, struct cfi_survey *survey);
/* NULL if there is none. */
const struct special_range *special_range_at(const struct cfi_survey *survey, uint64_t address);
