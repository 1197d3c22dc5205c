#include "analysis/pools/spinning.h"

#include "analysis/disassembly/disassemble.h"
#include "analysis/pools/call_sites.h"
#include "base/text.h"
#include "symbols/object_symbols.h"

#include <elf.h>

struct opened {
    bool tried;
    struct object_symbols *code;
};

struct search {
    const struct profile *profile;
    struct symbolize_options symbols;
    struct pool_roles roles;
    VEC(struct opened) objects;
    flag_vec seen;                      /* by stack */
    flag_vec pauses;                    /* likewise */
    flag_vec pool_waiters, mpi_waiters; /* by function */
    bool found;
};

static void search_deinit(struct search *search)
{
    vec_for_each (object, &search->objects) {
        if (object->code)
            object_symbols_destroy(object->code);
    }
    vec_free(&search->objects);
    pool_roles_deinit(&search->roles);
    vec_free(&search->seen);
    vec_free(&search->pauses);
    vec_free(&search->pool_waiters);
    vec_free(&search->mpi_waiters);
}

/* Its two bytes may also end another instruction. */
static bool follows_x86_pause(const struct object_symbols *code, uint64_t address)
{
    enum { RUN_UP = 64, PAUSE_SIZE = 2 };
    const uint8_t *bytes = object_symbols_bytes(code, address - RUN_UP, RUN_UP);
    return bytes && memcmp(bytes + RUN_UP - PAUSE_SIZE, "\xf3\x90", PAUSE_SIZE) == 0 &&
           x86_instruction_starts_at(bytes, RUN_UP, RUN_UP - PAUSE_SIZE);
}

static bool follows_pause(const struct object_symbols *code, uint64_t address)
{
    const uint32_t yield = 0xd503203f, wfe = 0xd503205f;
    if (object_symbols_machine(code) == EM_X86_64)
        return follows_x86_pause(code, address);
    const uint8_t *before = object_symbols_bytes(code, address - sizeof(yield), sizeof(yield));
    return object_symbols_machine(code) == EM_AARCH64 && before &&
           (memcmp(before, &yield, sizeof(yield)) == 0 || memcmp(before, &wfe, sizeof(wfe)) == 0);
}

/* NULL if the file is gone or has changed. */
static struct error *code_of(struct search *search, uint32_t object,
                             const struct object_symbols **code)
{
    struct opened *opened = &search->objects.at[object];
    if (!opened->tried && search->profile->objects.at[object].kind == OBJECT_ELF) {
        struct error *error =
            object_symbols_open(search->profile, object, &search->symbols, NULL, &opened->code);
        if (error && error->code == ERROR_NO_MEMORY)
            return error;
        error_destroy(error);
    }
    opened->tried = true;
    *code = opened->code;
    return NULL;
}

static enum pool_role role_at(const struct search *search, uint32_t stack)
{
    return pool_role_at(&search->roles, search->profile, stack);
}

static const char *name_at(const struct profile *profile, uint32_t stack)
{
    return profile_string(profile, profile->functions.at[stack_function(profile, stack)].name);
}

/* In some builds, their loops have only nops. */
static bool is_openblas_wait(const struct search *search, uint32_t stack)
{
    const char *name = name_at(search->profile, stack);
    return role_at(search, stack) == ROLE_OPENBLAS &&
           (strcmp(name, "inner_thread") == 0 || strcmp(name, "exec_blas_async_wait") == 0);
}

static bool is_mpi_wait(const char *name)
{
    static const char *const calls[] = {"All",    "Barrier", "Bcast", "Gather", "Probe", "Recv",
                                        "Reduce", "Scatter", "Send",  "Ssend",  "Test",  "Wait"};
    name += *name == 'P';
    for (size_t i = 0; starts_with(name, "MPI_") && i < ARRAY_SIZE(calls); i++) {
        if (starts_with(name + strlen("MPI_"), calls[i]))
            return !starts_with(name, "MPI_Alloc");
    }
    return false;
}

/* Under such a call: whether the frame moves data, or is the program's own operator. */
static bool is_work_in_mpi(const struct profile *profile, uint32_t stack)
{
    static const char *const parts[] = {"memcpy",    "memmove",    "copy", "pack",
                                        "convertor", "process_vm", "_op_", "[libc."};
    const uint32_t object = stack_object(profile, stack);
    const char *file = profile_object_name(profile, object), *name = name_at(profile, stack);
    if (profile->objects.at[object].kind != OBJECT_ELF)
        return false;
    bool is_work = !strstr(file, ".so");
    for (size_t i = 0; !is_work && i < ARRAY_SIZE(parts); i++)
        is_work = strstr(name, parts[i]);
    return is_work;
}

