#include "symbols/demangle/languages.h"

#include "base/util.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#define DIGITS "0123456789"
#define FORTRAN_WORD "abcdefghijklmnopqrstuvwxyz_$" DIGITS

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* _D, and a path of names that each follow their length. This reads it up to a template's. */
static void add_d_path(const char *at, struct buffer *out)
{
    for (const char *separator = ""; isdigit((unsigned char)*at); separator = ".") {
        char *word;
        size_t length = strtoul(at, &word, 10);
        length = strnlen(word, length);
        buffer_add_text(out, separator);
        buffer_add(out, word, length);
        at = word + length;
        if (starts_with(at, "__T")) {
            buffer_add_text(out, ".");
            length = strtoul(at + strlen("__T"), &word, 10);
            buffer_add(out, word, strnlen(word, length));
        }
    }
}

static bool add_d(const char *name, enum name_style style, struct buffer *out)
{
    /* Each back reference can double the text, and libiberty sets no limit here. */
    enum { MOST_REFERENCES = 32, LONGEST = 4096 };
    if (!starts_with(name, "_D") || !(isdigit((unsigned char)name[2]) || !strcmp(name, "_Dmain")))
        return false;
    size_t references = 0;
    for (const char *at = name; (at = strchr(at, 'Q')); at++)
        references++;
    if (references > MOST_REFERENCES || strlen(name) > LONGEST) {
        add_d_path(name + 2, out);
        return true;
    }
    AUTO_FREE char *text = dlang_demangle(name, DMGL_PARAMS);
    int depth = 0;
    for (const char *at = text; at && *at; at++) {
        depth += *at == '(';
        if (style == NAME_FULL || (!depth && *at != '!'))
            buffer_add(out, at, 1);
        depth -= *at == ')';
    }
    return text;
}

static bool add_ada(const char *name, struct buffer *out)
{
    AUTO_FREE char *text = starts_with(name, ADA_PREFIX) ? ada_demangle(name, DMGL_NO_OPTS) : NULL;
    if (text)
        buffer_add_text(out, text[0] == '<' ? name + strlen(ADA_PREFIX) : text);
    return text;
}

/* camlModule__name_12, with a dot for the two underscores since 5.1, and $XX for a symbol. */
static bool add_ocaml(const char *name, struct buffer *out)
{
    if (!starts_with(name, "caml") || !is_capital(name[4]) ||
        !(strstr(name, "__") || strpbrk(name, ".$")))
        return false;
    for (const char *at = name + strlen("caml"); *at; at++) {
        char shown = *at;
        if (at[0] == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]) &&
            !starts_with(at, "$00")) {
            shown = (char)strtoul((char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        } else if (at[0] == '$' || starts_with(at, "__")) {
            shown = '.';
            at += at[0] == '_';
        }
        buffer_add(out, &shown, 1);
    }
    return true;
}

/* flang: _Q, then each name after a capital for module, submodule, host or procedure. */
static bool add_flang(const char *name, struct buffer *out)
{
    const char *procedure = strrchr(name, 'P');
    if (!starts_with(name, "_Q") || !procedure || !procedure[1] || !strchr("MFP", name[2]) ||
        name[2 + strspn(name + 2, FORTRAN_WORD "MSFP")])
        return false;
    const char *separator = "";
    for (const char *at = name + 2; *at;) {
        size_t length = strspn(++at, FORTRAN_WORD);
        buffer_printf(out, "%s%.*s", length ? separator : "", (int)length, at);
        separator = length ? "::" : separator;
        at += length;
    }
    return true;
}

/* gfortran's __module_MOD_name, and Intel's module_mp_name_, are shown as gdb shows them. */
static bool add_fortran(const char *name, struct buffer *out)
{
    if (entry_prefix_length(
            name)) { /* its number changes with edits, and DWARF has no underscore */
        const char *own = name + entry_prefix_length(name);
        buffer_printf(out, "master.%.*s", (int)strlen(own) - ends_with(own, "_"), own);
        return true;
    }
    const char *mark = starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (mark && name + 2 + strspn(name + 2, FORTRAN_WORD ".") == mark + 1) {
        const char *own = mark + strlen("_MOD_");
        buffer_printf(out, "%.*s::%s%s", (int)(mark - name - 2), name + 2,
                      entry_prefix_length(own) ? "master." : "", own + entry_prefix_length(own));
        return true;
    }
    mark = ends_with(name, "_") ? strstr(name, "_mp_") : NULL;
    if (!mark || name[0] == '_' || strlen(mark) <= strlen("_mp__") ||
        name[strspn(name, FORTRAN_WORD)])
        return add_flang(name, out);
    const char *procedure = mark + strlen("_mp_");
    buffer_printf(out, "%.*s::%.*s", (int)(mark - name), name, (int)strlen(procedure) - 1,
                  procedure);
    return true;
}

/* Appends one type of a JVM descriptor, and returns what follows it, or NULL. */
static const char *add_java_type(const char *at, struct buffer *out)
{
    static const char letters[] = "BCDFIJSZV";
    static const char *const primitives[] = {"byte", "char",  "double",  "float", "int",
                                             "long", "short", "boolean", "void"};
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    if (*at == 'L' && strchr(at, ';')) {
        for (at++; *at != ';'; at++)
            buffer_add(out, *at == '/' ? "." : at, 1);
    } else if (*at && strchr(letters, *at)) {
        buffer_add_text(out, primitives[strchr(letters, *at) - letters]);
    } else {
        return NULL;
    }
    while (dimensions--)
        buffer_add_text(out, "[]");
    return at + 1;
}

/* Lpackage/Class;method(PARAMETERS)RESULT, as JVMTI agents write it. */
static bool add_java(const char *name, enum name_style style, struct buffer *out)
{
    const char *method = name[0] == 'L' ? strchr(name, ';') : NULL;
    const char *at = method ? strchr(method, '(') : NULL;
    if (!at || strchr(name, ' '))
        return false;
    size_t start = out->len;
    add_java_type(name, out);
    buffer_printf(out, ".%.*s", (int)(at - method - 1), method + 1);
    size_t short_end = out->len;
    buffer_add_text(out, "(");
    for (at++; at && *at != ')';) {
        at = add_java_type(at, out);
        buffer_add_text(out, at && *at != ')' ? ", " : "");
    }
    buffer_add_text(out, ")");
    out->len = !at ? start : style == NAME_SHORT ? short_end : out->len;
    return at;
}

bool demangle_other_language(const char *name, enum name_style style, struct buffer *out)
{
    return add_d(name, style, out) || add_ada(name, out) || add_ocaml(name, out) ||
           add_fortran(name, out) || add_java(name, style, out);
}

const char *name_of_scalar(const char *linked)
{
    /* An instruction set, masked or not, and the number of lanes. A guard variable has _ZGV too. */
    if (!starts_with(linked, "_ZGV") || !islower((unsigned char)linked[4]) ||
        (linked[5] != 'M' && linked[5] != 'N'))
        return linked;
    const char *end = strchr(linked + 6, '_');
    return end && end[1] ? end + 1 : linked;
}
