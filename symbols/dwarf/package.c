#include "symbols/dwarf/package.h"

#include "symbols/dwarf/qualified_name.h"

#include <dwarf.h>

struct error *package_init(struct package *package, const struct elf_file *file)
{
    *package = (struct package){0};
    return dwarf_image_create(file, DWARF_FOR_UNPACKING, &package->sections);
}

void package_deinit(struct package *package)
{
    vec_for_each (unit, &package->units)
        dwarf_image_destroy(*unit);
    vec_free(&package->units);
    dwarf_image_destroy(TAKE(package->sections));
}

static struct cursor from(struct cursor bytes, uint64_t offset)
{
    cursor_bytes(&bytes, offset);
    return bytes;
}

static uint64_t item_of(struct cursor table, uint64_t index, size_t size)
{
    cursor_array(&table, index, size);
    return cursor_uint(&table, size);
}

/* The section in a column of the index, or DWARF_SECTIONS for one that is not needed. */
static enum dwarf_section section_of(uint64_t column, bool is_version_5)
{
    enum { INFO = 1, ABBREV = 3, STR_OFFSETS = 6, RNGLISTS = 8 };
    return column == INFO                       ? DWARF_INFO
           : column == ABBREV                   ? DWARF_ABBREV
           : column == STR_OFFSETS              ? DWARF_STR_OFFSETS
           : column == RNGLISTS && is_version_5 ? DWARF_RNGLISTS
                                                : DWARF_SECTIONS;
}

/* A hash table of units' ids, with the row of each beside it. Rows count from 1. */
static uint64_t find_row(struct cursor ids, uint64_t slots, uint64_t id)
{
    const struct cursor rows = from(ids, slots * sizeof(id));
    uint64_t slot = id, row = 1;
    for (uint64_t tries = 0; row && tries < slots; tries++, slot += id >> 32 | 1) {
        row = item_of(rows, slot & (slots - 1), sizeof(uint32_t));
        if (item_of(ids, slot & (slots - 1), sizeof(id)) == id)
            return row;
    }
    return 0;
}

/* After the hash table come the columns' sections, a row of offsets for each unit, and then a row
 * of sizes for each. GNU's version 2 has the same layout as DWARF 5. */
static bool find_parts(const struct dwarf_image *package, uint64_t id,
                       struct cursor parts[DWARF_SECTIONS])
{
    enum { MOST_COLUMNS = 16, SLOT_SIZE = 12 };
    struct cursor index = package->sections[DWARF_CU_INDEX];
    bool is_version_5 = cursor_u32(&index) == 5;
    uint64_t columns = cursor_u32(&index), units = cursor_u32(&index), slots = cursor_u32(&index);
    const struct cursor table = from(index, slots * SLOT_SIZE);
    uint64_t row = table.failed || columns > MOST_COLUMNS ? 0 : find_row(index, slots, id);
    for (uint64_t column = 0; row && column < columns; column++) {
        enum dwarf_section which = section_of(item_of(table, column, 4), is_version_5);
        if (which == DWARF_SECTIONS)
            continue;
        uint64_t size = item_of(table, (units + row) * columns + column, 4);
        parts[which] = from(package->sections[which], item_of(table, row * columns + column, 4));
        if (size > cursor_left(&parts[which]))
            return false;
        parts[which].end = parts[which].at + size;
    }
    return row;
}

/* The program's own section, from where the skeleton says that its unit's part starts. */
static struct cursor part_of(struct cursor section, Dwarf_Die *skeleton, unsigned attribute)
{
    return from(section, die_number(skeleton, attribute, 0));
}

