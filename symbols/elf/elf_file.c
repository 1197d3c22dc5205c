#include "symbols/elf/elf_file_private.h"

#include "base/index.h"
#include "symbols/elf/out_of_memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

void elf_file_cleanup(struct elf_file **file)
{
    elf_file_destroy(TAKE(*file));
}

/* Reading past the end of a mapped file that has shrunk raises SIGBUS. Zeros take the page's place,
 * and elf_file_changed() later disowns whatever was read. */
static void fill_lost_page(int number, siginfo_t *info, void *context)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    void *page = (void *)((uintptr_t)info->si_addr & -page_size);
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* Zeros follow the image, so that no string in it runs off the end. */
static void *map_room(size_t size, int protection)
{
    void *room = mmap(NULL, size + 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == MAP_FAILED ? NULL : room;
}

static struct cursor image_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor image = cursor_over(file->image, file->image_size);
    cursor_bytes(&image, offset);
    const void *bytes = cursor_bytes(&image, size);
    return image.failed ? image : cursor_over(bytes, size);
}

/* The two ends hold the build id and the size of every section. */
static uint64_t fingerprint_of(const struct elf_file *file)
{
    size_t size = MIN(file->image_size, 2 * KIB);
    return pair_key(hash_bytes(file->image, size),
                    hash_bytes((const char *)file->image + file->image_size - size, size));
}

bool build_id_from_notes(struct cursor notes, struct build_id *id)
{
    while (cursor_left(&notes)) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const char *name = cursor_bytes(&notes, roundup(name_size, 4));
        const void *bytes = cursor_bytes(&notes, roundup(size, 4));
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 && size &&
            memcmp(name, "GNU", 4) == 0) {
            *id = build_id_of(bytes, size);
            return true;
        }
    }
    return false;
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
        else if (segment.p_type == PT_NOTE && !file->build_id.size)
            build_id_from_notes(image_part(file, segment.p_offset, segment.p_filesz),
                                &file->build_id);
    }
    return NULL;
}

static struct error *read_headers(struct elf_file *file, bool *is_elf)
{
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->image, file->image_size);
    *is_elf = file->elf && gelf_getehdr(file->elf, &file->header);
    if (!*is_elf)
        return NULL;
    TRY(read_segments(file));

    const void *id;
    ssize_t id_size = file->build_id.size ? 0 : dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        file->build_id = build_id_of(id, (size_t)id_size);
    struct supplement own =
        file->build_id.size ? (struct supplement){0} : elf_file_supplement(file);
    if (own.is_this_file)
        file->build_id = own.checksum;
    return NULL;
}

/* `source` gives the image and where it came from; the result takes them over. */
static struct error *from_image(struct elf_file source, struct elf_file **result)
{
    AUTO_ELF_FILE struct elf_file *file = malloc(sizeof(*file));
    if (!file) {
        if (!source.shared)
            munmap(source.image, source.image_size + 1);
        return error_no_memory();
    }
    *file = source;
    if (!file->shared)
        file->fingerprint = fingerprint_of(file);
    bool is_elf = false;
    TRY(UNLESS_OUT_OF_MEMORY(read_headers(file, &is_elf)));
    if (is_elf)
        *result = TAKE(file);
    return NULL;
}

struct error *elf_file_from_fd(int fd, struct elf_file **file)
{
    *file = NULL;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < EI_NIDENT)
        return NULL;
    struct sigaction action = {.sa_sigaction = fill_lost_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    size_t size = (size_t)status.st_size;
    void *image = map_room(size, PROT_READ);
    if (!image)
        return error_errno(errno, "cannot map a program or its debug information");
    if (mmap(image, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) != image) {
        bool starved = errno == ENOMEM;
        munmap(image, size + 1);
        return starved ? error_no_memory() : NULL;
    }
    return from_image((struct elf_file){.image = image, .image_size = size, .status = status},
                      file);
}

