/* Names for the stubs of a procedure linkage table. Linkers lay them out in many ways, so each stub
 * is decoded: it jumps through a slot, and that slot's relocation has the name. */
#include "symbols/elf/linkage.h"
#include "symbols/elf/symtab.h"

#include "base/buffer.h"
#include "symbols/elf/elf_file_private.h"

struct stubs {
    struct symtab *table;
    const struct symtab *functions;
    const struct elf_file *file;
    string_vec names;
    struct id_map name_of_slot;
    u64_vec lazy_slots; /* by their number in .rela.plt */
};

static void stubs_deinit(struct stubs *stubs)
{
    vec_free(&stubs->names);
    id_map_deinit(&stubs->name_of_slot);
    vec_free(&stubs->lazy_slots);
}

static const char *target_of(const struct stubs *stubs, const GElf_Shdr *header,
                             const GElf_Rela *relocation)
{
    Elf *elf = stubs->file->elf;
    uint64_t type = GELF_R_TYPE(relocation->r_info), address = (uint64_t)relocation->r_addend;
    if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        const struct symbol *resolver = symtab_find(stubs->functions, address);
        return resolver && resolver->start == address ? resolver->name : NULL;
    }
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_AARCH64_JUMP_SLOT &&
        type != R_AARCH64_GLOB_DAT)
        return NULL;
    Elf_Scn *section = elf_getscn(elf, header->sh_link);
    GElf_Shdr symbols;
    GElf_Sym symbol;
    if (!gelf_getshdr(section, &symbols) ||
        !gelf_getsym(elf_getdata(section, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(elf, symbols.sh_link, symbol.st_name);
}

static struct error *read_slots(struct stubs *stubs, const char *section_name, bool lazy)
{
    Elf_Scn *section = elf_file_section(stubs->file, section_name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        if (lazy)
            TRY(vec_push(&stubs->lazy_slots, relocation.r_offset));
        const char *name = target_of(stubs, &header, &relocation);
        if (!name || !*name)
            continue;
        TRY(id_map_put(&stubs->name_of_slot, relocation.r_offset, (uint32_t)stubs->names.len));
        TRY(vec_push(&stubs->names, name));
    }
    return NULL;
}

static bool skip(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_bytes(code, size);
}

/* Each of these gives the slot of a stub that starts at `address`, or 0. */
static uint64_t x86_64_slot(const struct stubs *stubs, struct cursor code, uint64_t address)
{
    const uint8_t *start = code.at;
    bool marked = skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (marked && skip(&code, "\x68")) {           /* push $number */
        uint32_t number = cursor_u32(&code);
        return number < stubs->lazy_slots.len ? stubs->lazy_slots.at[number] : 0;
    }
    if (skip(&code, "\x41\xbb")) /* mov $number, %r11d */
        cursor_u32(&code);
    skip(&code, "\xf2");          /* bnd */
    if (!skip(&code, "\xff\x25")) /* jmp *offset(%rip) */
        return 0;
    int32_t offset = (int32_t)cursor_u32(&code);
    return address + (uint64_t)(code.at - start) + (uint64_t)(int64_t)offset;
}

static uint64_t arm64_slot(struct cursor code, uint64_t address)
{
    address += skip(&code, "\x5f\x24\x03\xd5") ? 4 : 0; /* bti c */
    uint32_t page = cursor_u32(&code), load = cursor_u32(&code);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0; /* not adrp x16; ldr x17, [x16, #offset] */
    uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), sign = 1 << 20;
    return (((address >> 12) + (pages ^ sign) - sign) << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

uint64_t plt_slot_of_stub(const struct elf_file *file, uint64_t address)
{
    enum { LONGEST = 16 };
    const void *bytes = elf_file_bytes(file, address, LONGEST);
    struct cursor code = cursor_over(bytes, bytes ? LONGEST : 0);
    return file->header.e_machine == EM_X86_64 ? x86_64_slot(&(struct stubs){0}, code, address)
                                               : arm64_slot(code, address);
}

static struct error *add_section(struct stubs *stubs, const char *section_name)
{
    enum { STEP = 8 };
    Elf_Scn *section = elf_file_section(stubs->file, section_name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return NULL;
    struct symtab *table = stubs->table;
    struct cursor code = elf_file_contents(stubs->file, section);
    bool x86 = stubs->file->header.e_machine == EM_X86_64;
    AUTO_BUFFER struct buffer name = {0};
    uint64_t limit = 0; /* of the stub before */
    for (uint64_t at = header.sh_addr; cursor_left(&code) >= STEP; at += STEP, code.at += STEP) {
        uint64_t slot = x86 ? x86_64_slot(stubs, code, at) : arm64_slot(code, at);
        uint32_t id = slot ? id_map_get(&stubs->name_of_slot, slot) : NO_ID;
        if (slot)
            limit = 0;
        if (at < limit)
            vec_last(&table->symbols)->end = at + STEP;
        if (id >= stubs->names.len)
            continue;
        name.len = 0;
        buffer_add(&name, stubs->names.at[id], strcspn(stubs->names.at[id], "@"));
        buffer_add_text(&name, "@plt");
        TRY(strings_intern(&table->made_names, buffer_text(&name), &id));
        TRY(vec_push(&table->symbols,
                     (struct symbol){at, at + STEP, strings_get(&table->made_names, id)}));
        limit = at + (x86 ? 16 : 24);
    }
    return buffer_check(&name);
}

struct error *symtab_of_stubs(struct symtab *table, const struct elf_file *file,
                              const struct symtab *functions)
{
    if (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_AARCH64)
        return NULL;
    CLEANUP(stubs_deinit)
    struct stubs stubs = {.table = table, .functions = functions, .file = file};
    TRY(read_slots(&stubs, ".rela.plt", true));
    TRY(read_slots(&stubs, ".rela.dyn", false));
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        TRY(add_section(&stubs, sections[i]));
    return symtab_sort(table);
}
