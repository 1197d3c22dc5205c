#include "symbols/dwarf/inlined_copies.h"

#include <dwarf.h>

#include "symbols/dwarf/dwarf_image.h"

struct search {
    uint64_t address;
    enum inlining inlining;
};

/* A function that was inlined anywhere in its unit has an abstract description, to which the copy
 * that stands alone refers. One that is defined in a header may be inlined only in other units. */
static int judge(Dwarf_Die *function, void *context)
{
    struct search *search = context;
    Dwarf_Die unit;
    if (dwarf_haspc(function, search->address) != 1)
        return DWARF_CB_OK;
    const char *file = dwarf_decl_file(function);
    const char *main_file = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    Dwarf_Word inlined = DW_INL_not_inlined;
    bool has_origin =
        dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin);
    if (has_origin)
        dwarf_formudata(dwarf_attr_integrate(&origin, DW_AT_inline, &attribute), &inlined);
    if (inlined == DW_INL_inlined || inlined == DW_INL_declared_inlined)
        search->inlining = INLINING_SOME;
    else if (!has_origin && file && main_file && strcmp(base_name(file), base_name(main_file)) == 0)
        search->inlining = INLINING_NONE;
    return DWARF_CB_ABORT;
}

struct error *find_inlined_copies(const struct elf_file *file, uint64_t address,
                                  enum inlining *inlining)
{
    struct search search = {.address = address, .inlining = INLINING_UNKNOWN};
    struct dwarf_image *image;
    TRY(dwarf_image_create(file, DWARF_FOR_NAMING, &image));
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         image && dwarf_get_units(image->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (dwarf_haspc(&unit, address) == 1) {
            dwarf_getfuncs(&unit, judge, &search, 0);
            break;
        }
    }
    if (image)
        dwarf_image_destroy(image);
    *inlining = search.inlining;
    return NULL;
}
