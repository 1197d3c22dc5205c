/* The code that targets have mapped. A file is opened when first seen and held until it is no
 * longer needed, and one module serves every process that maps it. */
#pragma once

#include "ingest/record.h"
#include "symbols/kernel/kernel.h"
#include "symbols/symbolize.h"
#include "unwind/rule_cache.h"

struct module {
    struct object object; /* its path is an id in the set's own strings */
    uint64_t device, inode;
    uint32_t id;           /* of the object in the profile; NO_ID until a sample hits it */
    struct elf_file *file; /* may be NULL */
    struct rule_cache rules;
    struct jit_source jit;
    uint64_t first_mapped;
    uint64_t held_for; /* it is needed until this many profiles have been named */
    bool idle;         /* nothing has shown since modules_release_idle() that it is mapped */
    bool unverified;   /* a replay had no build id for its file */
};

/* A kernel module or a BPF function. */
struct kernel_part {
    uint64_t start, end;
    struct module *module;
};

struct modules {
    struct profile *profile;
    struct strings paths;
    VEC(struct module *) all;
    struct index index;
    struct module *kernel, *unknown;
    /* The time of the record in hand, if the caller sets it. A live file that has no build id and
     * was written later is not the one that was mapped. */
    uint64_t time;

    VEC(struct kernel_part) kernel_parts; /* sorted */
    uint64_t kernel_listed;               /* when, on the monotonic clock */
    VEC(struct module *) by_object;
    uint64_t switches; /* of profile */

    bool replaying;
    uint64_t
        written; /* when the replayed file was, if the caller sets it; a later file is refused */
    struct symbolize_options search;
    const struct notes *notes;
    VEC(struct object) expected;
    struct id_map expected_by_path;
    bool told_of_unverified;
};

/* Deinit is safe on a zeroed set, and after init failed. */
MUST_CHECK struct error *modules_init(struct modules *modules, struct profile *profile);
void modules_deinit(struct modules *modules);

/* The module behind a mapping of process `pid`. */
MUST_CHECK struct error *modules_find(struct modules *modules, uint32_t pid,
                                      const struct mapping_record *mapping, struct module **module);
/* What to subtract from a run-time address in the mapping to get the module's address. */
uint64_t module_bias(const struct module *module, const struct mapping_record *mapping);
/* The location in the profile of one of the module's addresses. An address of `modules->kernel`
 * goes to the kernel module or BPF program that holds it. */
MUST_CHECK struct error *modules_locate(struct modules *modules, struct module *module,
                                        uint64_t address, uint32_t *location);
/* For symbolize_options.held_file, with the modules as its context. */
struct held modules_held_file(void *context, uint32_t object);

/* Goes on in a fresh profile, and hands over what is held for the old one's objects, for
 * symbolize() with held_in_list. That may run on another thread. */
MUST_CHECK struct error *modules_switch_profile(struct modules *modules, struct profile *fresh,
                                                held_list *old);

/* Destroys the modules that have stayed `idle` since the last call, unless a profile needs their
 * names, and sets `idle` in the rest. The caller clears it in those that a process maps. `named` is
 * the number of earlier profiles that symbolize() is done with. Not for a replay. */
MUST_CHECK struct error *modules_release_idle(struct modules *modules, uint64_t named);

/* For records that come from a file; call it before the first. Nothing is then taken from /proc,
 * and a file is used only if its build id matches, or with a note if none was recorded. `symfs` and
 * `notes` may be NULL, and must outlive the set. */
void modules_replay(struct modules *modules, const char *symfs, const struct notes *notes);
/* The build id that the file's header gives for a path, "[vdso]" or "[kernel.kallsyms]". */
MUST_CHECK struct error *modules_expect(struct modules *modules, const char *path,
                                        const struct build_id *build_id);
/* A replayed mapping of the kernel ("[kernel.kallsyms]_text") or of one of its modules. It gets
 * names only if the running kernel has the same build at the same address. */
MUST_CHECK struct error *modules_map_kernel(struct modules *modules,
                                            const struct mapping_record *mapping);
