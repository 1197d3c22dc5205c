#include "unwind/runtimes/python/code.h"

#include "unwind/runtimes/python/lines.h"

enum {
    PAGE = 4096,
    FIRST_READ = 192, /* most names, paths and line tables are whole in this */
    LONGEST_TEXT = 4096,
    LONGEST_LINES = 1 << 20,
    OBJECTS_OF_CODE = 3,
};

static uint64_t word_in(struct snapshot *snapshot, uint64_t address)
{
    uint64_t word = 0;
    return snapshot_read(snapshot, address, &word, sizeof(word)) ? word : 0;
}

/* The characters of a str, or the bytes of a bytes object. */
struct contents {
    uint64_t address, length;
    unsigned width; /* of each; 0 if the object makes no sense */
};

/* The state's bit fields are `interned`, `kind`, `compact` and `ascii`. A string that is not ASCII
 * has its UTF-8 form's length and address first, and before 3.12 also that of a wchar_t form. One
 * that is not compact, as a subclass's is, has a pointer in the place of its characters. */
static struct contents text_contents(const struct python_build *build, struct snapshot *snapshot,
                                     uint64_t text)
{
    enum { KIND = 7, COMPACT = 8, ASCII = 16 };
    uint64_t state = word_in(snapshot, text + build->at.text_state) >>
                     (build->free_threaded && build->minor >= 14 ? 8 : 2);
    struct contents contents = {.address = text + build->at.text_data,
                                .length = word_in(snapshot, text + build->at.text_length),
                                .width = state & KIND};
    if (~state & (COMPACT | ASCII))
        contents.address += (build->minor < 12 ? 3 : 2) * sizeof(uint64_t);
    if (!(state & COMPACT))
        contents.address = word_in(snapshot, contents.address);
    if (contents.length > INT32_MAX || __builtin_popcount(contents.width) != 1)
        return (struct contents){0};
    contents.length = MIN(contents.length, LONGEST_TEXT);
    return contents;
}

static struct contents lines_contents(const struct python_build *build, struct snapshot *snapshot,
                                      uint64_t bytes)
{
    uint64_t length = word_in(snapshot, bytes + build->at.bytes_size);
    return (struct contents){
        .address = bytes + build->at.bytes_data, .length = MIN(length, LONGEST_LINES), .width = 1};
}

/* Where the frame's bytecode starts. A free-threaded build gives each thread a copy, and lists them
 * in an array after its length. */
static uint64_t bytecode_of(const struct python_build *build, struct snapshot *snapshot,
                            const struct python_frame *frame)
{
    if (!frame->copy_index)
        return frame->code + build->at.code_bytecode;
    uint64_t copies = word_in(snapshot, frame->code + build->at.code_copies);
    return word_in(snapshot, copies + (1 + (uint64_t)frame->copy_index) * sizeof(uint64_t));
}

/* A program that links libpython may have its own copy of PyCode_Type. */
static bool is_code(const struct python_build *build, struct snapshot *snapshot, uint64_t object)
{
    uint64_t type = word_in(snapshot, object + build->at.object_type);
    char name[sizeof("code")];
    return type == build->code_type ||
           (type &&
            snapshot_read(snapshot, word_in(snapshot, type + build->at.type_name), name,
                          sizeof(name)) &&
            memcmp(name, "code", sizeof(name)) == 0);
}

/* ---- While the thread is held ---- */

static bool is_new(struct code_fetcher *fetcher, uint64_t object)
{
    uint64_t *recent = &fetcher->recent[hash_pair(object, 0) % ARRAY_SIZE(fetcher->recent)];
    bool new = *recent != object;
    *recent = object;
    return new;
}

static void fetch_headers(const struct code_fetcher *fetcher)
{
    const struct python_offsets *at = &fetcher->build->at;
    size_t size = MAX(MAX(at->code_name, at->code_lines), at->code_copies) + sizeof(uint64_t);
    struct memory_range ranges[ARRAY_SIZE(fetcher->codes)];
    for (size_t i = 0; i < fetcher->count; i++)
        ranges[i] = (struct memory_range){.start = fetcher->codes[i], .size = size};
    snapshot_fetch(fetcher->snapshot, ranges, fetcher->count);
}

/* An object's length is in the object. So the first read takes what most need, as far as the page
 * goes, and a second one the contents that proved longer. */
