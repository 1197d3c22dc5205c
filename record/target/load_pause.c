#include "record/target/load_pause.h"

#include "base/embed.h"
#include "base/text.h"
#include "record/target/pause/protocol.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>

EMBED_FILE(pause_library, PAUSE_LIBRARY);

/* The loader then ignores LD_PRELOAD. */
static bool gains_rights(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 &&
           (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
            ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
            (getuid() && fgetxattr(fd, "security.capability", NULL, 0) > 0));
}

static bool has_loader(int fd, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        off_t at = (off_t)(header->e_phoff + i * sizeof(segment));
        if (pread(fd, &segment, sizeof(segment), at) == sizeof(segment) &&
            segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

struct error *load_pause_check(const char *program, enum program_loading *loading)
{
    Elf64_Ehdr header = {0}, own;
    memcpy(&own, pause_library, sizeof(own));
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, &header, sizeof(header)) < 0)
        return error_errno(errno, "cannot read the functions of %s", program);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_new(ERROR_USAGE,
                         "%s is a script, and calls are counted in one program\n"
                         "Run prof on the program or the interpreter that it starts.",
                         program);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != own.e_machine)
        return error_new(ERROR_UNSUPPORTED, "%s is not a 64-bit program for this CPU", program);
    if (gains_rights(fd))
        return error_new(ERROR_PERMISSION,
                         "%s changes its rights as it starts, so its calls cannot be counted\n"
                         "Start it yourself, and attach with -p as root.",
                         program);
    *loading = has_loader(fd, &header) ? LOADING_CAN_PAUSE : LOADING_IS_FIXED;
    if (*loading == LOADING_IS_FIXED && header.e_type != ET_EXEC)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is a static PIE, whose addresses are known only once it runs\n"
                         "Start it yourself, and attach with -p.",
                         program);
    return NULL;
}

/* The section headers are the end of a linked file. */
static size_t library_size(void)
{
    Elf64_Ehdr header;
    memcpy(&header, pause_library, sizeof(header));
    return header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
}

void load_pause_exec(char **command, int line)
{
    AUTO_CLOSE int image = memfd_create("prof-pause", 0);
    if (image < 0 || write(image, pause_library, library_size()) < 0 ||
        fcntl(line, F_SETFD, 0) != 0)
        return;
    size_t count = 0;
    while (environ[count])
        count++;
    /* Of two entries for LD_PRELOAD, glibc's loader takes the last. */
    const char *given = getenv("LD_PRELOAD");
    AUTO_FREE char *preload =
        text_format("LD_PRELOAD=%s /proc/self/fd/%d", given ? given : "", image);
    AUTO_FREE char *descriptors = text_format(PAUSE_VARIABLE "=%d,%d", line, image);
    AUTO_FREE char **environment = calloc(count + 3, sizeof(*environment));
    if (!preload || !descriptors || !environment)
        return;
    memcpy(environment, environ, count * sizeof(*environment));
    environment[count] = preload;
    environment[count + 1] = descriptors;
    execvpe(command[0], command, environment);
}
