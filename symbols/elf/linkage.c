#include "symbols/elf/linkage.h"

#include "symbols/elf/elf_file_private.h"

static struct cursor contents_of(const struct elf_file *file, const char *section)
{
    return elf_file_contents(file, elf_file_section(file, section));
}

static void find_bounds(const struct elf_file *file, const char *section, uint64_t *start,
                        uint64_t *size)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_file_section(file, section), &header))
        return;
    *start = header.sh_addr;
    *size = header.sh_size;
}

void linkage_init(struct linkage *linkage, const struct elf_file *file)
{
    static const char *const stubs[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    static const char *const slots[] = {".got", ".got.plt"};
    *linkage = (struct linkage){.file = file,
                                .symbols = contents_of(file, ".dynsym"),
                                .names = contents_of(file, ".dynstr"),
                                .hash = contents_of(file, ".gnu.hash")};
    for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
        find_bounds(file, stubs[i], &linkage->stubs[i].start, &linkage->stubs[i].size);
    for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
        find_bounds(file, slots[i], &linkage->slots[i].start, &linkage->slots[i].size);
}

void linkage_deinit(struct linkage *linkage)
{
    vec_free(&linkage->targets);
    id_map_deinit(&linkage->target_of_slot);
}

bool linkage_is_stub(const struct linkage *linkage, uint64_t address)
{
    for (size_t i = 0; i < ARRAY_SIZE(linkage->stubs); i++) {
        if (address - linkage->stubs[i].start < linkage->stubs[i].size)
            return true;
    }
    return false;
}

static bool is_slot(const struct linkage *linkage, uint64_t address)
{
    return address - linkage->slots[0].start < linkage->slots[0].size ||
           address - linkage->slots[1].start < linkage->slots[1].size;
}

static bool read_item(struct cursor table, uint64_t index, void *item, size_t size)
{
    cursor_array(&table, index, size);
    const void *bytes = cursor_bytes(&table, size);
    if (bytes)
        memcpy(item, bytes, size);
    return bytes;
}

static const char *name_of(const struct linkage *linkage, const Elf64_Sym *symbol)
{
    struct cursor names = linkage->names;
    cursor_bytes(&names, symbol->st_name);
    return cursor_string(&names);
}

static struct slot_target target_of(const struct linkage *linkage, const Elf64_Rela *relocation)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    Elf64_Sym symbol;
    if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
        return (struct slot_target){.address = (uint64_t)relocation->r_addend};
    bool by_name = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
                   type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
    if (by_name &&
        read_item(linkage->symbols, ELF64_R_SYM(relocation->r_info), &symbol, sizeof(symbol)))
        return (struct slot_target){.name = name_of(linkage, &symbol)};
    return (struct slot_target){0};
}

static struct error *read_targets(struct linkage *linkage, const char *section)
{
    const struct cursor table = contents_of(linkage->file, section);
    Elf64_Rela relocation;
    for (uint64_t i = 0; read_item(table, i, &relocation, sizeof(relocation)); i++) {
        struct slot_target *target;
        if (is_slot(linkage, relocation.r_offset))
            TRY(id_map_item(&linkage->target_of_slot, &linkage->targets, relocation.r_offset,
                            &target, target_of(linkage, &relocation)));
    }
    return NULL;
}

struct error *linkage_slot_target(struct linkage *linkage, uint64_t slot,
                                  struct slot_target *target)
{
    *target = (struct slot_target){0};
    if (!is_slot(linkage, slot))
        return NULL;
    if (!linkage->has_targets) {
        linkage->has_targets = true;
        TRY(read_targets(linkage, ".rela.plt"));
        TRY(read_targets(linkage, ".rela.dyn"));
    }
    /* Packed relocations, and a program at a fixed address, leave the address in the slot. */
    uint32_t id = id_map_get(&linkage->target_of_slot, slot);
    const void *stored = elf_file_bytes(linkage->file, slot, sizeof(uint64_t));
    if (id != NO_ID)
        *target = linkage->targets.at[id];
    else if (stored)
        target->address = word_at(stored, 0);
    return NULL;
}

/* .gnu.hash has a header, a Bloom filter, the first symbol of each bucket, and a word for each
 * symbol from `hashed` on, whose lowest bit ends the bucket. Without it, all are one bucket. */
static void find_bucket(const struct linkage *linkage, const char *name, uint32_t *first,
                        uint32_t *end)
{
    struct cursor table = linkage->hash;
    uint32_t buckets = cursor_u32(&table), hashed = cursor_u32(&table);
    uint32_t filter_words = cursor_u32(&table), filter_shift = cursor_u32(&table) % 32;
    const void *filter = cursor_array(&table, filter_words, sizeof(uint64_t));
    uint32_t hash = 5381, word = 0;
    *first = 1;
    *end = UINT32_MAX;
    if (table.failed || !buckets)
        return;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint64_t bits = filter_words ? word_at(filter, hash / 64 % filter_words) : UINT64_MAX;
    if (!(bits >> hash % 64 & bits >> (hash >> filter_shift) % 64 & 1)) {
        *end = 0;
        return;
    }
    read_item(table, hash % buckets, first, sizeof(*first));
    for (*end = *first; *first && !(word & 1); ++*end) {
        if (!read_item(table, (uint64_t)buckets + (*end - hashed), &word, sizeof(word)))
            return;
    }
}

bool linkage_next_export(const struct linkage *linkage, const char *name, uint32_t *position,
                         struct definition *found)
{
    uint32_t at, end;
    Elf64_Sym symbol;
    find_bucket(linkage, name, &at, &end);
    for (at = MAX(at, *position);
         at < end && read_item(linkage->symbols, at, &symbol, sizeof(symbol)); at++) {
        if (symbol.st_shndx == SHN_UNDEF || strcmp(name_of(linkage, &symbol), name) != 0)
            continue;
        *found = (struct definition){.address = symbol.st_value,
                                     .size = symbol.st_size,
                                     .is_resolver = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
        *position = at + 1;
        return true;
    }
    return false;
}
