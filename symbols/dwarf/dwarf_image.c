#include "symbols/dwarf/dwarf_image.h"

#include "symbols/elf/out_of_memory.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

enum { STORED, ZLIB = 1, ZSTD = 2 }; /* as in a compression header */

static const char *const section_names[DWARF_SECTIONS] = {
    "frame",       "info", "types",  "abbrev",   "str",  "line_str",
    "str_offsets", "addr", "ranges", "rnglists", "line", "cu_index",
};

static bool inflate_zlib(struct cursor in, void *out, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool whole = state && libdeflate_zlib_decompress(state, in.at, cursor_left(&in), out, size,
                                                     NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return whole;
}

/* Reads the section's header of compression, if it has one. */
static uint32_t find_section(const struct elf_file *file, enum dwarf_section which,
                             const char *suffix, struct cursor *bytes, uint64_t *size)
{
    char name[32];
    snprintf(name, sizeof(name), ".debug_%s%s", section_names[which], suffix);
    Elf_Scn *section = elf_file_section(file, name);
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        *bytes = elf_file_contents(file, section);
        if (!(header.sh_flags & SHF_COMPRESSED))
            return STORED;
        size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
        uint32_t method = (uint32_t)cursor_uint(bytes, word);
        *size = cursor_uint(bytes, word);
        cursor_bytes(bytes, word);
        return method;
    }
    snprintf(name, sizeof(name), ".zdebug_%s%s", section_names[which], suffix);
    section = elf_file_section(file, name);
    *bytes = elf_file_contents(file, section);
    if (!section)
        return STORED;
    cursor_bytes(bytes, strlen("ZLIB"));
    *size = __builtin_bswap64(cursor_u64(bytes));
    return ZLIB;
}

/* Faulting small pages in would take half as long again as the inflating. */
static void *allocate(size_t size)
{
    const size_t huge = 2 * MIB, whole = roundup(size, huge);
    if (size < huge / 4)
        return malloc(size + 1);
    void *room = aligned_alloc(huge, whole);
    if (room)
        madvise(room, whole, MADV_HUGEPAGE);
    return room;
}

static bool load_section(struct dwarf_image *image, const struct elf_file *file,
                         enum dwarf_section which, const char *suffix)
{
    enum { BEST_RATIO = 4096 }; /* a larger claim is damage, and not worth the memory */
    struct cursor *bytes = &image->sections[which];
    uint64_t size = 0;
    uint32_t method = find_section(file, which, suffix, bytes, &size);
    if (bytes->failed || size / BEST_RATIO > cursor_left(bytes))
        return false;
    if (method != STORED) {
        void *out = image->inflated[which] = allocate(size);
        if (!out ||
            !(method == ZSTD ? ZSTD_decompress(out, size, bytes->at, cursor_left(bytes)) == size
                             : method == ZLIB && inflate_zlib(*bytes, out, size)))
            return false;
        *bytes = cursor_over(out, size);
    }
    bool holds_strings = which == DWARF_STR || which == DWARF_LINE_STR;
    return !holds_strings || !cursor_left(bytes) || bytes->end[-1] == 0;
}

static void make_shell(struct dwarf_image *image, Elf64_Half machine)
{
    image->shell.header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(__typeof__(image->shell), sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = ARRAY_SIZE(image->shell.sections),
        .e_shstrndx = 1,
    };
    image->shell.sections[1] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(__typeof__(image->shell), names),
        .sh_size = sizeof(image->shell.names),
    };
    const size_t room = sizeof(image->shell.names[0]);
    for (size_t i = 0; i < DWARF_SECTIONS; i++) {
        if (cursor_left(&image->sections[i]))
            snprintf(image->shell.names[1 + i], room, ".debug_%s", section_names[i]);
        image->shell.sections[2 + i] = (Elf64_Shdr){
            .sh_name = (Elf64_Word)((1 + i) * room), .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
}

/* libelf has two views of a section, and which one libdw reads depends on its version. */
static bool attach(Elf_Scn *section, const struct cursor *bytes)
{
    Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
    if (!raw || !converted)
        return false;
    raw->d_buf = converted->d_buf = (void *)bytes->at;
    raw->d_size = converted->d_size = cursor_left(bytes);
    return true;
}

/* libdw's own handler would exit with status 1, which `prof record` keeps for its target. */
__attribute__((noreturn)) static void abort_for_memory(void)
{
    errno = ENOMEM;
    abort();
}

static bool is_needed(enum dwarf_section section, enum dwarf_use use)
{
    if (use == DWARF_FOR_UNPACKING)
        return section != DWARF_TYPES && section != DWARF_LINE;
    return section != DWARF_CU_INDEX && (section == DWARF_FRAME) == (use == DWARF_FOR_UNWINDING);
}

static bool load_sections(struct dwarf_image *image, const struct elf_file *file,
                          enum dwarf_use use)
{
    if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    for (enum dwarf_section i = 0; i < DWARF_SECTIONS; i++) {
        const char *suffix = use == DWARF_FOR_UNPACKING && i != DWARF_CU_INDEX ? ".dwo" : "";
        image->sections[i] = cursor_over(NULL, 0);
        if (is_needed(i, use) && !load_section(image, file, i, suffix))
            return false;
    }
    return true;
}

static bool open_handle(struct dwarf_image *image, Elf64_Half machine)
{
    make_shell(image, machine);
    image->elf = elf_memory((char *)&image->shell, sizeof(image->shell));
    for (size_t i = 0; i < DWARF_SECTIONS; i++) {
        if (!attach(elf_getscn(image->elf, 2 + i), &image->sections[i]))
            return false;
    }
    image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    if (image->dwarf)
        dwarf_new_oom_handler(image->dwarf, abort_for_memory);
    return image->dwarf;
}

struct error *dwarf_image_create(const struct elf_file *file, enum dwarf_use use,
                                 struct dwarf_image **image)
{
    TRY_ALLOC(*image = calloc(1, sizeof(**image)));
    if (!load_sections(*image, file, use) ||
        (use != DWARF_FOR_UNPACKING && !open_handle(*image, file->header.e_machine)))
        dwarf_image_destroy(TAKE(*image));
    return NULL;
}

struct error *dwarf_image_over(const struct cursor sections[DWARF_SECTIONS],
                               struct dwarf_image **image)
{
    TRY_ALLOC(*image = calloc(1, sizeof(**image)));
    memcpy((*image)->sections, sections, sizeof((*image)->sections));
    if (!open_handle(*image, EM_NONE))
        dwarf_image_destroy(TAKE(*image));
    return NULL;
}

void dwarf_image_destroy(struct dwarf_image *image)
{
    if (!image)
        return;
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    for (size_t i = 0; i < DWARF_SECTIONS; i++)
        free(image->inflated[i]);
    free(image);
}
