/* The code that targets have mapped. A file is opened when first seen and held to the end, and one
 * module serves every process that maps it. */
#pragma once

#include "record/decode.h"
#include "record/unwind/rule.h"

struct module {
    struct object object;
    uint64_t device, inode;
    uint32_t id;           /* of the object in the profile; NO_ID until a sample hits it */
    struct elf_file *file; /* may be NULL */
    struct rule_cache rules;
};

struct modules {
    struct profile *profile;
    VEC(struct module *) all;
    struct index index;
    struct module *kernel, *unknown;
};

/* Deinit is safe on a zeroed set, and after init failed. */
MUST_CHECK struct error *modules_init(struct modules *modules, struct profile *profile);
void modules_deinit(struct modules *modules);

/* The module behind a mapping of process `pid`. */
MUST_CHECK struct error *modules_find(struct modules *modules, uint32_t pid,
                                      const struct mapping_record *mapping, struct module **module);
/* What to subtract from a run-time address in the mapping to get the module's address. */
uint64_t module_bias(const struct module *module, const struct mapping_record *mapping);
/* The location in the profile of one of the module's addresses. */
MUST_CHECK struct error *modules_locate(struct modules *modules, struct module *module,
                                        uint64_t address, uint32_t *location);
/* For symbolize_options.held_file, with the modules as its context. */
struct elf_file *modules_held_file(void *context, uint32_t object);
