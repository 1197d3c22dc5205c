#include "unwind/runtimes/v8/code.h"

enum { WORD = sizeof(uint64_t), WEAK = 2, LARGEST_CODE = 16 << 20, MOST_INLININGS = 1 << 12 };

void v8_code_deinit(struct v8_code *code)
{
    vec_free(&code->marks);
    vec_free(&code->inlinings);
}

struct v8_position v8_position_at(const struct v8_code *code, uint64_t offset)
{
    size_t below = vec_upper_bound(&code->marks, offset, offset);
    return below ? code->marks.at[below - 1].source
                 : (struct v8_position){.position = -1, .inlining = -1};
}

/* A SourcePosition is a flag for C++ source, then 30 and 16 bits that hold these two plus one. */
static struct v8_position unpack(uint64_t packed)
{
    return (struct v8_position){.position =
                                    packed & 1 ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
                                .inlining = (int32_t)(packed >> 31 & 0xffff) - 1};
}

/* The table has two differences for each mark: of the offset, mixed with flags that are of no use
 * here, and of the packed position. Offsets of bytecode count from -1, the function's entry. */
static struct error *read_marks(struct v8_heap *heap, uint64_t table, struct v8_code *code,
                                bool *found)
{
    AUTO_BUFFER struct buffer bytes = {0};
    TRY(v8_read_byte_array(heap, table, &bytes, found));
    struct cursor in = cursor_over(bytes.at, bytes.len);
    int64_t offset = -1;
    for (uint64_t packed = 0; cursor_left(&in);) {
        uint64_t step = cursor_bounded(&in, UINT32_MAX);
        offset += (int64_t)(step >> (heap->layout.offsets.positions_have_flag_bits ? 2 : 1));
        packed += cursor_delta(&in);
        if (in.failed || offset > LARGEST_CODE)
            break;
        TRY(vec_push(&code->marks, (struct v8_mark){.offset = (uint32_t)MAX(offset, 0),
                                                    .source = unpack(packed)}));
    }
    return NULL;
}

/* Follows the holders of bytecode, which become witnesses. */
static struct v8_object find_bytecode(struct v8_heap *heap, uint64_t value,
                                      struct v8_witnesses *witnesses)
{
    const struct v8_layout *layout = &heap->layout;
    struct v8_object object = v8_read_object(heap, value);
    if (object.type == layout->types.code) {
        v8_add_witness(witnesses, &object, layout->offsets.code_data, WORD);
        object = v8_read_object(heap, v8_field(&object, layout->offsets.code_data));
    }
    if (object.type == layout->types.interpreter_data) {
        v8_add_witness(witnesses, &object, V8_WRAPPED, WORD);
        object = v8_read_object(heap, v8_field(&object, V8_WRAPPED));
    }
    return object;
}

struct error *v8_find_owner(struct v8_heap *heap, const struct v8_script *script, uint64_t bytecode,
                            uint64_t *shared)
{
    enum { MOST_FUNCTIONS = 256 };
    const struct v8_object object = v8_read_object(heap, script->object);
    const uint64_t list = v8_field(&object, V8_SCRIPT_FUNCTIONS);
    const size_t count = (uint32_t)v8_integer(v8_read_field(heap, list, V8_ARRAY_LENGTH));
    *shared = 0;
    if (v8_field(&object, V8_SCRIPT_ID) != script->id || count > MOST_FUNCTIONS)
        return NULL;
    AUTO_BUFFER struct buffer items = {0};
    TRY(v8_read_bytes(heap, list, V8_ARRAY_ITEMS, count * WORD, &items));
    for (size_t i = 0; i < items.len / WORD && !*shared; i++) {
        const struct v8_object item = v8_read_object(heap, word_at(items.at, i) & ~(uint64_t)WEAK);
        struct v8_witnesses unused = {0};
        if (item.type == heap->layout.types.shared &&
            find_bytecode(heap, v8_field(&item, V8_SHARED_DATA), &unused).value == bytecode)
            *shared = item.value;
    }
    return NULL;
}

struct error *v8_read_bytecode(struct v8_code_reader *reader, uint64_t bytecode, uint64_t shared,
                               struct v8_code *code)
{
    struct v8_heap *heap = &reader->heap;
    code->bytecode = bytecode;
    TRY(v8_find_function(&reader->functions, heap, shared, &code->function));
    if (code->function == NO_ID)
        return NULL;
    const struct v8_object owner = v8_read_object(heap, shared);
    code->witnesses = reader->functions.all.at[code->function].witnesses;
    v8_add_witness(&code->witnesses, &owner, V8_SHARED_DATA, WORD);
    const struct v8_object array =
        find_bytecode(heap, v8_field(&owner, V8_SHARED_DATA), &code->witnesses);
    if (array.value != bytecode || array.type != heap->layout.types.bytecode) {
        code->function = NO_ID;
        return NULL;
    }
    code->size = (uint32_t)v8_integer(v8_field(&array, V8_ARRAY_LENGTH));
    bool found; /* V8 may put off making the table */
    return read_marks(heap, v8_field(&array, heap->layout.offsets.bytecode_positions), code,
                      &found);
}

