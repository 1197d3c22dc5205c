#include "unwind/address_space.h"

struct error *address_space_map(address_space *space, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return NULL;
    TRY(vec_reserve(space, space->len + 2));
    space->version = hash_mix(space->len ? space->version : 0, (uintptr_t)mapping->module);
    space->version =
        hash_mix(hash_mix(space->version, mapping->bias), hash_mix(mapping->start, mapping->end));
    size_t first = vec_upper_bound(space, end, mapping->start);
    size_t end = vec_upper_bound(space, start, mapping->end - 1);

    /* The mappings from `first` to `end` give way to the new one and what sticks out of it. */
    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && space->at[first].start < mapping->start) {
        pieces[count] = space->at[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (first < end && space->at[end - 1].end > mapping->end) {
        pieces[count] = space->at[end - 1];
        pieces[count++].start = mapping->end;
    }
    memmove(space->at + first + count, space->at + end, (space->len - end) * sizeof(*mapping));
    memcpy(space->at + first, pieces, count * sizeof(*mapping));
    space->len = space->len - (end - first) + count;
    return NULL;
}

struct error *address_space_copy(address_space *space, const address_space *from)
{
    TRY(vec_reserve(space, from->len));
    if (from->len)
        memcpy(space->at, from->at, from->len * sizeof(*from->at));
    space->len = from->len;
    space->version = from->version;
    return NULL;
}
