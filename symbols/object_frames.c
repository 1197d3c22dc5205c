/* The frames at an address: DWARF's, with the outermost named after the function in the source that
 * its symbol is a copy or a part of. */
#include "base/text.h"
#include "symbols/demangle/demangle.h"
#include "symbols/elf/merged_functions.h"
#include "symbols/elf/out_of_memory.h"
#include "symbols/elf/references.h"
#include "symbols/object_symbols_private.h"

static struct error *keep_text(struct object_symbols *code, char *made, const char **text)
{
    AUTO_FREE char *owned = made;
    TRY_ALLOC(owned);
    uint32_t id;
    TRY(strings_intern(&code->texts, owned, &id));
    *text = strings_get(&code->texts, id);
    return NULL;
}

/* Leaves `name` alone if the symbol is of one function. */
static struct error *name_merged(struct object_symbols *code, const struct symbol *symbol,
                                 const char **name)
{
    uint32_t id = id_map_get(&code->text_of_merged, (uintptr_t)symbol);
    if (id == NO_ID) {
        AUTO_BUFFER struct buffer names = {0};
        TRY(merged_names(&code->symbols, symbol, code->may_merge, &names));
        TRY(strings_intern(&code->texts, buffer_text(&names), &id));
        TRY(id_map_put(&code->text_of_merged, (uintptr_t)symbol, id));
    }
    if (*strings_get(&code->texts, id))
        *name = strings_get(&code->texts, id);
    return NULL;
}

static bool is_among(const struct symtab *table, const struct symbol *symbol)
{
    return (uintptr_t)symbol - (uintptr_t)table->symbols.at < table->symbols.len * sizeof(*symbol);
}

/* The outermost frame goes by its symbol, as it does when there is no DWARF. */
static struct error *name_by_symbol(struct object_symbols *code, uint64_t address,
                                    struct source_frame *frame)
{
    const struct symbol *symbol;
    TRY(object_symbols_find_symbol(code, address, &symbol));
    if (!symbol)
        return NULL;
    /* Only DWARF knows in which procedure a nested one is. */
    if (frame->name && starts_with(frame->name, "::") && !name_is_mangled(symbol->name) &&
        symbol_serial(symbol->name, symbol->file) >= 0)
        return NULL;
    long serial = -1;
    if (!code->is_go && !frame->origin)
        TRY(symtab_find_serial(&code->symbols, symbol, &serial));
    if (!code->is_go && serial < 0)
        TRY(symtab_find_original(&code->symbols, &symbol));
    frame->name = symbol->name;
    /* demangle() cannot know that these suffixes are none of a name's own. */
    size_t stem = symbol_stem_length(symbol->name, symbol->file);
    if (!code->is_go && stem < name_stem_length(symbol->name))
        TRY(keep_text(code, strndup(symbol->name, stem), &frame->name));
    if (!code->is_go && is_among(&code->symbols, symbol)) {
        const struct symbol *best = symtab_find(&code->symbols, symbol->start);
        if (best && best->start == symbol->start && best->alias)
            TRY(name_merged(code, best, &frame->name));
    }
    if (frame->origin)
        return NULL;
    frame->is_static = symbol->file || serial >= 0;
    if (!frame->is_static)
        return NULL;
    /* A symbol table has no folders, so the file's place in it stands for one. */
    if (serial >= 0)
        return keep_text(code,
                         text_format("#%u/%s#%ld", symbol->unit,
                                     symbol->file ? base_name(symbol->file) : "", serial),
                         &frame->origin);
    return keep_text(code, text_format("#%u/%s", symbol->unit, base_name(symbol->file)),
                     &frame->origin);
}

static struct error *look_up(struct object_symbols *code, uint64_t address, source_frames *frames,
                             enum naming *naming)
{
    bool partial = false;
    frames->len = 0;
    if (code->debug_info)
        TRY(UNLESS_OUT_OF_MEMORY(debug_info_lookup(code->debug_info, address, frames, &partial)));
    *naming = frames->len && !partial ? NAMING_DEBUG : NAMING_SYMBOL;
    TRY(vec_extend(frames, 1, 0));
    TRY(name_by_symbol(code, address, vec_last(frames)));
    /* clang wraps the body of a parallel region in a function that it then inlines. */
    size_t kept = 0;
    vec_for_each (frame, frames) {
        if (frame < vec_last(frames) && frame->name &&
            (starts_with(frame->name, ".omp") || strstr(frame->name, ".omp_outlined"))) {
            frame[1].file = frame->file;
            frame[1].line = frame->line;
        } else {
            frames->at[kept++] = *frame;
        }
    }
    frames->len = kept;
    return NULL;
}

/* clang's name for an OpenMP task, and before version 17 for a region, does not say whose it is.
 * It belongs to the function that hands it to the runtime, which may be outlined in turn. */
static struct error *name_outlined(struct object_symbols *code, uint64_t address,
                                   struct source_frame *frame)
{
    enum { MOST_NESTED = 8 };
    AUTO_VEC source_frames owners = {0};
    for (int i = 0; i < MOST_NESTED && frame->name && starts_with(frame->name, ".omp"); i++) {
        uint64_t start, *reference;
        enum naming naming;
        if (!code->file || !object_symbols_find(code, address, &start))
            return NULL;
        TRY(id_map_item(&code->reference_at, &code->references, start, &reference,
                        find_reference(code->file, start)));
        address = *reference;
        TRY(look_up(code, address, &owners, &naming));
        if (!address || !owners.at[0].name)
            return NULL;
        frame->name = owners.at[0].name;
        frame->origin = owners.at[0].origin;
        frame->is_static = owners.at[0].is_static;
    }
    return NULL;
}

static bool is_ada(const struct object_symbols *code, const char *name)
{
    return code->symbols.has_ada && name[0] >= 'a' && name[0] <= 'z' && strstr(name, "__") &&
           !strstr(name, NAME_JOINT);
}

struct error *object_symbols_describe(struct object_symbols *code, uint64_t address,
                                      source_frames *frames, enum naming *naming)
{
    TRY(look_up(code, address, frames, naming));
    TRY(name_outlined(code, address, vec_last(frames)));
    vec_for_each (frame, frames) {
        if (!frame->name)
            continue;
        /* In Go and Rust, a name is a whole path. */
        if (code->is_go || name_is_rust(frame->name))
            frame->is_static = false;
        if (code->is_go && ends_with(frame->name, ".cold"))
            TRY(keep_text(code, text_format("::%s", frame->name), &frame->name));
        if (is_ada(code, frame->name))
            TRY(keep_text(code, text_format(ADA_PREFIX "%s", frame->name), &frame->name));
    }
    return NULL;
}

struct error *object_symbols_frames_at(struct object_symbols *code, uint64_t address,
                                       source_frames *frames)
{
    enum naming naming;
    TRY(object_symbols_describe(code, address, frames, &naming));
    if (!code->debug_info || !debug_info_problems(code->debug_info).damaged)
        return NULL;
    /* Damaged DWARF answers no more, so this time the symbol does. */
    return object_symbols_describe(code, address, frames, &naming);
}