/* 0 if it is no instruction. The first four instructions are prefixes that widen the next. */
static size_t instruction_size(const struct v8_code_reader *reader, const struct buffer *bytecode,
                               size_t at)
{
    enum { PREFIXES = 4 };
    size_t scale = bytecode->at[at] < PREFIXES ? 1 + bytecode->at[at] % 2 : 0, prefix = scale > 0;
    if (at + prefix >= bytecode->len || bytecode->at[at + prefix] >= reader->instruction_count)
        return 0;
    return prefix +
           reader->instruction_sizes[scale * reader->instruction_count + bytecode->at[at + prefix]];
}

/* The table has the size of the prologue, and then of the code for each bytecode instruction. */
static struct error *mirror_marks(struct v8_code_reader *reader, const struct v8_code *bytecode,
                                  uint64_t table, struct v8_code *code)
{
    AUTO_BUFFER struct buffer sizes = {0};
    AUTO_BUFFER struct buffer instructions = {0};
    bool found;
    if (!reader->instruction_sizes)
        return NULL;
    TRY(v8_read_byte_array(&reader->heap, table, &sizes, &found));
    TRY(v8_read_bytes(&reader->heap, bytecode->bytecode, reader->heap.layout.offsets.bytecode_start,
                      bytecode->size, &instructions));
    struct cursor in = cursor_over(sizes.at, sizes.len);
    uint64_t offset = cursor_bounded(&in, LARGEST_CODE);
    for (size_t at = 0, size = 1;
         size && at < instructions.len && !in.failed && offset < code->size; at += size) {
        const struct v8_position source = v8_position_at(bytecode, at);
        if (!code->marks.len || vec_last(&code->marks)->source.position != source.position)
            TRY(vec_push(&code->marks,
                         (struct v8_mark){.offset = (uint32_t)offset, .source = source}));
        offset += cursor_bounded(&in, LARGEST_CODE);
        size = instruction_size(reader, &instructions, at);
    }
    return NULL;
}

static struct error *read_baseline(struct v8_code_reader *reader, const struct v8_object *object,
                                   uint64_t bytecode, uint64_t shared, struct v8_code *code)
{
    enum { CALL_OF_PROLOGUE = 15 }; /* it loads two registers, and a builtin makes its frame */
    CLEANUP(v8_code_deinit) struct v8_code mirrored = {0};
    TRY(v8_read_bytecode(reader, bytecode, shared, &mirrored));
    code->tier = V8_BASELINE;
    code->frameless = CALL_OF_PROLOGUE + 1;
    code->bytecode = bytecode;
    code->function = mirrored.function;
    code->witnesses = mirrored.witnesses;
    if (code->function == NO_ID)
        return NULL;
    return mirror_marks(reader, &mirrored,
                        v8_field(object, reader->heap.layout.offsets.code_positions), code);
}

static size_t item_at(size_t index)
{
    return V8_ARRAY_ITEMS + index * WORD;
}

/* Each is the position of a call, and the place of the called function among the literals. */
static struct error *read_inlinings(struct v8_code_reader *reader, const struct v8_object *data,
                                    struct v8_code *code, bool *found)
{
    enum { INLINING_SIZE = 16 };
    struct v8_heap *heap = &reader->heap;
    const struct v8_offsets *offsets = &heap->layout.offsets;
    AUTO_BUFFER struct buffer bytes = {0};
    TRY(v8_read_byte_array(heap, v8_field(data, item_at(offsets->deopt_inlinings)), &bytes, found));
    *found &= bytes.len / INLINING_SIZE <= MOST_INLININGS;
    for (struct cursor in = cursor_over(bytes.at, bytes.len); *found && cursor_left(&in);) {
        struct v8_inlining inlining = {.call = unpack(cursor_u64(&in)), .function = code->function};
        int32_t literal = (int32_t)cursor_u64(&in); /* -1 in a function that has inlined itself */
        if (literal >= 0) {
            uint64_t shared = v8_read_field(heap, v8_field(data, item_at(offsets->deopt_literals)),
                                            item_at((size_t)literal));
            TRY(v8_find_function(&reader->functions, heap, shared & ~(uint64_t)WEAK,
                                 &inlining.function));
            *found = inlining.function != NO_ID;
        }
        TRY(vec_push(&code->inlinings, inlining));
    }
    return NULL;
}

