#include "symbols/object_symbols_private.h"

#include "base/text.h"
#include "symbols/demangle/demangle.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/elf_file_private.h"
#include "symbols/elf/merged_functions.h"
#include "symbols/elf/out_of_memory.h"

static struct error *find_own_file(struct object_symbols *code,
                                   const struct symbolize_options *options, uint32_t object)
{
    const struct elf_file *held = held_for(options, object).file;
    if (held && !elf_file_changed(held))
        return elf_file_share(held, &code->file);
    TRY(find_object_file(&code->search, &code->file, &code->differs));
    code->differs |= held != NULL;
    return NULL;
}

struct error *object_symbols_find_files(struct object_symbols *code, const struct profile *profile,
                                        uint32_t object, const struct symbolize_options *options,
                                        struct warnings *warnings)
{
    const struct object *recorded = &profile->objects.at[object];
    code->depth = options->depth;
    code->search = (struct file_search){
        .path = profile_string(profile, recorded->path),
        .identity = recorded->file,
        .is_vdso = recorded->kind == OBJECT_VDSO,
        .symfs = options->symfs,
        .debug_directories = options->debug_directories,
        .may_download = !options->held,
        .warnings = warnings,
    };
    TRY(find_own_file(code, options, object));
    const struct elf_file *file = code->cfi.file = code->file;
    if (file && elf_file_section(file, ".symtab") &&
        (options->depth == DEBUG_NONE || elf_file_has_debug_info(file)))
        return NULL;
    const struct elf_file *held = held_for(options, object).file;
    if (held && held->companion && !elf_file_has_debug_info(held) &&
        !elf_file_changed(held->companion)) {
        code->is_neighbour = true;
        return elf_file_share(held->companion, &code->debug_file);
    }
    TRY(find_debug_file(&code->search, file, &code->debug_file, &code->is_neighbour));
    if (code->debug_file || recorded->kind == OBJECT_VDSO)
        return NULL;
    return download_debug_file(&code->search, &recorded->file.build_id, &code->debug_file);
}

/* A table that proves damaged is dropped whole. */
static struct error *add_symbols(struct object_symbols *code, const struct elf_file *file,
                                 const char *section)
{
    size_t before = code->symbols.symbols.len;
    if (file)
        TRY(symtab_add_section(&code->symbols, file, section));
    if (code->symbols.damaged) {
        warn_of(code->search.warnings, WARNING_NAMES_MISSING,
                "the symbols in %s%s are corrupt, and were not used",
                file == code->file ? "" : "the debug file of ", code->search.path);
        code->symbols.symbols.len = before;
        code->symbols.damaged = false;
    } else if (file && file != code->packed_file && strcmp(section, ".symtab") == 0 &&
               !code->full_table && elf_file_section(file, section)) {
        code->full_table = file;
    }
    return NULL;
}

static struct error *load_symbols(struct object_symbols *code)
{
    TRY(add_symbols(code, code->debug_file, ".symtab"));
    if (!code->symbols.symbols.len)
        TRY(add_symbols(code, code->file, ".symtab"));
    if (!code->symbols.symbols.len && code->file) {
        TRY(add_symbols(code, code->file, ".dynsym"));
        TRY(symtab_add_go(&code->symbols, code->file));
        if (!code->packed_file)
            TRY(unpack_debug_data(&code->search, code->file, &code->packed_file));
        TRY(add_symbols(code, code->packed_file, ".symtab"));
    }
    return symtab_sort(&code->symbols);
}

/* NULL if there is none, or the options do not ask for it. */
static const struct elf_file *file_with_dwarf(const struct object_symbols *code)
{
    const struct elf_file *file = code->file;
    if (!file || !elf_file_has_debug_info(file))
        file = code->depth == DEBUG_ALL || code->is_neighbour ? code->debug_file : NULL;
    return code->depth != DEBUG_NONE && file && elf_file_has_debug_info(file) ? file : NULL;
}

struct error *object_symbols_find_dwarf_parts(struct object_symbols *code)
{
    const struct elf_file *file = file_with_dwarf(code);
    if (!file || code->has_dwarf_parts)
        return NULL;
    code->has_dwarf_parts = true;
    TRY(find_shared_file(&code->search, file, &code->shared_file, &code->shared_name));
    return find_package(&code->search, file, &code->package_file);
}

