/* What compilers add to a function's name for a copy or a part of it. Many languages have dots in
 * their names, so a suffix is known by its word, unless the name's origin settles it. */
#include "base/util.h"
#include "symbols/demangle/demangle.h"
#include "symbols/demangle/languages.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

bool name_is_mangled(const char *linked)
{
    return starts_with(linked, "_Z") || starts_with(linked, "_R");
}

static bool ends_in(const char *name, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length > size && memcmp(name + length - size, suffix, size) == 0;
}

/* A mangled name has a dot of its own only in Rust's paths and in the frame type of gcc's
 * coroutines, and a capital follows either. */
static size_t drop_from_mangled(const char *name, size_t length)
{
    const char *dot = memrchr(name, '.', length);
    if (!dot)
        return length;
    size_t stem = (size_t)(dot - name);
    bool is_suffix = stem + 1 + strspn(dot + 1, DIGITS LOWER_CASE "_-") >= length ||
                     starts_with(dot, "._M") || starts_with(dot, ".Tgm");
    return is_suffix ? stem : length;
}

/* The length without the last suffix, such as ".isra.0" or ".cold". */
static size_t drop_suffix(const char *name, size_t length)
{
    static const struct {
        const char *word;
        bool needs_number; /* without one, it could be a method's name */
    } suffixes[] = {
        {".isra", true},      {".constprop", true},   {".part", true},
        {".lto_priv", true},  {".llvm", true},        {".__uniq", true},
        {".__part", true},    {".specialized", true}, {".clone", true},
        {".simdclone", true}, {".memprof", true},     {".strub", true},
        {"._omp_fn", true},   {"._omp_cpyfn", true},  {"._loopfn", true},
        {".cold", false},     {".localalias", false}, {".omp_outlined", false},
        {"..omp_par", false}, {".argprom", false},    {".omp_outlined_debug__", false},
        {".argelim", false},  {".cfi_jt", false},
    };
    size_t end = length;
    while (end && name[end - 1] >= '0' && name[end - 1] <= '9')
        end--;
    bool has_number = end < length && end > 1 && name[end - 1] == '.';
    end = has_number ? end - 1 : length;
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        if ((has_number || !suffixes[i].needs_number) && ends_in(name, end, suffixes[i].word))
            return end - strlen(suffixes[i].word);
    }
    return name_is_mangled(name) ? drop_from_mangled(name, length) : length;
}

size_t name_stem_length(const char *linked)
{
    size_t length = strlen(linked);
    /* Generated code has names that no linker would take. */
    if (strpbrk(linked, " :/") || ends_with(linked, "@plt"))
        return length;
    if (linked[0] != '@')
        length = strcspn(linked, "@");
    if (!memchr(linked, '.', length))
        return length;
    for (size_t shorter; (shorter = drop_suffix(linked, length)) < length;)
        length = shorter;
    return length;
}

static bool has_no_dotted_names(const char *source_file)
{
    static const char *const extensions[] = {".c", ".cc",  ".cpp", ".cxx", ".c++", ".cu",  ".m",
                                             ".f", ".for", ".f90", ".f95", ".f03", ".f08", ".adb"};
    const char *extension = source_file ? strrchr(source_file, '.') : NULL;
    for (size_t i = 0; extension && i < ARRAY_SIZE(extensions); i++) {
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    }
    return false;
}

/* Versions for kinds of CPU, nested functions, and what link-time optimisers split off. */
static bool starts_suffix(const char *dot)
{
    static const char *const words[] = {"default", "resolver", "ifunc",     "popcnt", "mmx",
                                        "fma",     "bmi",      "ssse",      "xop",    "aes",
                                        "pclmul",  "cfi",      "extracted", "DIR",    "llvm"};
    static const char *const starts[] = {"arch_", "avx", "sse", "_M", "_omp_", "omp_outlined"};
    const char *word = dot + 1;
    size_t length = strcspn(word, "." DIGITS);
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (strlen(words[i]) == length && starts_with(word, words[i]))
            return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        if (starts_with(word, starts[i]))
            return true;
    }
    return strspn(word, DIGITS) > 0;
}

size_t entry_prefix_length(const char *procedure)
{
    const char *number = starts_with(procedure, "master.") ? procedure + strlen("master.") : "";
    const size_t digits = strspn(number, DIGITS);
    return digits && number[digits] == '.' && islower((unsigned char)number[digits + 1]) &&
                   name_stem_length(procedure) > (size_t)(number + digits - procedure)
               ? (size_t)(number + digits + 1 - procedure)
               : 0;
}

size_t symbol_stem_length(const char *linked, const char *source_file)
{
    size_t length = name_stem_length(linked);
    if (name_is_mangled(linked) || starts_with(linked, "caml") || strpbrk(linked, " :/"))
        return length;
    const char *procedure = strstr(linked, "_MOD_"); /* a Fortran submodule's name has a dot */
    procedure = procedure ? procedure + strlen("_MOD_") : linked;
    const char *dot = strchr(procedure + entry_prefix_length(procedure), '.');
    if (dot && dot > linked && (has_no_dotted_names(source_file) || starts_suffix(dot)))
        return MIN(length, (size_t)(dot - linked));
    return length;
}

long symbol_serial(const char *linked, const char *source_file)
{
    if (!strchr(linked, '.'))
        return -1;
    const char *at = linked + symbol_stem_length(linked, source_file);
    at += starts_with(at, ".lto_priv.") || starts_with(at, ".llvm.") ? 1 + strcspn(at + 1, ".") : 0;
    const size_t digits = *at == '.' ? strspn(at + 1, DIGITS) : 0;
    const size_t kept = MIN(digits, 6); /* of clang's hash */
    return digits && strchr(".", at[1 + digits]) ? strtol(at + 1 + digits - kept, NULL, 10) : -1;
}

/* "Module.loop_107", and "loop__module_7" or "loop__module_u7". */
size_t name_without_stamp(const char *shown)
{
    const char *mark = strrchr(shown, '_');
    if (!mark || strpbrk(shown, " :(<["))
        return strlen(shown);
    const size_t length = (size_t)(mark - shown);
    const bool is_ocaml = isupper((unsigned char)shown[0]) && memchr(shown, '.', length);
    const bool is_nim = isalpha((unsigned char)shown[0]) && memmem(shown, length, "__", 2);
    const char *number = mark + 1 + (is_nim && mark[1] == 'u');
    const size_t digits = strspn(number, DIGITS);
    return (is_ocaml || is_nim) && digits && digits < 10 && !number[digits] ? length
                                                                            : strlen(shown);
}
