#include "symbols/kernel/kallsyms.h"

#include "base/file.h"

#define CACHE_NAME "kernel-names"
#define MAGIC UINT64_C(0x32534d59534b5250)

/* Symbols that mark a place rather than a function. */
static const char *const bound_names[] = {"_text", "_stext", "__sched_text_start",
                                          "__sched_text_end"};

/* A function reaches to the next entry. One whose name is empty only ends the one before. */
struct entry {
    uint64_t address;
    uint32_t name; /* an offset in the text that follows the entries */
    uint16_t in_module, rank;
};

/* Its entries follow it, in memory as in the file. */
struct kallsyms_table {
    uint64_t magic, boot, modules; /* the last two are stamps */
    uint64_t bounds[ARRAY_SIZE(bound_names)];
    uint64_t len, text_size;
};

struct builder {
    struct kallsyms_table header;
    VEC(struct entry) entries;
    struct buffer names;
};

static void builder_deinit(struct builder *builder)
{
    vec_free(&builder->entries);
    buffer_deinit(&builder->names);
}

/* "ADDRESS TYPE NAME[\t[MODULE]]" */
static struct error *add_line(struct builder *builder, char *line)
{
    char *rest;
    struct entry entry = {.address = strtoull(line, &rest, 16)};
    if (!entry.address || strlen(rest) < 4)
        return NULL;
    char *module = rest + 3;
    const char *name = strsep(&module, "\t");
    entry.in_module = module != NULL;
    for (size_t i = 0; !module && name[0] == '_' && i < ARRAY_SIZE(bound_names); i++) {
        if (strcmp(name, bound_names[i]) == 0)
            builder->header.bounds[i] = entry.address;
    }
    if (name[0] == '$' || starts_with(name, ".L")) /* marks inside a function */
        return NULL;
    bool comes_and_goes = module && (starts_with(module, "[bpf]") || starts_with(module, "[__"));
    if (strchr("tTwW", rest[1]) && !comes_and_goes && strcmp(name, "_etext") != 0 &&
        strcmp(name, "_einittext") != 0) {
        bool is_bound = ends_with(name, "_text_start") || ends_with(name, "_text_end");
        entry.name = (uint32_t)builder->names.len;
        entry.rank =
            is_bound ? 1 : (uint16_t)(5 + (rest[1] == 'T') * 4 - MIN(strspn(name, "_"), 3));
        buffer_add(&builder->names, name, strlen(name) + 1);
    }
    return vec_push(&builder->entries, entry);
}

/* The best alias comes last, which is where a lookup lands. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(b->name, a->name);
}

static struct error *make_table(struct kallsyms *symbols, const char *root,
                                const struct kallsyms_table *stamps)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/proc/kallsyms", root);
    AUTO_BUFFER struct buffer text = {0};
    error_destroy(file_read(path, &text));
    buffer_text(&text);
    TRY(buffer_check(&text));
    CLEANUP(builder_deinit) struct builder builder = {.header = *stamps};
    buffer_add(&builder.names, "", 1);
    for (char *rest = (char *)text.at, *line; (line = strsep(&rest, "\n"));)
        TRY(add_line(&builder, line));
    TRY(buffer_check(&builder.names));
    vec_sort(&builder.entries, compare_entries);

    struct entry *entries = builder.entries.at;
    size_t kept = 0;
    for (size_t i = 0; i < builder.entries.len; i++) {
        if (entries[i].name || (kept && entries[kept - 1].name))
            entries[kept++] = entries[i];
    }
    if (!kept)
        return NULL;
    builder.header.len = kept;
    builder.header.text_size = builder.names.len;
    buffer_add(&symbols->made, &builder.header, sizeof(builder.header));
    buffer_add(&symbols->made, entries, kept * sizeof(*entries));
    buffer_add(&symbols->made, builder.names.at, builder.names.len);
    TRY(buffer_check(&symbols->made));
    symbols->table = (const void *)symbols->made.at;
    return NULL;
}

static void load(struct kallsyms *symbols, const struct kallsyms_table *stamps, bool with_modules)
{
    symbols->cached = cache_map_of_this_boot(CACHE_NAME);
    const struct kallsyms_table *table = symbols->cached.bytes;
    size_t size = symbols->cached.size, room = size - sizeof(*table);
    if (size > sizeof(*table) && table->magic == MAGIC && table->boot == stamps->boot &&
        (!with_modules || table->modules == stamps->modules) &&
        table->len <= room / sizeof(struct entry) &&
        table->text_size == room - table->len * sizeof(struct entry) &&
        ((const char *)table)[size - 1] == 0)
        symbols->table = table;
    else
        cache_unmap(&symbols->cached);
}

static uint64_t stamp_of_modules(const kernel_regions *regions)
{
    uint64_t stamp = 0;
    vec_for_each (region, regions) {
        if (!region->is_bpf)
            stamp = stamp * UINT64_C(0x100000001b3) + region->stamp;
    }
    return stamp;
}

struct error *kallsyms_init(struct kallsyms *symbols, const char *root,
                            const kernel_regions *regions)
{
    struct kallsyms_table stamps = {MAGIC, kernel_boot_stamp(root),
                                    regions ? stamp_of_modules(regions) : 0};
    if (stamps.boot)
        load(symbols, &stamps, regions != NULL);
    if (symbols->table)
        return NULL;
    TRY(make_table(symbols, root, &stamps));
    if (symbols->table && stamps.boot)
        cache_store(CACHE_NAME, &symbols->made);
    return NULL;
}

void kallsyms_deinit(struct kallsyms *symbols)
{
    cache_unmap(&symbols->cached);
    buffer_deinit(&symbols->made);
    *symbols = (struct kallsyms){0};
}

const char *kallsyms_find(const struct kallsyms *symbols, const struct kernel_region *module,
                          uint64_t address)
{
    const struct kallsyms_table *table = symbols->table;
    if (!table)
        return NULL;
    struct {
        const struct entry *at;
        size_t len;
    } entries = {(const void *)(table + 1), table->len};
    size_t below = vec_upper_bound(&entries, address, address);
    if (!below)
        return NULL;
    const struct entry *entry = &entries.at[below - 1];
    if (!entry->name || entry->name >= table->text_size || entry->in_module != (module != NULL) ||
        (module && entry->address < module->start))
        return NULL;
    /* The list has no sizes, so a last function is sure to own no more than its page. */
    const uint64_t largest = 256 * KIB, page = 4 * KIB;
    bool is_last = below == table->len || entry[1].address - entry->address > largest ||
                   (module && (!entry[1].name || entry[1].address >= module->end));
    if (is_last && address / page != entry->address / page)
        return NULL;
    return (const char *)(entries.at + table->len) + entry->name;
}

uint64_t kallsyms_bound(const struct kallsyms *symbols, const char *name)
{
    for (size_t i = 0; symbols->table && i < ARRAY_SIZE(bound_names); i++) {
        if (strcmp(name, bound_names[i]) == 0)
            return symbols->table->bounds[i];
    }
    return 0;
}
