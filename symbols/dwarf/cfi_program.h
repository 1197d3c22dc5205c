/* An entry of .eh_frame is a program that builds the rows of one function. libdw runs it for all
 * registers, with allocations and a search tree, which was the recorder's largest cost. This runs
 * it in place, for the three columns that unwinding needs. It knows what compilers write for
 * ordinary functions, and declines the rest, such as a row with an expression. */
#pragma once

#include "base/cursor.h"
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
    uint64_t function; /* where its entry in the table starts, or 0 if that is not known */
};

/* x86-64's ip or arm64's lr. A few functions in assembly return by another register. */
static inline bool cfi_is_usual_return_column(uint64_t column)
{
    return column == 16 || column == 30;
}

/* A common information entry. A file has only a few, so each is read and run once. */
struct cfi_common {
    uint64_t address; /* 0 if it holds none */
    uint64_t code_unit, return_column;
    int64_t data_unit;
    struct cursor instructions;
    bool has_run;
    unsigned frame_pointer; /* the column that it was run for */
    struct cfi_row initial;
};

/* Zeroed, it is empty. */
struct cfi_commons {
    struct cfi_common latest[2];
    unsigned oldest;
};

/* A frame description entry. It is valid until `commons` is used again. */
struct cfi_program {
    uint64_t start, end; /* of the function */
    struct cfi_common *common;
    struct cursor instructions;
};

/* `entry` is a file address in .eh_frame. Each of these returns false if it declines. */
bool cfi_program_read(const struct elf_file *file, uint64_t entry, struct cfi_commons *commons,
                      struct cfi_program *program);
bool cfi_program_run(const struct cfi_program *program, uint64_t address, unsigned frame_pointer,
                     struct cfi_row *row);
