#include "symbols/demangle/name_fit.h"

#include <ctype.h>

#include "symbols/demangle/demangle.h"

/* Every mangling keeps an identifier's letters, so most names need no demangling. */
static bool has_last_word(const char *linked, const char *typed)
{
    const char *word = typed + strlen(typed);
    while (word > typed && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    return strstr(typed, "operator") || starts_with(typed, "std::") || strstr(linked, word);
}

enum name_fit name_fit(const char *linked, const char *typed)
{
    if (!has_last_word(linked, typed))
        return FITS_NOT;
    size_t length = strlen(typed);
    if (strcmp(linked, typed) == 0 ||
        (name_stem_length(linked) == length && starts_with(linked, typed)))
        return FITS_WHOLE;
    AUTO_BUFFER struct buffer shown = {0};
    demangle(linked, NAME_SHORT, &shown);
    const char *name = buffer_text(&shown);
    if (!ends_with(name, typed))
        return FITS_NOT;
    size_t before = strlen(name) - length;
    return !before ? FITS_WHOLE : strchr(":.", name[before - 1]) ? FITS_END : FITS_NOT;
}
