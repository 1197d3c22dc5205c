#include "symbols/dwarf/debug_info_private.h"

#include "symbols/demangle/demangle.h"
#include "symbols/elf/out_of_memory.h"

#include <dwarf.h>

static uint64_t lowest_code(const struct elf_file *file)
{
    uint64_t lowest = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            lowest = MIN(lowest, header.sh_addr);
    }
    return lowest;
}

static struct error *open_images(struct debug_info *info, const struct elf_file *file,
                                 const struct elf_file *shared, const struct elf_file *package)
{
    if (package)
        TRY(package_init(&info->package, package));
    TRY(dwarf_image_create(file, DWARF_FOR_NAMING, &info->image));
    if (shared)
        TRY(dwarf_image_create(shared, DWARF_FOR_NAMING, &info->shared));
    info->problems.damaged = !info->image || (shared && !info->shared);
    if (!info->image || info->problems.damaged)
        return NULL;
    if (info->shared)
        dwarf_setalt(info->image->dwarf, info->shared->dwarf);
    return debug_index_units(info);
}

struct error *debug_info_create(const struct elf_file *file, const struct elf_file *shared,
                                const struct elf_file *package, const struct symtab *symbols,
                                struct debug_info **info)
{
    TRY_ALLOC(*info = malloc(sizeof(**info)));
    **info = (struct debug_info){.symbols = symbols, .lowest = lowest_code(file)};
    struct error *error = UNLESS_OUT_OF_MEMORY(open_images(*info, file, shared, package));
    if (error)
        debug_info_destroy(TAKE(*info));
    return error;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    vec_for_each (unit, &info->units)
        unit_deinit(unit);
    vec_for_each (table, &info->tables)
        line_table_deinit(table);
    vec_free(&info->units);
    vec_free(&info->ranges);
    vec_free(&info->outlined);
    vec_free(&info->tables);
    vec_free(&info->described);
    id_map_deinit(&info->outlined_of_origin);
    id_map_deinit(&info->table_of_unit);
    id_map_deinit(&info->described_of_origin);
    scope_index_deinit(&info->scopes);
    strings_deinit(&info->texts);
    package_deinit(&info->package);
    dwarf_image_destroy(info->image);
    dwarf_image_destroy(info->shared);
    free(info);
}

struct debug_problems debug_info_problems(const struct debug_info *info)
{
    return info->problems;
}

/* The table that the file numbers in `owner` refer to, or NULL. It moves at the next call. After
 * dwz or link-time optimisation, `owner` need not be the `unit` that has the code. */
static struct error *table_of(struct debug_info *info, struct unit *unit, Dwarf_CU *owner,
                              struct line_table **table)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(owner);
    bool is_shared = info->shared && dwarf == info->shared->dwarf;
    if (!is_shared && dwarf != info->image->dwarf)
        owner = unit->die.cu; /* a split unit uses its skeleton's */
    size_t before = info->tables.len;
    TRY(id_map_item(&info->table_of_unit, &info->tables, (uintptr_t)owner, table,
                    (struct line_table){0}));
    Dwarf_Die die;
    if (info->tables.len > before &&
        dwarf_cu_die(owner, &die, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_hasattr(&die, DW_AT_stmt_list))
        TRY(line_table_init(*table, is_shared ? info->shared : info->image,
                            die_number(&die, DW_AT_stmt_list, UINT64_MAX),
                            die_text(&die, DW_AT_comp_dir)));
    info->problems.damaged |= (*table)->damaged;
    if (!(*table)->files.len)
        *table = NULL;
    return NULL;
}

/* The path that a DW_AT_decl_file or DW_AT_call_file stands for, if there is one. */
static struct error *path_of(struct debug_info *info, struct unit *unit, Dwarf_Attribute *attribute,
                             const char **path)
{
    Dwarf_Word number;
    struct line_table *table = NULL;
    if (dwarf_formudata(attribute, &number) == 0)
        TRY(table_of(info, unit, attribute->cu, &table));
    if (!table)
        return NULL;
    TRY(line_table_path(table, number, &info->texts, path));
    info->problems.damaged |= table->damaged;
    return NULL;
}

/* The symbol of the function's outlined copy, so that both copies go by one name. The two must be
 * alike, since a linker may have merged that copy with another function. */
static const char *outlined_name(const struct debug_info *info, Dwarf_Die *origin, const char *name)
{
    uint32_t at = id_map_get(&info->outlined_of_origin, (uintptr_t)origin->addr);
    const struct symbol *symbol =
        at == NO_ID ? NULL : symtab_find(info->symbols, info->outlined.at[at]);
    if (!symbol)
        return NULL;
    if (!name_is_mangled(symbol->name)) {
        size_t length = name_stem_length(symbol->name), whole = strlen(name);
        bool is_alias = whole > length && name[0] == '_' && name[whole - length - 1] == '_' &&
                        memcmp(name + whole - length, symbol->name, length) == 0;
        const char *procedure = strstr(symbol->name, "_MOD_"); /* in a Fortran module */
        is_alias |= procedure && starts_with(procedure + strlen("_MOD_"), name);
        return is_alias ? symbol->name : NULL;
    }
    name += name[0] == '~';
    bool alike = starts_with(name, "operator") || name[0] == '<' ||
                 memmem(symbol->name, strlen(symbol->name), name, strcspn(name, "<"));
    return alike ? symbol->name : NULL;
}

