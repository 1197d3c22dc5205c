/* One unit's files and lines. libdw merges a unit's sequences into one list, in which code that the
 * linker discarded lies over real code at low addresses, so the line program is run here. */
#pragma once

#include "base/intern.h"
#include "base/ranges.h"
#include "symbols/dwarf/dwarf_image.h"

struct line_file {
    const char *name;
    uint64_t directory;
    uint32_t path; /* 0 until it is asked for */
};

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_sequence {
    size_t first, count;
};

struct line_table {
    const char *root; /* the compiler's working directory; may be NULL */
    string_vec directories;
    VEC(struct line_file) files;
    bool damaged;

    struct cursor program; /* what has not been run yet */
    const uint8_t *operand_counts;
    uint8_t step, line_range, first_special;
    int8_t line_base;

    VEC(struct line_row) rows;
    VEC(struct line_sequence) sequences;
    range_vec ranges; /* of `sequences` */
};

/* Reads the header at an offset in .debug_line. The table starts zeroed. */
MUST_CHECK struct error *line_table_init(struct line_table *table, const struct dwarf_image *image,
                                         uint64_t offset, const char *root);
void line_table_deinit(struct line_table *table);

/* Stores the path of a file, kept in `paths` and without "." and ".."; NULL for a bad number. */
MUST_CHECK struct error *line_table_path(struct line_table *table, uint64_t file,
                                         struct strings *paths, const char **path);
/* Stores the row for an address, or NULL. Sequences that start below `lowest` were discarded. */
MUST_CHECK struct error *line_table_find(struct line_table *table, uint64_t lowest,
                                         uint64_t address, const struct line_row **row);
