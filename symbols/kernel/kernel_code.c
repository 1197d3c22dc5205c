#include "symbols/kernel/kernel_code.h"

#include "base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>

struct kernel_code {
    int fd;
    Elf64_Ehdr header;
    kernel_regions regions;
    const struct kernel_region *region; /* NULL for the kernel proper */
    struct kallsyms symbols;
    VEC(uint8_t) bytes;
};

void kernel_code_destroy(struct kernel_code *code)
{
    if (!code)
        return;
    close_fd(&code->fd);
    vec_free(&code->regions);
    kallsyms_deinit(&code->symbols);
    vec_free(&code->bytes);
    free(code);
}

static struct error *open_core(struct kernel_code *code, const char *root)
{
    AUTO_FREE char *path = text_format("%s/proc/kcore", root);
    TRY_ALLOC(path);
    code->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (code->fd < 0 || read(code->fd, &code->header, sizeof(code->header)) != sizeof(code->header))
        return error_new(ERROR_PERMISSION,
                         "those of the kernel are read from /proc/kcore, which %s",
                         errno == ENOENT ? "this kernel lacks"
                                         : "takes root, and a kernel that is not locked down");
    return NULL;
}

static struct error *open_symbols(struct kernel_code *code, const char *root, uint64_t load_stamp)
{
    if (load_stamp)
        TRY(kernel_list_regions(root, &code->regions));
    vec_for_each (region, &code->regions)
        code->region = region->stamp == load_stamp ? region : code->region;
    if (load_stamp && !code->region)
        return error_new(ERROR_NOT_FOUND, "that code has been unloaded from the kernel");
    return kallsyms_init(&code->symbols, root, load_stamp ? &code->regions : NULL);
}

struct error *kernel_code_open(const char *root, uint64_t boot_stamp, uint64_t load_stamp,
                               struct kernel_code **code)
{
    if (!boot_stamp || boot_stamp != kernel_boot_stamp(root))
        return error_new(ERROR_NOT_FOUND, "those of the kernel can be read only until it reboots");
    TRY_ALLOC(*code = calloc(1, sizeof(**code)));
    (*code)->fd = -1;
    struct error *error = open_core(*code, root);
    if (error || (error = open_symbols(*code, root, load_stamp)))
        kernel_code_destroy(TAKE(*code));
    return error;
}

unsigned kernel_code_machine(const struct kernel_code *code)
{
    return code->header.e_machine;
}

/* The farthest address on one side that has the same symbol. Each symbol has a text of its own. */
static uint64_t find_edge(const struct kernel_code *code, const struct kernel_region *region,
                          uint64_t address, int direction)
{
    const char *name = kallsyms_find(&code->symbols, region, address);
    for (int64_t step = 256 * KIB; step; step /= 2) {
        uint64_t next = address + (uint64_t)(step * direction);
        address = kallsyms_find(&code->symbols, region, next) == name ? next : address;
    }
    return address;
}

const char *kernel_code_function(const struct kernel_code *code, uint64_t address, uint64_t *start,
                                 uint64_t *end)
{
    const struct kernel_region *region = code->region;
    if (region && (address < region->start || address >= region->end))
        region = NULL;
    if (region && region->is_bpf) {
        *start = region->start;
        *end = region->end;
        return region->name;
    }
    const char *name = kallsyms_find(&code->symbols, region, address);
    if (name) {
        *start = find_edge(code, region, address, -1);
        *end = find_edge(code, region, address, 1) + 1;
    }
    return name;
}

const uint8_t *kernel_code_bytes(struct kernel_code *code, uint64_t address, size_t size)
{
    struct error *error = vec_reserve(&code->bytes, size);
    Elf64_Phdr segment;
    for (size_t i = 0; !error && i < code->header.e_phnum; i++) {
        off_t at = (off_t)(code->header.e_phoff + i * sizeof(segment));
        if (pread(code->fd, &segment, sizeof(segment), at) != sizeof(segment) ||
            segment.p_type != PT_LOAD || size > segment.p_filesz ||
            address - segment.p_vaddr > segment.p_filesz - size)
            continue;
        at = (off_t)(segment.p_offset + address - segment.p_vaddr);
        return pread(code->fd, code->bytes.at, size, at) == (ssize_t)size ? code->bytes.at : NULL;
    }
    error_destroy(error);
    return NULL;
}
