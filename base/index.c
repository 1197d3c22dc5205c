#include "base/index.h"

#include "base/pages.h"

const char hash_seed = 0;

uint32_t hash_bytes(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = hash_mix(hash, word);
    }
    word = 0;
    if (size)
        memcpy(&word, at, size);
    return hash_pair(hash, word);
}

static void place(struct index *index, struct index_slot slot)
{
    uint32_t at = slot.hash & index->mask;
    while (index->slots[at].id != NO_ID)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

static struct error *grow(struct index *index)
{
    size_t old_size = index->slots ? (size_t)index->mask + 1 : 0;
    size_t size = old_size ? 2 * old_size : 16;
    if (size > (size_t)1 << 31)
        return error_no_memory();
    struct index_slot *slots = reallocarray(NULL, size, sizeof(*slots));
    TRY_ALLOC(slots);
    pages_prefer_huge(slots, size * sizeof(*slots));
    memset(slots, FILL_NO_ID, size * sizeof(*slots));

    AUTO_FREE struct index_slot *old = index->slots;
    index->slots = slots;
    index->mask = (uint32_t)size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].id != NO_ID)
            place(index, old[i]);
    }
    return NULL;
}

struct error *index_add(struct index *index, uint32_t hash, uint32_t id)
{
    if (!index->slots || index->count >= index->mask / 8 * 5 + 4)
        TRY(grow(index));
    place(index, (struct index_slot){hash, id});
    index->count++;
    return NULL;
}

void index_remove(struct index *index, uint32_t hash, uint32_t id)
{
    if (!index->slots)
        return;
    struct index_slot *slots = index->slots;
    uint32_t mask = index->mask, hole = hash & mask;
    for (; slots[hole].id != id || slots[hole].hash != hash; hole = (hole + 1) & mask) {
        if (slots[hole].id == NO_ID)
            return;
    }
    /* Close the hole with each later slot whose probe sequence passes through it. */
    for (uint32_t at = (hole + 1) & mask; slots[at].id != NO_ID; at = (at + 1) & mask) {
        if (((at - slots[at].hash) & mask) >= ((at - hole) & mask)) {
            slots[hole] = slots[at];
            hole = at;
        }
    }
    slots[hole].id = NO_ID;
    index->count--;
}

void index_deinit(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}

static uint32_t find_entry(const struct id_map *map, uint64_t key, uint32_t hash)
{
    index_for_each (entry, &map->index, hash) {
        if (map->entries.at[entry].key == key)
            return entry;
    }
    return NO_ID;
}

uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
    uint32_t entry = find_entry(map, key, hash_pair(key, 0));
    return entry == NO_ID ? NO_ID : map->entries.at[entry].id;
}

struct error *id_map_put(struct id_map *map, uint64_t key, uint32_t id)
{
    uint32_t hash = hash_pair(key, 0), entry = find_entry(map, key, hash);
    if (entry == NO_ID)
        return index_push(&map->index, &map->entries, hash, &entry, (struct id_map_entry){key, id});
    map->entries.at[entry].id = id;
    return NULL;
}

void id_map_remove(struct id_map *map, uint64_t key)
{
    uint32_t hash = hash_pair(key, 0), entry = find_entry(map, key, hash);
    if (entry == NO_ID)
        return;
    index_remove(&map->index, hash, entry);
    uint32_t last = (uint32_t)--map->entries.len;
    if (entry == last)
        return;
    map->entries.at[entry] = map->entries.at[last];
    uint32_t moved_hash = hash_pair(map->entries.at[entry].key, 0);
    index_remove(&map->index, moved_hash, last);
    place(&map->index, (struct index_slot){moved_hash, entry});
    map->index.count++;
}

void id_map_deinit(struct id_map *map)
{
    vec_free(&map->entries);
    index_deinit(&map->index);
}
