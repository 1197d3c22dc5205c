/* Names for the C++ functions to which gcc gives no linkage name: static ones, those in anonymous
 * namespaces, lambdas, and templates over any of these. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"

#include <elfutils/libdw.h>

typedef VEC(Dwarf_Die) die_vec;

/* DWARF has no links to parents, so the children of each scope on the way down are listed once. */
struct scope_index {
    VEC(die_vec) children;
    struct id_map of_scope;
};

/* Appends "::outer::Class::name", with `joint` between the parts. */
MUST_CHECK struct error *qualified_name_append(struct scope_index *scopes, Dwarf_Die *function,
                                               const char *joint, struct buffer *out);
/* Leaves `parent->addr` NULL at the top of a unit. */
MUST_CHECK struct error *die_find_parent(struct scope_index *scopes, Dwarf_Die *die,
                                         Dwarf_Die *parent);
void scope_index_deinit(struct scope_index *scopes);

/* Follows DW_AT_abstract_origin to its end. False if a link is broken. */
bool die_find_origin(Dwarf_Die *die);
/* These look in the DIE's origin and declaration too. */
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found);
const char *die_text(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
