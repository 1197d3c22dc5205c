#include "symbols/jit/code_table.h"

enum { SMALLEST_BLOCK_BITS = 8, BITS_PER_LEVEL = 4, LEVELS = 14, LONGEST_NAME = 1 << 16 };

void code_table_deinit(struct code_table *table)
{
    vec_for_each (code, &table->codes)
        free(code->name);
    vec_free(&table->codes);
    vec_free(&table->links);
    id_map_deinit(&table->newest_link);
    *table = (struct code_table){0};
}

static unsigned block_bits(unsigned level)
{
    return SMALLEST_BLOCK_BITS + level * BITS_PER_LEVEL;
}

static uint64_t block_key(unsigned level, uint64_t address)
{
    return address >> block_bits(level) << BITS_PER_LEVEL | level;
}

static struct error *link_to(struct code_table *table, uint64_t key, uint32_t code)
{
    TRY(vec_push(&table->links,
                 (struct code_link){.code = code, .older = id_map_get(&table->newest_link, key)}));
    return id_map_put(&table->newest_link, key, (uint32_t)table->links.len - 1);
}

static struct error *index_code(struct code_table *table, uint32_t id)
{
    const struct jit_code *code = &table->codes.at[id];
    unsigned level = 0;
    while ((code->size - 1) >> block_bits(level))
        level++;
    table->levels |= (uint16_t)(1U << level);
    uint64_t first = block_key(level, code->start);
    uint64_t last = block_key(level, code->start + code->size - 1);
    TRY(link_to(table, first, id));
    return last == first ? NULL : link_to(table, last, id);
}

struct error *code_table_add(struct code_table *table, struct jit_code code, const char *name,
                             size_t length)
{
    if (!length || !*name || !code.size || code.size > UINT64_C(1) << block_bits(LEVELS - 1) ||
        code.size - 1 > UINT64_MAX - code.start)
        return NULL;
    TRY(vec_reserve(&table->codes, table->codes.len + 1));
    TRY_ALLOC(code.name = strndup(name, MIN(length, LONGEST_NAME)));
    table->codes.at[table->codes.len++] = code;
    return index_code(table, (uint32_t)table->codes.len - 1);
}

/* Visits the code that covers an address, from the newest to the oldest. */
struct covering {
    const struct code_table *table;
    uint64_t address;
    uint32_t links[LEVELS];
    unsigned count;
};

static struct covering covering_start(const struct code_table *table, uint64_t address)
{
    struct covering covering = {.table = table, .address = address};
    for (unsigned levels = table->levels; levels; levels &= levels - 1) {
        uint64_t key = block_key((unsigned)__builtin_ctz(levels), address);
        uint32_t link = id_map_get(&table->newest_link, key);
        if (link != NO_ID)
            covering.links[covering.count++] = link;
    }
    return covering;
}

static const struct jit_code *covering_next(struct covering *covering)
{
    while (covering->count) {
        uint32_t *newest = covering->links;
        for (unsigned i = 1; i < covering->count; i++)
            newest = covering->links[i] > *newest ? &covering->links[i] : newest;
        const struct code_link *link = &covering->table->links.at[*newest];
        *newest = link->older != NO_ID ? link->older : covering->links[--covering->count];
        const struct jit_code *code = &covering->table->codes.at[link->code];
        if (covering->address - code->start < code->size)
            return code;
    }
    return NULL;
}

static bool differ(const struct jit_code *a, const struct jit_code *b)
{
    return strcmp(a->name, b->name) != 0;
}

struct code_match code_table_find(const struct code_table *table, uint64_t address, uint64_t time)
{
    struct code_match match = {0};
    const struct jit_code *possible = NULL; /* it may have come by then */
    struct covering covering = covering_start(table, address);
    for (const struct jit_code *code; (code = covering_next(&covering));) {
        if (code->latest <= time) {
            match.present = code;
            match.replacing |= possible && differ(possible, code);
            break;
        }
        if (code->earliest < time) {
            match.replacing |= possible && differ(possible, code);
            possible = code;
        }
        bool same_batch = match.coming && match.coming->latest == code->latest;
        match.overlapped = same_batch && (match.overlapped || differ(match.coming, code));
        if (!same_batch)
            match.coming = code;
    }
    return match;
}

static bool is_replaced(const struct code_table *table, const struct jit_code *code, uint64_t time)
{
    const struct jit_code *first = code_table_find(table, code->start, time).present;
    const struct jit_code *last =
        code_table_find(table, code->start + code->size - 1, time).present;
    return first && first > code && last && last > code;
}

struct error *code_table_prune(struct code_table *table, uint64_t from, uint64_t to)
{
    enum { FEWEST = 4096 };
    if (table->codes.len < MAX(2 * table->kept, FEWEST))
        return NULL;
    AUTO_VEC flag_vec gone = {0};
    vec_for_each (code, &table->codes)
        TRY(vec_push(&gone, code->earliest > from && is_replaced(table, code, to)));

    table->kept = 0;
    for (size_t id = 0; id < gone.len; id++) {
        if (gone.at[id])
            free(table->codes.at[id].name);
        else
            table->codes.at[table->kept++] = table->codes.at[id];
    }
    table->codes.len = table->kept;
    table->links.len = table->levels = 0;
    id_map_deinit(&table->newest_link);
    for (uint32_t id = 0; id < table->codes.len; id++)
        TRY(index_code(table, id));
    return NULL;
}
