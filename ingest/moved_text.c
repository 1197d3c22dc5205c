#include "ingest/moved_text.h"

#include "ingest/modules.h"
#include "unwind/copied_text.h"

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