/* Code for a function's entry soon runs `push %rbp; mov %rsp, %rbp`. Code that replaces a running
 * loop does not: it takes over the frame. */
static uint32_t find_frame_start(const struct v8_heap *heap, const struct v8_code *code)
{
    uint8_t bytes[96];
    const size_t size = MIN(sizeof(bytes), code->size);
    const uint8_t *found = memory_read(&heap->memory, code->start, bytes, size)
                               ? memmem(bytes, size, "\x55\x48\x89\xe5", 4)
                               : NULL;
    return found ? (uint32_t)(found - bytes) + 4 : 0;
}

static struct error *read_optimized(struct v8_code_reader *reader, const struct v8_object *object,
                                    const struct v8_object *data, struct v8_code *code)
{
    struct v8_heap *heap = &reader->heap;
    const struct v8_offsets *offsets = &heap->layout.offsets;
    code->tier = V8_OPTIMIZED;
    code->frameless = find_frame_start(heap, code);
    if (v8_integer(v8_field(data, V8_ARRAY_LENGTH)) <= offsets->deopt_inlinings)
        return NULL;
    struct v8_object shared = v8_read_object(heap, v8_field(data, item_at(offsets->deopt_shared)));
    if (shared.type == heap->layout.types.shared_wrapper)
        shared.value = v8_field(&shared, V8_WRAPPED);
    TRY(v8_find_function(&reader->functions, heap, shared.value, &code->function));
    if (code->function == NO_ID)
        return NULL;
    bool has_marks, has_inlinings;
    TRY(read_marks(heap, v8_field(object, offsets->code_positions), code, &has_marks));
    TRY(read_inlinings(reader, data, code, &has_inlinings));
    if (!has_marks || !has_inlinings)
        code->function = NO_ID;
    /* Each optimization in an isolate has a number of its own. */
    v8_add_witness(&code->witnesses, object, offsets->code_data, WORD);
    v8_add_witness(&code->witnesses, data, item_at(offsets->deopt_id), WORD);
    return NULL;
}

/* Instructions follow the header of an InstructionStream, which points to a Code object that points
 * back. Stores the nearest such pair below the address. */
static bool find_header(struct v8_heap *heap, uint64_t address, uint64_t lowest,
                        struct v8_object *stream, struct v8_object *code)
{
    enum { ALIGNMENT = 16, PAGE = 4096, FARTHEST = 1 << 20 };
    const uint64_t header = heap->layout.offsets.stream_header;
    uint8_t page[PAGE];
    for (uint64_t end = address / ALIGNMENT * ALIGNMENT, start;
         end > lowest && address - end < FARTHEST; end = start) {
        start = (end - 1) / PAGE * PAGE;
        if (!memory_read(&heap->memory, start, page, end - start))
            return false;
        for (size_t at = end - start; at;) {
            at -= ALIGNMENT;
            if (!v8_is_object(word_at(page + at, 0)) || !v8_is_object(word_at(page + at, 1)))
                continue;
            *code = v8_read_object(heap, word_at(page + at, 1));
            if (code->type != heap->layout.types.code ||
                v8_field(code, V8_CODE_STREAM) != start + at + 1 ||
                v8_field(code, V8_CODE_START) != start + at + header)
                continue;
            *stream = (struct v8_object){.value = start + at + 1};
            memcpy(stream->bytes, page + at, ALIGNMENT);
            return true;
        }
    }
    return false;
}

struct error *v8_read_machine_code(struct v8_code_reader *reader, uint64_t address, uint64_t lowest,
                                   uint64_t shared, struct v8_code *code)
{
    struct v8_heap *heap = &reader->heap;
    const struct v8_layout *layout = &heap->layout;
    struct v8_object stream, object;
    code->function = NO_ID;
    if (!find_header(heap, address, lowest, &stream, &object))
        return NULL;
    const uint64_t start = v8_field(&object, V8_CODE_START);
    const uint32_t size = (uint32_t)v8_field(&object, layout->offsets.code_size);
    struct v8_witnesses unused = {0};
    const struct v8_object data = find_bytecode(heap, object.value, &unused);
    bool optimized = data.type == layout->types.array || data.type == layout->types.trusted_array ||
                     data.type == layout->types.protected_array;
    if (size > LARGEST_CODE || address - start >= size ||
        (!optimized && data.type != layout->types.bytecode))
        return NULL;
    code->start = start;
    code->size = size;
    TRY(optimized ? read_optimized(reader, &object, &data, code)
                  : read_baseline(reader, &object, data.value, shared, code));
    v8_add_witness(&code->witnesses, &stream, V8_STREAM_CODE, WORD);
    v8_add_witness(&code->witnesses, &object, V8_CODE_START, WORD);
    return NULL;
}
