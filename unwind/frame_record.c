#include "unwind/frame_record.h"

enum { WORD = sizeof(uint64_t), MOST_SEARCHED = 4096 };

struct error *rule_in_slot(const struct mapping *mapping, const struct stack_memory *memory,
                           uint64_t slot, struct cached_rule *rule, uint64_t *ip)
{
    *rule = (struct cached_rule){.rule.kind = RULE_FALSE};
    if (!stack_peek(memory, slot, ip))
        return NULL;
    *ip &= host_arch.address_mask;
    if (*ip - 1 - mapping->start >= mapping->end - mapping->start)
        return NULL;
    const struct cached_rule *found;
    TRY(rule_look_up(&mapping->module->rules, mapping->module->file,
                     rule_key(*ip - mapping->bias, true), &found));
    *rule = *found;
    return NULL;
}

/* As rule_in_slot(), for any mapping of a file, which `mapping` gets. */
static struct error *rule_in_any_file(const address_space *space, const struct stack_memory *memory,
                                      uint64_t slot, struct cached_rule *rule,
                                      const struct mapping **mapping)
{
    uint64_t ip;
    *rule = (struct cached_rule){.rule.kind = RULE_FALSE};
    *mapping = stack_peek(memory, slot, &ip)
                   ? address_space_find(space, (ip & host_arch.address_mask) - 1)
                   : NULL;
    return *mapping && (*mapping)->module->file ? rule_in_slot(*mapping, memory, slot, rule, &ip)
                                                : NULL;
}

struct error *record_is_a_callers(const address_space *space, const struct mapping *present,
                                  const struct stack_memory *memory, uint64_t sp, uint64_t fp,
                                  bool *is_callers)
{
    struct cached_rule rule, record;
    const struct mapping *mapping;
    uint64_t ip;
    *is_callers = false;
    /* Generated code leaves slots of its frames unwritten, so there the top one may be stale. */
    if (present->module->file && sp < fp && host_arch.lr == NO_REGISTER) {
        TRY(rule_in_any_file(space, memory, sp, &rule, &mapping));
        *is_callers = rule_keeps_record(rule.rule);
    }
    /* A direct call names the function that made the record. */
    TRY(rule_in_any_file(space, memory, fp + WORD, &record, &mapping));
    for (uint64_t slot = sp;
         record.calls > CALLS_BY_POINTER && !*is_callers && slot < MIN(fp, sp + MOST_SEARCHED);
         slot += WORD) {
        TRY(rule_in_slot(mapping, memory, slot, &rule, &ip));
        *is_callers = rule.function == record.calls && rule_keeps_record(rule.rule);
    }
    return NULL;
}

bool stack_points_into(const struct mapping *mapping, const struct stack_memory *memory,
                       uint64_t sp, uint64_t fp)
{
    for (uint64_t slot = sp, word; slot < fp; slot += WORD) {
        if (slot >= sp + MOST_SEARCHED || !stack_peek(memory, slot, &word) ||
            word - mapping->start < mapping->end - mapping->start)
            return true;
    }
    return false;
}
