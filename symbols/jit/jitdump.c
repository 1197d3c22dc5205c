#include "symbols/jit/jitdump.h"

#include "base/cursor.h"

#include <sys/stat.h>

enum {
    MAGIC = 0x4a695444,
    FILE_HEADER_SIZE = 40,
    FLAG_ARCH_TIMESTAMP = 1,
    RECORD_HEADER_SIZE = 16,
    LONGEST_START = 1 << 17, /* of a record: its fields and its name */
    WINDOW = 1 << 20,
    LARGEST_LINES_RECORD = 1 << 26,
};

enum record_kind { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO };

/* Replaces `bytes` with as many of these as the file has. */
static struct error *read_at(const struct jitdump *dump, uint64_t offset, size_t size,
                             struct buffer *bytes)
{
    bytes->len = 0;
    uint8_t *room = buffer_room(bytes, size + 1);
    TRY_ALLOC(room);
    ssize_t got = pread(dump->fd, room, size, (off_t)offset);
    bytes->len = (size_t)MAX(got, 0);
    return NULL;
}

static void read_header(struct jitdump *dump, struct cursor in)
{
    uint32_t magic = cursor_u32(&in), version = cursor_u32(&in), size = cursor_u32(&in);
    dump->machine = (uint16_t)cursor_u32(&in);
    cursor_bytes(&in, 16); /* padding, pid and time */
    dump->untimed = cursor_u64(&in) & FLAG_ARCH_TIMESTAMP;
    dump->offset = size;
    if (magic != MAGIC || size < FILE_HEADER_SIZE)
        dump->fault = "is no jitdump";
    else if (version > 2)
        dump->fault = "is a jitdump of a version that prof does not know";
}

/* `in` starts after the record's header, and may lack the end of its `size` bytes. */
static struct error *load_code(struct jitdump *dump, struct cursor in, uint32_t size,
                               struct jit_code code)
{
    enum { FIXED_SIZE = RECORD_HEADER_SIZE + 40 };
    cursor_bytes(&in, 16); /* pid, tid and vma */
    code.start = cursor_u64(&in);
    code.size = cursor_u64(&in);
    cursor_u64(&in); /* its index */
    if (in.failed)
        return NULL;
    const char *name = (const char *)in.at;
    size_t length = strnlen(name, cursor_left(&in));
    if (length < cursor_left(&in) && code.size <= size - FIXED_SIZE - length - 1)
        code.bytes_at = dump->offset + FIXED_SIZE + length + 1;
    code.lines_at = dump->lines_for == code.start ? dump->lines_at : 0;
    dump->lines_at = 0;
    return code_table_add(&dump->table, code, name, length);
}

static struct error *move_code(struct jitdump *dump, struct cursor in, struct jit_code code)
{
    cursor_bytes(&in, 16); /* pid, tid and vma */
    uint64_t from = cursor_u64(&in);
    code.start = cursor_u64(&in);
    const struct jit_code *old = code_table_find(&dump->table, from, UINT64_MAX).present;
    if (in.failed || !old || old->start != from)
        return NULL;
    code.size = old->size;
    code.bytes_at = old->bytes_at;
    code.lines_at = old->lines_at;
    return code_table_add(&dump->table, code, old->name, strlen(old->name));
}

/* Code with the time of a record, or else with that of the looks around it. */
static struct jit_code timed(struct jitdump *dump, uint64_t stamp, struct jit_code looks)
{
    const uint64_t late = 100 * NS_PER_MS;
    if (dump->untimed || !stamp || stamp > looks.latest - dump->time_offset + NS_PER_S) {
        dump->newest = looks.latest;
        return looks;
    }
    uint64_t time = stamp + dump->time_offset;
    dump->has_been_late |= time + late < looks.earliest;
    dump->newest = MAX(dump->newest, time);
    return (struct jit_code){.earliest = time, .latest = time};
}

