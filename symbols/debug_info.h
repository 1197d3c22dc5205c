/* Source lines and inline frames from DWARF. Units are indexed when an address first needs them. */
#pragma once

#include "symbols/elf_file.h"

struct debug_info;

/* Strings live as long as the ELF file, and any may be NULL. */
struct debug_frame {
    const char *name;             /* the linkage name where there is one */
    const char *directory, *file; /* the directory goes before a relative file */
    unsigned line;
};

typedef VEC(struct debug_frame) debug_frames;

/* Stores NULL if the file has no usable DWARF. The file must outlive the result. */
MUST_CHECK struct error *debug_info_create(struct elf_file *file, struct debug_info **info);
void debug_info_destroy(struct debug_info *info);

/* Replaces `frames` with those at a file address, innermost first; none if DWARF has no word. */
MUST_CHECK struct error *debug_info_lookup(struct debug_info *info, uint64_t address,
                                           debug_frames *frames);
