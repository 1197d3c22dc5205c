/* A .dwp file, in which the .dwo files of a program are packed. Each of its sections is theirs put
 * end to end, and an index gives every unit's part. libdw reads these only since 0.191, and only by
 * a path of its own choice. So it is shown one unit's parts, as if they were a whole file. */
#pragma once

#include "symbols/dwarf/dwarf_image.h"

struct package {
    struct dwarf_image *sections; /* NULL if the file is no sound package */
    VEC(struct dwarf_image *) units;
};

/* A split unit whose skeleton libdw does not know of. */
struct packed_unit {
    Dwarf_Die die; /* its addr is NULL if the package lacks the unit */
    const struct dwarf_image *image;
    uint64_t base; /* the skeleton's lowest address */
};

MUST_CHECK struct error *package_init(struct package *package, const struct elf_file *file);
void package_deinit(struct package *package);
/* `program` is the image that has the skeleton. */
MUST_CHECK struct error *package_find_unit(struct package *package,
                                           const struct dwarf_image *program, Dwarf_Die *skeleton,
                                           struct packed_unit *unit);

/* Reads the ranges of a DIE with DW_AT_ranges, which count from what only the skeleton knows. */
struct packed_ranges {
    const struct packed_unit *unit;
    struct cursor list; /* it has failed if the list is damaged */
    uint64_t base;
    uint8_t address_size;
    bool is_version_5;
};

struct packed_ranges packed_ranges_of(const struct packed_unit *unit, Dwarf_Attribute *ranges);
bool packed_ranges_next(struct packed_ranges *ranges, uint64_t *start, uint64_t *end);
