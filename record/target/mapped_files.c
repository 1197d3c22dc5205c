/* Finding the very file behind a mapping, which may be deleted, replaced or in a container. */
#include "ingest/modules_private.h"

#include "symbols/elf/debug_file.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>

struct opening {
    const struct mapping_record *mapping;
    uint64_t time;
    struct elf_file **file;
};

/* These show a file under another device than the one in its mapping. */
static bool renumbers_devices(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_mapped_file(const struct opening *opening, const char *path,
                           const struct elf_file *file)
{
    const struct mapping_record *mapping = opening->mapping;
    if (mapping->build_id.size)
        return elf_file_matches(file, &(struct object){.build_id = mapping->build_id});
    const struct stat *status = elf_file_status(file);
    uint64_t modified = timespec_ns(status->st_mtim);
    if (opening->time && modified > opening->time && modified <= clock_ns(CLOCK_REALTIME))
        return false;
    return status->st_ino == mapping->inode &&
           (status->st_dev == mapping->device || renumbers_devices(path));
}

/* Does nothing once the file has been found. */
PRINTF(2, 3) static struct error *try_path(const struct opening *opening, const char *format, ...)
{
    if (*opening->file)
        return NULL;
    char path[PATH_MAX + 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    TRY(elf_file_from_path(path, opening->file));
    if (*opening->file && !is_mapped_file(opening, path, *opening->file))
        elf_file_cleanup(opening->file);
    return NULL;
}

/* Only root may open a mapping itself, but a library in a memfd is often still open. */
static struct error *try_descriptors(const struct opening *opening, uint32_t pid)
{
    char path[64], target[PATH_MAX];
    snprintf(path, sizeof(path), "/proc/%u/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    struct error *error = NULL;
    for (struct dirent *entry; !error && !*opening->file && (entry = readdir(folder));) {
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);
        target[MAX(length, 0)] = 0;
        if (starts_with(target, opening->mapping->path))
            error = try_path(opening, "%s/%s", path, entry->d_name);
    }
    closedir(folder);
    return error;
}

struct error *modules_open_live(const struct modules *modules, uint32_t pid,
                                const struct mapping_record *mapping, struct module *key)
{
    if (mapping->path[0] != '/')
        return key->object.kind == OBJECT_VDSO ? elf_file_from_vdso(&key->file) : NULL;
    struct opening opening = {mapping, modules->time, &key->file};
    TRY(try_path(&opening, "%s", mapping->path));
    TRY(try_path(&opening, "/proc/%u/root%s", pid, mapping->path));
    TRY(try_path(&opening, "/proc/%u/exe", pid));
    TRY(try_path(&opening, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
                 mapping->start + mapping->size));
    return key->file ? NULL : try_descriptors(&opening, pid);
}

struct error *modules_open_recorded(const struct modules *modules, struct module *key)
{
    const char *path = strings_get(&modules->paths, key->object.path);
    const char *root = modules->search.symfs ? modules->search.symfs : "";
    if (key->object.build_id.size) {
        struct file_search search = {&modules->search, modules->notes, path, &key->object};
        bool differs;
        return find_object_file(&search, &key->file, &differs);
    }
    /* The vdso is part of the kernel. */
    if (path[0] != '/')
        return key->object.kind == OBJECT_VDSO && modules->kernel->object.size
                   ? elf_file_from_vdso(&key->file)
                   : NULL;
    char whole[PATH_MAX];
    snprintf(whole, sizeof(whole), "%s%s", root, path);
    TRY(elf_file_from_path(whole, &key->file));
    /* Under --symfs the file is a copy, with an inode and a time of its own. */
    const struct stat *status = key->file && !*root ? elf_file_status(key->file) : NULL;
    if (status && ((key->inode && status->st_ino != key->inode) ||
                   (modules->written && timespec_ns(status->st_mtim) > modules->written)))
        elf_file_cleanup(&key->file);
    key->unverified = key->file;
    return NULL;
}
