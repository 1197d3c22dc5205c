#include "symbols/symbolize.h"

#include "symbols/cfi.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/elf_private.h"
#include "symbols/kernel.h"

#include <inttypes.h>

/* All that is open for naming the locations of one object. */
struct namer {
    struct profile *profile;
    const struct symbolize_options *options;
    uint32_t object;
    struct elf_file *file, *opened_file, *debug_file;
    struct debug_info *debug_info;
    symtab symbols;
    struct buffer symbol_text, scratch;
    debug_frames found;
    VEC(struct frame) frames;
};

static void namer_deinit(struct namer *namer)
{
    debug_info_destroy(namer->debug_info);
    elf_file_destroy(namer->opened_file);
    elf_file_destroy(namer->debug_file);
    vec_free(&namer->symbols);
    buffer_deinit(&namer->symbol_text);
    buffer_deinit(&namer->scratch);
    vec_free(&namer->found);
    vec_free(&namer->frames);
}

static struct error *open_file(struct namer *namer, const struct object *object)
{
    const struct symbolize_options *options = namer->options;
    if (options->held_file) {
        namer->file = options->held_file(options->context, namer->object);
        return NULL;
    }
    if (object->kind == OBJECT_VDSO) {
        TRY(elf_file_from_vdso(&namer->opened_file));
    } else {
        namer->scratch.len = 0;
        buffer_printf(&namer->scratch, "%s%s", options->symfs ? options->symfs : "",
                      profile_string(namer->profile, object->path));
        TRY(elf_file_from_path(buffer_text(&namer->scratch), &namer->opened_file));
    }
    if (namer->opened_file && elf_file_matches(namer->opened_file, object))
        namer->file = namer->opened_file;
    return NULL;
}

/* With `has_names`, the recorder has seen the file, and only a debug file can add anything. */
static struct error *open_elf(struct namer *namer, const struct object *object, bool has_names)
{
    const struct symbolize_options *options = namer->options;
    TRY(debug_file_find(object, &options->debug_directories, &namer->debug_file));
    if (has_names && !namer->debug_file)
        return NULL;
    TRY(open_file(namer, object));
    if (namer->file && options->depth >= DEBUG_OWN)
        TRY(debug_info_create(namer->file, &namer->debug_info));
    if (namer->debug_file && !namer->debug_info && options->depth == DEBUG_ALL)
        TRY(debug_info_create(namer->debug_file, &namer->debug_info));

    if (namer->debug_file)
        TRY(symtab_add_elf(&namer->symbols, namer->debug_file));
    if (namer->file && !namer->symbols.len)
        TRY(symtab_add_elf(&namer->symbols, namer->file));
    symtab_sort(&namer->symbols);
    return NULL;
}

static struct error *add_function(struct namer *namer, const char *name, const char *file,
                                  uint32_t flags, uint32_t *id)
{
    struct function function = {.object = namer->object, .flags = flags};
    TRY(profile_intern(namer->profile, name, &function.name));
    TRY(profile_intern(namer->profile, file, &function.file));
    return profile_add_function(namer->profile, &function, id);
}

static struct error *add_nameless(struct namer *namer, uint64_t address, uint32_t *id)
{
    if (namer->file)
        cfi_function_start(namer->file, address, &address);
    const char *object = profile_object_name(namer->profile, namer->object);
    bool bracketed = object[0] == '[' && ends_with(object, "]");
    namer->scratch.len = 0;
    buffer_printf(&namer->scratch, "[%.*s+0x%" PRIx64 "]", (int)strlen(object) - 2 * bracketed,
                  object + bracketed, address);
    return add_function(namer, buffer_text(&namer->scratch), NULL, FUNCTION_NAMELESS, id);
}

static struct error *add_path(struct namer *namer, const struct debug_frame *frame, uint32_t *id)
{
    const char *file = frame->file, *directory = frame->directory;
    if (!file || file[0] == '/' || !directory || starts_with(file, directory))
        return profile_intern(namer->profile, file, id);
    namer->scratch.len = 0;
    buffer_printf(&namer->scratch, "%s/%s", directory, file);
    return profile_intern(namer->profile, buffer_text(&namer->scratch), id);
}

