#include "ingest/modules.h"

#include "unwind/tail_calls/exits.h"

struct module {
    struct unwind_module unwind; /* first, so that either pointer gives the other */
    struct object object;        /* its path is an id in the table's own strings */
    uint64_t device, inode;
    uint32_t id;       /* of the object in the profile; NO_ID until a stack passes through it */
    uint64_t stamp;    /* of generated code's object; 0 until it needs one */
    uint64_t held_for; /* it is needed until this many profiles have been named */
    bool idle;         /* nothing has shown since modules_release_idle() that it is mapped */
    bool unverified;   /* nothing but its path vouches for its file */
};

struct modules {
    const struct host *host;
    struct warnings *warnings;
    struct strings paths;
    VEC(struct module *) all;
    struct index index;
    struct module *kernel, *unknown;

    VEC(struct module *) of_region; /* of the kernel's layout; NULL until one is hit */
    uint64_t layout_version;

    struct profile *profile;
    uint64_t profiles; /* so far, with this one */
    uint64_t stamp;    /* for generated code that needs one now */
    VEC(struct module *) of_object;
};

static struct module *module_of(struct unwind_module *unwind)
{
    return (struct module *)unwind;
}

static void module_destroy(struct module **module)
{
    if (!*module)
        return;
    rule_cache_deinit(&(*module)->unwind.rules);
    free((*module)->unwind.runtime_data);
    exits_destroy((*module)->unwind.exits);
    elf_file_destroy((*module)->unwind.file);
    free(*module);
}

static uint32_t hash_of(const struct module *key)
{
    return hash_pair(pair_key(key->object.path, key->object.pid),
                     key->inode ^ key->object.load_stamp);
}

/* Takes over the key's file. */
static struct error *add_module(struct modules *modules, const struct module *key,
                                struct module **result)
{
    CLEANUP(module_destroy) struct module *module = malloc(sizeof(*module));
    if (!module) {
        elf_file_destroy(key->unwind.file);
        return error_no_memory();
    }
    *module = *key;
    module->id = NO_ID;
    uint32_t at;
    TRY(index_push(&modules->index, &modules->all, hash_of(key), &at, module));
    *result = TAKE(module);
    return NULL;
}

/* Without a build id, a file may have been rewritten in place. */
static bool is_same(const struct module *known, const struct module *key)
{
    const struct object *a = &known->object, *b = &key->object;
    if (a->path != b->path || a->pid != b->pid || a->load_stamp != b->load_stamp ||
        known->device != key->device || known->inode != key->inode)
        return false;
    if (b->file.build_id.size)
        return build_id_matches(&a->file.build_id, &b->file.build_id);
    return !known->unwind.file || !elf_file_changed(known->unwind.file);
}

/* One that has its file is preferred. */
static struct module *find_known(const struct modules *modules, const struct module *key)
{
    struct module *found = NULL;
    uint32_t hash = hash_of(key);
    index_for_each (at, &modules->index, hash) {
        if ((!found || !found->unwind.file) && is_same(modules->all.at[at], key))
            found = modules->all.at[at];
    }
    if (found)
        found->idle = false;
    return found;
}

static struct error *find_without_file(struct modules *modules, struct module key, const char *path,
                                       struct module **module)
{
    TRY(strings_intern(&modules->paths, path, &key.object.path));
    *module = find_known(modules, &key);
    return *module ? NULL : add_module(modules, &key, module);
}

struct error *modules_create(const struct host *host, struct warnings *warnings,
                             struct modules **result)
{
    struct modules *modules = malloc(sizeof(*modules));
    TRY_ALLOC(modules);
    *modules = (struct modules){.host = host, .warnings = warnings};
    struct module kernel = {.object.kind = OBJECT_KERNEL},
                  unknown = {.object.kind = OBJECT_UNKNOWN};
    struct error *error = find_without_file(modules, kernel, "[kernel]", &modules->kernel);
    if (!error)
        error = find_without_file(modules, unknown, "[unknown]", &modules->unknown);
    if (error)
        modules_destroy(TAKE(modules));
    *result = modules;
    return error;
}

void modules_destroy(struct modules *modules)
{
    if (!modules)
        return;
    vec_for_each (module, &modules->all)
        module_destroy(module);
    vec_free(&modules->all);
    index_deinit(&modules->index);
    strings_deinit(&modules->paths);
    vec_free(&modules->of_region);
    vec_free(&modules->of_object);
    free(modules);
}

struct unwind_module *modules_kernel(const struct modules *modules)
{
    return &modules->kernel->unwind;
}

struct unwind_module *modules_unknown(const struct modules *modules)
{
    return &modules->unknown->unwind;
}

enum object_kind modules_kind(struct unwind_module *module)
{
    return module_of(module)->object.kind;
}

const char *modules_path(const struct modules *modules, struct unwind_module *module)
{
    return strings_get(&modules->paths, module_of(module)->object.path);
}

