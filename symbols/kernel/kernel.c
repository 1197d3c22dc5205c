#include "symbols/kernel/kernel.h"

#include "base/file.h"
#include "base/index.h"
#include "symbols/elf/elf_file_private.h"

#include <limits.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <zlib.h>

/* Leaves the text empty if the file cannot be read. */
static const char *read_under(const char *root, const char *name, struct buffer *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s", root, name);
    error_destroy(file_read(path, text));
    return buffer_text(text);
}

uint64_t kernel_boot_stamp(const char *root)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *id = read_under(root, "/proc/sys/kernel/random/boot_id", &text);
    size_t half = strlen(id) / 2;
    return pair_key((uint32_t)crc32_z(0, (const void *)id, half),
                    (uint32_t)crc32_z(0, (const void *)(id + half), half));
}

struct build_id kernel_build_id(const char *root, const char *module)
{
    char name[128] = "/sys/kernel/notes";
    if (module)
        snprintf(name, sizeof(name), "/sys/module/%s/notes/.note.gnu.build-id", module);
    AUTO_BUFFER struct buffer notes = {0};
    read_under(root, name, &notes);
    struct build_id id = {0};
    build_id_from_notes(cursor_over(notes.at, notes.len), &id);
    return id;
}

/* "NAME SIZE USES USERS STATE ADDRESS" */
static struct error *add_module(const char *root, const char *line, kernel_regions *regions)
{
    struct kernel_region region = {0};
    size_t length = strcspn(line, " ");
    const char *address = strstr(line, " 0x");
    if (!address || length >= sizeof(region.name) || !(region.start = strtoull(address, NULL, 16)))
        return NULL;
    memcpy(region.name, line, length);
    region.end = region.start + strtoull(line + length, NULL, 10);

    /* Each load gets a folder with a new inode number. */
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/sys/module/%s", root, region.name);
    struct stat status = {0};
    stat(path, &status);
    region.stamp = (uint64_t)status.st_ino << 32 ^ crc32_z(0, (const void *)line, length) ^
                   region.start ^ region.end << 16;
    return vec_push(regions, region);
}

static int bpf(int command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static struct error *add_bpf_program(uint32_t id, kernel_regions *regions)
{
    enum { MAX_FUNCTIONS = 256 };
    uint64_t starts[MAX_FUNCTIONS] = {0};
    uint32_t sizes[MAX_FUNCTIONS] = {0};
    struct bpf_prog_info info = {.nr_jited_ksyms = MAX_FUNCTIONS,
                                 .nr_jited_func_lens = MAX_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)starts,
                                 .jited_func_lens = (uintptr_t)sizes};
    union bpf_attr attr;
    memset(&attr, 0, sizeof(attr));
    attr.prog_id = id;
    AUTO_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = sizeof(info);
    attr.info.info = (uintptr_t)&info;
    if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) != 0)
        return NULL;
    uint64_t tag;
    memcpy(&tag, info.tag, sizeof(tag));
    for (uint32_t i = 0; i < MAX_FUNCTIONS && starts[i]; i++) {
        struct kernel_region region = {starts[i], starts[i] + sizes[i], pair_key(id, i), true};
        snprintf(region.name, sizeof(region.name), "bpf_prog_%016llx%s%.*s",
                 (unsigned long long)__builtin_bswap64(tag), info.name[0] ? "_" : "",
                 (int)sizeof(info.name), info.name);
        TRY(vec_push(regions, region));
    }
    return NULL;
}

/* /proc/kallsyms has their names too, but not their sizes. Only root may list them. */
static struct error *add_bpf_programs(kernel_regions *regions)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof(attr));
    while (bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0) {
        attr.start_id = attr.next_id;
        TRY(add_bpf_program(attr.start_id, regions));
    }
    return NULL;
}

static int compare_regions(const void *left, const void *right)
{
    const struct kernel_region *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

struct error *kernel_list_regions(const char *root, kernel_regions *regions)
{
    regions->len = 0;
    AUTO_BUFFER struct buffer text = {0};
    read_under(root, "/proc/modules", &text);
    TRY(buffer_check(&text));
    for (char *rest = (char *)text.at, *line; (line = strsep(&rest, "\n"));)
        TRY(add_module(root, line, regions));
    if (!*root)
        TRY(add_bpf_programs(regions));
    vec_sort(regions, compare_regions);
    /* Since Linux 6.4 a module's size includes data that lies elsewhere. */
    for (size_t i = 1; i < regions->len; i++)
        regions->at[i - 1].end = MIN(regions->at[i - 1].end, regions->at[i].start);
    return NULL;
}
