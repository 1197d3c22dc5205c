#include "ingest/modules_private.h"

#define DELETED " (deleted)"

static void module_destroy(struct module **module)
{
    if (!*module)
        return;
    rule_cache_deinit(&(*module)->rules);
    elf_file_destroy((*module)->file);
    jit_source_deinit(&(*module)->jit);
    free(*module);
}

static uint32_t hash_of(const struct module *key)
{
    return hash_pair(pair_key(key->object.path, key->object.pid), key->inode);
}

/* Takes over key->file. */
static struct error *add_module(struct modules *modules, const struct module *key,
                                struct module **result)
{
    CLEANUP(module_destroy) struct module *module = malloc(sizeof(*module));
    if (!module) {
        elf_file_destroy(key->file);
        return error_no_memory();
    }
    *module = *key;
    module->id = NO_ID;
    module->first_mapped = modules->time;
    uint32_t at;
    TRY(index_push(&modules->index, &modules->all, hash_of(key), &at, module));
    *result = TAKE(module);
    return NULL;
}

/* Without a build id, a file may have been rewritten in place. */
static bool is_same(const struct module *known, const struct module *key)
{
    if (known->object.path != key->object.path || known->object.pid != key->object.pid ||
        known->device != key->device || known->inode != key->inode)
        return false;
    if (key->object.build_id.size)
        return build_id_matches(&known->object.build_id, &key->object.build_id);
    return !known->file || !elf_file_changed(known->file);
}

/* One that has its file is preferred. */
static struct module *find_known(const struct modules *modules, const struct module *key)
{
    struct module *found = NULL;
    uint32_t hash = hash_of(key);
    index_for_each (at, &modules->index, hash) {
        if ((!found || !found->file) && is_same(modules->all.at[at], key))
            found = modules->all.at[at];
    }
    if (found)
        found->idle = false;
    return found;
}

struct error *modules_add_plain(struct modules *modules, struct object object, const char *path,
                                struct module **module)
{
    struct module key = {.object = object, .device = object.size, .inode = object.modified};
    TRY(strings_intern(&modules->paths, path, &key.object.path));
    *module = find_known(modules, &key);
    return *module ? NULL : add_module(modules, &key, module);
}

struct error *modules_init(struct modules *modules, struct profile *profile)
{
    *modules = (struct modules){.profile = profile};
    struct object kernel = {.kind = OBJECT_KERNEL, .size = kernel_boot_stamp("")};
    TRY(modules_add_plain(modules, kernel, "[kernel]", &modules->kernel));
    return modules_add_plain(modules, (struct object){0}, "[unknown]", &modules->unknown);
}

void modules_deinit(struct modules *modules)
{
    vec_for_each (module, &modules->all)
        module_destroy(module);
    vec_free(&modules->all);
    index_deinit(&modules->index);
    strings_deinit(&modules->paths);
    vec_free(&modules->kernel_parts);
    vec_free(&modules->by_object);
    vec_free(&modules->expected);
    id_map_deinit(&modules->expected_by_path);
}

void modules_replay(struct modules *modules, const char *symfs, const struct notes *notes)
{
    modules->replaying = true;
    modules->search.symfs = symfs;
    modules->notes = notes;
    modules->kernel->object.size = 0;
}

struct error *modules_expect(struct modules *modules, const char *path,
                             const struct build_id *build_id)
{
    uint32_t id;
    struct object *expected;
    size_t length = strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0);
    TRY(strings_intern_n(&modules->paths, path, length, &id));
    TRY(id_map_item(&modules->expected_by_path, &modules->expected, id, &expected,
                    (struct object){.build_id = *build_id}));
    /* If two builds ran from one path, nothing tells which mapping was which: match neither. */
    if (!build_id_equal(&expected->build_id, build_id))
        expected->build_id = (struct build_id){.size = 1};
    return NULL;
}

struct build_id modules_expected(const struct modules *modules, uint32_t path)
{
    uint32_t at = id_map_get(&modules->expected_by_path, path);
    return at == NO_ID ? (struct build_id){0} : modules->expected.at[at].build_id;
}

