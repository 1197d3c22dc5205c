/* Works out the rule for an instruction, from an unwind table or, without one, from the code.
 * Rules are cached by exact file address, so they hold in every process. */
#pragma once

#include "base/index.h"
#include "symbols/dwarf/cfi_survey.h"
#include "unwind/arch/arch.h"
#include "unwind/snapshot.h"

/* Whether the frame has the record that frame pointers link: fp, and above it the return address.
 */
bool rule_keeps_record(struct rule rule);

struct cached_rule {
    uint64_t key;
    struct rule rule;
};

/* Zeroed, it is empty. */
struct rule_cache {
    struct cfi cfi;
    VEC(struct cached_rule) rules;
    struct index index;
    bool surveyed;
    struct cfi_survey survey;
    uint64_t start_ups[2]; /* the calls of main and of a thread's function, once met */
};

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
/* The same for code that is in no file, from the process's memory as it is now. `code` starts at
 * the instruction, and is as much as is worth reading. */
MUST_CHECK struct error *rule_of_generated(struct rule_cache *cache,
                                           const struct memory_reader *memory,
                                           struct memory_range code, uint64_t bias,
                                           struct rule *rule);
void rule_cache_deinit(struct rule_cache *cache);