/* What stands between a scope and a name in the function's language, or NULL if it has none. */
static const char *scope_joint(Dwarf_Die *die)
{
    Dwarf_Die unit;
    switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0) {
    case -1: /* a unit that dwz made has no language */
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return "::";
    case DW_LANG_D:
        return ".";
    default:
        return NULL;
    }
}

static struct error *name_of(struct debug_info *info, Dwarf_Die *origin, const char **name)
{
    const char *linked = die_text(origin, DW_AT_linkage_name);
    if (!linked)
        linked = die_text(origin, DW_AT_MIPS_linkage_name);
    const char *plain = die_text(origin, DW_AT_name);
    if (!plain || (linked && name_is_mangled(linked))) {
        info->problems.damaged |=
            !plain && die_attribute(origin, DW_AT_name, &(Dwarf_Attribute){0});
        *name = linked;
        return NULL;
    }
    *name = outlined_name(info, origin, plain);
    if (!*name && linked && !starts_with(linked, "__GI_")) /* glibc's inner aliases */
        *name = linked;
    if (*name)
        return NULL;
    *name = plain;
    const char *joint = scope_joint(origin);
    if (!joint)
        return NULL;
    AUTO_BUFFER struct buffer scoped = {0};
    TRY(qualified_name_append(&info->scopes, origin, joint, &scoped));
    uint32_t id;
    TRY(strings_intern(&info->texts, buffer_text(&scoped), &id));
    if (strpbrk(buffer_text(&scoped) + 2, *joint == '.' ? "." : ":<"))
        *name = strings_get(&info->texts, id);
    return buffer_check(&scoped);
}

/* gcc nests the function that it makes of a parallel region in the one that it came from. */
static struct error *find_outliner(struct debug_info *info, Dwarf_Die *function)
{
    enum { MOST_NESTED = 8 };
    for (int i = 0; i < MOST_NESTED; i++) {
        const char *name = die_text(function, DW_AT_name);
        Dwarf_Die parent = {0};
        if (name && strstr(name, "._omp_"))
            TRY(die_find_parent(&info->scopes, function, &parent));
        if (!parent.addr || dwarf_tag(&parent) != DW_TAG_subprogram || !die_find_origin(&parent))
            break;
        *function = parent;
    }
    return NULL;
}

static struct error *describe(struct debug_info *info, struct unit *unit, Dwarf_Die origin,
                              struct source_frame *frame)
{
    info->problems.damaged |= !die_find_origin(&origin);
    size_t before = info->described.len;
    struct source_frame *known;
    TRY(id_map_item(&info->described_of_origin, &info->described, (uintptr_t)origin.addr, &known,
                    (struct source_frame){0}));
    if (info->described.len > before) {
        Dwarf_Attribute file;
        info->problems.damaged |= dwarf_tag(&origin) != DW_TAG_subprogram;
        TRY(find_outliner(info, &origin));
        TRY(name_of(info, &origin, &known->name));
        TRY(path_of(info, unit, die_attribute(&origin, DW_AT_decl_file, &file), &known->origin));
        int line = 0;
        dwarf_decl_line(&origin, &line);
        known->start_line = (unsigned)line;
        known->is_static = !die_attribute(&origin, DW_AT_external, &file);
    }
    frame->name = known->name;
    frame->origin = known->origin;
    frame->start_line = known->start_line;
    frame->is_static = known->is_static;
    return NULL;
}

static struct error *find_line(struct debug_info *info, struct unit *unit, uint64_t address,
                               struct source_frame *frame)
{
    struct line_table *table;
    const struct line_row *row;
    TRY(table_of(info, unit, unit->die.cu, &table));
    if (!table)
        return NULL;
    TRY(line_table_find(table, info->lowest, address, &row));
    if (row) {
        frame->line = row->line;
        TRY(line_table_path(table, row->file, &info->texts, &frame->file));
    }
    info->problems.damaged |= table->damaged;
    return NULL;
}

struct error *debug_info_lookup(struct debug_info *info, uint64_t address, source_frames *frames,
                                bool *partial)
{
    frames->len = 0;
    uint32_t at = info->problems.damaged ? NO_ID : ranges_find(&info->ranges, address);
    if (at == NO_ID)
        return NULL;
    struct unit *unit = &info->units.at[at];
    struct subprogram *function;
    struct source_frame frame = {0};
    TRY(debug_find_function(info, unit, address, &function));
    TRY(find_line(info, unit, address, &frame));
    *partial = !unit->contents.addr;
    if (!function)
        return frame.file ? vec_push(frames, frame) : NULL;

    for (at = ranges_find(&function->ranges, address); at != NO_ID;) {
        struct inlined_call *call = &function->calls.at[at];
        TRY(describe(info, unit, call->die, &frame));
        if (frame.name)
            TRY(vec_push(frames, frame));
        Dwarf_Attribute file;
        frame = (struct source_frame){.line = (unsigned)die_number(&call->die, DW_AT_call_line, 0)};
        TRY(path_of(info, unit, dwarf_attr(&call->die, DW_AT_call_file, &file), &frame.file));
        at = call->caller;
    }
    TRY(describe(info, unit, function->die, &frame));
    return vec_push(frames, frame);
}
