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

/* Where `typed` ends in `name` if that starts with it, blanks aside; otherwise NULL. */
static const char *after_typed(const char *name, const char *typed)
{
    for (; *(typed += strspn(typed, " ")); typed++, name++) {
        if (*(name += strspn(name, " ")) != *typed)
            return NULL;
    }
    return name;
}

/* "weigh(int)" or "sum<int>". The full name may begin with a return type, and end in "const". */
static enum name_fit fit_with_types(const char *linked, const char *typed)
{
    AUTO_BUFFER struct buffer full = {0};
    demangle(linked, NAME_FULL, &full);
    int depth = 0;
    char before = ' ';
    for (const char *at = buffer_text(&full); *at; before = *at++) {
        const char *end = !depth && strchr(" :", before) ? after_typed(at, typed) : NULL;
        if (end && (ends_with(typed, ">") ? *end == '(' : !*end || *end == ' '))
            return before == ':' || *end == ' ' ? FITS_END : FITS_WHOLE;
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return FITS_NOT;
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
        return strpbrk(typed, "(<") ? fit_with_types(linked, typed) : FITS_NOT;
    size_t before = strlen(name) - length;
    return !before ? FITS_WHOLE : strchr(":.", name[before - 1]) ? FITS_END : FITS_NOT;
}