static struct error *load_dwarf(struct object_symbols *code)
{
    const struct elf_file *file = file_with_dwarf(code);
    if (!file)
        return NULL;
    TRY(object_symbols_find_dwarf_parts(code));
    if (!code->shared_name || code->shared_file)
        return debug_info_create(file, code->shared_file, code->package_file, &code->symbols,
                                 &code->debug_info);
    warn_of(
        code->search.warnings, WARNING_NAMES_MISSING,
        "%s has no lines or inline frames, because part of its DWARF is in %s, which is missing; "
        "name its folder with --debug-dir",
        code->search.path, code->shared_name);
    return NULL;
}

struct error *object_symbols_load(struct object_symbols *code)
{
    if (code->is_loaded)
        return NULL;
    code->is_loaded = true;
    if (code->file && elf_file_is_damaged(code->file))
        warn_of(code->search.warnings, WARNING_NAMES_MISSING,
                "%s is truncated or corrupt, so its functions may have no names",
                code->search.path);
    code->is_go = code->file && elf_file_section(code->file, ".go.buildinfo");
    const struct elf_file *linked = code->file ? code->file : code->debug_file;
    code->may_merge = linked && linker_may_merge(linked);
    TRY(load_symbols(code));
    return load_dwarf(code);
}

static void unload(struct object_symbols *code)
{
    debug_info_destroy(TAKE(code->debug_info));
    elf_file_cleanup(&code->shared_file);
    symtab_deinit(&code->symbols);
    symtab_deinit(&code->stubs);
    symtab_deinit(&code->labels);
    elf_file_cleanup(&code->package_file);
    id_map_deinit(&code->text_of_merged);
    code->text_of_merged = (struct id_map){0};
    code->full_table = NULL;
    code->has_stubs = false;
}

void object_symbols_deinit(struct object_symbols *code)
{
    unload(code);
    cfi_deinit(&code->cfi);
    elf_file_destroy(code->file);
    elf_file_destroy(code->debug_file);
    elf_file_destroy(code->packed_file);
    strings_deinit(&code->texts);
    id_map_deinit(&code->reference_at);
    vec_free(&code->references);
}

struct error *object_symbols_drop_unsound(struct object_symbols *code, bool *dropped)
{
    *dropped = false;
    struct elf_file **files[] = {&code->file, &code->debug_file, &code->shared_file,
                                 &code->package_file};
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        if (*files[i] && elf_file_changed(*files[i])) {
            warn_of(code->search.warnings, WARNING_NAMES_MISSING,
                    "%s%s changed while it was being read, and was not used",
                    i ? "the debug file of " : "", code->search.path);
            unload(code);
            cfi_deinit(&code->cfi);
            elf_file_cleanup(files[i]);
            code->cfi.file = code->file;
            *dropped = true;
        }
    }
    if (*dropped)
        return load_symbols(code);
    *dropped = code->debug_info && debug_info_problems(code->debug_info).damaged;
    if (*dropped) {
        warn_of(code->search.warnings, WARNING_NAMES_MISSING,
                "the DWARF of %s is truncated or corrupt, so it has no lines or inline frames",
                code->search.path);
        debug_info_destroy(TAKE(code->debug_info));
    }
    return NULL;
}

static struct error *open_code(struct object_symbols *code, const struct profile *profile,
                               uint32_t object, const struct symbolize_options *options,
                               struct warnings *warnings)
{
    const struct object *recorded = &profile->objects.at[object];
    const char *path = profile_string(profile, recorded->path);
    if (recorded->kind != OBJECT_ELF && recorded->kind != OBJECT_VDSO)
        return error_new(ERROR_UNSUPPORTED, "the code of %s is in no file that prof could read",
                         path);
    TRY(object_symbols_find_files(code, profile, object, options, warnings));
    if (!code->file)
        return error_new(ERROR_NOT_FOUND,
                         "%s %s since it was recorded\n"
                         "Record again, or name a root that has the same build with --symfs.",
                         path, code->differs ? "has changed" : "has gone");
    return object_symbols_load(code);
}