void code_fetcher_flush(struct code_fetcher *fetcher)
{
    const struct python_build *build = fetcher->build;
    struct snapshot *snapshot = fetcher->snapshot;
    const uint16_t fields[OBJECTS_OF_CODE] = {build->at.code_lines, build->at.code_name,
                                              build->at.code_file};
    struct memory_range ranges[SNAPSHOT_MOST_RANGES];
    bool is_lines[SNAPSHOT_MOST_RANGES];
    size_t count = 0, longer = 0;
    fetch_headers(fetcher);
    for (size_t i = 0; i < fetcher->count; i++) {
        if (!is_code(build, snapshot, fetcher->codes[i]))
            continue;
        for (size_t field = 0; field < OBJECTS_OF_CODE; field++) {
            uint64_t object = word_in(snapshot, fetcher->codes[i] + fields[field]);
            size_t header = field ? build->at.text_data : build->at.bytes_data;
            is_lines[count] = !field;
            ranges[count] = (struct memory_range){
                .start = object, .size = MAX(header, MIN(FIRST_READ, PAGE - object % PAGE))};
            count += object && is_new(fetcher, object);
        }
    }
    snapshot_fetch(snapshot, ranges, count);
    for (size_t i = 0; i < count; i++) {
        struct contents contents =
            (is_lines[i] ? lines_contents : text_contents)(build, snapshot, ranges[i].start);
        size_t size = contents.length * contents.width;
        if (size && contents.address - ranges[i].start + size > ranges[i].size)
            ranges[longer++] = (struct memory_range){.start = contents.address, .size = size};
    }
    snapshot_fetch(snapshot, ranges, longer);
    fetcher->count = 0;
}

void code_fetcher_add(struct code_fetcher *fetcher, const struct python_frame *frame)
{
    if (frame->copy_index)
        bytecode_of(fetcher->build, fetcher->snapshot, frame);
    if (is_new(fetcher, frame->code))
        fetcher->codes[fetcher->count++] = frame->code;
    if (fetcher->count == ARRAY_SIZE(fetcher->codes))
        code_fetcher_flush(fetcher);
}

/* ---- Afterwards ---- */

/* NULL unless the snapshot has all of them. */
static const uint8_t *bytes_of(const struct snapshot *snapshot, struct contents contents)
{
    if (!contents.length)
        return contents.width ? (const uint8_t *)"" : NULL;
    struct memory_bytes part =
        snapshot_find(snapshot, contents.address, contents.length * contents.width);
    return part.at ? part.at + (contents.address - part.start) : NULL;
}

/* Python keeps a path's undecodable byte B as the lone surrogate U+DC00 + B. */
static void add_utf8(struct buffer *out, uint32_t code)
{
    size_t more = code < 0x80 || code >> 7 == 0xdc80 >> 7 ? 0
                  : code < 0x800                          ? 1
                  : code < 0x10000                        ? 2
                                                          : 3;
    uint8_t bytes[4] = {(uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code)};
    for (size_t i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    buffer_add(out, bytes, 1 + more);
}

static bool read_text(const struct python_build *build, struct snapshot *snapshot, uint64_t text,
                      struct buffer *out)
{
    struct contents contents = text_contents(build, snapshot, text);
    const uint8_t *bytes = bytes_of(snapshot, contents);
    out->len = 0;
    if (!bytes)
        return false;
    size_t ascii = 0;
    while (contents.width == 1 && ascii < contents.length && bytes[ascii] < 0x80)
        ascii++;
    buffer_add(out, bytes, ascii);
    struct cursor in = cursor_over(bytes + ascii, contents.length * contents.width - ascii);
    while (cursor_left(&in))
        add_utf8(out, (uint32_t)cursor_uint(&in, contents.width));
    return true;
}

enum code_outcome code_describe(const struct python_build *build, struct snapshot *snapshot,
                                const struct python_frame *frame, struct code_texts *texts,
                                struct interpreted_frame *result)
{
    const struct python_offsets *at = &build->at;
    if (!is_code(build, snapshot, frame->code))
        return CODE_UNREADABLE;
    uint64_t name = word_in(snapshot, frame->code + at->code_name);
    uint64_t file = word_in(snapshot, frame->code + at->code_file);
    uint32_t first_line = (uint32_t)word_in(snapshot, frame->code + at->code_first_line);
    /* From 3.13 a specialized call of a class runs __init__ under a frame of _Py_InitCleanup. */
    if (name == file && !first_line)
        return CODE_INTERNAL;
    if (texts->code != frame->code) {
        texts->code = 0;
        if (!read_text(build, snapshot, name, &texts->name) ||
            !read_text(build, snapshot, file, &texts->file))
            return CODE_UNREADABLE;
        texts->code = frame->code;
    }
    *result = (struct interpreted_frame){.name = buffer_text(&texts->name),
                                         .file = buffer_text(&texts->file)};

    int64_t offset = build->minor == 10
                         ? (int32_t)frame->instruction * INT64_C(2)
                         : (int64_t)(frame->instruction - bytecode_of(build, snapshot, frame));
    struct contents lines =
        lines_contents(build, snapshot, word_in(snapshot, frame->code + at->code_lines));
    const uint8_t *table = bytes_of(snapshot, lines);
    if (table)
        result->line =
            python_line_at(build->minor, cursor_over(table, lines.length), first_line, offset);
    return *result->name ? CODE_NAMED : CODE_UNREADABLE;
}
