#include "unwind/rule_cache.h"

#include "base/pages.h"
#include "symbols/elf/out_of_memory.h"
#include "unwind/arch/branches.h"

bool rule_keeps_record(struct rule rule)
{
    if (rule.flags & RULE_FP_AT_FP)
        return rule.flags & RULE_LOADS;
    if (rule.flags & RULE_LINKS_FP)
        return rule.cfa_offset >= 16;
    /* On x86-64, a function that finds its frame by sp has saved fp only to use it for data. */
    bool by_fp =
        rule.kind == RULE_FROM_FP || (rule.kind == RULE_FROM_SP && host_arch.lr != NO_REGISTER);
    return by_fp && rule.fp_offset && rule.return_offset == rule.fp_offset + 8;
}

/* The entry code of ld.so has no table. It reaches from the entry point to the next function. */
static bool is_entry_code(const struct elf_file *file, uint64_t address)
{
    enum { LONGEST = 64 };
    uint64_t entry = elf_file_entry(file), function;
    return entry && address - entry < LONGEST &&
           !(cfi_entry_below(file, address, &function) && function >= entry) &&
           cfi_entry_below(file, entry + 2 * LONGEST, &function) && function > entry;
}

/* On arm64 it has a table, which fails to call it the root. */
static bool is_unmarked_entry(struct cfi *cfi, uint64_t address)
{
    uint64_t entry = elf_file_entry(cfi->file), function;
    return arch_clears_lr(cfi->file, entry) && cfi_function_start(cfi, address, &function) &&
           function == entry;
}

static bool reduce_saved(struct cfi_saved saved, int32_t *offset)
{
    *offset = (int32_t)saved.offset;
    return saved.how == CFI_UNCHANGED ||
           (saved.how == CFI_AT_CFA && *offset && *offset == saved.offset);
}

static struct rule reduce(struct cfi_row *row)
{
    if (row->signal_frame)
        return (struct rule){RULE_GENERAL, RULE_INTERRUPTS};
    if (row->return_address.how == CFI_UNDEFINED)
        return (struct rule){RULE_ROOT};
    unsigned base = row->cfa_register;
    struct rule rule = {
        .kind = base == host_arch.sp ? RULE_FROM_SP : RULE_FROM_FP,
        .flags = (row->loaded_cfa ? RULE_LOADS : 0) |
                 (row->frame_pointer.how == CFI_AT_FP ? RULE_FP_AT_FP : 0),
        .base = (uint8_t)base,
        .addend = (uint8_t)row->cfa_addend,
        .cfa_offset = (int32_t)row->cfa_offset,
    };
    if (rule.flags || (base != host_arch.sp && base != host_arch.fp))
        rule.kind = RULE_COMPUTED;
    bool simple = row->simple_cfa && base < host_arch.register_count &&
                  rule.cfa_offset == row->cfa_offset && rule.addend == row->cfa_addend &&
                  reduce_saved(row->return_address, &rule.return_offset) &&
                  (rule.flags & RULE_FP_AT_FP || reduce_saved(row->frame_pointer, &rule.fp_offset));
    return simple ? rule : (struct rule){RULE_GENERAL};
}

/* On arm64, glibc's lazy resolver leaves the two words that the PLT has pushed out of its CFA, and
 * so places lr above it. Its first instruction has not even that in its row. */
static struct rule correct_resolver(struct cfi *cfi, uint64_t address, struct rule rule)
{
    struct cfi_row next;
    if (host_arch.lr == NO_REGISTER || rule.kind != RULE_FROM_SP)
        return rule;
    bool first = !rule.cfa_offset && !rule.return_offset &&
                 cfi_find_row(cfi, address + 4, host_arch.fp, &next) && !next.cfa_offset &&
                 next.return_address.how == CFI_AT_CFA && next.return_address.offset == 8;
    if (!first && rule.return_offset != 8)
        return rule;
    rule.cfa_offset += 16;
    rule.return_offset = rule.cfa_offset > 0 ? -8 : 0;
    return rule;
}

static struct error *grow(struct rule_cache *cache)
{
    enum { FEWEST = 32, MOST = 1 << 24, LINE = 64 };
    const size_t old_size = cache->slots ? (size_t)cache->mask + 1 : 0;
    const size_t size = MAX(2 * old_size, FEWEST), bytes = size * sizeof(*cache->slots);
    struct cached_rule *slots = size <= MOST ? aligned_alloc(LINE, bytes) : NULL;
    TRY_ALLOC(slots);
    pages_prefer_huge(slots, bytes);
    AUTO_FREE struct cached_rule *old = cache->slots;
    cache->slots = memset(slots, 0, bytes);
    cache->mask = (uint32_t)size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].key)
            *rule_slot(cache, old[i].key) = old[i];
    }
    return NULL;
}

static struct error *add(struct rule_cache *cache, const struct cached_rule *added)
{
    if (cache->count >= cache->mask / 4 * 3)
        TRY(grow(cache));
    struct cached_rule *slot = rule_slot(cache, added->key);
    if (!slot->key && added->key) {
        *slot = *added;
        cache->count++;
    }
    return NULL;
}

