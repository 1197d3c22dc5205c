#include "symbols/dwarf/cfi_table.h"

#include "symbols/elf/elf_file_private.h"

#include <dwarf.h>

enum { PAIRS_IN_STRETCH = 4, PAIRS_FOR_A_SEARCH = 256 };

struct __attribute__((packed)) cfi_pair {
    int32_t start, description;
};

bool cfi_find_table(const struct elf_file *file, struct cfi_table *table)
{
    enum { HEADER_SIZE = 12 };
    uint64_t base = file->eh_frame_header.p_vaddr;
    const void *bytes = base ? elf_file_bytes(file, base, HEADER_SIZE) : NULL;
    struct cursor header = cursor_over(bytes, bytes ? HEADER_SIZE : 0);
    uint8_t version = cursor_u8(&header), pointer_form = cursor_u8(&header) & 7;
    uint8_t count_form = cursor_u8(&header), entry_form = cursor_u8(&header);
    cursor_u32(&header);
    *table = (struct cfi_table){base, base + HEADER_SIZE, cursor_u32(&header)};
    return version == 1 && pointer_form == DW_EH_PE_udata4 && count_form == DW_EH_PE_udata4 &&
           entry_form == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
           elf_file_bytes(file, table->entries, table->count * 8);
}

static size_t stretch_of(const struct cfi_finder *finder, int64_t start)
{
    return (uint64_t)(start - finder->pairs[0].start) >> finder->stretch_bits;
}

/* Stretch n begins with the first pair that is in it or beyond it. */
static struct error *note_stretches(struct cfi_finder *finder)
{
    const int32_t last = finder->pairs[finder->count - 1].start;
    while (stretch_of(finder, last) > finder->count / PAIRS_IN_STRETCH + 1)
        finder->stretch_bits++;
    const size_t count = stretch_of(finder, last) + 1;
    TRY(vec_extend(&finder->stretches, count + 1, 0));
    uint32_t *first = finder->stretches.at;
    for (size_t pair = 0; pair < finder->count; pair++)
        first[MIN(stretch_of(finder, finder->pairs[pair].start), count - 1) + 1]++;
    for (size_t stretch = 1; stretch <= count; stretch++)
        first[stretch] += first[stretch - 1];
    return NULL;
}

bool cfi_finder_below(struct cfi_finder *finder, const struct elf_file *file, uint64_t address,
                      uint64_t *start, uint64_t *description)
{
    struct cfi_table table;
    if (!finder->opened && cfi_find_table(file, &table) && table.count)
        *finder = (struct cfi_finder){.base = table.base,
                                      .pairs = elf_file_bytes(file, table.entries, table.count * 8),
                                      .count = table.count};
    finder->opened = true;
    if (!finder->pairs)
        return false;
    if (finder->searches++ == finder->count / PAIRS_FOR_A_SEARCH + 1)
        error_destroy(note_stretches(finder)); /* without them it is only slower */

    const int64_t offset = (int64_t)(address - finder->base);
    struct {
        const struct cfi_pair *at;
        size_t len;
    } part = {finder->pairs, finder->count};
    size_t stretch = stretch_of(finder, (int32_t)offset);
    if (offset == (int32_t)offset && finder->stretches.len && stretch < finder->stretches.len - 1) {
        part.at += finder->stretches.at[stretch];
        part.len = finder->stretches.at[stretch + 1] - finder->stretches.at[stretch];
    }
    const struct cfi_pair *above = part.at + vec_upper_bound(&part, start, offset);
    if (above == finder->pairs)
        return false;
    *start = finder->base + (uint64_t)(int64_t)above[-1].start;
    *description = finder->base + (uint64_t)(int64_t)above[-1].description;
    return true;
}

void cfi_finder_deinit(struct cfi_finder *finder)
{
    vec_free(&finder->stretches);
}

bool cfi_description_below(const struct elf_file *file, uint64_t address, uint64_t *start,
                           uint64_t *description)
{
    CLEANUP(cfi_finder_deinit) struct cfi_finder finder = {0};
    return cfi_finder_below(&finder, file, address, start, description);
}

bool cfi_entry_below(const struct elf_file *file, uint64_t address, uint64_t *start)
{
    uint64_t description;
    return cfi_description_below(file, address, start, &description);
}
