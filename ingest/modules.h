/* The code that targets have mapped. A file is opened when first seen and held until it is no
 * longer needed, and one module serves every process that maps it. A module becomes an object of
 * the profile when a stack first passes through it. */
#pragma once

#include "ingest/host.h"
#include "symbols/symbolize_options.h"

struct modules;

/* `host` and `warnings` must outlive the table. */
MUST_CHECK struct error *modules_create(const struct host *host, struct warnings *warnings,
                                        struct modules **modules);
void modules_destroy(struct modules *modules);

/* These two stand for every address in the kernel, and for those in no mapping. */
struct unwind_module *modules_kernel(const struct modules *modules);
struct unwind_module *modules_unknown(const struct modules *modules);
enum object_kind modules_kind(struct unwind_module *module);

/* Valid until modules are next released. */
const char *modules_path(const struct modules *modules, struct unwind_module *module);

/* Stands for a language's functions in all processes. Valid until the output changes, once an
 * address of it has been located. */
MUST_CHECK struct error *modules_interpreted(struct modules *modules, const char *path,
                                             struct unwind_module **module);

/* Puts what process `pid` mapped at `time` into its address space. */
MUST_CHECK struct error *modules_map(struct modules *modules, address_space *space, uint32_t pid,
                                     const struct mapping_record *mapped, uint64_t time);
/* The location in the profile of one of a module's addresses. An address of modules_kernel() goes
 * to the kernel module or BPF function that holds it. */
MUST_CHECK struct error *modules_locate(struct modules *modules, struct unwind_module *module,
                                        uint64_t address, uint32_t *location);
/* The module's own object in the profile. */
MUST_CHECK struct error *modules_object(struct modules *modules, struct unwind_module *module,
                                        uint32_t *object);
/* Starts fetching what modules_locate() will read. */
void modules_expect(const struct modules *modules, struct unwind_module *unwind, uint64_t address);

typedef VEC(struct unwind_module *) module_list;

/* Goes on in a new profile, which begins at `start`. Fills `old` with the module of each object of
 * the last one, or NULL. */
MUST_CHECK struct error *modules_set_output(struct modules *modules, struct profile *profile,
                                            uint64_t start, module_list *old);
/* The same, for a profile that is about to be emptied while its file goes on. */
MUST_CHECK struct error *modules_forget_objects(struct modules *modules, module_list *old);
/* Replaces `held` with the files behind the profile's objects, for symbolize(). That may run on
 * another thread: they stay open until modules_release_idle() hears that it is done. */
MUST_CHECK struct error *modules_list_held(const struct modules *modules, held_list *held);

/* Frees what unwinding has learnt of their addresses, and will learn again on need. */
void modules_forget_code(struct modules *modules);
/* Keeps what an address space maps from the next modules_release_idle(). */
void modules_mark_used(const address_space *space);
/* Closes the modules that have not been used since the last call, unless a profile needs their
 * names. `named` is the number of profiles that symbolize() is done with. */
MUST_CHECK struct error *modules_release_idle(struct modules *modules, uint64_t named);
