#include "symbols/elf/merged_functions.h"

#include "symbols/demangle/demangle.h"
#include "symbols/elf/elf_file_private.h"

/* Thousands of a template's instances can be one function. */
enum { MOST_NAMES = 8, MOST_READ = 256 };

bool linker_may_merge(const struct elf_file *file)
{
    struct cursor tools = elf_file_contents(file, elf_file_section(file, ".comment"));
    return elf_file_section(file, ".note.gnu.gold-version") ||
           memmem(tools.at, cursor_left(&tools), "LLD", strlen("LLD")) ||
           memmem(tools.at, cursor_left(&tools), "mold", strlen("mold"));
}

static bool looks_like_alias(const struct symbol *symbol)
{
    const char *name = symbol->name;
    bool is_inner = name[0] == '_' && !strstr(name, "_MOD_");
    return strchr(name, '@') || (!name_is_mangled(name) && (symbol->weak || is_inner));
}

struct listing {
    struct strings shown; /* of those in `names` */
    struct buffer text, *names;
    size_t count;
};

static void listing_deinit(struct listing *listing)
{
    strings_deinit(&listing->shown);
    buffer_deinit(&listing->text);
}

static struct error *note_shown(struct listing *listing, const char *linked, enum name_style style,
                                bool *is_new)
{
    size_t known = strings_count(&listing->shown);
    uint32_t id;
    listing->text.len = 0;
    buffer_add_text(&listing->text, style == NAME_SHORT ? "s" : "f");
    demangle(linked, style, &listing->text);
    TRY(strings_intern(&listing->shown, buffer_text(&listing->text), &id));
    *is_new = strings_count(&listing->shown) > known;
    return buffer_check(&listing->text);
}

/* Adds a name unless it reads like an earlier one in this style. */
static struct error *list(struct listing *listing, const struct symbol *symbol,
                          enum name_style style)
{
    bool is_new;
    TRY(note_shown(listing, symbol->name, style, &is_new));
    if (!is_new || listing->count > MOST_NAMES)
        return NULL;
    TRY(note_shown(listing, symbol->name, NAME_FULL, &is_new));
    if (listing->count < MOST_NAMES)
        buffer_printf(listing->names, "%s%s", listing->count ? NAME_JOINT : "", symbol->name);
    else if (style == NAME_SHORT)
        buffer_add_text(listing->names, NAME_JOINT "...");
    listing->count++;
    return NULL;
}

struct error *merged_names(const struct symtab *table, const struct symbol *symbol, bool by_linker,
                           struct buffer *names)
{
    CLEANUP(listing_deinit) struct listing listing = {.names = names};
    /* Functions of other names come first, and then overloads and instances. */
    for (enum name_style style = NAME_SHORT; style <= NAME_FULL; style++) {
        size_t read = 0;
        for (const struct symbol *other = symbol; other && read < MOST_READ;
             other = symtab_next_alias(table, other), read++) {
            bool by_compiler = other->file && other->unit == symbol->unit;
            if (other == symbol || ((by_linker || by_compiler) && !looks_like_alias(other)))
                TRY(list(&listing, other, style));
        }
    }
    if (listing.count < 2)
        names->len = 0;
    return buffer_check(names);
}
