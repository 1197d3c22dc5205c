#include "symbols/dwarf/function_bounds.h"

#include "symbols/dwarf/cfi.h"
#include "symbols/elf/elf_file_private.h"

/* An entry as compilers write it for all but their large code models. */
struct __attribute__((packed)) entry {
    uint32_t length;
    uint32_t common; /* 0 in the entries that hold what others have in common */
    int32_t start;   /* from this field */
    uint32_t size;
};

static struct code_range range_of(const struct entry *entry, uint64_t address)
{
    uint64_t start = address + offsetof(struct entry, start) + (uint64_t)(int64_t)entry->start;
    return (struct code_range){.start = start, .end = start + entry->size};
}

struct error *function_bounds_init(struct function_bounds *bounds, const struct elf_file *file)
{
    *bounds = (struct function_bounds){.file = file};
    struct cfi_table table;
    GElf_Shdr section;
    if (cfi_find_table(file, &table) ||
        !gelf_getshdr(elf_file_section(file, ".eh_frame"), &section))
        return NULL;
    const struct entry *entry;
    for (uint64_t at = section.sh_addr; at - section.sh_addr < section.sh_size &&
                                        (entry = elf_file_bytes(file, at, sizeof(*entry)));
         at += sizeof(entry->length) + entry->length) {
        struct code_range range = range_of(entry, at);
        if (entry->length && entry->common && range.start < range.end)
            TRY(vec_push(&bounds->listed, (struct range){.start = range.start,
                                                         .end = range.end,
                                                         .owner = (uint32_t)bounds->listed.len}));
    }
    ranges_sort(&bounds->listed);
    return NULL;
}

void function_bounds_deinit(struct function_bounds *bounds)
{
    vec_free(&bounds->listed);
}

bool function_bounds_find(const struct function_bounds *bounds, uint64_t address,
                          struct code_range *found)
{
    size_t below = vec_upper_bound(&bounds->listed, start, address);
    uint64_t start, description;
    if (below) {
        *found = (struct code_range){.start = bounds->listed.at[below - 1].start,
                                     .end = bounds->listed.at[below - 1].end};
        return address < found->end;
    }
    if (!(bounds->finder
              ? cfi_finder_below(bounds->finder, bounds->file, address, &start, &description)
              : cfi_description_below(bounds->file, address, &start, &description)))
        return false;
    const struct entry *entry = elf_file_bytes(bounds->file, description, sizeof(*entry));
    if (entry)
        *found = range_of(entry, description);
    return entry && found->start == start && address < found->end;
}
