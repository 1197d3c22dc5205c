#include "symbols/dwarf/line_table.h"

#include "base/buffer.h"

#include <dwarf.h>

struct header {
    struct cursor in;
    const struct dwarf_image *image;
    size_t offset_size;
};

static struct cursor take(struct cursor *in, uint64_t size)
{
    const void *bytes = cursor_bytes(in, size);
    return in->failed ? *in : cursor_over(bytes, size);
}

static uint64_t signed_varint(struct cursor *in)
{
    const uint8_t *start = in->at;
    uint64_t value = cursor_varint(in);
    size_t bits = (size_t)(in->at - start) * 7;
    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static void read_form(struct header *header, uint64_t form, const char **text, uint64_t *number)
{
    struct cursor *in = &header->in;
    if (form == DW_FORM_string) {
        *text = cursor_string(in);
    } else if (form == DW_FORM_line_strp || form == DW_FORM_strp) {
        struct cursor pool =
            header->image->sections[form == DW_FORM_strp ? DWARF_STR : DWARF_LINE_STR];
        cursor_bytes(&pool, cursor_uint(in, header->offset_size));
        *text = cursor_string(&pool);
        if (pool.failed)
            cursor_fail(in);
    } else if (form == DW_FORM_udata) {
        *number = cursor_varint(in);
    } else if (form == DW_FORM_data1 || form == DW_FORM_data2) {
        *number = cursor_uint(in, form == DW_FORM_data1 ? 1 : 2);
    } else if (form == DW_FORM_data4 || form == DW_FORM_data8) {
        *number = cursor_uint(in, form == DW_FORM_data4 ? 4 : 8);
    } else if (form == DW_FORM_data16 || form == DW_FORM_block) {
        cursor_bytes(in, form == DW_FORM_data16 ? 16 : cursor_varint(in));
    } else {
        cursor_fail(in);
    }
}

/* A DWARF 5 list, which first describes its own fields. */
static struct error *read_list(struct line_table *table, struct header *header, bool of_files)
{
    struct cursor *in = &header->in;
    unsigned field_count = cursor_u8(in);
    const struct cursor fields = *in;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_varint(in);
    for (uint64_t left = cursor_bounded(in, cursor_left(in)); left && !in->failed; left--) {
        struct line_file file = {.name = ""};
        struct cursor field = fields;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = cursor_varint(&field), number = 0;
            const char *text = "";
            read_form(header, cursor_varint(&field), &text, &number);
            if (content == DW_LNCT_path)
                file.name = text;
            else if (content == DW_LNCT_directory_index)
                file.directory = number;
        }
        TRY(of_files ? vec_push(&table->files, file) : vec_push(&table->directories, file.name));
    }
    return NULL;
}

/* Before DWARF 5, both lists count from 1. */
static struct error *read_old_lists(struct line_table *table, struct cursor *in)
{
    const char *name = "";
    do
        TRY(vec_push(&table->directories, name));
    while (*(name = cursor_string(in)));
    TRY(vec_push(&table->files, (struct line_file){.name = ""}));
    while (*(name = cursor_string(in))) {
        TRY(vec_push(&table->files, (struct line_file){name, cursor_varint(in)}));
        cursor_varint(in); /* time */
        cursor_varint(in); /* size */
    }
    return NULL;
}

struct error *line_table_init(struct line_table *table, const struct dwarf_image *image,
                              uint64_t offset, const char *root)
{
    struct cursor section = image->sections[DWARF_LINE];
    cursor_bytes(&section, offset);
    uint64_t size = cursor_u32(&section);
    struct header header = {.image = image, .offset_size = size == UINT32_MAX ? 8 : 4};
    struct cursor unit = take(&section, size == UINT32_MAX ? cursor_u64(&section) : size);
    unsigned version = cursor_u16(&unit);
    cursor_bytes(&unit, version >= 5 ? 2 : 0); /* sizes of addresses and segments */
    header.in = take(&unit, cursor_uint(&unit, header.offset_size));

    struct cursor *in = &header.in;
    table->root = root;
    table->step = cursor_u8(in);
    cursor_bytes(in, version >= 4 ? 2 : 1); /* operations in an instruction, and is_stmt */
    table->line_base = (int8_t)cursor_u8(in);
    table->line_range = cursor_u8(in);
    table->first_special = cursor_u8(in);
    table->operand_counts = cursor_bytes(in, table->first_special - UINT64_C(1));
    if (version >= 5) {
        TRY(read_list(table, &header, false));
        TRY(read_list(table, &header, true));
        if (table->directories.len && table->directories.at[0][0] != '/')
            table->directories.at[0] = ""; /* it repeats the root */
    } else {
        TRY(read_old_lists(table, in));
    }
    table->damaged = in->failed || version < 2 || version > 5 || !table->line_range;
    table->program = table->damaged ? cursor_over(NULL, 0) : unit;
    return NULL;
}

