#include "record/modules.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

static void module_destroy(struct module **module)
{
    if (!*module)
        return;
    rule_cache_deinit(&(*module)->rules);
    elf_file_destroy((*module)->file);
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
    uint32_t at;
    TRY(index_push(&modules->index, &modules->all, hash_of(key), &at, module));
    *result = TAKE(module);
    return NULL;
}

static struct error *add_special(struct modules *modules, enum object_kind kind, const char *name,
                                 struct module **module)
{
    struct module key = {.object.kind = kind};
    TRY(profile_intern(modules->profile, name, &key.object.path));
    return add_module(modules, &key, module);
}

struct error *modules_init(struct modules *modules, struct profile *profile)
{
    *modules = (struct modules){.profile = profile};
    TRY(add_special(modules, OBJECT_KERNEL, "[kernel]", &modules->kernel));
    return add_special(modules, OBJECT_UNKNOWN, "[unknown]", &modules->unknown);
}

void modules_deinit(struct modules *modules)
{
    vec_for_each (module, &modules->all)
        module_destroy(module);
    vec_free(&modules->all);
    index_deinit(&modules->index);
}

/* Opens `path` if it is the file that was mapped. Devices differ under overlayfs and btrfs. */
static struct error *try_path(const char *path, const struct mapping_record *mapping,
                              struct elf_file **file)
{
    struct stat status;
    if (!mapping->build_id.size && (stat(path, &status) != 0 || status.st_ino != mapping->inode))
        return NULL;
    TRY(elf_file_from_path(path, file));
    if (*file && mapping->build_id.size &&
        !elf_file_matches(*file, &(struct object){.build_id = mapping->build_id}))
        elf_file_destroy(TAKE(*file));
    return NULL;
}

static struct error *open_mapped_file(uint32_t pid, const struct mapping_record *mapping,
                                      struct elf_file **file)
{
    char path[PATH_MAX + 64];
    TRY(try_path(mapping->path, mapping, file));
    for (int attempt = 0; attempt < 3 && !*file; attempt++) {
        if (attempt == 0)
            snprintf(path, sizeof(path), "/proc/%u/root%s", pid, mapping->path);
        else if (attempt == 1)
            snprintf(path, sizeof(path), "/proc/%u/exe", pid);
        else
            snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
                     mapping->start, mapping->start + mapping->size);
        TRY(try_path(path, mapping, file));
    }
    return NULL;
}

static struct error *describe(struct modules *modules, uint32_t pid,
                              const struct mapping_record *mapping, struct module *key)
{
    const char *path = mapping->path;
    *key = (struct module){.object.kind = OBJECT_OFFSETS};
    if (strcmp(path, "[vdso]") == 0 && mapping->start > UINT32_MAX) {
        key->object.kind = OBJECT_VDSO;
    } else if (path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero")) {
        key->object = (struct object){.kind = OBJECT_ANONYMOUS, .pid = pid};
        path = path[0] == '[' ? path : "[anon]";
    } else {
        key->object.build_id = mapping->build_id;
        key->device = mapping->device;
        key->inode = mapping->inode;
    }
    size_t length = strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0);
    return strings_intern_n(&modules->profile->strings, path, length, &key->object.path);
}

/* Without a build id, a file may have been rewritten in place or its inode used again. */
static bool was_rewritten(const struct module *module, const struct mapping_record *mapping)
{
    struct stat status;
    if (!mapping->inode || !module->file || stat(mapping->path, &status) != 0 ||
        status.st_ino != mapping->inode)
        return false;
    return (uint64_t)status.st_size != module->object.size ||
           timespec_ns(status.st_mtim) != module->object.modified;
}

static struct module *find_known(const struct modules *modules, const struct module *key,
                                 const struct mapping_record *mapping)
{
    uint32_t hash = hash_of(key);
    index_for_each (at, &modules->index, hash) {
        struct module *known = modules->all.at[at];
        if (known->object.path == key->object.path && known->object.pid == key->object.pid &&
            known->device == key->device && known->inode == key->inode &&
            (!key->object.build_id.size ||
             build_id_equal(&known->object.build_id, &key->object.build_id)) &&
            !was_rewritten(known, mapping))
            return known;
    }
    return NULL;
}

struct error *modules_find(struct modules *modules, uint32_t pid,
                           const struct mapping_record *mapping, struct module **module)
{
    struct module key;
    TRY(describe(modules, pid, mapping, &key));
    *module = find_known(modules, &key, mapping);
    if (*module)
        return NULL;
    if (key.object.kind == OBJECT_VDSO)
        TRY(elf_file_from_vdso(&key.file));
    else if (key.object.kind == OBJECT_OFFSETS)
        TRY(open_mapped_file(pid, mapping, &key.file));
    if (key.file) {
        elf_file_identify(key.file, &key.object);
        if (key.object.kind == OBJECT_OFFSETS)
            key.object.kind = OBJECT_ELF;
    }
    return add_module(modules, &key, module);
}

uint64_t module_bias(const struct module *module, const struct mapping_record *mapping)
{
    if (module->file)
        return mapping->start - elf_file_address_of(module->file, mapping->offset, mapping->size);
    return module->object.kind == OBJECT_ANONYMOUS ? 0 : mapping->start - mapping->offset;
}

struct error *modules_locate(struct modules *modules, struct module *module, uint64_t address,
                             uint32_t *location)
{
    if (module->id == NO_ID)
        TRY(profile_add_object(modules->profile, &module->object, &module->id));
    return profile_add_location(modules->profile, module->id, address, location);
}

struct elf_file *modules_held_file(void *context, uint32_t object)
{
    const struct modules *modules = context;
    vec_for_each (module, &modules->all) {
        if ((*module)->id == object)
            return (*module)->file;
    }
    return NULL;
}
