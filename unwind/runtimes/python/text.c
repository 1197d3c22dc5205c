#include "unwind/runtimes/python/text.h"

enum { LONGEST_STR = 4096, LONGEST_BYTES = 1 << 20 };

/* The state's bit fields are `interned`, `kind`, `compact` and `ascii`. A string that is not ASCII
 * has its UTF-8 form's length and address first, and before 3.12 also the length of a wchar_t form.
 * One that is not compact, as a subclass's is, has a pointer in the place of its characters. */
struct contents python_str_contents(const struct python_build *build, struct snapshot *snapshot,
                                    uint64_t object)
{
    enum { KIND = 7, COMPACT = 8, ASCII = 16 };
    struct memory_bytes header = snapshot_find(snapshot, object, build->at.text_data);
    uint64_t state = part_word(&header, object + build->at.text_state) >>
                     (build->free_threaded && build->minor >= 14 ? 8 : 2);
    struct contents contents = {.address = object + build->at.text_data,
                                .length = part_word(&header, object + build->at.text_length),
                                .width = state & KIND};
    if (contents.length > INT32_MAX || __builtin_popcount(contents.width) != 1)
        return (struct contents){0};
    if (~state & (COMPACT | ASCII))
        contents.address += (build->minor < 12 ? 3 : 2) * sizeof(uint64_t);
    if (!(state & COMPACT) &&
        !snapshot_read(snapshot, contents.address, &contents.address, sizeof(contents.address)))
        return (struct contents){0};
    contents.length = MIN(contents.length, LONGEST_STR);
    return contents;
}

struct contents python_bytes_contents(const struct python_build *build, struct snapshot *snapshot,
                                      uint64_t object)
{
    struct memory_bytes header = snapshot_find(snapshot, object, build->at.bytes_data);
    uint64_t length = part_word(&header, object + build->at.bytes_size);
    return (struct contents){.address = object + build->at.bytes_data,
                             .length = MIN(length, LONGEST_BYTES),
                             .width = header.at != NULL};
}

static struct cursor cursor_of(struct snapshot *snapshot, struct contents contents)
{
    size_t size = contents.length * contents.width;
    struct memory_bytes part = snapshot_find(snapshot, contents.address, size);
    return part.at ? cursor_over(part.at + (contents.address - part.start), size)
                   : cursor_over(NULL, 0);
}

/* Python keeps a path's undecodable byte B as the lone surrogate U+DC00 + B. */
static void add_utf8(struct buffer *out, uint32_t code)
{
    bool is_byte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
    size_t more = is_byte ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code)};
    for (size_t i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    buffer_add(out, bytes, 1 + more);
}

void python_add_text(struct buffer *out, struct snapshot *snapshot, struct contents contents)
{
    struct cursor in = cursor_of(snapshot, contents);
    size_t ascii = 0;
    while (contents.width == 1 && ascii < cursor_left(&in) && in.at[ascii] && in.at[ascii] < 0x80)
        ascii++;
    buffer_add(out, cursor_bytes(&in, ascii), ascii);
    for (uint32_t code; cursor_left(&in) && (code = (uint32_t)cursor_uint(&in, contents.width));)
        add_utf8(out, code);
}

void python_add_bytes(struct buffer *out, struct snapshot *snapshot, struct contents contents)
{
    struct cursor in = cursor_of(snapshot, contents);
    buffer_add(out, in.at, cursor_left(&in));
}