static bool is_nameless(const struct profile *profile, const struct location *location)
{
    if (location->naming == NAMING_NONE)
        return true;
    const struct frame *outer =
        &profile->frames.at[location->first_frame + location->frame_count - 1];
    return profile->functions.at[outer->function].flags & FUNCTION_NAMELESS;
}

static struct error *name_location(struct namer *namer, uint32_t id)
{
    const struct location *location = &namer->profile->locations.at[id];
    const struct symbol *symbol = symtab_find(&namer->symbols, location->address);
    namer->found.len = 0;
    if (namer->debug_info)
        TRY(debug_info_lookup(namer->debug_info, location->address, &namer->found));
    enum naming naming = namer->found.len ? NAMING_DEBUG : NAMING_SYMBOL;
    if (!namer->found.len && location->naming != NAMING_NONE &&
        !(symbol && is_nameless(namer->profile, location)))
        return NULL;

    TRY(vec_extend(&namer->found, 1, 0));
    namer->frames.len = 0;
    vec_for_each (found, &namer->found) {
        struct frame frame = {.line = found->line};
        TRY(add_path(namer, found, &frame.file));
        if (found == vec_last(&namer->found) && symbol)
            TRY(add_function(namer, symbol->name, symbol->file, 0, &frame.function));
        else if (found->name)
            TRY(add_function(namer, found->name, NULL, 0, &frame.function));
        else
            TRY(add_nameless(namer, location->address, &frame.function));
        TRY(vec_push(&namer->frames, frame));
    }
    TRY(buffer_check(&namer->scratch));
    return profile_name_location(namer->profile, id, naming, namer->frames.at, namer->frames.len);
}

static struct error *name_object(struct profile *profile, const struct symbolize_options *options,
                                 const uint32_t *locations, size_t count, const struct notes *notes)
{
    uint32_t id = profile->locations.at[locations[0]].object;
    const struct object *object = &profile->objects.at[id];
    CLEANUP(namer_deinit)
    struct namer namer = {.profile = profile, .options = options, .object = id};
    bool has_names = true;
    for (size_t i = 0; i < count; i++)
        has_names &= profile->locations.at[locations[i]].naming != NAMING_NONE;

    if (object->kind == OBJECT_ELF || object->kind == OBJECT_VDSO)
        TRY(open_elf(&namer, object, has_names));
    else if (object->kind == OBJECT_KERNEL && options->held_file)
        TRY(kernel_read_symbols(&namer.symbols, &namer.symbol_text));
    if (object->kind == OBJECT_ELF && !has_names && !namer.file && !namer.debug_file)
        note(notes, "%s %s since it was recorded, so its functions have no names",
             profile_string(profile, object->path), namer.opened_file ? "has changed" : "has gone");

    for (size_t i = 0; i < count; i++)
        TRY(name_location(&namer, locations[i]));
    return NULL;
}

static int compare_locations(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    const struct location *a = &profile->locations.at[*(const uint32_t *)left];
    const struct location *b = &profile->locations.at[*(const uint32_t *)right];
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->address, b->address);
}

struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                        const struct notes *notes)
{
    AUTO_VEC id_vec wanted = {0};
    for (uint32_t id = 0; id < profile->locations.len; id++) {
        const struct location *location = &profile->locations.at[id];
        if (location->naming != NAMING_DEBUG &&
            (options->depth == DEBUG_ALL || is_nameless(profile, location)))
            TRY(vec_push(&wanted, id));
    }
    vec_sort_with(&wanted, compare_locations, profile);
    for (size_t first = 0, end = 0; first < wanted.len; first = end) {
        uint32_t object = profile->locations.at[wanted.at[first]].object;
        while (end < wanted.len && profile->locations.at[wanted.at[end]].object == object)
            end++;
        TRY(name_object(profile, options, wanted.at + first, end - first, notes));
    }
    return NULL;
}
