#include "unwind/snapshot.h"

void snapshot_deinit(struct snapshot *snapshot)
{
    vec_free(&snapshot->parts);
    vec_free(&snapshot->notes);
    buffer_deinit(&snapshot->bytes);
}

void snapshot_begin(struct snapshot *snapshot, const struct memory_reader *source)
{
    snapshot->parts.len = snapshot->notes.len = snapshot->bytes.len = 0;
    snapshot->last_found = 0;
    snapshot->bytes.failed = false;
    snapshot->source = source;
}

void snapshot_fetch(struct snapshot *snapshot, const struct memory_range *ranges, size_t count)
{
    if (!snapshot->source || count > SNAPSHOT_MOST_RANGES ||
        snapshot->parts.len + count > SNAPSHOT_MOST_PARTS)
        return;
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++)
        wanted += MIN(ranges[i].size, SNAPSHOT_MOST_BYTES + 1);
    uint8_t *room = wanted && snapshot->bytes.len + wanted <= SNAPSHOT_MOST_BYTES
                        ? buffer_room(&snapshot->bytes, wanted)
                        : NULL;
    struct error *error = vec_reserve(&snapshot->parts, snapshot->parts.len + count);
    size_t left =
        room && !error ? snapshot->source->read(snapshot->source->context, ranges, count, room) : 0;
    error_destroy(error); /* without memory, the snapshot lacks the ranges */
    for (size_t i = 0; i < count && left; i++) {
        size_t size = MIN(ranges[i].size, left);
        snapshot->parts.at[snapshot->parts.len++] = (struct snapshot_part){
            .range = {.start = ranges[i].start, .size = size}, .offset = snapshot->bytes.len};
        snapshot->bytes.len += size;
        left -= size;
    }
}

static bool holds(const struct snapshot *snapshot, size_t place, uint64_t address, size_t size)
{
    if (place >= snapshot->parts.len)
        return false;
    const struct memory_range *range = &snapshot->parts.at[place].range;
    const uint64_t offset = address - range->start;
    return offset < range->size && size <= range->size - offset;
}

/* Parts are mostly read in the order of their fetching, so the search goes outwards from the last.
 */
struct memory_bytes snapshot_find(struct snapshot *snapshot, uint64_t address, size_t size)
{
    const size_t last = snapshot->last_found;
    for (size_t away = 0; away <= last || last + away < snapshot->parts.len; away++) {
        size_t place = last + away;
        if (!holds(snapshot, place, address, size) &&
            !holds(snapshot, place = last - away, address, size))
            continue;
        const struct snapshot_part *part = &snapshot->parts.at[snapshot->last_found = place];
        return (struct memory_bytes){.at = snapshot->bytes.at + part->offset,
                                     .start = part->range.start,
                                     .size = part->range.size};
    }
    return (struct memory_bytes){0};
}

struct memory_bytes snapshot_find_longest(struct snapshot *snapshot, uint64_t address)
{
    struct memory_bytes longest = {.start = address}, part;
    while ((part = snapshot_find(snapshot, address, longest.start + longest.size - address + 1)).at)
        longest = part;
    return longest;
}

bool snapshot_read(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
    struct memory_bytes part = snapshot_find(snapshot, address, size);
    if (!part.at && snapshot->source) {
        snapshot_fetch(snapshot, &(struct memory_range){.start = address, .size = size}, 1);
        part = snapshot_find(snapshot, address, size);
    }
    if (part.at)
        memcpy(bytes, part.at + (address - part.start), size);
    return part.at;
}

void snapshot_end_note(struct snapshot *snapshot, uint64_t key, size_t start)
{
    struct snapshot_part note = {.range = {.start = key, .size = snapshot->bytes.len - start},
                                 .offset = start};
    if (!snapshot->bytes.failed)
        error_destroy(vec_push(&snapshot->notes, note));
}

struct cursor snapshot_note(const struct snapshot *snapshot, uint64_t key)
{
    vec_for_each (note, &snapshot->notes) {
        if (note->range.start == key)
            return cursor_over(snapshot->bytes.at + note->offset, note->range.size);
    }
    return cursor_over(NULL, 0);
}
