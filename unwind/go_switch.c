#include "unwind/go_switch.h"

#include "unwind/frame_record.h"

enum { WORD = sizeof(uint64_t) };

/* Whether the slot returns from a switch into the function that owns the record at fp, or into
 * the prologue of one that it has called. `owner` gets an address in that function, or 0. */
static struct error *owner_by_slot(const struct mapping *mapping, const struct stack_memory *memory,
                                   uint64_t slot, uint64_t fp, uint64_t *owner)
{
    struct cached_rule at;
    uint64_t ip;
    *owner = 0;
    TRY(rule_in_slot(mapping, memory, slot, &at, &ip));
    const struct special_range *called = special_range_at(&mapping->module->rules.survey, at.calls);
    if (at.rule.kind != RULE_FROM_SP || !called || called->kind != CFI_GO_SWITCH)
        return NULL;
    if (at.rule.cfa_offset == WORD)
        TRY(rule_in_slot(mapping, memory, slot += WORD, &at, &ip));
    if (at.rule.kind == RULE_FROM_SP && slot + (uint64_t)at.rule.cfa_offset == fp + WORD)
        *owner = ip - 1 - mapping->bias;
    return NULL;
}

/* Earlier calls have left their return addresses here too. If the call that made the record was
 * direct, it names the owner; otherwise only a single fit will do. */
static struct error *search_below(const struct mapping *mapping, const struct stack_memory *memory,
                                  uint64_t fp, uint32_t called, struct go_return *found)
{
    unsigned fits = 0;
    for (uint64_t below = WORD; below <= GO_LARGEST_SWITCHING_FRAME; below += WORD) {
        uint64_t owner;
        struct go_function function;
        TRY(owner_by_slot(mapping, memory, fp - below, fp, &owner));
        const bool named = owner && called > CALLS_BY_POINTER &&
                           cfi_go_function(&mapping->module->rules.cfi, owner, &function);
        if (!owner || (named && (uint32_t)function.start != called))
            continue;
        found->sp = fp - below + WORD;
        fits += stack_peek(memory, fp - below, &found->ip);
        if (named)
            break;
    }
    found->way = fits == 1 ? GO_BELOW_RECORD : GO_UNKNOWN;
    return NULL;
}

struct error *go_find_return(const struct mapping *mapping, uint64_t address, uint64_t fp,
                             const struct stack_memory *memory, struct go_return *found)
{
    const struct special_range *switching =
        special_range_at(&mapping->module->rules.survey, address - mapping->bias);
    struct cached_rule record;
    uint64_t ip;
    *found = (struct go_return){.way = GO_UNKNOWN};
    if (!switching)
        return NULL;
    TRY(rule_in_slot(mapping, memory, fp + WORD, &record, &ip));
    if (record.calls == (uint32_t)switching->start)
        found->way = GO_BY_RECORD;
    else if (record.rule.kind != RULE_FALSE && host_arch.lr == NO_REGISTER)
        TRY(search_below(mapping, memory, fp,
                         record.rule.kind == RULE_ROOT ? CALLS_UNKNOWN : record.calls, found));
    return NULL;
}
