#include "symbols/demangle/demangle.h"

#include "symbols/demangle/expand.h"
#include "symbols/demangle/languages.h"

#define ANONYMOUS "(anonymous namespace)"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || (c & 0x80);
}

bool name_is_rust(const char *linked)
{
    const size_t hash = strlen("17h0123456789abcdefE"), length = name_stem_length(linked);
    return starts_with(linked, "_R") ||
           (starts_with(linked, "_ZN") && length > hash && linked[length - 1] == 'E' &&
            starts_with(linked + length - hash, "17h"));
}

/* The length of "operator<<" and its like at the start of `text`, or 0. */
static size_t operator_length(const char *text)
{
    static const char *const symbols[] = {"()", "<=>", "<<=", ">>=", "->*", "<<",
                                          ">>", "<=",  ">=",  "->",  "<",   ">"};
    const size_t word = strlen("operator");
    for (size_t i = 0; starts_with(text, "operator") && i < ARRAY_SIZE(symbols); i++) {
        if (starts_with(text + word, symbols[i]))
            return word + strlen(symbols[i]);
    }
    return 0;
}

/* What follows the bracketed text at `at`, or NULL. Within parentheses, < and > may be operators.
 */
static const char *after_brackets(const char *at)
{
    int angles = 0, parentheses = 0;
    do {
        size_t skipped = *at == 'o' && !is_word(at[-1]) ? operator_length(at) : 0;
        if (skipped || starts_with(at, "->"))
            at += skipped ? skipped - 1 : 1;
        else if (*at == '(' || *at == ')')
            parentheses += *at == '(' ? 1 : -1;
        else if (!parentheses && (*at == '<' || *at == '>'))
            angles += *at == '<' ? 1 : -1;
        else if (!*at)
            return NULL;
        at++;
    } while (angles > 0 || parentheses > 0);
    return at;
}

static const char *after_qualifiers(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; at && i < ARRAY_SIZE(qualifiers); i++) {
        if (starts_with(at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    }
    return at;
}

/* Each of these gives the end of what a short name leaves out at `at`: `at` itself for nothing, or
 * NULL if the brackets do not close. `last` is the character before. */
static const char *skip_in_cpp(const char *at, char last)
{
    if (*at == '<' || (*at == ' ' && at[1] == '<'))
        return after_brackets(at + (*at == ' '));
    if (*at == '(' && last && last != '.' && !starts_with(at, ANONYMOUS))
        return after_qualifiers(after_brackets(at));
    if (starts_with(at, "[abi:") && strchr(at, ']'))
        return strchr(at, ']') + 1;
    if (last == ':' && (starts_with(at, "__cxx11::") || starts_with(at, "__1::")))
        return strchr(at, ':') + 2;
    return at;
}

static const char *skip_in_rust(const char *at, char last)
{
    if (starts_with(at, "::<") && !starts_with(at, "::<impl "))
        return after_brackets(at + 2);
    return *at == '<' && is_word(last) ? after_brackets(at) : at;
}

static void shorten(const char *name, bool rust, struct buffer *out)
{
    size_t start = out->len;
    char last = 0;
    for (const char *at = name; *at;) {
        const char *next = rust ? skip_in_rust(at, last) : skip_in_cpp(at, last);
        if (!next) {
            out->len = start;
            buffer_add_text(out, name);
            return;
        }
        if (next == at) {
            size_t size = rust || *at != 'o' ? 0 : operator_length(at);
            if (!size) {
                while (is_word(at[size]))
                    size++;
            }
            next = at + MAX(size, 1);
            buffer_add(out, at, (size_t)(next - at));
            last = next[-1];
        }
        at = next;
    }
}

static bool add_demangled(const char *name, enum name_style style, struct buffer *out)
{
    AUTO_BUFFER struct buffer text = {0};
    enum language language = name_is_mangled(name) || starts_with(name, "_GLOBAL_")
                                 ? expand_name(name, style, &text)
                                 : NOT_DEMANGLED;
    out->failed |= text.failed;
    if (language == NOT_DEMANGLED)
        return demangle_other_language(name, style, out);
    if (style == NAME_SHORT)
        shorten(buffer_text(&text), language == LANGUAGE_RUST, out);
    else
        buffer_add_text(out, buffer_text(&text));
    return true;
}

static void demangle_one(const char *linked, enum name_style style, struct buffer *out)
{
    if (style == NAME_LINKED) {
        bool is_marked = starts_with(linked, ADA_PREFIX) && strstr(linked, "__");
        linked += is_marked ? strlen(ADA_PREFIX) : 0;
        buffer_add(out, linked, name_stem_length(linked));
        return;
    }
    const char *stub = ends_with(linked, "@plt") ? "@plt" : "";
    linked = *stub ? linked : name_of_scalar(linked);
    AUTO_FREE char *name = strndup(linked, name_stem_length(linked) - strlen(stub));
    out->failed |= !name;
    if (name && !add_demangled(name, style, out))
        buffer_add_text(out, name);
    buffer_add_text(out, stub);
}

static bool name_has_part(const char *name, size_t length, const char *part, size_t part_length)
{
    for (const char *end = name + length, *joint;; name = joint + strlen(NAME_JOINT)) {
        joint = memmem(name, (size_t)(end - name), NAME_JOINT, strlen(NAME_JOINT));
        if ((size_t)((joint ? joint : end) - name) == part_length &&
            memcmp(name, part, part_length) == 0)
            return true;
        if (!joint)
            return false;
    }
}

/* Of merged functions, those that read alike in this style are named once. */
static void demangle_merged(const char *linked, enum name_style style, struct buffer *out)
{
    enum { MOST_PARTS = 16 };
    AUTO_BUFFER struct buffer part = {0};
    size_t start = out->len;
    for (size_t parts = 1; linked; parts++) {
        const char *joint = parts < MOST_PARTS ? strstr(linked, NAME_JOINT) : NULL;
        AUTO_FREE char *one = strndup(linked, joint ? (size_t)(joint - linked) : strlen(linked));
        part.len = 0;
        demangle_one(one ? one : "", style, &part);
        out->failed |= !one || part.failed;
        bool is_repeat =
            parts > 1 && one && name_is_mangled(one) && !out->failed &&
            name_has_part(buffer_text(out) + start, out->len - start, buffer_text(&part), part.len);
        if (!is_repeat)
            buffer_printf(out, "%s%s", parts > 1 ? NAME_JOINT : "", buffer_text(&part));
        linked = joint ? joint + strlen(NAME_JOINT) : NULL;
    }
}

void demangle(const char *linked, enum name_style style, struct buffer *out)
{
    if (starts_with(linked, "::") && style == NAME_SHORT)
        shorten(linked + 2, false, out);
    else if (starts_with(linked, "::"))
        buffer_add_text(out, linked + 2);
    else if (strstr(linked, NAME_JOINT))
        demangle_merged(linked, style, out);
    else
        demangle_one(linked, style, out);
}