struct error *elf_file_from_path(const char *path, struct elf_file **result)
{
    *result = NULL;
    /* Paths come from recordings, and merely opening a device can have an effect. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    AUTO_ELF_FILE struct elf_file *file = NULL;
    TRY(elf_file_from_fd(fd, &file));
    if (file)
        TRY_ALLOC(file->path = strdup(path));
    *result = TAKE(file);
    return NULL;
}

struct error *elf_file_from_memory(const void *image, size_t size, struct elf_file **file)
{
    *file = NULL;
    if (size < EI_NIDENT)
        return NULL;
    void *copy = map_room(size, PROT_READ | PROT_WRITE);
    TRY_ALLOC(copy);
    return from_image((struct elf_file){.image = memcpy(copy, image, size), .image_size = size},
                      file);
}

struct error *elf_file_from_vdso(struct elf_file **file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    return elf_file_from_memory(header, size, file);
}

struct error *elf_file_share(const struct elf_file *file, struct elf_file **copy)
{
    *copy = NULL;
    return from_image((struct elf_file){.image = file->image,
                                        .image_size = file->image_size,
                                        .path = file->path,
                                        .status = file->status,
                                        .fingerprint = file->fingerprint,
                                        .companion = file->companion,
                                        .shared = true},
                      copy);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;

    elf_end(file->elf);
    if (!file->shared) {
        munmap(file->image, file->image_size + 1);
        free(file->path);
        elf_file_destroy(file->companion);
    }
    vec_free(&file->segments);
    free(file);
}

struct file_identity elf_file_identity(const struct elf_file *file)
{
    return (struct file_identity){.build_id = file->build_id,
                                  .size = file->image_size,
                                  .modified = timespec_ns(file->status.st_mtim)};
}

bool build_id_matches(const struct build_id *id, const struct build_id *recorded)
{
    /* Older versions of perf pad every build id with zeros to 20 bytes. */
    static const uint8_t zeros[20];
    if (recorded->size != sizeof(zeros) || !id->size || id->size >= sizeof(zeros))
        return build_id_equal(id, recorded);
    return memcmp(id->bytes, recorded->bytes, id->size) == 0 &&
           memcmp(recorded->bytes + id->size, zeros, sizeof(zeros) - id->size) == 0;
}

bool elf_file_matches(const struct elf_file *file, const struct file_identity *identity)
{
    if (!build_id_matches(&file->build_id, &identity->build_id))
        return false;
    return file->build_id.size || (file->image_size == identity->size &&
                                   timespec_ns(file->status.st_mtim) == identity->modified);
}

const struct stat *elf_file_status(const struct elf_file *file)
{
    return &file->status;
}

bool elf_file_changed(const struct elf_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    if (file->path && stat(file->path, &now) == 0 && now.st_dev == then->st_dev &&
        now.st_ino == then->st_ino &&
        (now.st_size != then->st_size || timespec_ns(now.st_mtim) != timespec_ns(then->st_mtim)))
        return true;
    return fingerprint_of(file) != file->fingerprint;
}

static const GElf_Phdr *mapped_segment(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    /* lld and mold pack segments into shared pages, so only the executable one tells the bias. */
    const GElf_Phdr *best = NULL;
    vec_for_each (segment, &file->segments) {
        bool overlaps =
            segment->p_offset < offset + size && offset < segment->p_offset + segment->p_filesz;
        if (overlaps && (!best || ((segment->p_flags & PF_X) && !(best->p_flags & PF_X))))
            best = segment;
    }
    return best;
}

uint64_t elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    const GElf_Phdr *segment = mapped_segment(file, offset, size);
    return segment ? offset - segment->p_offset + segment->p_vaddr : offset;
}

bool elf_file_has_code(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    const GElf_Phdr *segment = mapped_segment(file, offset, size);
    return segment && segment->p_flags & PF_X;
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

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    return elf_getshdrstrndx(file->elf, &names) == 0 ? elf_strptr(file->elf, names, header->sh_name)
                                                     : NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_file_section_name(file, &header);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct cursor elf_file_contents(const struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) ? image_part(file, header.sh_offset, header.sh_size)
                                          : cursor_over(NULL, 0);
}

bool elf_file_is_damaged(const struct elf_file *file)
{
    size_t count;
    if (elf_getshdrnum(file->elf, &count) != 0 || count < file->header.e_shnum)
        return true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !elf_file_section_name(file, &header) ||
            (header.sh_type != SHT_NOBITS && elf_file_contents(file, section).failed))
            return true;
    }
    return false;
}

struct supplement elf_file_supplement(const struct elf_file *file)
{
    struct cursor link = elf_file_contents(file, elf_file_section(file, ".debug_sup"));
    cursor_u16(&link); /* the version */
    struct supplement supplement = {.is_this_file = cursor_u8(&link)};
    supplement.name = cursor_string(&link);
    uint64_t size = cursor_varint(&link);
    const void *checksum = cursor_bytes(&link, size);
    if (link.failed)
        return (struct supplement){0};
    supplement.checksum = build_id_of(checksum, size);
    return supplement;
}

const Elf64_Phdr *elf_file_segments(const struct elf_file *file, size_t *count)
{
    *count = file->segments.len;
    return file->segments.at;
}

bool elf_file_has_debug_info(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}
