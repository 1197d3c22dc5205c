/* The one hash index. It stores ids of items that live in the caller's vector, so the caller
 * compares the candidates, and iteration order never depends on a hash. Zeroed, it is empty. */
#pragma once

#include "base/vec.h"

struct index_slot {
    uint32_t hash, id; /* id is NO_ID in a free slot */
};

struct index {
    struct index_slot *slots;
    uint32_t mask, count;
};

/* Its address, which changes from run to run, seeds every hash against crafted collisions. */
extern const char hash_seed;

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    uint64_t seed = (uintptr_t)&hash_seed;
    __uint128_t product = (__uint128_t)(a ^ seed ^ UINT64_C(0x9e3779b97f4a7c15)) *
                          (b ^ (seed << 17) ^ UINT64_C(0xd6e8feb86659fd93));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_pair(uint64_t a, uint64_t b)
{
    return (uint32_t)((hash_mix(a, b) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

uint32_t hash_bytes(const void *bytes, size_t size);

static inline uint32_t index_next(const struct index *index, uint32_t hash, uint32_t *probe)
{
    if (!index->slots)
        return NO_ID;
    for (;;) {
        const struct index_slot *slot = &index->slots[(*probe)++ & index->mask];
        if (slot->id == NO_ID || slot->hash == hash)
            return slot->id;
    }
}

/* Visits each id that was added under `hash`. */
#define index_for_each(id, index, hash)                                                            \
    for (uint32_t id##_probe = (hash), id; (id = index_next(index, hash, &id##_probe)) != NO_ID;)

MUST_CHECK struct error *index_add(struct index *index, uint32_t hash, uint32_t id);
void index_remove(struct index *index, uint32_t hash, uint32_t id);
void index_deinit(struct index *index);

/* Appends an item to `vec`, indexes it, and stores its id. On failure neither changes. */
#define index_push(index, vec, hash, id_out, ...)                                                  \
    ({                                                                                             \
        uint32_t new_id_ = (uint32_t)(vec)->len;                                                   \
        struct error *index_error_ = vec_push(vec, __VA_ARGS__);                                   \
        if (!index_error_ && (index_error_ = index_add(index, hash, new_id_)))                     \
            (vec)->len--;                                                                          \
        *(id_out) = new_id_;                                                                       \
        index_error_;                                                                              \
    })

/* Stores the id of the item for which `equal` holds, in which `known` points to the candidate.
 * If there is none, it pushes the last argument. */
#define index_intern(index, vec, hash, id_out, known, equal, ...)                                  \
    ({                                                                                             \
        uint32_t found_ = NO_ID;                                                                   \
        index_for_each (candidate_, index, hash) {                                                 \
            const __typeof__(*(vec)->at) *known = &(vec)->at[candidate_];                          \
            if (equal) {                                                                           \
                found_ = candidate_;                                                               \
                break;                                                                             \
            }                                                                                      \
        }                                                                                          \
        *(id_out) = found_;                                                                        \
        found_ != NO_ID ? NULL : index_push(index, vec, hash, id_out, __VA_ARGS__);                \
    })

struct id_map_entry {
    uint64_t key;
    uint32_t id;
};

/* The commonest use of the index: a 64-bit key to an id. */
struct id_map {
    VEC(struct id_map_entry) entries;
    struct index index;
};

/* NO_ID if absent. */
uint32_t id_map_get(const struct id_map *map, uint64_t key);
MUST_CHECK struct error *id_map_put(struct id_map *map, uint64_t key, uint32_t id);
void id_map_remove(struct id_map *map, uint64_t key);
void id_map_deinit(struct id_map *map);

/* For a map whose ids are places in `vec`: points `item_out` to the item under `key`, first pushing
 * the last argument if there is none. */
#define id_map_item(map, vec, key, item_out, ...)                                                  \
    ({                                                                                             \
        size_t place_ = id_map_get(map, key);                                                      \
        struct error *item_error_ = NULL;                                                          \
        if (place_ >= (vec)->len) {                                                                \
            place_ = (vec)->len;                                                                   \
            if (!(item_error_ = vec_push(vec, __VA_ARGS__)))                                       \
                item_error_ = id_map_put(map, key, (uint32_t)place_);                              \
        }                                                                                          \
        *(item_out) = item_error_ ? NULL : &(vec)->at[place_];                                     \
        item_error_;                                                                               \
    })

/* For the same kind of map, whose items hold their key in `field`: removes one, and moves the last
 * into its place. */
#define id_map_remove_item(map, vec, item, field)                                                  \
    ({                                                                                             \
        size_t place_ = (size_t)((item) - (vec)->at);                                              \
        id_map_remove(map, (vec)->at[place_].field);                                               \
        (vec)->at[place_] = (vec)->at[--(vec)->len];                                               \
        place_ < (vec)->len ? id_map_put(map, (vec)->at[place_].field, (uint32_t)place_) : NULL;   \
    })

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
