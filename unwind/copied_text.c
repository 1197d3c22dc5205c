#include "unwind/copied_text.h"

/* Breakpoints and patches may have changed a few places. */
enum likeness compare_text(const struct elf_file *file, const struct memory_reader *memory,
                           const struct mapping *mapping)
{
    enum { PROBES = 16, PROBE_SIZE = 64 };
    static const uint8_t zeros[PROBE_SIZE];
    uint8_t found[PROBES][PROBE_SIZE];
    struct memory_range ranges[PROBES];
    if (mapping->end - mapping->start < PROBE_SIZE)
        return OTHER_TEXT;
    uint64_t step = (mapping->end - mapping->start - PROBE_SIZE) / PROBES;
    for (size_t i = 0; i < PROBES; i++)
        ranges[i] = (struct memory_range){.start = mapping->start + i * step, .size = PROBE_SIZE};
    if (memory->read(memory->context, ranges, PROBES, found) != sizeof(found))
        return NO_TEXT_YET;
    size_t same = 0, other = 0, empty = 0;
    for (size_t i = 0; i < PROBES; i++) {
        const void *bytes = elf_file_bytes(file, ranges[i].start - mapping->bias, PROBE_SIZE);
        if (!bytes || memcmp(bytes, zeros, PROBE_SIZE) == 0)
            continue;
        if (memcmp(found[i], bytes, PROBE_SIZE) == 0)
            same++;
        else if (memcmp(found[i], zeros, PROBE_SIZE) == 0)
            empty++;
        else
            other++;
    }
    return same > 3 * (other + empty) ? SAME_TEXT : empty > other ? NO_TEXT_YET : OTHER_TEXT;
}

/* Tries the file's text segments with one bias. */
static bool find_with_bias(const struct elf_file *file, const struct memory_reader *memory,
                           struct memory_range hole, uint64_t bias, struct file_part *part)
{
    size_t count;
    const Elf64_Phdr *segments = elf_file_segments(file, &count);
    for (const Elf64_Phdr *text = segments; text < segments + count; text++) {
        uint64_t start = text->p_vaddr + bias;
        struct mapping copy = {.start = MAX(start, hole.start),
                               .end = MIN(start + text->p_filesz, hole.start + hole.size),
                               .bias = bias};
        if (!(text->p_flags & PF_X) || copy.start >= copy.end ||
            compare_text(file, memory, &copy) != SAME_TEXT)
            continue;
        part->start = copy.start;
        part->size = copy.end - copy.start;
        part->offset = text->p_offset + (copy.start - start);
        return true;
    }
    return false;
}

bool find_copied_text(const struct elf_file *file, const struct memory_reader *memory,
                      struct memory_range hole, struct file_part *part)
{
    /* Segments may share a page of the file, so the known mapping could be of any that it has. */
    size_t count;
    const Elf64_Phdr *segments = elf_file_segments(file, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = part->offset - segments[i].p_offset + segments[i].p_vaddr;
        if (segments[i].p_offset < part->offset + part->size &&
            part->offset < segments[i].p_offset + segments[i].p_filesz &&
            find_with_bias(file, memory, hole, part->start - address, part))
            return true;
    }
    return false;
}
