#include "unwind/runtimes/v8/text.h"

enum { SEQUENTIAL, JOINED, EXTERNAL, SLICED, THIN = 5, FORM_MASK = 7, ONE_BYTE = 8, UNCACHED = 16 };
enum { LENGTH = 8, FIRST = 16, SECOND = 24 }; /* the length is the upper half of its word */
enum { MOST_PIECES = 1 << 14, LONGEST_TEXT = 4096, LONGEST_SOURCE = 1 << 28, BLOCK = 1 << 16 };

/* Characters of a string that are still to be read. */
struct piece {
    uint64_t value;
    uint32_t from, to;
};

typedef VEC(struct piece) piece_vec;

struct reading {
    struct error *(*take)(struct reading *reading, const uint8_t *bytes, size_t count, bool wide);
    bool read;
    uint32_t position; /* of the first character that `take` gets */
    uint32_t last;     /* the character before that */
    struct buffer *text;
    v8_line_starts *starts;
};

static uint32_t length_of(const struct v8_object *string)
{
    return (uint32_t)(v8_field(string, LENGTH) >> 32);
}

static struct error *read_flat(const struct v8_heap *heap, uint64_t characters, struct piece piece,
                               bool wide, struct reading *reading)
{
    AUTO_FREE uint8_t *block = malloc(MIN(piece.to - piece.from, BLOCK) << wide);
    TRY_ALLOC(block);
    for (uint32_t count; reading->read && piece.from < piece.to; piece.from += count) {
        count = MIN(piece.to - piece.from, BLOCK);
        reading->read = memory_read(&heap->memory, characters + ((uint64_t)piece.from << wide),
                                    block, count << wide);
        if (reading->read)
            TRY(reading->take(reading, block, count, wide));
        reading->position += count;
    }
    return NULL;
}

/* Reads a piece, or puts those that it is made of on the stack. */
static struct error *read_piece(struct v8_heap *heap, struct piece piece, piece_vec *stack,
                                struct reading *reading)
{
    if (piece.from >= piece.to)
        return NULL;
    const struct v8_object string = v8_read_object(heap, piece.value);
    const uint64_t first = v8_field(&string, FIRST), second = v8_field(&string, SECOND);
    const int form = string.type & FORM_MASK;
    const bool wide = !(string.type & ONE_BYTE);
    reading->read = v8_is_string(&string) && piece.to <= length_of(&string);
    if (!reading->read)
        return NULL;
    if (form == SEQUENTIAL)
        return read_flat(heap, piece.value - 1 + FIRST, piece, wide, reading);
    if (form == EXTERNAL && !(string.type & UNCACHED))
        return read_flat(heap, second, piece, wide, reading);
    if (form == SLICED || form == THIN) {
        uint32_t offset = form == SLICED ? (uint32_t)v8_integer(second) % LONGEST_SOURCE : 0;
        return vec_push(
            stack,
            (struct piece){.value = first, .from = piece.from + offset, .to = piece.to + offset});
    }
    reading->read = form == JOINED;
    const uint32_t split = (uint32_t)(v8_read_field(heap, first, LENGTH) >> 32);
    TRY(vec_push(stack, (struct piece){.value = second,
                                       .from = MAX(piece.from, split) - split,
                                       .to = MAX(piece.to, split) - split}));
    return vec_push(stack,
                    (struct piece){.value = first, .from = piece.from, .to = MIN(piece.to, split)});
}

static struct error *read_string(struct v8_heap *heap, uint64_t value, uint32_t most,
                                 struct reading *reading)
{
    const struct v8_object string = v8_read_object(heap, value);
    AUTO_VEC piece_vec stack = {0};
    TRY(vec_push(&stack, (struct piece){.value = value, .to = MIN(length_of(&string), most)}));
    reading->read = v8_is_string(&string);
    for (size_t pieces = 0; reading->read && stack.len; pieces++) {
        TRY(read_piece(heap, stack.at[--stack.len], &stack, reading));
        reading->read &= pieces < MOST_PIECES;
    }
    return NULL;
}

static uint32_t character_at(const uint8_t *bytes, size_t index, bool wide)
{
    return wide ? bytes[2 * index] | (uint32_t)bytes[2 * index + 1] << 8 : bytes[index];
}

static void add_utf8(struct buffer *text, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(leads[more] | code >> 6 * more)};
    for (unsigned i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    buffer_add(text, bytes, more + 1);
}

static struct error *take_text(struct reading *reading, const uint8_t *bytes, size_t count,
                               bool wide)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, SURROGATES = 0x400, REPLACEMENT = 0xfffd };
    for (size_t i = 0; i < count; i++) {
        const uint32_t unit = character_at(bytes, i, wide), high = reading->last - HIGH;
        if (unit - LOW < SURROGATES)
            add_utf8(reading->text,
                     high < SURROGATES ? 0x10000 + high * SURROGATES + unit - LOW : REPLACEMENT);
        else if (unit - HIGH >= SURROGATES)
            add_utf8(reading->text, unit ? unit : REPLACEMENT);
        reading->last = unit;
    }
    return buffer_check(reading->text);
}

struct error *v8_read_text(struct v8_heap *heap, uint64_t value, struct buffer *text, bool *read)
{
    struct reading reading = {.take = take_text, .text = text};
    TRY(read_string(heap, value, LONGEST_TEXT, &reading));
    *read = reading.read;
    return NULL;
}

/* ECMAScript ends a line with LF, CR, CR LF, U+2028 or U+2029. */
static struct error *take_lines(struct reading *reading, const uint8_t *bytes, size_t count,
                                bool wide)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t unit = character_at(bytes, i, wide);
        if (unit != '\n' && unit != '\r' && unit >> 1 != 0x2028 >> 1)
            continue;
        if (unit == '\n' && (i ? character_at(bytes, i - 1, wide) : reading->last) == '\r')
            reading->starts->len--;
        TRY(vec_push(reading->starts,
                     (struct v8_line_start){.position = reading->position + (uint32_t)i + 1}));
    }
    reading->last = character_at(bytes, count - 1, wide);
    return NULL;
}

struct error *v8_read_line_starts(struct v8_heap *heap, uint64_t value, v8_line_starts *starts,
                                  bool *read)
{
    struct reading reading = {.take = take_lines, .starts = starts};
    TRY(read_string(heap, value, LONGEST_SOURCE, &reading));
    *read = reading.read;
    return NULL;
}