struct error *modules_interpreted(struct modules *modules, const char *path,
                                  struct unwind_module **unwind)
{
    struct module *module, key = {.object.kind = OBJECT_INTERPRETED};
    TRY(find_without_file(modules, key, path, &module));
    *unwind = &module->unwind;
    return NULL;
}

static bool is_anonymous(const char *path)
{
    return strcmp(path, "[vdso]") != 0 &&
           (path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
            starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV"));
}

static struct error *find_anonymous(struct modules *modules, const struct file_request *request,
                                    struct module **module)
{
    const char *path = request->mapping->path;
    struct module key = {.object = {.kind = OBJECT_ANONYMOUS, .pid = request->pid}};
    return find_without_file(modules, key, path[0] == '[' ? path : "[anon]", module);
}

/* Completes the request, and makes the key that its module is found by. */
static struct error *describe(struct modules *modules, struct file_request *request,
                              struct module *key)
{
    const struct mapping_record *mapping = request->mapping;
    const char *path = mapping->path;
    *key = (struct module){.device = mapping->device, .inode = mapping->inode};
    if (path[0] == '[' && mapping->start <= UINT32_MAX)
        path = "[vdso32]";
    else
        request->is_vdso = path[0] == '[';

    TRY(strings_intern_n(&modules->paths, path, mapped_path_length(path), &key->object.path));
    request->path = strings_get(&modules->paths, key->object.path);
    request->build_id = mapping->build_id;
    const struct host *host = modules->host;
    if (!request->build_id.size && host->expected_build_id)
        request->build_id = host->expected_build_id(host->context, request->path);
    key->object.file.build_id = request->build_id;
    return NULL;
}

static struct error *find_mapped(struct modules *modules, struct file_request *request,
                                 struct module **module)
{
    const struct host *host = modules->host;
    if (is_anonymous(request->mapping->path))
        return find_anonymous(modules, request, module);
    struct module key;
    TRY(describe(modules, request, &key));
    *module = find_known(modules, &key);
    if (*module && ((*module)->unwind.file || !host->files_may_appear))
        return NULL;
    if (host->open_file)
        TRY(host->open_file(host->context, request, &key.unwind.file, &key.unverified));
    if (key.unwind.file) {
        key.object.file = elf_file_identity(key.unwind.file);
        key.object.kind = request->is_vdso ? OBJECT_VDSO : OBJECT_ELF;
    } else if (starts_with(request->path, "/memfd:") && !request->build_id.size) {
        return find_anonymous(modules, request, module); /* a JIT's second view */
    } else if (*module) {
        return NULL;
    } else {
        key.object.kind = OBJECT_OFFSETS;
    }
    return add_module(modules, &key, module);
}

/* What to subtract from a run-time address in the mapping to get the module's address. */
static uint64_t bias_of(const struct module *module, const struct mapping_record *mapping)
{
    const struct elf_file *file = module->unwind.file;
    if (file)
        return mapping->start - elf_file_address_of(file, mapping->offset, mapping->size);
    return module->object.kind == OBJECT_ANONYMOUS ? 0 : mapping->start - mapping->offset;
}

struct error *modules_map(struct modules *modules, address_space *space, uint32_t pid,
                          const struct mapping_record *mapped, uint64_t time)
{
    struct module *module;
    TRY(find_mapped(modules, &(struct file_request){.pid = pid, .mapping = mapped, .time = time},
                    &module));
    return address_space_map(space, &(struct mapping){.start = mapped->start,
                                                      .end = mapped->start + mapped->size,
                                                      .bias = bias_of(module, mapped),
                                                      .module = &module->unwind});
}

/* Kernel modules and BPF functions come and go, so each is a module of its own. */
static struct error *find_in_kernel(struct modules *modules, uint64_t address,
                                    struct module **module)
{
    const struct host *host = modules->host;
    const struct kernel_layout *layout;
    if (!host->kernel_layout)
        return NULL;
    TRY(host->kernel_layout(host->context, &layout));
    modules->kernel->object.boot_stamp = layout->boot_stamp;
    size_t below = vec_upper_bound(&layout->regions, start, address);
    if (!below || address >= layout->regions.at[below - 1].end)
        return NULL;
    if (modules->layout_version != layout->version)
        modules->of_region.len = 0;
    modules->layout_version = layout->version;
    TRY(vec_extend(&modules->of_region, below, 0));
    if ((*module = modules->of_region.at[below - 1]))
        return NULL;

    const struct kernel_region *region = &layout->regions.at[below - 1];
    char path[sizeof(region->name) + 2];
    snprintf(path, sizeof(path), "[%s]", region->is_bpf ? "bpf" : region->name);
    struct module key = {.object = {.kind = OBJECT_KERNEL,
                                    .boot_stamp = region->stamp ? layout->boot_stamp : 0,
                                    .load_stamp = region->stamp}};
    TRY(find_without_file(modules, key, path, module));
    modules->of_region.at[below - 1] = *module;
    return NULL;
}

static struct error *add_object(struct modules *modules, struct module *module)
{
    struct object object = module->object;
    const char *path = strings_get(&modules->paths, object.path);
    TRY(profile_intern(modules->profile, path, &object.path));
    if (object.kind == OBJECT_ANONYMOUS)
        object.load_stamp = module->stamp = module->stamp ? module->stamp : modules->stamp;
    TRY(profile_add_object(modules->profile, &object, &module->id));
    TRY(vec_extend(&modules->of_object, module->id + 1, 0));
    modules->of_object.at[module->id] = module;
    module->held_for = modules->profiles;

    if (module->unverified)
        warn_of(modules->warnings, WARNING_UNVERIFIED_FILE,
                "the recording has no build id for %s, and maybe for other files; their names are "
                "right only if they have not changed since",
                path);
    return NULL;
}

struct error *modules_locate(struct modules *modules, struct unwind_module *unwind,
                             uint64_t address, uint32_t *location)
{
    struct module *module = module_of(unwind);
    if (module == modules->kernel)
        TRY(find_in_kernel(modules, address, &module));
    if (module->id == NO_ID)
        TRY(add_object(modules, module));
    return profile_add_location(modules->profile, module->id, address, location);
}

struct error *modules_object(struct modules *modules, struct unwind_module *unwind,
                             uint32_t *object)
{
    struct module *module = module_of(unwind);
    if (module->id == NO_ID)
        TRY(add_object(modules, module));
    *object = module->id;
    return NULL;
}

void modules_expect(const struct modules *modules, struct unwind_module *unwind, uint64_t address)
{
    profile_expect_location(modules->profile, module_of(unwind)->id, address);
}

static struct error *leave_objects(struct modules *modules, module_list *old)
{
    vec_for_each (module, &modules->of_object)
        TRY(vec_push(old, *module ? &(*module)->unwind : NULL));
    vec_for_each (module, &modules->all)
        (*module)->id = NO_ID;
    modules->of_object.len = 0;
    return NULL;
}

struct error *modules_set_output(struct modules *modules, struct profile *profile, uint64_t start,
                                 module_list *old)
{
    vec_for_each (module, &modules->all)
        (*module)->stamp = 0;
    modules->stamp = start;
    modules->profile = profile;
    modules->profiles++;
    return leave_objects(modules, old);
}

/* Code without names keeps its object, so that its addresses are not kept once for each stamp. */
struct error *modules_forget_objects(struct modules *modules, module_list *old)
{
    const struct profile *profile = modules->profile;
    CLEANUP(id_map_deinit) struct id_map named_pids = {0};
    vec_for_each (function, &profile->functions) {
        const struct object *object = &profile->objects.at[function->object];
        if (object->kind == OBJECT_ANONYMOUS)
            TRY(id_map_put(&named_pids, object->pid, 0));
    }
    vec_for_each (module, &modules->all) {
        if (id_map_get(&named_pids, (*module)->object.pid) != NO_ID)
            (*module)->stamp = 0;
    }
    modules->stamp++;
    return leave_objects(modules, old);
}

struct error *modules_list_held(const struct modules *modules, held_list *held)
{
    held->len = 0;
    TRY(vec_extend(held, modules->of_object.len, 0));
    for (size_t object = 0; object < held->len; object++) {
        const struct module *module = modules->of_object.at[object];
        if (module)
            held->at[object] = (struct held){.file = module->unwind.file};
    }
    return NULL;
}

void modules_mark_used(const address_space *space)
{
    vec_for_each (mapping, space)
        module_of(mapping->module)->idle = false;
}

void modules_forget_code(struct modules *modules)
{
    vec_for_each (module, &modules->all) {
        rule_cache_empty(&(*module)->unwind.rules);
        exits_destroy(TAKE((*module)->unwind.exits));
    }
}

/* The paths of those that have gone go too. */
static struct error *index_anew(struct modules *modules)
{
    CLEANUP(strings_deinit) struct strings old = modules->paths;
    modules->paths = (struct strings){0};
    modules->of_region.len = 0;
    index_deinit(&modules->index);
    for (uint32_t at = 0; at < modules->all.len; at++) {
        struct module *module = modules->all.at[at];
        uint32_t *path = &module->object.path;
        TRY(strings_intern(&modules->paths, strings_get(&old, *path), path));
        TRY(index_add(&modules->index, hash_of(module), at));
    }
    return NULL;
}

struct error *modules_release_idle(struct modules *modules, uint64_t named)
{
    modules->kernel->idle = modules->unknown->idle = false;
    size_t kept = 0;
    vec_for_each (module, &modules->all) {
        if ((*module)->idle && (*module)->held_for <= named) {
            module_destroy(module);
        } else {
            (*module)->idle = true;
            modules->all.at[kept++] = *module;
        }
    }
    bool any_gone = kept < modules->all.len;
    modules->all.len = kept;
    return any_gone ? index_anew(modules) : NULL;
}
