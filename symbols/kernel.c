#include "symbols/kernel.h"

#include "base/file.h"

/* "ADDRESS TYPE NAME[\t[MODULE]]" */
static struct error *add_line(symtab *table, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return NULL;
    char *name = rest + 3;
    name[strcspn(name, "\t")] = 0;
    int rank = (rest[1] == 'T') * 4 - (int)MIN(strspn(name, "_"), 3);
    return vec_push(table, (struct symbol){.start = address, .name = name, .rank = rank});
}

struct error *kernel_read_symbols(symtab *table, struct buffer *text)
{
    struct error *error = file_read("/proc/kallsyms", text);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    error_destroy(error);
    buffer_text(text);
    TRY(buffer_check(text));
    for (char *rest = (char *)text->at, *line; (line = strsep(&rest, "\n"));)
        TRY(add_line(table, line));
    symtab_sort(table);

    /* The list has no sizes. A gap larger than any function is the end of a module. */
    const uint64_t largest = 256 * KIB;
    for (size_t i = 0; i < table->len; i++) {
        uint64_t gap = i + 1 < table->len ? table->at[i + 1].start - table->at[i].start : 0;
        table->at[i].end = table->at[i].start + MIN(gap, largest);
    }
    return NULL;
}
