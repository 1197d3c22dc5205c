#include "record/unwind/walk.h"

struct error *walk_enter(const struct user_state *state, uint64_t address, struct unwound *out,
                         struct rule *rule)
{
    const struct mapping *mapping = space_find(state->space, address);
    rule->kind = RULE_NONE;
    if (!mapping || out->frames.len >= MAX_STACK_DEPTH) {
        out->end = mapping ? STACK_CUT_DEPTH : STACK_CUT_NO_MAPPING;
        return NULL;
    }
    struct module *module = mapping->module;
    address -= mapping->bias;
    TRY(vec_push(&out->frames, (struct unwound_frame){module, address, false}));
    TRY(rule_find(&module->rules, module->file, address, rule));
    out->end = rule->kind == RULE_ROOT ? STACK_WHOLE : STACK_CUT_NO_TABLE;
    if (rule->kind == RULE_ROOT)
        rule->kind = RULE_NONE;
    return NULL;
}

struct frame_registers {
    uint64_t ip, sp, fp, lr;
};

/* Moves to the caller, or stores why it cannot. */
static bool step(const struct user_state *state, struct rule rule, struct frame_registers *now,
                 enum stack_end *end)
{
    uint64_t cfa = (rule.kind == RULE_FROM_SP ? now->sp : now->fp) + (uint64_t)rule.cfa_offset;
    *end = STACK_CUT_BAD_FRAME;
    if (rule.return_offset ? cfa <= now->sp : cfa < now->sp || !now->lr)
        return false;

    *end = STACK_CUT_COPY;
    now->ip = now->lr;
    if (rule.return_offset && !read_stack(state, cfa + (uint64_t)rule.return_offset, &now->ip))
        return false;
    /* In an epilogue the table may still place fp below sp, when it has been restored already. */
    uint64_t fp_slot = cfa + (uint64_t)rule.fp_offset;
    if (rule.fp_offset && fp_slot >= now->sp && !read_stack(state, fp_slot, &now->fp))
        return false;
    now->ip &= host_arch.address_mask;
    now->sp = cfa;
    now->lr = 0;
    return true;
}

struct error *walk_fast(const struct user_state *state, struct unwound *out, bool *gave_up)
{
    const uint64_t *registers = state->registers.at;
    struct frame_registers now = {registers[host_arch.ip], registers[host_arch.sp],
                                  registers[host_arch.fp], registers[host_arch.lr]};
    for (uint64_t address = now.ip;; address = now.ip - 1) {
        struct rule rule;
        TRY(walk_enter(state, address, out, &rule));
        *gave_up = rule.kind == RULE_GENERAL || rule.kind == RULE_SIGNAL;
        if (*gave_up || rule.kind == RULE_NONE || !step(state, rule, &now, &out->end))
            return NULL;
    }
}
