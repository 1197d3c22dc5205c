#include "symbols/elf_private.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void destroy_pointer(struct elf_file **file)
{
    elf_file_destroy(*file);
}

static struct error *read_segments(struct elf_file *file)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0)
        return NULL;
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            TRY(vec_push(&file->segments, segment));
        else if (segment.p_type == PT_GNU_EH_FRAME)
            file->eh_frame_header = segment;
    }
    return NULL;
}

/* Takes over the mapping. */
static struct error *from_mapping(void *image, size_t size, uint64_t modified,
                                  struct elf_file **result)
{
    CLEANUP(destroy_pointer) struct elf_file *file = calloc(1, sizeof(*file));
    if (!file) {
        munmap(image, size);
        return error_no_memory();
    }
    *file = (struct elf_file){.image = image, .image_size = size, .modified = modified};
    elf_version(EV_CURRENT);
    file->elf = elf_memory(image, size);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return NULL;
    TRY(read_segments(file));

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0) {
        file->build_id.size = (uint8_t)MIN((size_t)id_size, sizeof(file->build_id.bytes));
        memcpy(file->build_id.bytes, id, file->build_id.size);
    }
    *result = TAKE(file);
    return NULL;
}

struct error *elf_file_from_fd(int fd, struct elf_file **file)
{
    *file = NULL;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < EI_NIDENT)
        return NULL;
    /* Writable because libelf patches the headers of the sections that it decompresses. */
    size_t size = (size_t)status.st_size;
    void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (image == MAP_FAILED)
        return NULL;
    return from_mapping(image, size, timespec_ns(status.st_mtim), file);
}

struct error *elf_file_from_path(const char *path, struct elf_file **file)
{
    *file = NULL;
    /* Paths come from recordings, and merely opening a device can have an effect. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? NULL : elf_file_from_fd(fd, file);
}

struct error *elf_file_from_memory(const void *image, size_t size, struct elf_file **file)
{
    *file = NULL;
    if (size < EI_NIDENT)
        return NULL;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return error_no_memory();
    return from_mapping(memcpy(copy, image, size), size, 0, file);
}

struct error *elf_file_from_vdso(struct elf_file **file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    return elf_file_from_memory(header, size, file);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    dwarf_cfi_end(file->eh_frame);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    munmap(file->image, file->image_size);
    vec_free(&file->segments);
    free(file);
}

void elf_file_identify(const struct elf_file *file, struct object *object)
{
    object->build_id = file->build_id;
    object->size = file->image_size;
    object->modified = file->modified;
}

bool elf_file_matches(const struct elf_file *file, const struct object *object)
{
    if (!build_id_equal(&file->build_id, &object->build_id))
        return false;
    return file->build_id.size ||
           (file->image_size == object->size && file->modified == object->modified);
}

uint64_t elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    /* lld and mold pack segments into shared pages, so only the executable one tells the bias. */
    const GElf_Phdr *best = NULL;
    vec_for_each (segment, &file->segments) {
        bool overlaps =
            segment->p_offset < offset + size && offset < segment->p_offset + segment->p_filesz;
        if (overlaps && (!best || ((segment->p_flags & PF_X) && !(best->p_flags & PF_X))))
            best = segment;
    }
    return best ? offset - best->p_offset + best->p_vaddr : offset;
}

const void *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t size)
{
    vec_for_each (segment, &file->segments) {
        uint64_t inside = address - segment->p_vaddr, offset = segment->p_offset + inside;
        if (inside < segment->p_filesz && offset <= file->image_size &&
            size <= file->image_size - offset)
            return (const char *)file->image + offset;
    }
    return NULL;
}

uint64_t elf_file_entry(const struct elf_file *file)
{
    return file->header.e_entry;
}

unsigned elf_file_machine(const struct elf_file *file)
{
    return file->header.e_machine;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(file->elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_has_debug_info(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

Dwarf *elf_file_dwarf(struct elf_file *file)
{
    if (!file->tried_dwarf)
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    file->tried_dwarf = true;
    return file->dwarf;
}