struct error *rule_add(struct rule_cache *cache, uint64_t address, bool returned_to,
                       struct rule rule)
{
    return add(cache, &(struct cached_rule){.key = rule_key(address, returned_to), .rule = rule});
}

/* These rules share the cache, under addresses that no code has. */
static uint64_t scanned_address(uint64_t address)
{
    return address | UINT64_C(1) << 62;
}

static bool find_scanned(const struct rule_cache *cache, uint64_t address, struct rule *rule)
{
    const struct cached_rule *slot =
        cache->slots ? rule_slot(cache, rule_key(scanned_address(address), false)) : NULL;
    *rule = slot ? slot->rule : (struct rule){RULE_NONE};
    return slot && slot->key;
}

/* Unrolled assembly, as in BLAS and codecs, has thousands of hot addresses, and a scan from one may
 * take thousands of steps. All those in a straight stretch share the scan from its end. */
static struct rule scan_file(struct rule_cache *cache, const struct elf_file *file,
                             uint64_t address)
{
    const struct instructions code = {.file = file};
    uint32_t written;
    const uint64_t end = arch_skip_straight_code(file, address, &written);
    struct rule rule;
    if (!find_scanned(cache, end, &rule)) {
        if (!arch_scan(&code, end, &rule))
            rule = (struct rule){RULE_NONE};
        error_destroy(rule_add(cache, scanned_address(end), false, rule)); /* it only saves time */
    }
    if (rule.kind == RULE_COMPUTED && written >> rule.base & 1 && !arch_scan(&code, address, &rule))
        return (struct rule){RULE_NONE};
    return rule;
}

static struct rule rule_without_table(struct rule_cache *cache, uint64_t address, bool returned_to)
{
    const struct elf_file *file = cache->cfi.file;
    const struct special_range *plt = special_range_at(&cache->survey, address);
    if (plt && plt->kind == CFI_PLT)
        return arch_plt_rule(file, plt->start, address);
    if (is_entry_code(file, address) || (returned_to && arch_outermost_call(file, address)))
        return (struct rule){RULE_ROOT};
    struct rule rule = scan_file(cache, file, address);
    rule.flags |= rule.kind == RULE_NONE ? 0 : RULE_GUESSED;
    return rule;
}

/* Go's tables know neither its roots, nor its changes of stack, nor its frame pointer. */
static struct rule adapt_to_go(const struct special_range *special, struct rule rule)
{
    if (special && special->kind == CFI_GO_ROOT)
        return (struct rule){RULE_ROOT};
    if (special && special->kind == CFI_GO_SWITCH)
        return (struct rule){RULE_NONE, RULE_SWITCHES};
    if (special && special->kind == CFI_GO_INTERRUPT)
        rule.flags |= RULE_INTERRUPTS;
    if (rule.kind == RULE_FROM_SP && !rule.fp_offset && rule.return_offset == -8)
        rule.flags |= RULE_LINKS_FP;
    return rule;
}

/* Code that starts a coroutine plants the return address by hand. */
static bool is_planted_root(const struct cfi_survey *survey, struct cfi *cfi, uint64_t address)
{
    const struct special_range *special = special_range_at(survey, address);
    struct cfi_row row;
    uint64_t start;
    return (special && special->kind == CFI_GO_ROOT) || arch_ends_fiber(cfi->file, address) ||
           (cfi_function_start(cfi, address, &start) && address - start <= host_arch.call_size) ||
           (cfi_find_row(cfi, address, host_arch.fp, &row) &&
            row.return_address.how == CFI_UNDEFINED);
}

static uint32_t target_of_call(const struct elf_file *file, uint64_t return_address)
{
    struct branch call = arch_apparent_call(file, return_address);
    if (call.kind == BRANCH_DIRECT)
        return (uint32_t)call.target;
    return call.kind == BRANCH_ANYWHERE ? CALLS_BY_POINTER : CALLS_UNKNOWN;
}

/* Also stores the function's start, if the rule is an ordinary one. */
static struct rule make_rule(struct rule_cache *cache, uint64_t address, bool returned_to,
                             uint32_t *function)
{
    const struct cfi_survey *survey = &cache->survey;
    struct cfi *cfi = &cache->cfi;
    const struct elf_file *file = cfi->file;
    struct cfi_row row;
    /* The code and the table are both cold, so the waits for them had better overlap. */
    __builtin_prefetch(elf_file_bytes(file, address - 1, 1));
    bool has_row = cfi_find_row(cfi, address - returned_to, host_arch.fp, &row);
    if (arch_in_sigreturn(file, address))
        return (struct rule){RULE_SIGNAL, RULE_EXACT};
    if (!returned_to && arch_after_clone(file, address))
        return (struct rule){RULE_CLONE};
    if (is_unmarked_entry(cfi, address - returned_to))
        return (struct rule){RULE_ROOT};
    if (returned_to && !arch_follows_call(file, address) && !(has_row && row.signal_frame))
        return is_planted_root(survey, cfi, address) ? (struct rule){RULE_ROOT, RULE_EXACT}
                                                     : (struct rule){RULE_FALSE};
    *function = has_row ? (uint32_t)row.function : 0;
    struct rule rule = has_row ? correct_resolver(cfi, address, reduce(&row))
                               : rule_without_table(cache, address, returned_to);
    return survey->go ? adapt_to_go(special_range_at(survey, address - returned_to), rule) : rule;
}