static bool is_anonymous(const char *path)
{
    return strcmp(path, "[vdso]") != 0 &&
           (path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
            starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV"));
}

static struct error *find_anonymous(struct modules *modules, uint32_t pid, const char *path,
                                    struct module **module)
{
    return modules_add_plain(modules, (struct object){.kind = OBJECT_ANONYMOUS, .pid = pid},
                             path[0] == '[' ? path : "[anon]", module);
}

static struct error *describe(struct modules *modules, const struct mapping_record *mapping,
                              struct module *key)
{
    const char *path = mapping->path;
    *key = (struct module){.object = {.kind = OBJECT_OFFSETS, .build_id = mapping->build_id},
                           .device = mapping->device,
                           .inode = mapping->inode};
    if (path[0] == '[' && mapping->start <= UINT32_MAX)
        path = "[vdso32]";
    else if (path[0] == '[')
        key->object.kind = OBJECT_VDSO;
    size_t length = strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0);
    TRY(strings_intern_n(&modules->paths, path, length, &key->object.path));
    if (!key->object.build_id.size)
        key->object.build_id = modules_expected(modules, key->object.path);
    return NULL;
}

struct error *modules_find(struct modules *modules, uint32_t pid,
                           const struct mapping_record *mapping, struct module **module)
{
    if (is_anonymous(mapping->path))
        return find_anonymous(modules, pid, mapping->path, module);
    struct module key;
    TRY(describe(modules, mapping, &key));
    *module = find_known(modules, &key);
    /* A file that went with an earlier process may be had from this one. */
    if (*module && ((*module)->file || modules->replaying))
        return NULL;
    TRY(modules->replaying ? modules_open_recorded(modules, &key)
                           : modules_open_live(modules, pid, mapping, &key));
    if (key.file) {
        elf_file_identify(key.file, &key.object);
        if (key.object.kind == OBJECT_OFFSETS)
            key.object.kind = OBJECT_ELF;
    } else if (starts_with(mapping->path, "/memfd:") && !key.object.build_id.size) {
        return find_anonymous(modules, pid, mapping->path, module); /* a JIT's second view */
    } else if (*module) {
        return NULL;
    } else {
        key.object.kind = OBJECT_OFFSETS;
    }
    return add_module(modules, &key, module);
}

uint64_t module_bias(const struct module *module, const struct mapping_record *mapping)
{
    if (module->file)
        return mapping->start - elf_file_address_of(module->file, mapping->offset, mapping->size);
    return module->object.kind == OBJECT_ANONYMOUS ? 0 : mapping->start - mapping->offset;
}

static struct error *add_object(struct modules *modules, struct module *module)
{
    struct object object = module->object;
    TRY(profile_intern(modules->profile, strings_get(&modules->paths, object.path), &object.path));
    TRY(profile_add_object(modules->profile, &object, &module->id));
    TRY(vec_extend(&modules->by_object, module->id + 1, 0));
    modules->by_object.at[module->id] = module;
    module->held_for = modules->switches + 1;
    if (module->unverified && !modules->told_of_unverified)
        note(modules->notes,
             "the recording has no build id for %s, and maybe for other files; their names are "
             "right only if they have not changed since",
             profile_string(modules->profile, object.path));
    modules->told_of_unverified |= module->unverified;
    if (object.kind == OBJECT_ANONYMOUS && !modules->replaying && !module->jit.pid)
        module->jit = jit_source_of_process(object.pid, module->first_mapped);
    return NULL;
}

struct error *modules_locate(struct modules *modules, struct module *module, uint64_t address,
                             uint32_t *location)
{
    if (module == modules->kernel)
        TRY(modules_find_in_kernel(modules, address, &module));
    if (module->id == NO_ID)
        TRY(add_object(modules, module));
    return profile_add_location(modules->profile, module->id, address, location);
}

struct held modules_held_file(void *context, uint32_t object)
{
    const struct modules *modules = context;
    const struct module *module =
        object < modules->by_object.len ? modules->by_object.at[object] : NULL;
    return module ? (struct held){module->file, module->jit.pid ? &module->jit : NULL}
                  : (struct held){0};
}

struct error *modules_switch_profile(struct modules *modules, struct profile *fresh, held_list *old)
{
    old->len = 0;
    for (uint32_t object = 0; object < modules->by_object.len; object++)
        TRY(vec_push(old, modules_held_file(modules, object)));
    vec_for_each (module, &modules->all)
        (*module)->id = NO_ID;
    modules->by_object.len = 0;
    modules->profile = fresh;
    modules->switches++;
    return NULL;
}

/* The paths of those that have gone go too. */
static struct error *index_anew(struct modules *modules)
{
    CLEANUP(strings_deinit) struct strings old = modules->paths;
    modules->paths = (struct strings){0};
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
    vec_for_each (part, &modules->kernel_parts)
        part->module->idle = false;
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
