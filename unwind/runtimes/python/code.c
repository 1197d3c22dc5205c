#include "unwind/runtimes/python/code.h"

#include "unwind/runtimes/python/lines.h"
#include "unwind/runtimes/python/text.h"

enum {
    PAGE = 4096,
    FIRST_READ = 128, /* most names, paths and line tables are whole in this */
    FIRST_SERIAL = 12,
    LARGEST_REMEMBERED = 32 << 10,
};

/* In a record, the name and the file follow as C strings, and then the line table. */
struct record_header {
    uint64_t bytecode; /* its address */
    uint32_t first_line;
    uint32_t is_internal;
};

/* Of its note in the snapshot. */
static uint64_t key_of(const struct python_frame *frame)
{
    return (frame->code ^ (uint64_t)frame->copy_index << 48) | 1;
}

/* A code object whose record is being made. */
struct wanted {
    uint64_t key, identity;
    struct record_header header;
    uint64_t objects[OBJECTS_OF_CODE];
};

/* ---- The memo ---- */

/* Of all that follows the reference count and the type; 0 where that has no serial number. */
static uint64_t identity_of(const struct python_build *build, uint64_t key,
                            const struct memory_bytes *header)
{
    if (build->minor < FIRST_SERIAL)
        return 0;
    uint64_t hash = hash_mix(build->instance, key);
    for (size_t at = build->at.object_type + sizeof(hash); at < header->size; at += sizeof(hash))
        hash = hash_mix(hash, part_word(header, header->start + at));
    return hash;
}

static struct remembered_code *memo_of(const struct code_fetcher *fetcher, uint64_t identity)
{
    struct python_memo *memo = fetcher->build->minor >= FIRST_SERIAL ? fetcher->memo : NULL;
    return memo ? &memo->codes[identity % ARRAY_SIZE(memo->codes)] : NULL;
}

static bool recall(struct code_fetcher *fetcher, const struct wanted *wanted)
{
    const struct remembered_code *known = memo_of(fetcher, wanted->identity);
    if (!known || known->identity != wanted->identity)
        return false;
    size_t start = fetcher->snapshot->bytes.len;
    buffer_add(&fetcher->snapshot->bytes, fetcher->memo->records + known->at, known->size);
    snapshot_end_note(fetcher->snapshot, wanted->key, start);
    return true;
}

/* The thread may have run on and freed the code during the read; but then the identity never
 * comes again. */
static void remember(struct code_fetcher *fetcher, uint64_t identity, size_t start)
{
    struct python_memo *memo = fetcher->memo;
    const struct buffer *bytes = &fetcher->snapshot->bytes;
    struct remembered_code *known = memo_of(fetcher, identity);
    size_t size = bytes->len - start;
    if (!known || bytes->failed || size > LARGEST_REMEMBERED)
        return;
    if (memo->used + size > sizeof(memo->records)) {
        memset(memo->codes, 0, sizeof(memo->codes));
        memo->used = 0;
    }
    *known = (struct remembered_code){
        .identity = identity, .at = (uint32_t)memo->used, .size = (uint32_t)size};
    memcpy(memo->records + memo->used, bytes->at + start, size);
    memo->used += size;
}

/* ---- The target's memory ---- */

static uint64_t word_in(struct snapshot *snapshot, uint64_t address)
{
    uint64_t word;
    return snapshot_read(snapshot, address, &word, sizeof(word)) ? word : 0;
}

/* A program that links libpython may have its own copy of PyCode_Type. */
static bool is_code_type(const struct python_build *build, struct snapshot *objects, uint64_t type)
{
    char name[sizeof("code")];
    return type == build->code_type ||
           (snapshot_read(objects, word_in(objects, type + build->at.type_name), name,
                          sizeof(name)) &&
            memcmp(name, "code", sizeof(name)) == 0);
}

