/* A libdw handle that sees only the sections that are needed. Left to itself, libdw inflates every
 * section, knows no zstd before 0.189, and takes a dwz file without checking its build id. */
#pragma once

#include "symbols/elf/elf_file_private.h"

enum dwarf_section {
    DWARF_FRAME,
    DWARF_INFO,
    DWARF_TYPES,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_LINE_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_LINE,
    DWARF_CU_INDEX,
    DWARF_SECTIONS
};

enum dwarf_use {
    DWARF_FOR_UNWINDING,
    DWARF_FOR_NAMING,
    DWARF_FOR_UNPACKING, /* the sections of a package, without a handle */
};

struct dwarf_image {
    Dwarf *dwarf;
    struct cursor sections[DWARF_SECTIONS];
    void *inflated[DWARF_SECTIONS];

    /* The ELF file that libdw is shown: headers alone, with the data attached afterwards. */
    Elf *elf;
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[2 + DWARF_SECTIONS];
        char names[DWARF_SECTIONS + 1][24];
    } shell;
};

/* Stores NULL if the sections are missing or damaged. The file must outlive the result. */
MUST_CHECK struct error *dwarf_image_create(const struct elf_file *file, enum dwarf_use use,
                                            struct dwarf_image **image);
/* The same for sections that are in memory, and that outlive the result. */
MUST_CHECK struct error *dwarf_image_over(const struct cursor sections[DWARF_SECTIONS],
                                          struct dwarf_image **image);
void dwarf_image_destroy(struct dwarf_image *image);
