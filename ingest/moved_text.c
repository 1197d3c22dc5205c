#include "ingest/moved_text.h"

#include "ingest/modules.h"

enum likeness { SAME_TEXT, OTHER_TEXT, NO_TEXT_YET };

/* Breakpoints and patches may have changed a few places. */
static enum likeness compare_text(const struct elf_file *file, const struct memory_reader *memory,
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

struct error *moved_text_see_mapping(struct moved_text *moved, const address_space *space,
                                     uint32_t pid, const struct mapping_record *mapped)
{
    enum { MOST_SUSPECTS = 256 };
    uint64_t end = mapped->start + mapped->size;
    for (size_t i = vec_upper_bound(space, end, mapped->start);
         i < space->len && space->at[i].start < end; i++) {
        struct suspect suspect = {.pid = pid, .mapping = space->at[i]};
        suspect.mapping.start = MAX(suspect.mapping.start, mapped->start);
        suspect.mapping.end = MIN(suspect.mapping.end, end);
        if (suspect.mapping.module->file && moved->suspects.len < MOST_SUSPECTS)
            TRY(vec_push(&moved->suspects, suspect));
    }
    return NULL;
}

struct error *moved_text_settle(struct moved_text *moved, const struct host *host,
                                address_space *space, uint32_t pid)
{
    enum { MOST_LOOKS = 1000 };
    for (size_t i = moved->suspects.len; i-- > 0;) {
        struct suspect *suspect = &moved->suspects.at[i];
        if (suspect->pid != pid)
            continue;
        const struct mapping *now = address_space_find(space, suspect->mapping.start);
        struct memory_reader memory = host->late_memory(pid);
        enum likeness likeness =
            now && !now->module->file
                ? compare_text(suspect->mapping.module->file, &memory, &suspect->mapping)
                : OTHER_TEXT;
        if (likeness == SAME_TEXT)
            TRY(address_space_map(space, &suspect->mapping));
        if (likeness != NO_TEXT_YET || ++suspect->looks == MOST_LOOKS)
            *suspect = moved->suspects.at[--moved->suspects.len];
    }
    return NULL;
}

void moved_text_forget(struct moved_text *moved, uint32_t pid)
{
    for (size_t i = moved->suspects.len; i-- > 0;) {
        if (moved->suspects.at[i].pid == pid)
            moved->suspects.at[i] = moved->suspects.at[--moved->suspects.len];
    }
}

void moved_text_mark_used(const struct moved_text *moved)
{
    vec_for_each (suspect, &moved->suspects)
        modules_mark_used(&(address_space){.at = &suspect->mapping, .len = 1});
}

/* Tries the file's text segments with one bias. */
static bool find_with_bias(const struct elf_file *file, const struct memory_reader *memory,
                           struct memory_range hole, uint64_t bias, struct mapping_record *mapping)
{
    size_t count;
    const Elf64_Phdr *segments = elf_file_segments(file, &count);
    for (const Elf64_Phdr *text = segments; text < segments + count; text++) {
        uint64_t start = text->p_vaddr + bias;
        struct mapping part = {.start = MAX(start, hole.start),
                               .end = MIN(start + text->p_filesz, hole.start + hole.size),
                               .bias = bias};
        if (!(text->p_flags & PF_X) || part.start >= part.end ||
            compare_text(file, memory, &part) != SAME_TEXT)
            continue;
        mapping->start = part.start;
        mapping->size = part.end - part.start;
        mapping->offset = text->p_offset + (part.start - start);
        mapping->changeable = false;
        return true;
    }
    return false;
}

bool moved_text_find(const struct elf_file *file, const struct memory_reader *memory,
                     struct memory_range hole, struct mapping_record *mapping)
{
    /* Segments may share a page of the file, so the known mapping could be of any that it has. */
    size_t count;
    const Elf64_Phdr *segments = elf_file_segments(file, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = mapping->offset - segments[i].p_offset + segments[i].p_vaddr;
        if (segments[i].p_offset < mapping->offset + mapping->size &&
            mapping->offset < segments[i].p_offset + segments[i].p_filesz &&
            find_with_bias(file, memory, hole, mapping->start - address, mapping))
            return true;
    }
    return false;
}