struct error *package_find_unit(struct package *package, const struct dwarf_image *program,
                                Dwarf_Die *skeleton, struct packed_unit *unit)
{
    *unit = (struct packed_unit){0};
    struct cursor parts[DWARF_SECTIONS];
    for (size_t i = 0; i < DWARF_SECTIONS; i++)
        parts[i] = cursor_over(NULL, 0);
    uint64_t id = 0;
    Dwarf_Half version = 0;
    dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, NULL, NULL);
    if (!package->sections || !find_parts(package->sections, id, parts))
        return NULL;
    parts[DWARF_STR] = package->sections->sections[DWARF_STR];
    parts[DWARF_ADDR] = part_of(program->sections[DWARF_ADDR], skeleton,
                                version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
    if (version < 5)
        parts[DWARF_RANGES] =
            part_of(program->sections[DWARF_RANGES], skeleton, DW_AT_GNU_ranges_base);

    TRY(vec_push(&package->units, NULL));
    struct dwarf_image **image = vec_last(&package->units);
    TRY(dwarf_image_over(parts, image));
    Dwarf_CU *first;
    if (!*image || dwarf_get_units((*image)->dwarf, NULL, &first, NULL, NULL, &unit->die, NULL))
        unit->die.addr = NULL;
    unit->image = *image;
    Dwarf_Addr base;
    unit->base = dwarf_lowpc(skeleton, &base) == 0 ? base : 0;
    return NULL;
}

struct packed_ranges packed_ranges_of(const struct packed_unit *unit, Dwarf_Attribute *ranges)
{
    Dwarf_Half version = 0;
    uint8_t address_size = 8, offset_size = 4;
    dwarf_cu_info(ranges->cu, &version, NULL, NULL, NULL, NULL, &address_size, &offset_size);
    const struct cursor *sections = unit->image->sections;
    /* libdw has checked that the value lies inside the unit. */
    struct cursor value = {.at = ranges->valp, .end = sections[DWARF_INFO].end};
    struct cursor list = sections[version < 5 ? DWARF_RANGES : DWARF_RNGLISTS];
    if (ranges->form == DW_FORM_rnglistx) {
        list = from(list, offset_size == 4 ? 12 : 20); /* the offsets, after the header */
        list = from(list, item_of(list, cursor_varint(&value), offset_size));
    } else {
        list = from(list, cursor_uint(&value, offset_size));
    }
    return (struct packed_ranges){.unit = unit,
                                  .list = list,
                                  .base = unit->base,
                                  .address_size = address_size == 4 ? 4 : 8,
                                  .is_version_5 = version >= 5};
}

static uint64_t take_indexed(struct packed_ranges *ranges)
{
    return item_of(ranges->unit->image->sections[DWARF_ADDR], cursor_varint(&ranges->list),
                   ranges->address_size);
}

/* A split unit has no relocations, so its entries give addresses only by their index. */
static bool next_entry(struct packed_ranges *ranges, uint64_t *start, uint64_t *end)
{
    uint8_t kind;
    while ((kind = cursor_u8(&ranges->list)) == DW_RLE_base_addressx)
        ranges->base = take_indexed(ranges);
    if (kind == DW_RLE_offset_pair) {
        *start = ranges->base + cursor_varint(&ranges->list);
        *end = ranges->base + cursor_varint(&ranges->list);
    } else if (kind == DW_RLE_startx_endx || kind == DW_RLE_startx_length) {
        *start = take_indexed(ranges);
        *end = kind == DW_RLE_startx_endx ? take_indexed(ranges)
                                          : *start + cursor_varint(&ranges->list);
    } else if (kind != DW_RLE_end_of_list) {
        cursor_fail(&ranges->list);
    }
    return kind != DW_RLE_end_of_list && !ranges->list.failed;
}

bool packed_ranges_next(struct packed_ranges *ranges, uint64_t *start, uint64_t *end)
{
    if (ranges->is_version_5)
        return next_entry(ranges, start, end);
    const uint64_t sets_base = UINT64_MAX >> (64 - 8 * ranges->address_size);
    for (;;) {
        uint64_t first = cursor_uint(&ranges->list, ranges->address_size);
        uint64_t second = cursor_uint(&ranges->list, ranges->address_size);
        if (first != sets_base) {
            *start = ranges->base + first;
            *end = ranges->base + second;
            return first || second;
        }
        ranges->base = second;
    }
}
