/* An unwind table's row, reduced once to what the fast path needs. Rules are cached by exact file
 * address, so they hold in every process. */
#pragma once

#include "base/index.h"
#include "symbols/elf_file.h"

enum rule_kind {
    RULE_NONE,    /* no table covers the address */
    RULE_ROOT,    /* the outermost frame */
    RULE_FROM_SP, /* the CFA is sp plus cfa_offset */
    RULE_FROM_FP,
    RULE_GENERAL, /* it needs other registers, or an expression */
    RULE_SIGNAL,  /* likewise, and the next address is an interrupted instruction's */
};

/* The CFA is the caller's sp. A saved register's offset from it is never 0. */
struct rule {
    enum rule_kind kind;
    int32_t cfa_offset;
    int32_t return_offset; /* 0: the return address is still in lr */
    int32_t fp_offset;     /* 0: fp is unchanged */
};

struct cached_rule {
    uint64_t address;
    struct rule rule;
};

struct rule_cache {
    VEC(struct cached_rule) rules;
    struct index index;
};

/* `file` may be NULL. */
MUST_CHECK struct error *rule_find(struct rule_cache *cache, struct elf_file *file,
                                   uint64_t address, struct rule *rule);
void rule_cache_deinit(struct rule_cache *cache);
