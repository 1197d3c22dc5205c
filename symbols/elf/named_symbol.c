#include "symbols/elf/named_symbol.h"

#include "symbols/elf/elf_file_private.h"
#include "symbols/elf/linkage.h"

struct symbol_table {
    Elf *elf;
    Elf_Data *data; /* NULL if the file has none */
    size_t strings;
};

static struct symbol_table table_of(const struct elf_file *file, const char *section_name)
{
    Elf_Scn *section = elf_file_section(file, section_name);
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    if (!data || data->d_type != ELF_T_SYM)
        return (struct symbol_table){0};
    return (struct symbol_table){.elf = file->elf, .data = data, .strings = header.sh_link};
}

/* Returns false past the table's end. */
static bool try_symbol(const struct symbol_table *table, uint32_t index, const char *name,
                       struct named_symbol *found)
{
    GElf_Sym symbol;
    if (index > INT32_MAX || !gelf_getsym(table->data, (int)index, &symbol))
        return false;
    const char *text = symbol.st_shndx == SHN_UNDEF
                           ? NULL
                           : elf_strptr(table->elf, table->strings, symbol.st_name);
    if (text && strcmp(text, name) == 0)
        *found = (struct named_symbol){.address = symbol.st_value, .size = symbol.st_size};
    return true;
}

static struct named_symbol search_all(struct symbol_table table, const char *name)
{
    struct named_symbol found = {0};
    for (uint32_t index = 0; !found.address && try_symbol(&table, index, name, &found);)
        index++;
    return found;
}

struct named_symbol elf_file_find_export(const struct elf_file *file, const char *name)
{
    CLEANUP(linkage_deinit) struct linkage linkage;
    linkage_init(&linkage, file);
    struct definition found = {0};
    linkage_next_export(&linkage, name, &(uint32_t){0}, &found);
    return (struct named_symbol){.address = found.address, .size = found.size};
}

struct named_symbol elf_file_find_symbol(const struct elf_file *file, const char *name)
{
    struct named_symbol found = elf_file_find_export(file, name);
    return found.address ? found : search_all(table_of(file, ".symtab"), name);
}

struct error *elf_file_visit_symbols(const struct elf_file *file,
                                     struct error *(*visit)(void *context, const char *name,
                                                            struct named_symbol symbol),
                                     void *context)
{
    const struct symbol_table table = table_of(file, ".symtab");
    GElf_Sym symbol;
    for (int index = 0; index < INT32_MAX && gelf_getsym(table.data, index, &symbol); index++) {
        const char *name = elf_strptr(table.elf, table.strings, symbol.st_name);
        if (name && symbol.st_shndx != SHN_UNDEF)
            TRY(visit(context, name,
                      (struct named_symbol){.address = symbol.st_value, .size = symbol.st_size}));
    }
    return NULL;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    return elf_file_section(file, name) != NULL;
}
