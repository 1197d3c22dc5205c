/* Walking a user stack: a pure function of registers, stack memory and an address space. */
#pragma once

#include "ingest/modules.h"
#include "unwind/address_space.h"
#include "unwind/arch/arch.h"
#include "unwind/memory.h"

struct unwound_frame {
    struct module *module;
    uint64_t address; /* the module's; for a caller, the return address minus one */
    bool inferred;
};

struct unwound {
    VEC(struct unwound_frame) frames; /* leaf first */
    enum stack_end end;
    bool left_copy;      /* the walk needed more of the stack than was copied */
    size_t first_live;   /* the first frame that came from the live stack, or 0 */
    uint64_t stack_used; /* bytes of the copy that the walk went through */
    uint64_t top;        /* the outermost frame's sp */
};

/* The user part of the kernel's walk along frame pointers: the instruction, then its callers. */
struct fp_chain {
    const void *words;
    size_t length;
};

struct user_state {
    const address_space *space;
    struct registers registers;
    const uint8_t *stack; /* starts at sp */
    size_t stack_size;
    const struct stack_reader *reader; /* for the rest of the stack; may be NULL */
    struct fp_chain chain;             /* may be empty */
};

/* What walks keep between them. Zeroed, it is ready. */
struct walker {
    struct libunwind_walker *libunwind;
    bool only_libunwind; /* libunwind takes every step that it can, as a check on the fast path */
};

void walker_deinit(struct walker *walker);

/* Appends the frames, of which there are none if the instruction is in no mapping, and says why
 * they end. */
MUST_CHECK struct error *walk_stack(struct walker *walker, const struct user_state *state,
                                    struct unwound *out);

/* Appends the frames of a chain that came without registers, all as they were recorded. */
MUST_CHECK struct error *walk_recorded_chain(const address_space *space, struct fp_chain chain,
                                             struct unwound *out);
/* Appends the callers in a chain, as far as each has a frame pointer to find the next by. */
MUST_CHECK struct error *walk_chain_callers(const address_space *space, struct fp_chain chain,
                                            struct unwound *out);

static inline struct unwound_frame frame_at(const struct mapping *mapping, uint64_t address,
                                            bool returned_to, struct rule rule)
{
    bool inside_call = returned_to && !(rule.flags & RULE_EXACT);
    return (struct unwound_frame){mapping->module, address - mapping->bias - inside_call};
}

static inline struct error *rule_at(const struct mapping *mapping, uint64_t address,
                                    bool returned_to, struct rule *rule)
{
    struct module *module = mapping->module;
    return rule_find(&module->rules, module->file, address - mapping->bias, returned_to, rule);
}