static struct error *work_out(struct rule_cache *cache, struct cached_rule *made)
{
    const uint64_t address = made->key >> 1;
    const bool returned_to = made->key & 1;
    if (!cache->surveyed)
        cfi_survey(cache->cfi.file, &cache->survey);
    cache->surveyed = true;
    made->rule = make_rule(cache, address, returned_to, &made->function);
    made->calls = returned_to ? target_of_call(cache->cfi.file, address) : CALLS_UNKNOWN;
    return NULL;
}

struct error *rule_work_out(struct rule_cache *cache, const struct elf_file *file, uint64_t key,
                            const struct cached_rule **found)
{
    static const struct cached_rule none = {.rule.kind = RULE_NONE};
    *found = &none;
    if (!file || elf_file_machine(file) != host_arch.machine)
        return NULL;
    cache->cfi.file = file;
    struct cached_rule made = {.key = key};
    TRY(UNLESS_OUT_OF_MEMORY(work_out(cache, &made)));
    TRY(add(cache, &made));
    *found = rule_slot(cache, key);
    return NULL;
}

struct error *rule_find(struct rule_cache *cache, const struct elf_file *file, uint64_t address,
                        bool returned_to, struct rule *rule)
{
    const struct cached_rule *found;
    struct error *error = rule_look_up(cache, file, rule_key(address, returned_to), &found);
    *rule = found->rule;
    return error;
}

void rule_cache_empty(struct rule_cache *cache)
{
    free(TAKE(cache->slots));
    cache->mask = cache->count = 0;
}

struct error *rule_by_scanning(struct rule_cache *cache, const struct elf_file *file,
                               uint64_t address, struct rule *rule)
{
    if (find_scanned(cache, address, rule) || !file)
        return NULL;
    *rule = scan_file(cache, file, address);
    return rule_add(cache, scanned_address(address), false, *rule);
}

bool generated_code_omits_fp(const struct rule_cache *cache)
{
    enum { FEWEST = 4 };
    return cache->generated.without_fp >= FEWEST &&
           cache->generated.without_fp > cache->generated.with_fp;
}

/* A leaf is at ever new addresses. So once the code is seen to keep frame pointers, only as much is
 * read there as a stub takes. */
struct error *rule_of_generated(struct rule_cache *cache, const struct generated_place *place,
                                struct rule *rule)
{
    enum { FAR = 4096, NEAR = 1024, LONGEST_STUB = 48, LONGEST_INSTRUCTION = 15 };
    enum { TRIALS = 64, MOST_RULES = 12000 };
    if (find_scanned(cache, place->ip - place->bias, rule))
        return NULL;
    const bool is_trial = cache->generated.trials < TRIALS;
    const bool far = is_trial || generated_code_omits_fp(cache);
    const uint64_t offset = place->ip - place->mapped.start;
    const size_t before = far ? MIN(offset, FAR) : 0;
    const size_t size =
        before + MIN(place->mapped.size - offset, far                  ? FAR
                                                  : place->returned_to ? NEAR
                                                                       : LONGEST_STUB);
    uint8_t copy[2 * FAR + LONGEST_INSTRUCTION];
    if (!code_window_read(place->window, place->memory, place->mapped,
                          (struct memory_range){place->ip - before, size}, copy))
        return NULL;
    memset(copy + size, 0, LONGEST_INSTRUCTION);
    struct instructions read = {
        .copy = copy, .start = place->ip - before, .size = size + LONGEST_INSTRUCTION};
    if (!arch_scan(&read, place->ip, rule) || rule->kind == RULE_COMPUTED ||
        (rule->kind == RULE_FROM_FP && !rule->fp_offset))
        *rule = (struct rule){RULE_NONE};
    /* Where fp is saved just under the return address, the function may well have set it. */
    const bool has_record =
        rule->kind == RULE_FROM_FP || rule->fp_offset == rule->return_offset - 8;
    cache->generated.trials += is_trial;
    cache->generated.with_fp += is_trial && rule->kind != RULE_NONE && has_record;
    cache->generated.without_fp += is_trial && rule->kind != RULE_NONE && !has_record &&
                                   rule->cfa_offset > rule_at_entry().cfa_offset;
    /* Generated code comes and goes without end. */
    if (cache->count == MOST_RULES)
        rule_cache_empty(cache);
    return rule_add(cache, scanned_address(place->ip - place->bias), false, *rule);
}

void rule_cache_deinit(struct rule_cache *cache)
{
    cfi_deinit(&cache->cfi);
    rule_cache_empty(cache);
}
