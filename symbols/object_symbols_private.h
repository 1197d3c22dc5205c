/* The inside of a code, which the symbolizer opens in two steps so as to stop after the cheap one.
 */
#pragma once

#include "symbols/dwarf/cfi.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/debug_file.h"
#include "symbols/object_symbols.h"

struct object_symbols {
    struct file_search search;
    enum debug_depth depth;
    struct cfi cfi;                                                 /* of `file` */
    struct elf_file *file, *debug_file, *shared_file, *packed_file; /* any may be NULL */
    struct elf_file *package_file;                                  /* the .dwp, or NULL */
    const char *shared_name; /* of the file from dwz, if the DWARF needs one */
    bool has_dwarf_parts;    /* that file and the .dwp have been looked for */
    bool differs;            /* another file is where `file` was */
    bool is_neighbour;       /* the debug file is next to the object, and will not outlive it */
    bool is_loaded, is_go, may_merge;
    struct symtab symbols, stubs, labels;
    bool has_stubs;                    /* and labels */
    const struct elf_file *full_table; /* the file whose .symtab gave the symbols, or NULL */
    struct debug_info *debug_info;
    struct strings texts;
    struct id_map text_of_merged; /* by symbol */
    struct id_map reference_at;   /* by the start of an outlined function */
    u64_vec references;
};

/* Finds the files. `code` starts zeroed, and needs its deinit after a failure too. */
MUST_CHECK struct error *object_symbols_find_files(struct object_symbols *code,
                                                   const struct profile *profile, uint32_t object,
                                                   const struct symbolize_options *options,
                                                   struct warnings *warnings);
/* Finds the files that hold parts of the DWARF. Loading does so otherwise. */
MUST_CHECK struct error *object_symbols_find_dwarf_parts(struct object_symbols *code);
/* Reads the symbols, and opens the DWARF that the options ask for. */
MUST_CHECK struct error *object_symbols_load(struct object_symbols *code);
void object_symbols_deinit(struct object_symbols *code);

/* A function, a stub or a label; or NULL. */
MUST_CHECK struct error *object_symbols_find_symbol(struct object_symbols *code, uint64_t address,
                                                    const struct symbol **symbol);
/* object_symbols_frames_at(), which also tells how much there may be left to learn. */
MUST_CHECK struct error *object_symbols_describe(struct object_symbols *code, uint64_t address,
                                                 source_frames *frames, enum naming *naming);
/* Closes what has proved damaged or has changed since it was opened, with a warning. If it stores
 * true, the frames found so far are not to be trusted. */
MUST_CHECK struct error *object_symbols_drop_unsound(struct object_symbols *code, bool *dropped);
