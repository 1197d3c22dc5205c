/* Works out the rule for an instruction, from an unwind table or, without one, from the code.
 * Rules are cached by exact file address, so they hold in every process. */
#pragma once

#include "base/index.h"
#include "symbols/dwarf/cfi_survey.h"
#include "unwind/arch/arch.h"
#include "unwind/code_window.h"

/* Whether the frame has the record that frame pointers link: fp, and above it the return address.
 */
bool rule_keeps_record(struct rule rule);

enum { CALLS_UNKNOWN, CALLS_BY_POINTER };

/* With the rule goes what tells most calls from tail calls at once: a call that leads to the start
 * of the next frame's function left no frame out. Both are the low 32 bits of a file address. */
struct cached_rule {
    uint64_t key; /* 0 in a free slot */
    struct rule rule;
    uint32_t function; /* its start, or 0 */
    uint32_t calls;    /* the target of the call that returns here, or CALLS_* */
};

/* Zeroed, it is empty. */
struct rule_cache {
    struct cfi cfi;
    /* A walk waits for one lookup after another, so the rules lie in the hash table itself. */
    struct cached_rule *slots;
    uint32_t mask, count;
    bool surveyed;
    struct cfi_survey survey;
    uint64_t start_ups[2]; /* the calls of main and of a thread's function, once met */
    struct {
        uint32_t trials, with_fp, without_fp;
    } generated; /* what the first long scans have found */
};

static inline uint64_t rule_key(uint64_t address, bool returned_to)
{
    return address << 1 | returned_to;
}

static inline uint64_t rule_hash(uint64_t key)
{
    return (key ^ (uintptr_t)&hash_seed) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
}

/* The key's slot, or the free one where it belongs. The cache must have slots. */
static inline struct cached_rule *rule_slot(const struct rule_cache *cache, uint64_t key)
{
    uint64_t at = rule_hash(key);
    while (cache->slots[at & cache->mask].key != key && cache->slots[at & cache->mask].key)
        at++;
    return &cache->slots[at & cache->mask];
}

MUST_CHECK struct error *rule_work_out(struct rule_cache *cache, const struct elf_file *file,
                                       uint64_t key, const struct cached_rule **found);

/* As rule_find(). The result is valid until the cache gains another rule. */
MUST_CHECK static inline struct error *rule_look_up(struct rule_cache *cache,
                                                    const struct elf_file *file, uint64_t key,
                                                    const struct cached_rule **found)
{
    if (cache->slots && (*found = rule_slot(cache, key))->key)
        return NULL;
    return rule_work_out(cache, file, key, found);
}

/* `address` is a return address if `returned_to`, and otherwise that of the next instruction to
 * run. `file` may be NULL. */
MUST_CHECK struct error *rule_find(struct rule_cache *cache, const struct elf_file *file,
                                   uint64_t address, bool returned_to, struct rule *rule);
/* For an address that has none yet. */
MUST_CHECK struct error *rule_add(struct rule_cache *cache, uint64_t address, bool returned_to,
                                  struct rule rule);
/* From the instructions alone, whatever the table says. */
MUST_CHECK struct error *rule_by_scanning(struct rule_cache *cache, const struct elf_file *file,
                                          uint64_t address, struct rule *rule);

/* An instruction in no file, and the mapping around it. */
struct generated_place {
    const struct memory_reader *memory;
    struct code_window *window;
    struct memory_range mapped;
    uint64_t bias, ip;
    bool returned_to;
};

/* The same, from the process's memory as it is now. */
MUST_CHECK struct error *rule_of_generated(struct rule_cache *cache,
                                           const struct generated_place *place, struct rule *rule);
/* Whether most that has been read of it does, as Mono's and PCRE's do. */
bool generated_code_omits_fp(const struct rule_cache *cache);
void rule_cache_empty(struct rule_cache *cache);
void rule_cache_deinit(struct rule_cache *cache);