/* Returns whether the rest of the code must be read. */
static bool read_header(struct code_fetcher *fetcher, const struct python_frame *frame, size_t size,
                        struct wanted *wanted)
{
    const struct python_build *build = fetcher->build;
    const struct python_offsets *at = &build->at;
    const uint64_t code = frame->code;
    struct memory_bytes header = snapshot_find(&fetcher->objects, code, size);
    if (!header.at)
        return false;
    *wanted = (struct wanted){
        .key = key_of(frame),
        .identity = identity_of(build, key_of(frame), &header),
        .header = {.bytecode = code + at->code_bytecode,
                   .first_line = (uint32_t)part_word(&header, code + at->code_first_line)},
        .objects = {part_word(&header, code + at->code_lines),
                    part_word(&header, code + at->code_name),
                    part_word(&header, code + at->code_file)}};
    uint64_t copies = part_word(&header, code + at->code_copies);
    if (!is_code_type(build, &fetcher->objects, part_word(&header, code + at->object_type)) ||
        recall(fetcher, wanted))
        return false;
    /* From 3.13 a specialized call of a class runs __init__ under a frame of _Py_InitCleanup. */
    wanted->header.is_internal =
        wanted->objects[1] == wanted->objects[2] && !wanted->header.first_line;
    /* A free-threaded build lists each thread's copy of the bytecode, after the list's length. */
    if (frame->copy_index)
        wanted->header.bytecode = word_in(
            &fetcher->objects, copies + (1 + (uint64_t)frame->copy_index) * sizeof(uint64_t));
    return true;
}

static struct contents contents_of(struct code_fetcher *fetcher, const struct wanted *wanted,
                                   size_t which)
{
    return which ? python_str_contents(fetcher->build, &fetcher->objects, wanted->objects[which])
                 : python_bytes_contents(fetcher->build, &fetcher->objects, wanted->objects[which]);
}

/* Functions that call each other often share a file. Other repeats cost less than finding them. */
static size_t add_once(struct memory_range *ranges, size_t count, struct memory_range range)
{
    enum { NEIGHBOURS = 2 * OBJECTS_OF_CODE };
    for (size_t i = count; i-- > count - MIN(count, NEIGHBOURS);) {
        if (ranges[i].start == range.start)
            return count;
    }
    ranges[count] = range;
    return count + 1;
}

static size_t first_size(const struct python_offsets *at, uint64_t object, size_t which)
{
    return MAX(which ? at->text_data : at->bytes_data, MIN(FIRST_READ, PAGE - object % PAGE));
}

/* An object's length is in the object. So the first read takes what most need, as far as the page
 * goes, and a second one the contents that proved longer. */
static void fetch_objects(struct code_fetcher *fetcher, const struct wanted *wanted, size_t count,
                          struct contents *contents)
{
    const struct python_offsets *at = &fetcher->build->at;
    struct memory_range ranges[SNAPSHOT_MOST_RANGES];
    size_t first = 0, longer = 0;
    for (size_t i = 0; i < count * OBJECTS_OF_CODE; i++) {
        uint64_t object = wanted[i / OBJECTS_OF_CODE].objects[i % OBJECTS_OF_CODE];
        first = add_once(ranges, first,
                         (struct memory_range){
                             .start = object, .size = first_size(at, object, i % OBJECTS_OF_CODE)});
    }
    snapshot_fetch(&fetcher->objects, ranges, first);
    for (size_t i = 0; i < count * OBJECTS_OF_CODE; i++) {
        size_t which = i % OBJECTS_OF_CODE;
        uint64_t object = wanted[i / OBJECTS_OF_CODE].objects[which];
        contents[i] = contents_of(fetcher, &wanted[i / OBJECTS_OF_CODE], which);
        size_t size = contents[i].length * contents[i].width;
        if (size && contents[i].address - object + size > first_size(at, object, which))
            longer = add_once(ranges, longer,
                              (struct memory_range){.start = contents[i].address, .size = size});
    }
    snapshot_fetch(&fetcher->objects, ranges, longer);
}

/* Only their lines tell a function's lambdas apart. */
static bool is_lambda(const struct buffer *out, size_t name)
{
    size_t length = strlen("<lambda>");
    return out->len >= name + length &&
           memcmp(out->at + out->len - length, "<lambda>", length) == 0;
}