static bool yields(const struct profile *profile, uint32_t stack)
{
    const char *name = name_at(profile, stack);
    return strcmp(name + strspn(name, "_"), "sched_yield") == 0 ||
           strcmp(name, "__GI_sched_yield") == 0;
}

static struct error *look_at(struct search *search, uint32_t leaf)
{
    const struct profile *profile = search->profile;
    uint32_t at = leaf;
    while (at >= STACK_ROOTS &&
           profile->objects.at[stack_object(profile, at)].kind == OBJECT_KERNEL)
        at = profile->stacks.at[at].parent;
    if (at < STACK_ROOTS)
        return NULL;
    const struct location *location = &profile->locations.at[profile->stacks.at[at].location];
    const struct object_symbols *code;
    TRY(code_of(search, location->object, &code));
    if (!(code && follows_pause(code, location->address)) && !yields(profile, at) &&
        !is_openblas_wait(search, at))
        return NULL;
    search->found = search->pauses.at[leaf] = true;
    while (at >= STACK_ROOTS && role_at(search, at) == ROLE_SYSTEM)
        at = profile->stacks.at[at].parent;
    if (at >= STACK_ROOTS && role_is_pool(role_at(search, at)))
        search->pool_waiters.at[stack_function(profile, at)] = true;
    return NULL;
}

/* A wait goes on in what it calls, unless that is the pool's work. */
static struct error *mark_stacks(const struct search *search, struct spinning *spinning)
{
    const struct profile *profile = search->profile;
    TRY(vec_extend(&spinning->of_stack, profile->stacks.len, 0));
    CLEANUP(call_sites_deinit) struct call_sites sites = {0};
    TRY(call_sites_init(&sites, profile, &search->roles));
    uint8_t *flags = spinning->of_stack.at;
    for (uint32_t id = STACK_ROOTS; id < profile->stacks.len; id++) {
        const enum pool_role role = role_at(search, id);
        const bool is_part = role != ROLE_OTHER && !call_sites_may_be_body(&sites, id);
        flags[id] = flags[profile->stacks.at[id].parent] & (is_part ? 0xff : ~STACK_SPINS);
        flags[id] |= role_is_pool(role) ? STACK_IN_POOL : 0;
        if (flags[id] & STACK_IN_MPI && is_work_in_mpi(profile, id))
            flags[id] &= STACK_IN_POOL;
        flags[id] |= search->mpi_waiters.at[stack_function(profile, id)] ? STACK_IN_MPI : 0;
        if (search->pool_waiters.at[stack_function(profile, id)] || flags[id] & STACK_IN_MPI)
            flags[id] |= STACK_SPINS;
    }
    for (uint32_t id = STACK_ROOTS; id < profile->stacks.len; id++)
        flags[id] |= search->pauses.at[id] || call_sites_is_idle(&sites, id) ? STACK_SPINS : 0;
    return NULL;
}

struct error *spinning_find(const struct profile *profile, const sample_vec *samples,
                            const struct symbolize_options *symbols, struct spinning *spinning)
{
    CLEANUP(search_deinit) struct search search = {.profile = profile, .symbols = *symbols};
    search.symbols.depth = DEBUG_NONE;
    TRY(pool_roles_update(&search.roles, profile));
    TRY(vec_extend(&search.objects, profile->objects.len, 0));
    TRY(vec_extend(&search.seen, profile->stacks.len, 0));
    TRY(vec_extend(&search.pauses, profile->stacks.len, 0));
    TRY(vec_extend(&search.pool_waiters, profile->functions.len, 0));
    vec_for_each (function, &profile->functions) {
        TRY(vec_push(&search.mpi_waiters, is_mpi_wait(profile_string(profile, function->name))));
        search.found |= *vec_last(&search.mpi_waiters);
    }
    vec_for_each (sample, samples) {
        if (!search.seen.at[sample->stack])
            TRY(look_at(&search, sample->stack));
        search.seen.at[sample->stack] = true;
    }
    return search.found || search.roles.has_pool ? mark_stacks(&search, spinning) : NULL;
}
