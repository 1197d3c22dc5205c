/* What unwinding gives: frames from the leaf outwards, and the reason why they end. */
#pragma once

#include "base/stack.h"
#include "unwind/address_space.h"

struct unwound_frame {
    struct unwind_module *module;
    uint64_t address; /* the module's; for a caller, the return address minus one */
    uint8_t provenance;
    bool in_call;        /* it stands at a call, which led to the next frame inwards */
    bool plainly_called; /* its caller's call shows that there is no tail call to restore */
    uint32_t function;   /* as in struct cached_rule */
};

/* The words that a walk wanted and the copy lacks, whether or not a snapshot had them. */
struct stack_demand {
    uint64_t low, high; /* both 0 if there were none */
    uint64_t sp;        /* the sample's */
    bool switched;      /* a frame pointer led there, from another stack */
};

struct unwound {
    VEC(struct unwound_frame) frames; /* leaf first */
    struct known_callers *callers;    /* if set, they follow `frames`; see call_paths.h */
    enum stack_end end;
    bool reads_late;  /* its names were read from the process afterwards, and may not last */
    bool missed_code; /* one had gone by then, or may have */
    struct stack_demand beyond_copy;
};

/* `calls` is that of the caller's rule, and `module` the caller's. */
static inline void frame_note_call(struct unwound_frame *callee, const struct unwind_module *module,
                                   uint32_t calls)
{
    callee->plainly_called =
        (calls == CALLS_BY_POINTER) |
        ((calls == callee->function) & (calls != CALLS_UNKNOWN) & (callee->module == module));
}

static inline struct unwound_frame frame_at(const struct mapping *mapping, uint64_t address,
                                            bool returned_to, struct rule rule)
{
    bool inside_call = returned_to && !(rule.flags & RULE_EXACT);
    return (struct unwound_frame){.module = mapping->module,
                                  .address = address - mapping->bias - inside_call,
                                  .in_call = inside_call};
}

static inline struct error *rule_at(const struct mapping *mapping, uint64_t address,
                                    bool returned_to, struct rule *rule)
{
    struct unwind_module *module = mapping->module;
    return rule_find(&module->rules, module->file, address - mapping->bias, returned_to, rule);
}
