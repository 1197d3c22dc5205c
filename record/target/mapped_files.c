#include "record/target/mapped_files.h"

#include "base/file.h"
#include "symbols/elf/debug_file.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>

struct opening {
    const struct mapping_record *mapping;
    uint64_t time; /* a file without a build id that was written later is another one */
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
        return elf_file_matches(file, &(struct file_identity){.build_id = mapping->build_id});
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
static struct error *try_descriptors(const struct opening *opening, pid_t pid)
{
    const struct proc_path path = procfs_path(pid, "fd");
    AUTO_CLOSEDIR DIR *folder = opendir(path.text);
    for (struct dirent *entry; folder && !*opening->file && (entry = readdir(folder));) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);
        target[MAX(length, 0)] = 0;
        if (starts_with(target, opening->mapping->path))
            TRY(try_path(opening, "%s/%s", path.text, entry->d_name));
    }
    return NULL;
}

struct error *mapped_file_open(const struct file_request *request, struct elf_file **file)
{
    const struct mapping_record *mapping = request->mapping;
    if (mapping->path[0] != '/')
        return request->is_vdso ? elf_file_from_vdso(file) : NULL;
    pid_t pid = (pid_t)request->pid;
    struct opening opening = {.mapping = mapping, .time = request->time, .file = file};
    TRY(try_path(&opening, "%s", mapping->path));
    TRY(try_path(&opening, "%s%s", procfs_path(pid, "root").text, mapping->path));
    TRY(try_path(&opening, "%s", procfs_path(pid, "exe").text));
    TRY(try_path(&opening, "%s/%" PRIx64 "-%" PRIx64, procfs_path(pid, "../../map_files").text,
                 mapping->start, mapping->start + mapping->size));
    return *file ? NULL : try_descriptors(&opening, pid);
}

static bool has_other_mounts(pid_t pid)
{
    struct stat theirs, ours;
    return stat(procfs_path(pid, "ns/mnt").text, &theirs) == 0 &&
           stat("/proc/self/ns/mnt", &ours) == 0 && theirs.st_ino != ours.st_ino;
}

struct error *mapped_file_hold_debug_files(const struct file_request *request,
                                           struct elf_file *file)
{
    pid_t pid = (pid_t)request->pid;
    if (!has_other_mounts(pid))
        return NULL;
    return hold_debug_files(file, procfs_path(pid, "root").text, request->path);
}
