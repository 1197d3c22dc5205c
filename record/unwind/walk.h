/* Walking a user stack: a pure function of registers, stack bytes and an address space. */
#pragma once

#include "record/modules.h"
#include "record/space.h"
#include "record/unwind/arch.h"

struct unwound_frame {
    struct module *module;
    uint64_t address; /* the module's; for a caller, the return address minus one */
    bool inferred;
};

struct unwound {
    VEC(struct unwound_frame) frames; /* leaf first */
    enum stack_end end;
};

struct user_state {
    const address_space *space;
    struct registers registers;
    const uint8_t *stack; /* starts at sp */
    size_t stack_size;
};

static inline bool read_stack(const struct user_state *state, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - state->registers.at[host_arch.sp];
    if (offset >= state->stack_size || state->stack_size - offset < sizeof(*word))
        return false;
    memcpy(word, state->stack + offset, sizeof(*word));
    return true;
}

/* Appends the frame of the instruction at a run-time address, and finds its rule. Where the walk
 * ends instead or after it, this sets out->end and a rule of RULE_NONE. */
MUST_CHECK struct error *walk_enter(const struct user_state *state, uint64_t address,
                                    struct unwound *out, struct rule *rule);

/* Appends frames by cached rules alone. If it meets any other rule, it sets `gave_up`. */
MUST_CHECK struct error *walk_fast(const struct user_state *state, struct unwound *out,
                                   bool *gave_up);

/* The same walk with all registers, through libunwind. `*general` starts as NULL. */
struct general_walker;
MUST_CHECK struct error *walk_general(struct general_walker **general,
                                      const struct user_state *state, struct unwound *out);
void general_walker_destroy(struct general_walker *general);
