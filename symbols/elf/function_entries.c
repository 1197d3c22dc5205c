#include "symbols/elf/function_entries.h"

#include "symbols/demangle/demangle.h"
#include "symbols/elf/elf_file_private.h"

typedef struct error *function_visitor(void *context, struct function_entry entry);

static bool is_old_version(Elf_Data *versions, int index, const char *name)
{
    enum { HIDDEN = 0x8000 };
    GElf_Versym version;
    if (versions && gelf_getversym(versions, index, &version))
        return version & HIDDEN;
    return strchr(name, '@') && !strstr(name, "@@");
}

static struct error *visit_functions(const struct elf_file *file, function_visitor *visit,
                                     void *context)
{
    Elf_Scn *full = elf_file_section(file, ".symtab");
    Elf_Scn *section = full ? full : elf_file_section(file, ".dynsym");
    Elf_Data *versions = full ? NULL : elf_getdata(elf_file_section(file, ".gnu.version"), NULL);
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    const char *source = "";
    GElf_Sym symbol;
    for (int i = 0; data && data->d_type == ELF_T_SYM && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);
        source = name && type == STT_FILE ? name : source;
        if (!name || (type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
            is_old_version(versions, i, name) || strstr(name, ".cold"))
            continue;
        TRY(visit(context, (struct function_entry){
                               .name = name,
                               .file = GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? source : "",
                               .address = symbol.st_value,
                               .size = symbol.st_size,
                               .is_chosen_at_load = type == STT_GNU_IFUNC}));
    }
    return NULL;
}

struct search {
    const char *wanted;
    function_entries *entries;
    size_t first;
};

static struct error *add_if_fitting(void *context, struct function_entry entry)
{
    struct search *search = context;
    if (!(entry.fit = name_fit(entry.name, search->wanted)))
        return NULL;
    for (size_t i = search->first; i < search->entries->len; i++) {
        struct function_entry *known = &search->entries->at[i];
        if (known->address == entry.address) {
            *known =
                entry.fit > known->fit || strlen(entry.name) < strlen(known->name) ? entry : *known;
            return NULL;
        }
    }
    return vec_push(search->entries, entry);
}

struct error *elf_file_find_entries(const struct elf_file *file, const char *wanted,
                                    function_entries *entries)
{
    return visit_functions(file, add_if_fitting, &(struct search){wanted, entries, entries->len});
}

static struct error *add_name(void *names, struct function_entry entry)
{
    AUTO_BUFFER struct buffer name = {0};
    uint32_t id;
    demangle(entry.name, NAME_SHORT, &name);
    return strings_intern(names, buffer_text(&name), &id);
}

struct error *elf_file_list_functions(const struct elf_file *file, struct strings *names)
{
    return visit_functions(file, add_name, names);
}
