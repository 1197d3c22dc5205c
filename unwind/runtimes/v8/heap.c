#include "unwind/runtimes/v8/heap.h"

enum { LONGEST_ARRAY = 1 << 24 };

static size_t read_some(const struct v8_heap *heap, uint64_t address, void *bytes, size_t size)
{
    return heap->memory.read(heap->memory.context,
                             &(struct memory_range){.start = address, .size = size}, 1, bytes);
}

/* The maps of V8's own types never move. Those of JavaScript's objects do, and are of no interest.
 */
static int type_of_map(struct v8_heap *heap, uint64_t map)
{
    enum { FIRST_JAVASCRIPT_TYPE = 1024 };
    __auto_type cached = &heap->types[hash_pair(map, 0) % ARRAY_SIZE(heap->types)];
    if (!v8_is_object(map))
        return V8_NO_TYPE;
    if (cached->map == map)
        return cached->type;
    /* A map's map is its own map. */
    uint8_t bytes[16];
    if (!memory_read(&heap->memory, map - 1, bytes, sizeof(bytes)) ||
        !v8_is_object(word_at(bytes, 0)) ||
        v8_read_field(heap, word_at(bytes, 0), 0) != word_at(bytes, 0))
        return V8_NO_TYPE;
    int type = bytes[V8_MAP_INSTANCE_TYPE] | bytes[V8_MAP_INSTANCE_TYPE + 1] << 8;
    if (type < FIRST_JAVASCRIPT_TYPE) {
        cached->map = map;
        cached->type = type;
    }
    return type;
}

struct v8_object v8_read_object(struct v8_heap *heap, uint64_t value)
{
    struct v8_object object = {.value = value, .type = V8_NO_TYPE};
    if (v8_is_object(value) && read_some(heap, value - 1, object.bytes, sizeof(object.bytes)))
        object.type = type_of_map(heap, v8_field(&object, 0));
    return object;
}

uint64_t v8_read_field(const struct v8_heap *heap, uint64_t value, uint64_t offset)
{
    uint64_t word;
    bool read =
        v8_is_object(value) && memory_read(&heap->memory, value - 1 + offset, &word, sizeof(word));
    return read ? word : 0;
}

struct error *v8_read_bytes(const struct v8_heap *heap, uint64_t value, size_t offset, size_t size,
                            struct buffer *bytes)
{
    bytes->len = 0;
    if (!size || size > LONGEST_ARRAY)
        return NULL;
    uint8_t *room = buffer_room(bytes, size);
    TRY_ALLOC(room);
    bytes->len = memory_read(&heap->memory, value - 1 + offset, room, size) ? size : 0;
    return NULL;
}

struct error *v8_read_byte_array(struct v8_heap *heap, uint64_t value, struct buffer *bytes,
                                 bool *found)
{
    const struct v8_object array = v8_read_object(heap, value);
    const struct v8_types *types = &heap->layout.types;
    *found = array.type == types->bytes || array.type == types->trusted_bytes;
    size_t size = *found ? (uint32_t)v8_integer(v8_field(&array, V8_ARRAY_LENGTH)) : 0;
    TRY(v8_read_bytes(heap, value, V8_ARRAY_ITEMS, size, bytes));
    *found &= bytes->len == size;
    return NULL;
}

void v8_add_witness(struct v8_witnesses *witnesses, const struct v8_object *object, size_t offset,
                    size_t size)
{
    if (witnesses->count == ARRAY_SIZE(witnesses->places))
        return;
    witnesses->places[witnesses->count++] =
        (struct memory_range){.start = object->value - 1 + offset, .size = size};
    memcpy(witnesses->bytes + witnesses->size, object->bytes + offset, size);
    witnesses->size += (uint8_t)size;
}

bool v8_witnesses_agree(const struct v8_heap *heap, const struct v8_witnesses *witnesses)
{
    uint8_t bytes[sizeof(witnesses->bytes)];
    size_t size =
        heap->memory.read(heap->memory.context, witnesses->places, witnesses->count, bytes);
    return size == witnesses->size && memcmp(bytes, witnesses->bytes, size) == 0;
}
