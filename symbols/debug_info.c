#include "symbols/debug_info.h"

#include "symbols/elf_private.h"

#include <dwarf.h>

enum { MAX_NESTING = 64 };

struct range {
    uint64_t start, end;
    uint32_t owner;
};

typedef VEC(struct range) range_vec;

struct unit {
    Dwarf_Die die;
    bool indexed;
    range_vec ranges; /* of `functions` */
    VEC(Dwarf_Die) functions;
};

struct debug_info {
    VEC(struct unit) units;
    range_vec ranges; /* of `units`; clang writes no .debug_aranges */
};

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->owner, a->owner);
}

static struct error *add_ranges(range_vec *ranges, Dwarf_Die *die, size_t owner)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start > 1 && start < end) /* the linker leaves discarded code at 0 or 1 */
            TRY(vec_push(ranges, (struct range){start, end, (uint32_t)owner}));
    }
    return NULL;
}

static uint32_t find_owner(const range_vec *ranges, uint64_t address)
{
    size_t below = vec_upper_bound(ranges, start, address);
    return below && address < ranges->at[below - 1].end ? ranges->at[below - 1].owner : NO_ID;
}

static struct error *index_units(struct debug_info *info, Dwarf *dwarf)
{
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        TRY(add_ranges(&info->ranges, &unit.die, info->units.len));
        TRY(vec_push(&info->units, unit));
    }
    vec_sort(&info->ranges, compare_ranges);
    return NULL;
}

struct error *debug_info_create(struct elf_file *file, struct debug_info **info)
{
    *info = NULL;
    Dwarf *dwarf = elf_file_has_debug_info(file) ? elf_file_dwarf(file) : NULL;
    if (!dwarf)
        return NULL;
    TRY_ALLOC(*info = calloc(1, sizeof(**info)));
    struct error *error = index_units(*info, dwarf);
    if (error)
        debug_info_destroy(TAKE(*info));
    return error;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    vec_for_each (unit, &info->units) {
        vec_free(&unit->ranges);
        vec_free(&unit->functions);
    }
    vec_free(&info->units);
    vec_free(&info->ranges);
    free(info);
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static struct error *index_functions(struct unit *unit, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return NULL;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram) {
            size_t before = unit->ranges.len;
            TRY(add_ranges(&unit->ranges, &die, unit->functions.len));
            if (unit->ranges.len > before)
                TRY(vec_push(&unit->functions, die));
        }
        if (may_hold_functions(tag))
            TRY(index_functions(unit, &die, nesting + 1));
    } while (dwarf_siblingof(&die, &die) == 0);
    return NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : fallback;
}

static const char *function_name(Dwarf_Die *die)
{
    const char *name = text_attribute(die, DW_AT_linkage_name);
    if (!name)
        name = text_attribute(die, DW_AT_MIPS_linkage_name);
    return name ? name : text_attribute(die, DW_AT_name);
}

/* Finds the next inlined call below `scope` that covers the address. */
static bool find_inlined(Dwarf_Die *scope, uint64_t address, Dwarf_Die *found, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *found = die;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(&die, address, found, nesting + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* Pushes the frames outermost first, each with the place where it calls the next. */
static struct error *add_frames(struct unit *unit, Dwarf_Die scope, uint64_t address,
                                debug_frames *frames)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit->die, &files, NULL);
    TRY(vec_push(frames, (struct debug_frame){.name = function_name(&scope)}));
    while (frames->len < MAX_INLINE_DEPTH && find_inlined(&scope, address, &scope, 0)) {
        struct debug_frame *caller = vec_last(frames);
        Dwarf_Word file = number_attribute(&scope, DW_AT_call_file, UINT64_MAX);
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
        caller->line = (unsigned)number_attribute(&scope, DW_AT_call_line, 0);
        TRY(vec_push(frames, (struct debug_frame){.name = function_name(&scope)}));
    }
    return NULL;
}

struct error *debug_info_lookup(struct debug_info *info, uint64_t address, debug_frames *frames)
{
    frames->len = 0;
    uint32_t owner = find_owner(&info->ranges, address);
    if (owner == NO_ID)
        return NULL;
    struct unit *unit = &info->units.at[owner];
    if (!unit->indexed) {
        unit->indexed = true;
        TRY(index_functions(unit, &unit->die, 0));
        vec_sort(&unit->ranges, compare_ranges);
    }
    uint32_t function = find_owner(&unit->ranges, address);
    if (function == NO_ID)
        TRY(vec_push(frames, (struct debug_frame){0}));
    else
        TRY(add_frames(unit, unit->functions.at[function], address, frames));

    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        vec_last(frames)->file = dwarf_linesrc(line, NULL, NULL);
        vec_last(frames)->line = (unsigned)number;
    }
    for (size_t i = 0, j = frames->len - 1; i < j; i++, j--) {
        struct debug_frame outer = frames->at[i];
        frames->at[i] = frames->at[j];
        frames->at[j] = outer;
    }
    const char *directory = text_attribute(&unit->die, DW_AT_comp_dir);
    vec_for_each (frame, frames)
        frame->directory = directory;
    return NULL;
}
