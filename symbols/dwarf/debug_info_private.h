/* The inside of a debug_info: debug_index.c finds things, and debug_info.c describes them. */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/package.h"
#include "symbols/dwarf/qualified_name.h"

struct inlined_call {
    Dwarf_Die die;
    uint32_t caller; /* NO_ID for the function itself */
};

struct subprogram {
    Dwarf_Die die;
    bool indexed;
    VEC(struct inlined_call) calls;
    range_vec ranges; /* of `calls` */
};

enum unit_search { NOT_SEARCHED, NAMESPACES_SEARCHED, ALL_SEARCHED };

struct unit {
    Dwarf_Die die;             /* the skeleton, if it is split */
    Dwarf_Die contents;        /* its addr is NULL if the split unit is missing */
    struct packed_unit packed; /* zeroed unless the contents are from a package */
    enum unit_search searched;
    VEC(struct subprogram) functions;
    range_vec ranges; /* of `functions` */
};

struct debug_info {
    struct dwarf_image *image, *shared;
    struct package package;
    const struct symtab *symbols;
    uint64_t lowest; /* address of code; the linker leaves what it discards at or near 0 */
    struct debug_problems problems;

    VEC(struct unit) units;
    range_vec ranges; /* of `units`; clang writes no .debug_aranges */
    u64_vec outlined; /* addresses of functions that are also inlined, by their origin's DIE */
    struct id_map outlined_of_origin;

    VEC(struct line_table) tables;
    struct id_map table_of_unit;
    VEC(struct source_frame) described; /* without file and line */
    struct id_map described_of_origin;
    struct scope_index scopes;
    struct strings texts;
};

MUST_CHECK struct error *debug_index_units(struct debug_info *info);
/* Stores the function around an address of the unit, with its calls indexed; or NULL. */
MUST_CHECK struct error *debug_find_function(struct debug_info *info, struct unit *unit,
                                             uint64_t address, struct subprogram **function);
void unit_deinit(struct unit *unit);
