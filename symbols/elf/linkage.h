/* How one file's calls reach another's functions. A call goes to a stub of the procedure linkage
 * table, or straight through a slot of the global offset table. The slot's relocation names the
 * function, and the dynamic linker fills it in from a file that exports that name. */
#pragma once

#include "base/cursor.h"
#include "base/index.h"
#include "symbols/elf/elf_file.h"

/* What a slot will hold; neither field is set if that cannot be known from the files. */
struct slot_target {
    const char *name; /* in the file's image */
    uint64_t address; /* in the same file */
};

struct linkage {
    const struct elf_file *file;
    struct {
        uint64_t start, size;
    } stubs[4], slots[2];
    struct cursor symbols, names, hash;
    bool has_targets;
    VEC(struct slot_target) targets;
    struct id_map target_of_slot;
};

void linkage_init(struct linkage *linkage, const struct elf_file *file);
void linkage_deinit(struct linkage *linkage);
bool linkage_is_stub(const struct linkage *linkage, uint64_t address);
/* The slot that the stub at an address jumps through, or 0. */
uint64_t plt_slot_of_stub(const struct elf_file *file, uint64_t address);
/* A pointer that the program itself may change has no known target. */
MUST_CHECK struct error *linkage_slot_target(struct linkage *linkage, uint64_t slot,
                                             struct slot_target *target);

/* One definition of a name. A file has one for each version of it. */
struct definition {
    uint64_t address, size;
    bool is_resolver; /* an ifunc: the function is whichever this one returns */
};

/* Finds the next definition. `position` starts at 0. */
bool linkage_next_export(const struct linkage *linkage, const char *name, uint32_t *position,
                         struct definition *found);
