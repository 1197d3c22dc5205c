/* The inside of an elf_file, for symbols/ alone. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "symbols/elf/elf_file.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct elf_file {
    Elf *elf;
    void *image; /* read-only */
    size_t image_size;
    char *path;                 /* may be NULL */
    bool shared;                /* the image and the path are another handle's */
    struct elf_file *companion; /* the debug file that was found with it, or that file's from dwz */
    struct stat status;
    uint64_t fingerprint;
    struct build_id build_id;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments; /* the loaded ones */
    GElf_Phdr eh_frame_header;
};

/* A section that has contents, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
/* As stored. Empty for a NULL section, and failed for one that is not inside the file. */
struct cursor elf_file_contents(const struct elf_file *file, Elf_Scn *section);
/* Whether its table of sections is cut off or makes no sense. */
bool elf_file_is_damaged(const struct elf_file *file);
bool elf_file_has_debug_info(const struct elf_file *file);

/* DWARF 5's .debug_sup, in a file that has part of its DWARF in another, and in that other. */
struct supplement {
    const char *name; /* NULL if there is no such section */
    bool is_this_file;
    struct build_id checksum; /* it serves that file as a build id */
};

struct supplement elf_file_supplement(const struct elf_file *file);
bool build_id_from_notes(struct cursor notes, struct build_id *id);

static inline struct build_id build_id_of(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MIN(size, sizeof(id.bytes))};
    memcpy(id.bytes, bytes, id.size);
    return id;
}
