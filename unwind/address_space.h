/* The executable mappings of one process, sorted and disjoint. */
#pragma once

#include "unwind/rule_cache.h"

/* What the unwinder knows of one program or library. One serves every process that maps it. */
struct unwind_module {
    struct elf_file *file; /* NULL for generated code, and for a file that could not be read */
    struct rule_cache rules;
    struct module_exits *exits;    /* for tail calls; NULL until they are needed */
    const struct runtime *runtime; /* that the file holds; see runtime_of_module() */
    bool runtime_sought;
    void *runtime_data; /* what that has learnt of the file; one block, freed with the module */
};

struct mapping {
    uint64_t start, end;
    uint64_t bias; /* a run-time address less this is the module's address */
    struct unwind_module *module;
};

/* A vector, which only these functions may change, other than to empty it. */
typedef struct {
    struct mapping *at;
    size_t len, cap;
    uint64_t version; /* a hash of what was mapped, so equal in spaces with the same history */
} address_space;

/* The new mapping replaces whatever it overlaps, as mmap does. */
MUST_CHECK struct error *address_space_map(address_space *space, const struct mapping *mapping);
MUST_CHECK struct error *address_space_copy(address_space *space, const address_space *from);

static inline const struct mapping *address_space_find(const address_space *space, uint64_t address)
{
    size_t below = vec_upper_bound(space, start, address);
    return below && address < space->at[below - 1].end ? &space->at[below - 1] : NULL;
}
