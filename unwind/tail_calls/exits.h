/* The ways in which a module's functions can be left without a return. Each function is read once,
 * when a search for tail calls first comes to it. */
#pragma once

#include "symbols/elf/linkage.h"
#include "unwind/address_space.h"
#include "unwind/arch/branches.h"

/* A call or a jump. With neither a name nor an address, it may lead anywhere. */
struct exit {
    struct slot_target target;
    uint64_t from; /* an address in the instruction, or 0 if it is not in the function proper */
};

/* The code that a call or a jump enters. */
struct entered {
    bool is_function;   /* otherwise a linker's stub, or code without unwind tables: no frame */
    bool goes_anywhere; /* by one of its exits */
    code_ranges parts;  /* the function, then its cold parts and any code that it shares */
    VEC(struct exit) exits;
};

/* Where a name that the module calls has led, if it had just one definition. */
struct resolved_name {
    const char *name;
    uint64_t space; /* its version */
    struct unwind_module *module;
    uint64_t address;
};

struct module_exits {
    struct function_bounds bounds;
    struct linkage linkage;
    VEC(struct entered) entered;
    struct id_map entered_at;
    struct resolved_name *resolved; /* a cache for search.c; NULL until it is needed */
};

/* Makes `module->exits` if need be. It stays NULL if the module has no code that can be read. */
MUST_CHECK struct error *exits_prepare(struct unwind_module *module);
void exits_destroy(struct module_exits *exits);

/* These take a module that has its `exits`. */

MUST_CHECK struct error *exits_of_call(struct unwind_module *module, uint64_t return_address,
                                       struct exit *call);
/* The vectors in `entered` remain the module's. */
MUST_CHECK struct error *exits_of_code(struct unwind_module *module, uint64_t address,
                                       struct entered *entered);

static inline bool exit_goes_anywhere(const struct exit *exit)
{
    return !exit->target.name && !exit->target.address;
}

static inline bool entered_holds(const struct entered *entered, uint64_t address)
{
    vec_for_each (part, &entered->parts) {
        if (address >= part->start && address < part->end)
            return true;
    }
    return false;
}
