#include "symbols/dwarf/debug_info_private.h"

#include "symbols/elf/out_of_memory.h"

#include <dwarf.h>
#include <limits.h>

enum { MAX_NESTING = 1000 };

static struct error *add_range(const struct debug_info *info, range_vec *ranges, uint64_t start,
                               uint64_t end, size_t owner)
{
    if (start < info->lowest || start >= end)
        return NULL;
    return vec_push(ranges, (struct range){start, end, (uint32_t)owner});
}

static struct error *add_ranges(struct debug_info *info, const struct unit *unit, range_vec *ranges,
                                Dwarf_Die *die, size_t owner)
{
    Dwarf_Addr base, start, end;
    Dwarf_Attribute attribute;
    if (unit->packed.die.addr && dwarf_attr(die, DW_AT_ranges, &attribute)) {
        struct packed_ranges packed = packed_ranges_of(&unit->packed, &attribute);
        while (packed_ranges_next(&packed, &start, &end))
            TRY(add_range(info, ranges, start, end, owner));
        info->problems.damaged |= packed.list.failed;
        return NULL;
    }
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
        TRY(add_range(info, ranges, start, end, owner));
    info->problems.damaged |= at < 0;
    return NULL;
}

/* Takes the result of a step to a child or a sibling. */
static bool arrived(struct debug_info *info, int result)
{
    info->problems.damaged |= result < 0;
    return result == 0;
}

static bool next_child(struct debug_info *info, Dwarf_Die *parent, Dwarf_Die *die)
{
    return arrived(info, die->addr ? dwarf_siblingof(die, die) : dwarf_child(parent, die));
}

struct error *debug_index_units(struct debug_info *info)
{
    struct unit unit = {0};
    uint8_t type;
    Dwarf_CU *at = NULL;
    while (
        arrived(info, dwarf_get_units(info->image->dwarf, at, &at, NULL, &type, &unit.die, NULL))) {
        if (errno == ENOMEM) /* libdw would crash on the unit's missing table of abbreviations */
            return error_no_memory();
        info->problems.damaged |= !unit.die.addr || dwarf_tag(&unit.die) == DW_TAG_invalid;
        if (info->problems.damaged)
            return NULL;
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        /* Units may share the copy that the linker kept, which is the first one's. */
        TRY(add_ranges(info, &unit, &info->ranges, &unit.die, NO_ID - 1 - info->units.len));
        TRY(vec_push(&info->units, unit));
    }
    ranges_sort(&info->ranges);
    vec_for_each (range, &info->ranges)
        range->owner = NO_ID - 1 - range->owner;
    return NULL;
}

static struct error *add_function(struct debug_info *info, struct unit *unit, Dwarf_Die *die)
{
    size_t before = unit->ranges.len;
    TRY(add_ranges(info, unit, &unit->ranges, die, unit->functions.len));
    if (unit->ranges.len == before)
        return NULL;
    Dwarf_Die origin = *die;
    uint64_t *address;
    if (die_find_origin(&origin) && origin.addr != die->addr)
        TRY(id_map_item(&info->outlined_of_origin, &info->outlined, (uintptr_t)origin.addr,
                        &address, unit->ranges.at[before].start));
    return vec_push(&unit->functions, (struct subprogram){.die = *die});
}

static bool may_nest_functions(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_inlined_subroutine;
}

/* Most of a unit is types and bodies, and few functions are defined there. So a first search adds
 * those in namespaces, and a second the `nested` rest. */
static struct error *index_functions(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
                                     bool nested, unsigned depth)
{
    bool all = unit->searched == ALL_SEARCHED;
    for (Dwarf_Die die = {0}; next_child(info, parent, &die);) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && nested == all)
            TRY(add_function(info, unit, &die));
        bool is_namespace = tag == DW_TAG_namespace || tag == DW_TAG_module;
        if (depth < MAX_NESTING && (is_namespace || (all && may_nest_functions(tag))))
            TRY(index_functions(info, unit, &die, nested || !is_namespace, depth + 1));
    }
    return NULL;
}

static struct error *index_calls(struct debug_info *info, const struct unit *unit,
                                 struct subprogram *function, Dwarf_Die *parent, uint32_t caller,
                                 unsigned depth)
{
    for (Dwarf_Die die = {0}; next_child(info, parent, &die);) {
        int tag = dwarf_tag(&die);
        uint32_t inner = caller;
        if (tag == DW_TAG_inlined_subroutine) {
            inner = (uint32_t)function->calls.len;
            TRY(add_ranges(info, unit, &function->ranges, &die, inner));
            TRY(vec_push(&function->calls, (struct inlined_call){die, caller}));
        } else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
                   tag != DW_TAG_catch_block) {
            continue;
        }
        if (depth < MAX_NESTING)
            TRY(index_calls(info, unit, function, &die, inner, depth + 1));
    }
    return NULL;
}

/* libdw finds a split unit's file and checks its id, but would wait for ever on a FIFO. */
static struct error *open_unit(struct debug_info *info, struct unit *unit)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_GNU_dwo_name, &attribute));
    if (!name) {
        unit->contents = unit->die;
        return NULL;
    }
    TRY(package_find_unit(&info->package, info->image, &unit->die, &unit->packed));
    unit->contents = unit->packed.die;
    if (unit->contents.addr)
        return NULL;
    const char *root = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", root && name[0] != '/' ? root : "", name);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &unit->contents, NULL, NULL, NULL);
    info->problems.read_dwo |= unit->contents.addr != NULL;
    if (!unit->contents.addr && !info->problems.missing_dwo)
        info->problems.missing_dwo = name;
    return NULL;
}

struct error *debug_find_function(struct debug_info *info, struct unit *unit, uint64_t address,
                                  struct subprogram **function)
{
    *function = NULL;
    if (unit->searched == NOT_SEARCHED)
        TRY(open_unit(info, unit));
    if (!unit->contents.addr)
        unit->searched = ALL_SEARCHED;
    uint32_t at;
    while ((at = ranges_find(&unit->ranges, address)) == NO_ID && unit->searched < ALL_SEARCHED) {
        unit->searched++;
        TRY(index_functions(info, unit, &unit->contents, false, 0));
        ranges_sort(&unit->ranges);
    }
    if (at == NO_ID)
        return NULL;
    struct subprogram *found = *function = &unit->functions.at[at];
    if (!found->indexed) {
        found->indexed = true;
        TRY(index_calls(info, unit, found, &found->die, NO_ID, 0));
        ranges_sort(&found->ranges);
    }
    return NULL;
}

void unit_deinit(struct unit *unit)
{
    vec_for_each (function, &unit->functions) {
        vec_free(&function->calls);
        vec_free(&function->ranges);
    }
    vec_free(&unit->functions);
    vec_free(&unit->ranges);
}