static void add_record(struct code_fetcher *fetcher, const struct wanted *wanted,
                       const struct contents *contents)
{
    struct buffer *out = &fetcher->snapshot->bytes;
    size_t start = out->len;
    bool whole = wanted->header.bytecode;
    if (start > SNAPSHOT_MOST_BYTES)
        return;
    buffer_add(out, &wanted->header, sizeof(wanted->header));
    for (size_t turn = 1; turn <= OBJECTS_OF_CODE; turn++) {
        size_t which = turn % OBJECTS_OF_CODE, before = out->len;
        (which ? python_add_text : python_add_bytes)(out, &fetcher->objects, contents[which]);
        whole &= contents[which].width && (out->len > before || !contents[which].length);
        if (which == 1 && is_lambda(out, before)) {
            out->len--;
            buffer_printf(out, ":%u>", wanted->header.first_line);
        }
        buffer_add(out, "", which != 0);
    }
    if (!whole)
        return;
    snapshot_end_note(fetcher->snapshot, wanted->key, start);
    remember(fetcher, wanted->identity, start);
}

void code_fetcher_flush(struct code_fetcher *fetcher)
{
    enum { MOST = ARRAY_SIZE(fetcher->batch) };
    const struct python_offsets *at = &fetcher->build->at;
    size_t size = MAX(MAX(at->code_name, at->code_lines), at->code_copies) + sizeof(uint64_t);
    struct memory_range headers[MOST];
    for (size_t i = 0; i < fetcher->count; i++)
        headers[i] = (struct memory_range){.start = fetcher->batch[i].code, .size = size};
    snapshot_begin(&fetcher->objects, fetcher->snapshot->source);
    snapshot_fetch(&fetcher->objects, headers, fetcher->count);

    struct wanted wanted[MOST];
    struct contents contents[MOST * OBJECTS_OF_CODE];
    size_t count = 0;
    for (size_t i = 0; i < fetcher->count; i++)
        count += read_header(fetcher, &fetcher->batch[i], size, &wanted[count]);
    fetch_objects(fetcher, wanted, count, contents);
    for (size_t i = 0; i < count; i++)
        add_record(fetcher, &wanted[i], &contents[i * OBJECTS_OF_CODE]);
    fetcher->count = 0;
}

void code_fetcher_add(struct code_fetcher *fetcher, const struct python_frame *frame)
{
    uint64_t key = key_of(frame);
    uint64_t *recent = &fetcher->recent[hash_pair(key, 0) % ARRAY_SIZE(fetcher->recent)];
    if (*recent != key)
        fetcher->batch[fetcher->count++] = *frame;
    *recent = key;
    if (fetcher->count == ARRAY_SIZE(fetcher->batch))
        code_fetcher_flush(fetcher);
}

void code_fetcher_deinit(struct code_fetcher *fetcher)
{
    snapshot_deinit(&fetcher->objects);
}

enum code_outcome code_describe(const struct python_build *build, const struct snapshot *snapshot,
                                const struct python_frame *frame, struct interpreted_frame *result)
{
    struct record_header header;
    struct cursor in = snapshot_note(snapshot, key_of(frame));
    const void *bytes = cursor_bytes(&in, sizeof(header));
    result->name = cursor_string(&in);
    result->file = cursor_string(&in);
    if (!bytes || in.failed || !*result->name)
        return CODE_UNREADABLE;
    memcpy(&header, bytes, sizeof(header));
    int64_t offset = build->minor == 10 ? (int32_t)frame->instruction * INT64_C(2)
                                        : (int64_t)(frame->instruction - header.bytecode);
    result->line = python_line_at(build->minor, in, header.first_line, offset);
    result->start_line = header.first_line;
    /* One line may have several lambdas or generator expressions. */
    const bool may_share_line =
        ends_with(result->name, ">") && strcmp(result->name, "<module>") != 0;
    result->start_column = may_share_line ? python_first_column(build->minor, in) : 0;
    return header.is_internal ? CODE_INTERNAL : CODE_NAMED;
}