void line_table_deinit(struct line_table *table)
{
    vec_free(&table->directories);
    vec_free(&table->files);
    vec_free(&table->rows);
    vec_free(&table->sequences);
    vec_free(&table->ranges);
}

/* Goes from the path so far to `more`, as cd would. */
static void follow(struct buffer *path, const char *more)
{
    if (more[0] == '/') {
        path->len = 0;
        buffer_add_text(path, "/");
    }
    for (size_t size; *more; more += size + (more[size] == '/')) {
        size = strcspn(more, "/");
        const char *text = buffer_text(path), *last = base_name(text);
        if (size == 2 && starts_with(more, "..") && *last && strcmp(last, "..") != 0) {
            path->len = (size_t)(last - text) - (last > text + 1);
        } else if (size > 1 || (size && more[0] != '.')) {
            buffer_add_text(path, *last ? "/" : "");
            buffer_add(path, more, size);
        }
    }
}

struct error *line_table_path(struct line_table *table, uint64_t file, struct strings *paths,
                              const char **path)
{
    *path = NULL;
    struct line_file *entry = file < table->files.len ? &table->files.at[file] : NULL;
    if (!entry || entry->directory >= table->directories.len) {
        table->damaged = true;
        return NULL;
    }
    if (!entry->path && *entry->name) {
        AUTO_BUFFER struct buffer whole = {0};
        follow(&whole, table->root ? table->root : "");
        follow(&whole, table->directories.at[entry->directory]);
        follow(&whole, entry->name);
        TRY(strings_intern(paths, buffer_text(&whole), &entry->path));
        TRY(buffer_check(&whole));
    }
    *path = entry->path ? strings_get(paths, entry->path) : NULL;
    return NULL;
}

enum effect { NO_ROW, ADDS_ROW, ENDS_SEQUENCE };

static enum effect run_extended(struct cursor *program, struct line_row *state)
{
    struct cursor operands = take(program, cursor_varint(program));
    uint8_t operation = cursor_u8(&operands);
    if (operation == DW_LNE_set_address)
        state->address = cursor_uint(&operands, MIN(cursor_left(&operands), 8));
    return operation == DW_LNE_end_sequence ? ENDS_SEQUENCE : NO_ROW;
}

static enum effect run_one(struct line_table *table, struct line_row *state)
{
    struct cursor *program = &table->program;
    unsigned operation = cursor_u8(program);
    if (operation >= table->first_special) {
        operation -= table->first_special;
        state->address += (uint64_t)(operation / table->line_range) * table->step;
        state->line += (uint32_t)table->line_base + operation % table->line_range;
        return ADDS_ROW;
    }
    switch (operation) {
    case 0:
        return run_extended(program, state);
    case DW_LNS_copy:
        return ADDS_ROW;
    case DW_LNS_advance_pc:
        state->address += cursor_varint(program) * table->step;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)signed_varint(program);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        state->address +=
            (uint64_t)((255 - table->first_special) / table->line_range) * table->step;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[operation - 1]; i++)
            cursor_varint(program);
    }
    return NO_ROW;
}

static struct error *run_sequence(struct line_table *table, uint64_t lowest)
{
    struct line_row state = {.file = 1, .line = 1};
    size_t first = table->rows.len;
    enum effect effect = NO_ROW;
    while (effect != ENDS_SEQUENCE && cursor_left(&table->program)) {
        effect = run_one(table, &state);
        if (effect != ADDS_ROW)
            continue;
        /* Of the rows at one address, the last holds. */
        if (table->rows.len > first && vec_last(&table->rows)->address == state.address)
            table->rows.len--;
        TRY(vec_push(&table->rows, state));
    }
    size_t count = table->rows.len - first;
    table->damaged |= table->program.failed || (count && effect != ENDS_SEQUENCE);
    uint64_t start = count ? table->rows.at[first].address : 0;
    if (!count || start < lowest || start >= state.address) {
        table->rows.len = first;
        return NULL;
    }
    TRY(vec_push(&table->ranges,
                 (struct range){start, state.address, (uint32_t)table->sequences.len}));
    return vec_push(&table->sequences, (struct line_sequence){first, count});
}

struct error *line_table_find(struct line_table *table, uint64_t lowest, uint64_t address,
                              const struct line_row **row)
{
    *row = NULL;
    if (cursor_left(&table->program)) {
        while (cursor_left(&table->program))
            TRY(run_sequence(table, lowest));
        ranges_sort(&table->ranges);
    }
    uint32_t found = ranges_find(&table->ranges, address);
    if (found == NO_ID)
        return NULL;
    const struct line_sequence *sequence = &table->sequences.at[found];
    struct {
        const struct line_row *at;
        size_t len;
    } rows = {table->rows.at + sequence->first, sequence->count};
    size_t below = vec_upper_bound(&rows, address, address);
    if (below)
        *row = &rows.at[below - 1];
    return NULL;
}
