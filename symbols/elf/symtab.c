#include "symbols/elf/symtab.h"

#include "symbols/demangle/demangle.h"
#include "symbols/elf/elf_file_private.h"
#include "symbols/elf/go_table.h"

static bool is_function(Elf *elf, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value)
        return false;
    /* Assembly often states a size and no type. */
    GElf_Shdr section;
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && symbol->st_size &&
            gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) &&
            (section.sh_flags & SHF_EXECINSTR));
}

/* Gives a label the size of the rest of its section. */
static bool take_as_label(Elf *elf, GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    GElf_Shdr section;
    if (symbol->st_size || (type != STT_FUNC && type != STT_NOTYPE) ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return false;
    symbol->st_size = section.sh_addr + section.sh_size - symbol->st_value;
    return true;
}

/* arm64's $x and $d, nasm's local f.loop, and the marks that a linker sets. */
static bool names_no_function(const char *label)
{
    return label[0] == '$' || strchr(label, '.') || starts_with(label, "__start_") ||
           ends_with(label, "_TABLE_");
}

static struct error *add_section(struct symtab *table, const struct elf_file *file,
                                 const char *name, bool labels)
{
    Elf_Scn *section = elf_file_section(file, name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    table->damaged |= !data || data->d_type != ELF_T_SYM;
    /* One pass over all names is far quicker than a look into each. */
    const struct cursor names = elf_file_contents(file, elf_getscn(file->elf, header.sh_link));
    const bool has_stubs = memchr(names.at, '$', cursor_left(&names));
    const bool has_adainit = memmem(names.at, cursor_left(&names), "adainit", sizeof("adainit"));
    bool is_ada = false;
    const char *source = "";
    uint32_t unit = 0;
    GElf_Sym symbol;
    for (int i = 0; !table->damaged && gelf_getsym(data, i, &symbol); i++) {
        bool is_file = GELF_ST_TYPE(symbol.st_info) == STT_FILE;
        if (!is_file &&
            !(labels ? take_as_label(file->elf, &symbol) : is_function(file->elf, &symbol)))
            continue;
        const char *text = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!text || symbol.st_value + symbol.st_size < symbol.st_value) {
            table->damaged = true;
        } else if (is_file) {
            source = text;
            is_ada = ends_with(source, ".adb");
            unit++;
        } else if (labels && GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE &&
                   names_no_function(text)) {
            continue;
        } else if (*text && !(has_stubs && strstr(text, "$plt"))) { /* mold's own names for stubs */
            table->has_ada |= is_ada || (has_adainit && strcmp(text, "adainit") == 0);
            bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
            bool is_static = local && *source && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
            TRY(vec_push(&table->symbols,
                         (struct symbol){symbol.st_value, symbol.st_value + symbol.st_size, text,
                                         is_static ? source : NULL, is_static ? unit : 0, local,
                                         GELF_ST_BIND(symbol.st_info) == STB_WEAK}));
        }
    }
    return NULL;
}

struct error *symtab_add_section(struct symtab *table, const struct elf_file *file,
                                 const char *name)
{
    return add_section(table, file, name, false);
}

/* After `strip -x`, the next symbol may be many functions away. */
static bool has_local_functions(const struct symtab *table)
{
    vec_for_each (symbol, &table->symbols) {
        if (symbol->local)
            return true;
    }
    return false;
}

struct error *symtab_of_labels(struct symtab *table, const struct elf_file *file,
                               const struct symtab *functions)
{
    TRY(add_section(table, file, ".symtab", true));
    /* A program that is all assembly need not have any local symbol. */
    bool is_full = has_local_functions(functions) || has_local_functions(table) ||
                   !elf_file_section(file, ".comment");
    size_t kept = 0;
    vec_for_each (label, &table->symbols) {
        const struct symbol *around = symtab_find(functions, label->start);
        if (!is_full || table->damaged || (around && around->start < around->end))
            continue;
        size_t next = vec_upper_bound(&functions->ranges, start, label->start);
        if (next < functions->ranges.len)
            label->end = MIN(label->end, functions->ranges.at[next].start);
        table->symbols.at[kept++] = *label;
    }
    table->symbols.len = kept;
    TRY(symtab_sort(table));
    vec_for_each (label, &table->symbols) {
        size_t next = vec_upper_bound(&table->ranges, start, label->start);
        if (next < table->ranges.len)
            label->end = MIN(label->end, table->ranges.at[next].start);
    }
    return NULL;
}

struct error *symtab_add_go(struct symtab *table, const struct elf_file *file)
{
    const struct go_table go = go_table_find(file);
    struct go_function function;
    for (uint64_t i = 0; i < go.count; i++) {
        if (go_function_at(&go, i, &function))
            TRY(vec_push(&table->symbols,
                         (struct symbol){function.start, function.end, function.name}));
    }
    return NULL;
}

/* Prefers the name that a programmer calls: malloc to __libc_malloc, and free to cfree@OLD. */
static int rank_of(const struct symbol *symbol)
{
    const char *name = symbol->name, *version = strchr(name, '@');
    int underscores = starts_with(name, "_Z") ? 0 : (int)MIN(strspn(name, "_"), 3);
    return !symbol->local * 8 - underscores * 2 - (version && version[1] != '@');
}

static bool is_better(const struct symbol *a, const struct symbol *b)
{
    if (rank_of(a) != rank_of(b))
        return rank_of(a) > rank_of(b);
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

struct error *symtab_sort(struct symtab *table)
{
    range_vec *ranges = &table->ranges;
    struct symbol *symbols = table->symbols.at;
    TRY(vec_reserve(ranges, table->symbols.len));
    for (ranges->len = 0; ranges->len < table->symbols.len; ranges->len++) {
        const struct symbol *symbol = &symbols[ranges->len];
        ranges->at[ranges->len] = (struct range){symbol->start, MAX(symbol->end, symbol->start + 1),
                                                 (uint32_t)ranges->len, NO_ID};
    }
    ranges_sort(ranges);
    /* A lookup lands on the last of the ranges that start together. */
    for (size_t i = 1; i < ranges->len; i++) {
        struct range *range = &ranges->at[i], *before = range - 1;
        struct symbol *symbol = &symbols[range->owner], *best = &symbols[before->owner];
        if (range->start != before->start)
            continue;
        if (symbol->start == symbol->end) {
            range->owner = before->owner;
        } else if (range->end == before->end && is_better(best, symbol)) {
            symbol->alias = best->alias;
            best->alias = range->owner + 1;
            range->owner = before->owner;
        } else if (range->end == before->end) {
            symbol->alias = before->owner + 1;
        }
    }
    return NULL;
}

void symtab_deinit(struct symtab *table)
{
    vec_free(&table->symbols);
    vec_free(&table->ranges);
    strings_deinit(&table->made_names);
    index_deinit(&table->by_name);
    id_map_deinit(&table->serial_of_stem);
    *table = (struct symtab){0};
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    uint32_t at = ranges_find(&table->ranges, address);
    return at == NO_ID ? NULL : &table->symbols.at[at];
}

static struct error *index_names(struct symtab *table)
{
    for (uint32_t id = 0; id < table->symbols.len; id++) {
        const char *name = table->symbols.at[id].name;
        TRY(index_add(&table->by_name, hash_bytes(name, strcspn(name, "@")), id));
    }
    return NULL;
}

/* Keeps the better of two candidates for the function of which `clone` is a part. */
static void consider_original(const struct symbol *clone, size_t length, const struct symbol *other,
                              const struct symbol **found)
{
    if (other->name[0] == clone->name[0] && strncmp(other->name, clone->name, length) == 0 &&
        (!other->name[length] || other->name[length] == '@') &&
        (other->unit == clone->unit || (!other->unit && !*found)))
        *found = other;
}

struct error *symtab_find_original(struct symtab *table, const struct symbol **symbol)
{
    enum { PASSES_FOR_AN_INDEX = 8 }; /* over all names, which take as long as making one */
    const struct symbol *clone = *symbol, *found = NULL;
    size_t length = symbol_stem_length(clone->name, clone->file);
    if (clone->name[length] != '.')
        return NULL;
    if (table->name_searches++ < PASSES_FOR_AN_INDEX) {
        vec_for_each (other, &table->symbols)
            consider_original(clone, length, other, &found);
    } else {
        if (!table->by_name.count)
            TRY(index_names(table));
        uint32_t hash = hash_bytes(clone->name, length);
        index_for_each (id, &table->by_name, hash)
            consider_original(clone, length, &table->symbols.at[id], &found);
    }
    /* The function may go by a better alias, but not by the name of one merged with it. */
    const struct symbol *alias = found ? symtab_find(table, found->start) : NULL;
    if (alias && alias->start == found->start && !alias->local && found->name[0] == '_' &&
        !starts_with(found->name, "_Z"))
        found = alias;
    if (found)
        *symbol = found;
    return NULL;
}

static uint64_t key_of_stem(const struct symbol *symbol)
{
    return pair_key(hash_bytes(symbol->name, symbol_stem_length(symbol->name, symbol->file)),
                    symbol->unit);
}

struct error *symtab_find_serial(struct symtab *table, const struct symbol *symbol, long *serial)
{
    enum { SEVERAL = INT32_MAX };
    *serial = symbol_serial(symbol->name, symbol->file);
    if (*serial < 0)
        return NULL;
    for (size_t i = 0; !table->has_serials && i < table->symbols.len; i++) {
        const struct symbol *other = &table->symbols.at[i];
        const long own = symbol_serial(other->name, other->file);
        if (own < 0)
            continue;
        const uint32_t known = id_map_get(&table->serial_of_stem, key_of_stem(other));
        TRY(id_map_put(&table->serial_of_stem, key_of_stem(other),
                       known == NO_ID || known == own ? (uint32_t)own : SEVERAL));
    }
    table->has_serials = true;
    if (id_map_get(&table->serial_of_stem, key_of_stem(symbol)) != SEVERAL)
        *serial = -1;
    return NULL;
}
