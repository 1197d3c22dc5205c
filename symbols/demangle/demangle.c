#include "symbols/demangle/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define ANONYMOUS "(anonymous namespace)"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || (c & 0x80);
}

bool name_is_mangled(const char *linked)
{
    return starts_with(linked, "_Z") || starts_with(linked, "_R");
}

bool name_is_rust(const char *linked)
{
    const size_t hash = strlen("17h0123456789abcdefE"), length = name_stem_length(linked);
    return starts_with(linked, "_R") ||
           (starts_with(linked, "_ZN") && length > hash && linked[length - 1] == 'E' &&
            starts_with(linked + length - hash, "17h"));
}

/* The length without the last suffix, such as ".isra.0" or ".cold". */
static size_t drop_suffix(const char *name, size_t length)
{
    static const char *const numbered[] = {".isra", ".constprop", ".part",   ".lto_priv",   ".llvm",
                                           ".cold", ".__uniq",    ".__part", ".specialized"};
    static const char *const plain[] = {".cold", ".localalias"};
    size_t end = length;
    while (end && is_digit(name[end - 1]))
        end--;
    bool has_number = end < length && end > 1 && name[end - 1] == '.';
    end = has_number ? end - 1 : length;
    for (size_t i = 0; i < (has_number ? ARRAY_SIZE(numbered) : ARRAY_SIZE(plain)); i++) {
        const char *suffix = has_number ? numbered[i] : plain[i];
        size_t size = strlen(suffix);
        if (end > size && memcmp(name + end - size, suffix, size) == 0)
            return end - size;
    }
    return name_is_mangled(name) ? end : length;
}

size_t name_stem_length(const char *linked)
{
    size_t length = strlen(linked);
    /* Generated code has names that no linker would take. */
    if (strpbrk(linked, " :/") || ends_with(linked, "@plt"))
        return length;
    if (linked[0] != '@')
        length = strcspn(linked, "@");
    for (size_t shorter; (shorter = drop_suffix(linked, length)) < length;)
        length = shorter;
    return length;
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

/* A short name can refer to its own parts so often that it would never end. */
struct expansion {
    struct buffer text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
    struct expansion *expansion = context;
    if (expansion->text.len + size > 64 * KIB || expansion->text.failed)
        longjmp(expansion->too_long, 1);
    buffer_add(&expansion->text, piece, size);
}

enum language { NOT_DEMANGLED, CPP, RUST };

static enum language expand(const char *name, int options, struct expansion *expansion)
{
    expansion->text.len = 0;
    if (setjmp(expansion->too_long))
        return NOT_DEMANGLED;
    /* Rust comes first: its older names are also valid C++ ones. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, expansion))
        return RUST;
    expansion->text.len = 0;
    return cplus_demangle_v3_callback(name, options, append, expansion) ? CPP : NOT_DEMANGLED;
}

static bool add_demangled(const char *name, enum name_style style, struct buffer *out)
{
    /* By default it refuses names over 1 KiB, which templates do reach. It works on the stack. */
    int options = (style == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS) |
                  (strlen(name) < 8 * KIB ? DMGL_NO_RECURSE_LIMIT : 0);
    struct expansion expansion = {0};
    enum language language = expand(name, options, &expansion);
    if (language != NOT_DEMANGLED && style == NAME_SHORT)
        shorten(buffer_text(&expansion.text), language == RUST, out);
    else if (language != NOT_DEMANGLED)
        buffer_add_text(out, buffer_text(&expansion.text));
    out->failed |= expansion.text.failed;
    buffer_deinit(&expansion.text);
    return language != NOT_DEMANGLED;
}

void demangle(const char *linked, enum name_style style, struct buffer *out)
{
    if (starts_with(linked, "::")) {
        if (style == NAME_SHORT)
            shorten(linked + 2, false, out);
        else
            buffer_add_text(out, linked + 2);
        return;
    }
    size_t length = name_stem_length(linked);
    if (style != NAME_LINKED && linked[0] == '_') {
        const char *stub = ends_with(linked, "@plt") ? "@plt" : "";
        AUTO_FREE char *name = strndup(linked, length - strlen(stub));
        out->failed |= !name;
        if (name && add_demangled(name, style, out)) {
            buffer_add_text(out, stub);
            return;
        }
    }
    buffer_add(out, linked, length);
}
