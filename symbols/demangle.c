#include "symbols/demangle.h"

#include <libiberty/demangle.h>

static size_t length_without_suffix(const char *name)
{
    static const char *const suffixes[] = {".isra.",     ".constprop.", ".part.",
                                           ".lto_priv.", ".llvm.",      ".cold."};
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
        for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
            if (dot > name && (starts_with(dot, suffixes[i]) || strcmp(dot, ".cold") == 0))
                return (size_t)(dot - name);
        }
    }
    const char *version = strchr(name, '@');
    return version && version > name && strcmp(version, "@plt") != 0 ? (size_t)(version - name)
                                                                     : strlen(name);
}

static void append(const char *piece, size_t size, void *out)
{
    buffer_add(out, piece, size);
}

void demangle(const char *linked, enum name_style style, struct buffer *out)
{
    AUTO_FREE char *name = strndup(linked, length_without_suffix(linked));
    if (!name) {
        out->failed = true;
        return;
    }
    size_t start = out->len;
    if (style != NAME_LINKED && name[0] == '_') {
        /* Rust comes first: its older names are also valid C++ ones. */
        if (rust_demangle_callback(name, DMGL_NO_OPTS, append, out))
            return;
        out->len = start;
        int options = style == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
        if (cplus_demangle_v3_callback(name, options, append, out))
            return;
        out->len = start;
    }
    buffer_add_text(out, name);
}