/* Takes the records that start in the window, as far as the file has them whole. */
static struct error *read_records(struct jitdump *dump, struct cursor window, uint64_t file_size,
                                  struct jit_code looks)
{
    while (cursor_left(&window) >= RECORD_HEADER_SIZE) {
        struct cursor in = window;
        uint32_t kind = cursor_u32(&in), size = cursor_u32(&in);
        uint64_t stamp = cursor_u64(&in);
        /* A writer that maps the file fills it with zeros first. */
        if (size < RECORD_HEADER_SIZE && (size || kind || stamp))
            dump->fault = "is damaged";
        if (size < RECORD_HEADER_SIZE || size > file_size - dump->offset ||
            cursor_left(&window) < MIN(size, LONGEST_START))
            break;
        in.end = window.at + MIN(size, cursor_left(&window));
        if (kind == JIT_CODE_LOAD) {
            TRY(load_code(dump, in, size, timed(dump, stamp, looks)));
        } else if (kind == JIT_CODE_MOVE) {
            TRY(move_code(dump, in, timed(dump, stamp, looks)));
        } else if (kind == JIT_CODE_DEBUG_INFO) {
            dump->lines_at = dump->offset;
            dump->lines_for = cursor_u64(&in);
        }
        dump->offset += size;
        cursor_bytes(&window, size);
    }
    return NULL;
}

struct error *jitdump_read(struct jitdump *dump, uint64_t last_look, uint64_t now)
{
    struct stat status;
    if (fstat(dump->fd, &status) != 0)
        return NULL;
    const uint64_t end = (uint64_t)status.st_size;
    AUTO_BUFFER struct buffer window = {0};
    for (uint64_t before = UINT64_MAX;
         !dump->fault && dump->offset < end && dump->offset != before;) {
        before = dump->offset;
        TRY(read_at(dump, before, MIN(WINDOW, end - before), &window));
        struct cursor in = cursor_over(window.at, window.len);
        if (before)
            TRY(read_records(dump, in, end,
                             (struct jit_code){.earliest = last_look, .latest = now}));
        else if (window.len >= FILE_HEADER_SIZE)
            read_header(dump, in);
    }
    dump->ends_inside = dump->offset < end || !dump->table.codes.len;
    return NULL;
}

static int compare_lines(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->file, b->file);
}

/* V8 and LLVM add 64 to each address, because `perf inject` once put the code after an ELF header
 * of that size and left the lines where they were. Code has a line for its start, so this shows. */
static void remove_elf_header(struct jit_details *details)
{
    enum { ELF_HEADER = 64 };
    if (!details->lines.len || details->lines.at[0].offset < ELF_HEADER)
        return;
    vec_for_each (line, &details->lines)
        line->offset -= ELF_HEADER;
}

static struct error *read_lines(const struct jitdump *dump, uint64_t offset, size_t most,
                                struct jit_details *details)
{
    TRY(read_at(dump, offset + sizeof(uint32_t), sizeof(uint32_t), &details->record));
    struct cursor in = cursor_over(details->record.at, details->record.len);
    uint32_t size = cursor_u32(&in);
    TRY(read_at(dump, offset, size <= LARGEST_LINES_RECORD ? size : 0, &details->record));
    in = cursor_over(details->record.at, details->record.len);
    cursor_bytes(&in, RECORD_HEADER_SIZE);
    uint64_t start = cursor_u64(&in), count = cursor_u64(&in);
    for (const char *last_file = ""; count && count <= most && !in.failed; count--) {
        uint64_t address = cursor_u64(&in);
        struct jit_line line = {.offset = (uint32_t)(address - start), .line = cursor_u32(&in)};
        cursor_u32(&in); /* the column */
        line.file = cursor_string(&in);
        /* The JVM's agent and LLVM may write this for the same file again. */
        last_file = line.file = strcmp(line.file, "\xff") == 0 ? last_file : line.file;
        if (address - start <= UINT32_MAX)
            TRY(vec_push(&details->lines, line));
    }
    if (in.failed)
        details->lines.len = 0;
    vec_sort(&details->lines, compare_lines);
    remove_elf_header(details);
    return NULL;
}

struct error *jitdump_details(const struct jitdump *dump, const struct jit_code *code, size_t most,
                              struct jit_details *details)
{
    details->bytes.len = details->lines.len = 0;
    if (code->bytes_at && code->size <= most)
        TRY(read_at(dump, code->bytes_at, code->size, &details->bytes));
    if (details->bytes.len != code->size)
        details->bytes.len = 0;
    return code->lines_at ? read_lines(dump, code->lines_at, most, details) : NULL;
}

void jit_details_deinit(struct jit_details *details)
{
    buffer_deinit(&details->bytes);
    vec_free(&details->lines);
    buffer_deinit(&details->record);
}
