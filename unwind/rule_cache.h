/* How to get from an instruction's frame to its caller's, worked out once from an unwind table or,
 * without one, from the code. Rules are cached by exact file address, so they hold in every
 * process. */
#pragma once

#include "base/index.h"
#include "symbols/dwarf/cfi.h"

enum rule_kind {
    RULE_NONE,    /* nothing is known; frame pointers may help */
    RULE_ROOT,    /* the outermost frame */
    RULE_FROM_SP, /* the CFA is sp plus cfa_offset */
    RULE_FROM_FP,
    RULE_COMPUTED, /* likewise from register `base`, and perhaps loaded from there */
    RULE_GENERAL,  /* it needs other registers, or an expression */
    RULE_SIGNAL,   /* the kernel has saved the interrupted registers on the stack */
    RULE_CLONE,    /* in the parent a function without a frame, in the child the root */
    RULE_FALSE,    /* no call returns here, so whatever led here was wrong */
};

enum rule_flag {
    RULE_GUESSED = 1 << 0,    /* from the code, not from a table */
    RULE_EXACT = 1 << 1,      /* no call precedes this return address, so it names itself */
    RULE_INTERRUPTS = 1 << 2, /* the caller made no call: it was interrupted */
    RULE_LINKS_FP = 1 << 3,   /* unknown to the table, fp may point to a record under the CFA */
    RULE_SWITCHES = 1 << 4,   /* the caller may be on another stack */
    RULE_LOADS = 1 << 5,      /* the CFA is `addend` plus the word at that address */
    RULE_FP_AT_FP = 1 << 6,   /* fp is saved where it points */
};

/* The CFA is the caller's sp. A saved register's offset from it is never 0. */
struct rule {
    uint8_t kind, flags;
    uint8_t base, addend;
    int32_t cfa_offset;
    int32_t return_offset; /* 0: the return address is still in lr */
    int32_t fp_offset;     /* 0: fp is unchanged */
};

/* The rule for a function that has no frame. */
struct rule rule_at_entry(void);

/* Whether the frame has the record that frame pointers link: fp, and above it the return address.
 */
bool rule_keeps_record(struct rule rule);

struct cached_rule {
    uint64_t key;
    struct rule rule;
};

struct rule_cache {
    VEC(struct cached_rule) rules;
    struct index index;
    bool surveyed;
    struct cfi_survey survey;
    uint64_t start_ups[2]; /* the calls of main and of a thread's function, once met */
};

/* `address` is a return address if `returned_to`, and otherwise that of the next instruction to
 * run. `file` may be NULL. */
MUST_CHECK struct error *rule_find(struct rule_cache *cache, struct elf_file *file,
                                   uint64_t address, bool returned_to, struct rule *rule);
/* For an address that has none yet. */
MUST_CHECK struct error *rule_add(struct rule_cache *cache, uint64_t address, bool returned_to,
                                  struct rule rule);
void rule_cache_deinit(struct rule_cache *cache);
