#include "symbols/dwarf/qualified_name.h"

#include <dwarf.h>

enum { MAX_LINKS = 16, MAX_SCOPES = 64 };

/* libdw looks for the target of DWARF 5's form in the wrong file, but not for that of GNU's. */
static bool target_of(Dwarf_Attribute *link, Dwarf_Die *target)
{
    if (link->form == DW_FORM_ref_sup4)
        link->form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(link, target);
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found)
{
    Dwarf_Die at = *die;
    for (unsigned links = 0; !dwarf_attr(&at, attribute, found); links++) {
        Dwarf_Attribute link;
        if (links == MAX_LINKS ||
            !(dwarf_attr(&at, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&at, DW_AT_specification, &link)) ||
            !target_of(&link, &at))
            return NULL;
    }
    return found;
}

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(die_attribute(die, attribute, &found));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback)
{
    Dwarf_Attribute found;
    Dwarf_Word value;
    return dwarf_formudata(die_attribute(die, attribute, &found), &value) == 0 ? value : fallback;
}

static bool follow(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute link;
    for (unsigned links = 0; dwarf_attr(die, attribute, &link); links++) {
        Dwarf_Die target;
        if (links == MAX_LINKS || !target_of(&link, &target))
            return false;
        *die = target;
    }
    return true;
}

bool die_find_origin(Dwarf_Die *die)
{
    return follow(die, DW_AT_abstract_origin);
}

static struct error *children_of(struct scope_index *scopes, Dwarf_Die *scope, die_vec **children)
{
    TRY(id_map_item(&scopes->of_scope, &scopes->children, (uintptr_t)scope->addr, children,
                    (die_vec){0}));
    Dwarf_Die die;
    if ((*children)->len || dwarf_child(scope, &die) != 0)
        return NULL;
    do {
        if (dwarf_haschildren(&die) > 0)
            TRY(vec_push(*children, die));
    } while (dwarf_siblingof(&die, &die) == 0);
    return NULL;
}

/* Whether `die` lies before the next sibling of `scope`, given that it lies after `scope`. */
static bool reaches(Dwarf_Die *scope, const Dwarf_Die *die)
{
    Dwarf_Die next;
    return dwarf_siblingof(scope, &next) != 0 || next.addr > die->addr;
}

struct error *die_find_parent(struct scope_index *scopes, Dwarf_Die *die, Dwarf_Die *parent)
{
    *parent = (Dwarf_Die){0};
    Dwarf_Die scope;
    if (!dwarf_diecu(die, &scope, NULL, NULL))
        return NULL;
    for (unsigned depth = 0; depth < MAX_SCOPES; depth++) {
        die_vec *children;
        TRY(children_of(scopes, &scope, &children));
        size_t below = vec_upper_bound(children, addr, die->addr);
        if (!below || children->at[below - 1].addr == die->addr ||
            (dwarf_haschildren(die) <= 0 && !reaches(&children->at[below - 1], die)))
            break;
        scope = children->at[below - 1];
        if (dwarf_tag(&scope) != DW_TAG_lexical_block)
            *parent = scope;
    }
    return NULL;
}

/* `member` is the one on the way to the function. */
static void add_unnamed(Dwarf_Die *scope, Dwarf_Die *member, struct buffer *out)
{
    const char *name = die_text(member, DW_AT_name);
    unsigned line =
        (unsigned)die_number(scope, DW_AT_decl_line, die_number(member, DW_AT_decl_line, 0));
    if (dwarf_tag(scope) == DW_TAG_namespace)
        buffer_add_text(out, "(anonymous namespace)");
    else if (!name || (!starts_with(name, "operator()") && !strstr(name, "<lambda")))
        buffer_add_text(out, "{unnamed type}");
    else if (line)
        buffer_printf(out, "{lambda:%u}", line);
    else
        buffer_add_text(out, "{lambda}");
}

struct error *qualified_name_append(struct scope_index *scopes, Dwarf_Die *function,
                                    const char *joint, struct buffer *out)
{
    Dwarf_Die chain[MAX_SCOPES], die = *function;
    size_t count = 0;
    while (die.addr && count < MAX_SCOPES) {
        /* A definition may stand outside the scope that declares it. */
        follow(&die, DW_AT_abstract_origin);
        follow(&die, DW_AT_signature);
        follow(&die, DW_AT_specification);
        chain[count] = die;
        TRY(die_find_parent(scopes, &chain[count++], &die));
    }
    for (const char *before = "::"; count--; before = joint) {
        const char *name = die_text(&chain[count], DW_AT_name);
        buffer_add_text(out, before);
        if (name)
            buffer_add_text(out, name);
        else if (count)
            add_unnamed(&chain[count], &chain[count - 1], out);
    }
    return buffer_check(out);
}

void scope_index_deinit(struct scope_index *scopes)
{
    vec_for_each (children, &scopes->children)
        vec_free(children);
    vec_free(&scopes->children);
    id_map_deinit(&scopes->of_scope);
}
