#include "base/intern.h"

enum { BLOCK_SIZE = 32 * 1024 };

static struct error *make_room(struct strings *strings, size_t size)
{
    if (size <= strings->room_size)
        return NULL;
    size = MAX(size, BLOCK_SIZE);
    AUTO_FREE char *block = malloc(size);
    TRY_ALLOC(block);
    TRY(vec_push(&strings->blocks, block));
    strings->room = TAKE(block);
    strings->room_size = size;
    return NULL;
}

static uint32_t find(const struct strings *strings, const char *text, size_t length, uint32_t hash)
{
    index_for_each (known, &strings->index, hash) {
        const char *candidate = strings->texts.at[known];
        if (strncmp(candidate, text, length) == 0 && !candidate[length])
            return known + 1;
    }
    return length ? NO_ID : 0;
}

uint32_t strings_find(const struct strings *strings, const char *text)
{
    return find(strings, text, strlen(text), hash_bytes(text, strlen(text)));
}

struct error *strings_intern_n(struct strings *strings, const char *text, size_t length,
                               uint32_t *id)
{
    length = strnlen(text, length);
    uint32_t hash = hash_bytes(text, length), added;
    *id = find(strings, text, length, hash);
    if (*id != NO_ID)
        return NULL;
    *id = 0;
    TRY(make_room(strings, length + 1));
    memcpy(strings->room, text, length);
    strings->room[length] = 0;
    TRY(index_push(&strings->index, &strings->texts, hash, &added, strings->room));
    strings->room += length + 1;
    strings->room_size -= length + 1;
    *id = added + 1;
    return NULL;
}

struct error *strings_intern(struct strings *strings, const char *text, uint32_t *id)
{
    return strings_intern_n(strings, text ? text : "", text ? strlen(text) : 0, id);
}

void strings_deinit(struct strings *strings)
{
    vec_for_each (block, &strings->blocks)
        free(*block);
    vec_free(&strings->blocks);
    vec_free(&strings->texts);
    index_deinit(&strings->index);
    *strings = (struct strings){0};
}
