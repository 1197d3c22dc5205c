#include "record/unwind/rule.h"

#include "record/unwind/arch.h"
#include "symbols/cfi.h"

/* The entry code of ld.so has no table. It reaches from the entry point to the next function. */
static bool is_entry_code(const struct elf_file *file, uint64_t address)
{
    enum { LONGEST = 128 };
    uint64_t entry = elf_file_entry(file), function;
    return entry && address - entry < LONGEST &&
           !(cfi_entry_below(file, address, &function) && function >= entry);
}

static bool reduce_saved(struct cfi_saved saved, int32_t *offset)
{
    *offset = (int32_t)saved.offset;
    return saved.how == CFI_UNCHANGED ||
           (saved.how == CFI_AT_CFA && *offset && *offset == saved.offset);
}

static struct rule make_rule(struct elf_file *file, uint64_t address)
{
    struct cfi_row row;
    if (!file || elf_file_machine(file) != host_arch.machine)
        return (struct rule){.kind = RULE_NONE};
    if (!cfi_find_row(file, address, host_arch.fp, &row))
        return (struct rule){.kind = is_entry_code(file, address) ? RULE_ROOT : RULE_NONE};
    if (row.signal_frame)
        return (struct rule){.kind = RULE_SIGNAL};
    if (row.return_address.how == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};

    struct rule rule = {
        .kind = row.cfa_register == host_arch.sp ? RULE_FROM_SP : RULE_FROM_FP,
        .cfa_offset = (int32_t)row.cfa_offset,
    };
    bool simple = row.simple_cfa && rule.cfa_offset == row.cfa_offset &&
                  (row.cfa_register == host_arch.sp || row.cfa_register == host_arch.fp) &&
                  reduce_saved(row.return_address, &rule.return_offset) &&
                  reduce_saved(row.frame_pointer, &rule.fp_offset);
    return simple ? rule : (struct rule){.kind = RULE_GENERAL};
}

struct error *rule_find(struct rule_cache *cache, struct elf_file *file, uint64_t address,
                        struct rule *rule)
{
    uint32_t hash = hash_pair(address, 0), at;
    TRY(index_intern(&cache->index, &cache->rules, hash, &at, known, known->address == address,
                     (struct cached_rule){address, make_rule(file, address)}));
    *rule = cache->rules.at[at].rule;
    return NULL;
}

void rule_cache_deinit(struct rule_cache *cache)
{
    vec_free(&cache->rules);
    index_deinit(&cache->index);
}
