#include "symbols/symtab.h"

#include "symbols/elf_private.h"

/* Prefers the name that a programmer calls: malloc to __libc_malloc. */
static int rank_of(const GElf_Sym *symbol, const char *name)
{
    int underscores = starts_with(name, "_Z") ? 0 : (int)MIN(strspn(name, "_"), 3);
    return (GELF_ST_BIND(symbol->st_info) != STB_LOCAL) * 4 - underscores;
}

static struct error *add_section(symtab *table, Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getshdr(section, &header))
        return NULL;
    const char *source = NULL;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        bool is_code = (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_size &&
                       symbol.st_shndx != SHN_UNDEF;
        if (!is_code && type != STT_FILE)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (type == STT_FILE)
            source = name;
        else if (name && *name)
            TRY(vec_push(table,
                         (struct symbol){
                             .start = symbol.st_value,
                             .end = symbol.st_value + symbol.st_size,
                             .name = name,
                             .file = GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? source : NULL,
                             .rank = rank_of(&symbol, name),
                         }));
    }
    return NULL;
}

struct error *symtab_add_elf(symtab *table, const struct elf_file *file)
{
    Elf_Scn *section = elf_file_section(file, ".symtab");
    if (!section)
        section = elf_file_section(file, ".dynsym");
    return section ? add_section(table, file->elf, section) : NULL;
}

/* The best alias comes last, which is where a lookup lands. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    size_t a_length = strlen(a->name), b_length = strlen(b->name);
    return a_length != b_length ? COMPARE(b_length, a_length) : strcmp(b->name, a->name);
}

void symtab_sort(symtab *table)
{
    vec_sort(table, compare_symbols);
}

const struct symbol *symtab_find(const symtab *table, uint64_t address)
{
    size_t below = vec_upper_bound(table, start, address);
    return below && address < table->at[below - 1].end ? &table->at[below - 1] : NULL;
}
