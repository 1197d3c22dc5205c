#include "record/target/ptrace_safety.h"

#include "base/file.h"
#include "base/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#define CHECKS_LEAKS "has a leak checker, which fails under a tracer"

/* Leaves the buffer empty if the file does not have that much. */
static struct error *read_part(int fd, uint64_t offset, uint64_t size, struct buffer *part)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || size > (uint64_t)file.st_size)
        return NULL;
    uint8_t *room = buffer_room(part, size + 1);
    TRY_ALLOC(room);
    if (pread(fd, room, size, (off_t)offset) == (ssize_t)size)
        part->len = size;
    room[part->len] = '\0';
    return NULL;
}

static const char *obstacle_in_names(const struct buffer *names)
{
    const char *reason = NULL;
    for (size_t at = 0; at < names->len;) {
        const char *name = (const char *)names->at + at;
        if (strcmp(name, "__asan_init") == 0 || strcmp(name, "__hwasan_init") == 0 ||
            starts_with(name, "__lsan_") || starts_with(name, "liblsan.so"))
            return CHECKS_LEAKS;
        if (strcmp(name, "ptrace") == 0)
            reason = "uses ptrace itself";
        at += strlen(name) + 1;
    }
    return reason;
}

/* Looks at the names of the dynamic symbols and libraries. */
static struct error *obstacle_in_file(int fd, const char **reason)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    AUTO_BUFFER struct buffer table = {0};
    TRY(read_part(fd, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), &table));
    const Elf64_Shdr *sections = (const void *)table.at;
    size_t count = table.len / sizeof(*sections);
    for (size_t i = 0; i < count; i++) {
        if (sections[i].sh_type != SHT_DYNSYM || sections[i].sh_link >= count)
            continue;
        const Elf64_Shdr *strings = &sections[sections[i].sh_link];
        AUTO_BUFFER struct buffer names = {0};
        TRY(read_part(fd, strings->sh_offset, strings->sh_size, &names));
        *reason = obstacle_in_names(&names);
    }
    return NULL;
}

static bool preloads_sanitizer(pid_t pid)
{
    AUTO_BUFFER struct buffer environment = {0};
    const char *text = procfs_read(pid, "environ", &environment);
    for (size_t at = 0; !environment.failed && at < environment.len; at += strlen(text + at) + 1) {
        if (starts_with(text + at, "LD_PRELOAD="))
            return strstr(text + at, "asan") || strstr(text + at, "lsan");
    }
    return false;
}

struct error *ptrace_obstacle(pid_t pid, const char **reason)
{
    *reason = preloads_sanitizer(pid) ? CHECKS_LEAKS : NULL;
    AUTO_CLOSE int fd = open(procfs_path(pid, "exe").text, O_RDONLY | O_CLOEXEC);
    return *reason || fd < 0 ? NULL : obstacle_in_file(fd, reason);
}

bool exec_gains_rights(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    bool user = (file.st_mode & S_ISUID) && file.st_uid != getuid();
    bool group = (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid();
    bool capabilities = getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;
    struct statvfs mount;
    return (user || group || capabilities) && statvfs(path, &mount) == 0 &&
           !(mount.f_flag & ST_NOSUID) && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

const char *ptrace_explain_refusal(pid_t pid)
{
    if (procfs_status(pid).tracer)
        return "has a tracer already";
    if (geteuid() != 0 && file_read_long("/proc/sys/kernel/yama/ptrace_scope", 0) > 0)
        return "is out of reach for ptrace (kernel.yama.ptrace_scope)";
    return "is out of reach for ptrace (a seccomp filter or a security module forbids it)";
}
