#include "symbols/elf/go_table.h"

#include "symbols/elf/elf_file_private.h"

#define SINCE_1_18 UINT32_C(0xfffffff0)
#define SINCE_1_20 UINT32_C(0xfffffff1)

enum { ENTRY_SIZE = 8, FRAME_SIZES_AT = 16, OUTERMOST = 1 << 0 };

static bool is_known_version(uint32_t version)
{
    return version == SINCE_1_18 || version == SINCE_1_20;
}

static struct cursor from(struct cursor bytes, uint64_t offset)
{
    cursor_bytes(&bytes, offset);
    return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
    bytes = from(bytes, offset);
    return cursor_u32(&bytes);
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text + u32_at(table->functions, index * ENTRY_SIZE);
}

/* Since Go 1.26 the header has 0 for it, and the module's description has a section. */
static uint64_t text_of_module(const struct elf_file *file, size_t word)
{
    enum { WORDS_BEFORE = 22 };
    struct cursor module = elf_file_contents(file, elf_file_section(file, ".go.module"));
    cursor_array(&module, WORDS_BEFORE, word);
    return cursor_uint(&module, word);
}

/* Not so if the address was left to a relocation. */
static bool lies_in_text(const struct elf_file *file, const struct go_table *table)
{
    GElf_Shdr text;
    uint64_t size = start_of(table, table->count) - table->text;
    return gelf_getshdr(elf_file_section(file, ".text"), &text) && size <= text.sh_size &&
           table->text - text.sh_addr <= text.sh_size - size;
}

static struct go_table read_table(const struct elf_file *file, const struct cursor whole)
{
    struct cursor header = whole;
    uint32_t version = cursor_u32(&header);
    cursor_u16(&header);
    struct go_table table = {.flags_at = version == SINCE_1_18 ? 37 : 41};
    table.instruction_size = cursor_u8(&header);
    size_t word = cursor_u8(&header) == 4 ? 4 : 8;
    table.count = cursor_uint(&header, word);
    cursor_uint(&header, word); /* source files */
    table.text = cursor_uint(&header, word);
    table.text = table.text ? table.text : text_of_module(file, word);
    table.names = from(whole, cursor_uint(&header, word));
    cursor_array(&header, 2, word); /* units and files */
    table.steps = from(whole, cursor_uint(&header, word));
    table.functions = from(whole, cursor_uint(&header, word));
    /* One more entry holds the end of the last function. */
    bool sound = is_known_version(version) && !header.failed &&
                 table.count < cursor_left(&table.functions) / ENTRY_SIZE;
    return sound && lies_in_text(file, &table) ? table : (struct go_table){0};
}

/* A linker other than Go's own leaves it without a section in a position-independent program. */
static struct go_table search_data(const struct elf_file *file)
{
    enum { ALIGNMENT = 8, MOST_TRIES = 64 };
    struct cursor data = elf_file_contents(file, elf_file_section(file, ".data.rel.ro"));
    for (int tries = 0; cursor_left(&data) && tries < MOST_TRIES; cursor_bytes(&data, ALIGNMENT)) {
        if (!is_known_version(u32_at(data, 0)) || u32_at(data, 4) & 0xffff)
            continue;
        tries++;
        struct go_table table = read_table(file, data);
        struct go_function first;
        if (table.count && go_function_at(&table, 0, &first))
            return table;
    }
    return (struct go_table){0};
}

struct go_table go_table_find(const struct elf_file *file)
{
    if (!elf_file_section(file, ".go.buildinfo"))
        return (struct go_table){0};
    Elf_Scn *section = elf_file_section(file, ".gopclntab");
    section = section ? section : elf_file_section(file, ".data.rel.ro.gopclntab");
    return section ? read_table(file, elf_file_contents(file, section)) : search_data(file);
}

bool go_function_at(const struct go_table *table, uint64_t index, struct go_function *function)
{
    enum { LONGEST_NAME = 4096 };
    struct cursor record = from(table->functions, u32_at(table->functions, index * ENTRY_SIZE + 4));
    struct cursor name = from(table->names, u32_at(record, 4));
    struct cursor flags = from(record, table->flags_at);
    uint32_t frame_sizes = u32_at(record, FRAME_SIZES_AT);
    name.end = name.at + MIN(cursor_left(&name), LONGEST_NAME);
    *function = (struct go_function){
        .start = start_of(table, index),
        .end = start_of(table, index + 1),
        .name = cursor_string(&name),
        .is_outermost = cursor_u8(&flags) & OUTERMOST,
        .frame_sizes = frame_sizes ? from(table->steps, frame_sizes) : cursor_over(NULL, 0),
    };
    return !flags.failed && *function->name && function->start < function->end &&
           table->text + u32_at(record, 0) == function->start;
}

bool go_function_around(const struct go_table *table, uint64_t address,
                        struct go_function *function)
{
    uint64_t above = 0;
    for (uint64_t end = table->count; above < end;) {
        uint64_t middle = above + (end - above) / 2;
        if (start_of(table, middle) <= address)
            above = middle + 1;
        else
            end = middle;
    }
    return above && go_function_at(table, above - 1, function) && address < function->end;
}

/* Pairs: a change of the size, which starts at -1, and for how many instructions it then holds. A
 * change of 0 ends them. */
bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, int32_t *size)
{
    struct cursor steps = function->frame_sizes;
    uint64_t value = UINT64_MAX, until = function->start;
    for (uint64_t change; (change = cursor_delta(&steps));) {
        value += change;
        until += cursor_varint(&steps) * table->instruction_size;
        if (address < until) {
            *size = (int32_t)value;
            return value <= INT32_MAX;
        }
    }
    return false;
}
