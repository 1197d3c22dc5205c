/* The inside of an elf_file, for this folder alone. */
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct elf_file {
    Elf *elf;
    void *image;
    size_t image_size;
    uint64_t modified;
    struct build_id build_id;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments; /* the loaded ones */
    GElf_Phdr eh_frame_header;

    /* Opened on first use. */
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    bool tried_dwarf, tried_eh_frame;
};

/* A section that has contents, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
bool elf_file_has_debug_info(const struct elf_file *file);
/* NULL if it has none. Compressed sections make the first call slow. */
Dwarf *elf_file_dwarf(struct elf_file *file);