struct error *object_symbols_open(const struct profile *profile, uint32_t object,
                                  const struct symbolize_options *options,
                                  struct warnings *warnings, struct object_symbols **code)
{
    TRY_ALLOC(*code = calloc(1, sizeof(**code)));
    struct error *error = open_code(*code, profile, object, options, warnings);
    if (error)
        object_symbols_destroy(TAKE(*code));
    return error;
}

void object_symbols_destroy(struct object_symbols *code)
{
    if (code)
        object_symbols_deinit(code);
    free(code);
}

unsigned object_symbols_machine(const struct object_symbols *code)
{
    return elf_file_machine(code->file);
}

const uint8_t *object_symbols_bytes(const struct object_symbols *code, uint64_t address,
                                    size_t size)
{
    return elf_file_bytes(code->file, address, size);
}

struct error *object_symbols_find_symbol(struct object_symbols *code, uint64_t address,
                                         const struct symbol **symbol)
{
    const struct symbol *found = *symbol = symtab_find(&code->symbols, address);
    if (found && found->start < found->end)
        return NULL;
    if (!code->has_stubs) {
        code->has_stubs = true;
        if (code->file)
            TRY(symtab_of_stubs(&code->stubs, code->file, &code->symbols));
        if (code->full_table)
            TRY(symtab_of_labels(&code->labels, code->full_table, &code->symbols));
    }
    if (!found && (*symbol = symtab_find(&code->stubs, address)))
        return NULL;
    /* The unwind table may give the size that a symbol lacks, and then labels inside are none. */
    uint64_t start = address;
    bool has_entry = code->file && cfi_function_start(&code->cfi, address, &start);
    const struct symbol *label = symtab_find(&code->labels, start);
    const struct symbol *first = symtab_find(&code->symbols, start);
    bool label_fits = label && label->start == start && address < label->end;
    if (!label_fits && first && first->start == start && first->end == start)
        *symbol = first;
    else if (label && (has_entry ? label->start == start : address < label->end))
        *symbol = label;
    return NULL;
}

const char *object_symbols_find(struct object_symbols *code, uint64_t address, uint64_t *start)
{
    const struct symbol *symbol;
    error_destroy(object_symbols_find_symbol(code, address, &symbol));
    if (symbol && start)
        *start = symbol->start;
    return symbol ? symbol->name : NULL;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static struct error *add_range(code_ranges *ranges, uint64_t start, uint64_t end)
{
    size_t below = vec_upper_bound(ranges, start, start);
    if (start == end || (below && start < ranges->at[below - 1].end))
        return NULL;
    TRY(vec_push(ranges, (struct code_range){start, end}));
    vec_sort(ranges, compare_ranges);
    return NULL;
}

/* The table of starts does not say where an entry ends. */
static struct error *add_unwind_entry(struct object_symbols *code, uint64_t address,
                                      code_ranges *ranges)
{
    uint64_t start, other, inside = address, outside = address + 64 * MIB;
    if (!cfi_function_start(&code->cfi, address, &start))
        return NULL;
    while (outside - inside > 1) {
        uint64_t middle = inside + (outside - inside) / 2;
        if (cfi_function_start(&code->cfi, middle, &other) && other == start)
            inside = middle;
        else
            outside = middle;
    }
    return add_range(ranges, start, outside);
}

struct error *object_symbols_add_function(struct object_symbols *code, uint64_t address,
                                          code_ranges *ranges)
{
    size_t below = vec_upper_bound(ranges, start, address);
    if (below && address < ranges->at[below - 1].end)
        return NULL;
    const struct symbol *symbol;
    TRY(object_symbols_find_symbol(code, address, &symbol));
    if (!symbol || symbol->start == symbol->end)
        return add_unwind_entry(code, address, ranges);
    TRY(add_range(ranges, symbol->start, symbol->end));

    const char *name = symbol->name;
    size_t length = symbol_stem_length(name, symbol->file);
    TRY(symtab_find_original(&code->symbols, &symbol));
    vec_for_each (other, &code->symbols.symbols) {
        if (strncmp(other->name, name, length) != 0 ||
            symbol_stem_length(other->name, other->file) != length)
            continue;
        const struct symbol *original = other;
        TRY(symtab_find_original(&code->symbols, &original));
        if (original->unit == symbol->unit && !strchr(other->name, '@'))
            TRY(add_range(ranges, other->start, other->end));
    }
    return NULL;
}
