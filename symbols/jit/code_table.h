/* The pieces of code that one file has announced, in its order, and which of them held an address
 * at a given time. A piece holds its addresses until a later one covers them. */
#pragma once

#include "base/index.h"

struct jit_code {
    uint64_t start, size;
    /* It took its place after `earliest` and by `latest`. Where the time is known, they are equal.
     */
    uint64_t earliest, latest;
    char *name;
    /* Offsets in a jitdump, or 0: of its bytes, and of the record that has its lines. */
    uint64_t bytes_at, lines_at;
};

struct code_link {
    uint32_t code, older;
};

/* Zeroed, it is empty. Code is listed under the one or two blocks of memory that it touches, of the
 * smallest size that can hold it: each level's blocks are 16 times as large as the last one's. */
struct code_table {
    VEC(struct jit_code) codes;
    VEC(struct code_link) links;
    struct id_map newest_link; /* by level and block */
    uint16_t levels;           /* a bit for each that is in use */
    size_t kept;               /* by the last pruning */
};

void code_table_deinit(struct code_table *table);
/* The name is `length` bytes, and is copied. Code without a name or a size is left out. */
MUST_CHECK struct error *code_table_add(struct code_table *table, struct jit_code code,
                                        const char *name, size_t length);

/* The pointers may be NULL, and last until the table changes. */
struct code_match {
    const struct jit_code *present; /* the last that was certainly there by then */
    const struct jit_code *coming;  /* the last of the first batch after that */
    bool replacing;  /* code of another name than `present` may have been there already */
    bool overlapped; /* code of another name than `coming` came in the same batch */
};

struct code_match code_table_find(const struct code_table *table, uint64_t address, uint64_t time);

/* Once the table has doubled, this forgets code that came after `from` and was replaced by `to`. */
MUST_CHECK struct error *code_table_prune(struct code_table *table, uint64_t from, uint64_t to);
