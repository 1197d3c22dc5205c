/* Where a file's calls and jumps lead, as far as the instructions themselves tell. */
#pragma once

#include "symbols/dwarf/function_bounds.h"

enum branch_kind {
    BRANCH_ANYWHERE, /* through a register, or by code that cannot be read */
    BRANCH_DIRECT,   /* to `target` */
    BRANCH_BY_SLOT,  /* to the address that is stored at `target` */
};

struct branch {
    enum branch_kind kind;
    uint64_t target;
    uint64_t last_byte; /* of the instruction */
};

typedef VEC(struct branch) branch_vec;

/* The call that returns to `address`. */
struct branch arch_call_before(const struct function_bounds *bounds, uint64_t address);
/* The same at a glance. On x86-64, what looks like another kind may be the end of a call by a
 * register; and only a direct call has its `target`. */
struct branch arch_apparent_call(const struct elf_file *file, uint64_t address);
/* Appends every way out of the code but its calls and returns. Running off its end is one. */
MUST_CHECK struct error *arch_find_jumps(const struct elf_file *file, struct code_range code,
                                         branch_vec *jumps);
/* The jump of a veneer, which a linker adds where a call cannot reach. */
struct branch arch_veneer_jump(const struct elf_file *file, uint64_t address);
