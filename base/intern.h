/* Interned strings: equal text has one id, and its bytes never move. Id 0 is "".
 * Zeroed, the table is empty. */
#pragma once

#include "base/index.h"

struct strings {
    string_vec texts; /* of ids 1 and up */
    struct index index;
    VEC(char *) blocks;
    char *room;
    size_t room_size;
};

MUST_CHECK struct error *strings_intern_n(struct strings *strings, const char *text, size_t length,
                                          uint32_t *id);
/* NULL counts as "". */
MUST_CHECK struct error *strings_intern(struct strings *strings, const char *text, uint32_t *id);
/* NO_ID if it has not been interned. */
uint32_t strings_find(const struct strings *strings, const char *text);
void strings_deinit(struct strings *strings);

static inline const char *strings_get(const struct strings *strings, uint32_t id)
{
    return id ? strings->texts.at[id - 1] : "";
}

static inline size_t strings_count(const struct strings *strings)
{
    return strings->texts.len + 1;
}
