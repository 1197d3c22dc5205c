#include "unwind/tail_calls/exits.h"

enum { MOST_PARTS = 16 };

struct error *exits_prepare(struct unwind_module *module)
{
    if (module->exits || !module->file || elf_file_machine(module->file) != host_arch.machine)
        return NULL;
    TRY_ALLOC(module->exits = calloc(1, sizeof(*module->exits)));
    linkage_init(&module->exits->linkage, module->file);
    TRY(function_bounds_init(&module->exits->bounds, module->file));
    module->exits->bounds.finder = &module->rules.cfi.finder;
    return NULL;
}

static void entered_deinit(struct entered *entered)
{
    vec_free(&entered->parts);
    vec_free(&entered->exits);
}

void exits_destroy(struct module_exits *exits)
{
    if (!exits)
        return;
    vec_for_each (entered, &exits->entered)
        entered_deinit(entered);
    vec_free(&exits->entered);
    id_map_deinit(&exits->entered_at);
    free(exits->resolved);
    linkage_deinit(&exits->linkage);
    function_bounds_deinit(&exits->bounds);
    free(exits);
}

static struct error *exit_of(struct module_exits *exits, struct branch branch, struct exit *exit)
{
    *exit = (struct exit){.from = branch.last_byte};
    if (branch.kind == BRANCH_DIRECT)
        exit->target.address = branch.target;
    return branch.kind == BRANCH_BY_SLOT
               ? linkage_slot_target(&exits->linkage, branch.target, &exit->target)
               : NULL;
}

struct error *exits_of_call(struct unwind_module *module, uint64_t return_address,
                            struct exit *call)
{
    return exit_of(module->exits, arch_call_before(&module->exits->bounds, return_address), call);
}

static struct error *add_exit(struct module_exits *exits, struct entered *entered,
                              struct branch branch)
{
    struct exit exit;
    TRY(exit_of(exits, branch, &exit));
    entered->goes_anywhere |= exit_goes_anywhere(&exit);
    return vec_push(&entered->exits, exit);
}

/* A tail call goes to the start of a function, with nothing on the stack but the return address.
 * Any other jump stays within the frame, and `part` gets the code that it leads to. */
static struct error *find_part(struct unwind_module *module, uint64_t target,
                               struct code_range *part, bool *is_part)
{
    *is_part = !linkage_is_stub(&module->exits->linkage, target) &&
               function_bounds_find(&module->exits->bounds, target, part);
    if (!*is_part || part->start != target)
        return NULL;
    struct rule rule;
    TRY(rule_find(&module->rules, module->file, target, false, &rule));
    *is_part = rule.kind != RULE_FROM_SP || rule.cfa_offset != rule_at_entry().cfa_offset;
    return NULL;
}

static struct error *add_jump(struct unwind_module *module, struct entered *entered,
                              struct branch jump)
{
    struct code_range part;
    bool is_part = false;
    if (jump.kind == BRANCH_DIRECT && entered_holds(entered, jump.target))
        return NULL;
    if (jump.kind == BRANCH_DIRECT)
        TRY(find_part(module, jump.target, &part, &is_part));
    if (is_part && entered->parts.len < MOST_PARTS)
        return vec_push(&entered->parts, part);
    return add_exit(module->exits, entered,
                    is_part ? (struct branch){.kind = BRANCH_ANYWHERE} : jump);
}

static struct error *read_function(struct unwind_module *module, struct code_range function,
                                   struct entered *entered)
{
    AUTO_VEC branch_vec jumps = {0};
    entered->is_function = true;
    TRY(vec_push(&entered->parts, function));
    for (size_t part = 0; part < entered->parts.len; part++) {
        jumps.len = 0;
        TRY(arch_find_jumps(module->file, entered->parts.at[part], &jumps));
        vec_for_each (jump, &jumps) {
            jump->last_byte = part ? 0 : jump->last_byte;
            TRY(add_jump(module, entered, *jump));
        }
    }
    return NULL;
}

static struct error *read_code(struct unwind_module *module, uint64_t address,
                               struct entered *entered)
{
    struct module_exits *exits = module->exits;
    struct code_range function;
    struct branch jump = {.kind = BRANCH_ANYWHERE};
    if (linkage_is_stub(&exits->linkage, address))
        jump = (struct branch){.kind = BRANCH_BY_SLOT,
                               .target = plt_slot_of_stub(module->file, address)};
    else if (!function_bounds_find(&exits->bounds, address, &function))
        jump = arch_veneer_jump(module->file, address);
    else if (function.start == address)
        return read_function(module, function, entered);
    return add_exit(exits, entered, jump);
}

struct error *exits_of_code(struct unwind_module *module, uint64_t address, struct entered *entered)
{
    struct module_exits *exits = module->exits;
    size_t known = exits->entered.len;
    struct entered *found;
    TRY(id_map_item(&exits->entered_at, &exits->entered, address, &found, (struct entered){0}));
    if (exits->entered.len > known)
        TRY(read_code(module, address, found));
    *entered = *found;
    return NULL;
}
