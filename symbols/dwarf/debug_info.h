/* Source lines and inline frames from DWARF. A unit, and a function in it, are indexed when an
 * address first needs them. */
#pragma once

#include "symbols/dwarf/source_frame.h"
#include "symbols/elf/symtab.h"

struct debug_info;

struct debug_problems {
    bool damaged;            /* nothing from it can be trusted */
    const char *missing_dwo; /* the first split unit that could not be read */
    bool read_dwo;           /* some answers came from .dwo files */
};

/* `shared` is the file that dwz made for it and `package` its .dwp; either may be NULL. All four
 * must outlive the result. */
MUST_CHECK struct error *debug_info_create(const struct elf_file *file,
                                           const struct elf_file *shared,
                                           const struct elf_file *package,
                                           const struct symtab *symbols, struct debug_info **info);
void debug_info_destroy(struct debug_info *info);

/* Replaces `frames` with those at a file address, innermost first; none if DWARF has no word. If it
 * has a line and no function, the one frame has no name. `partial` tells of a missing split unit.
 */
MUST_CHECK struct error *debug_info_lookup(struct debug_info *info, uint64_t address,
                                           source_frames *frames, bool *partial);
/* Those met so far. */
struct debug_problems debug_info_problems(const struct debug_info *info);
