/* Samples grouped by sort keys. A row's own cost comes from the samples whose leaf it is, and its
 * total from those that have it anywhere in their stack, each once. */
#pragma once

#include "analysis/rollup.h"

enum sort_key {
    KEY_HOST,
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_DSO,
    KEY_SYM,
    KEY_SRCLINE,
    KEY_PARENT,
    SORT_KEYS
};

struct sort_order {
    enum sort_key keys[SORT_KEYS];
    size_t count;
};

MUST_CHECK struct error *sort_order_parse(const char *text, struct sort_order *order);
bool sort_order_has(const struct sort_order *order, enum sort_key key);
const char *sort_key_name(enum sort_key key);  /* as -s and JSON spell it */
const char *sort_key_title(enum sort_key key); /* as a column's heading */
bool sort_key_is_number(enum sort_key key);

struct row {
    uint32_t values[SORT_KEYS]; /* by key; 0 for one that is not in the order */
    struct cost self;
    uint64_t total;
};

struct rows {
    const struct view *view;
    const struct rollup *rollup; /* needed by KEY_PARENT */
    struct sort_order order;
    VEC(struct row) all;
    struct strings texts;
};

enum ranking {
    RANK_BY_SELF,
    RANK_BY_TOTAL,
    RANK_SELF_ONLY, /* callers get no rows, and a total is the row's own cost */
};

/* Deinit is safe on zeroed rows, and after init failed. */
MUST_CHECK struct error *rows_init(struct rows *rows, const struct view *view,
                                   const struct rollup *rollup, const struct sort_order *order,
                                   enum ranking ranking);
void rows_deinit(struct rows *rows);
/* The raw text of a key that is no number. */
const char *row_text(const struct rows *rows, const struct row *row, enum sort_key key);
