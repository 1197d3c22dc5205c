#include "unwind/runtimes/hotspot/code_cache.h"

enum { LARGEST_BLOB = 64 * MIB, LARGEST_FRAME_WORDS = 1 << 20 };

static void blob_destroy(struct blob *blob)
{
    if (!blob)
        return;
    scopes_deinit(&blob->code.scopes);
    vec_free(&blob->loops);
    vec_free(&blob->sites);
    id_map_deinit(&blob->site_ids);
    vec_free(&blob->frames);
    free(blob);
}

static void blob_cleanup(struct blob **blob)
{
    blob_destroy(*blob);
}

static void drop_blobs(struct code_cache *cache, size_t first, size_t end)
{
    if (first >= end)
        return;
    for (size_t i = first; i < end; i++)
        blob_destroy(cache->blobs.at[i].blob);
    memmove(cache->blobs.at + first, cache->blobs.at + end,
            (cache->blobs.len - end) * sizeof(*cache->blobs.at));
    cache->blobs.len -= end - first;
}

void code_cache_clear(struct code_cache *cache)
{
    drop_blobs(cache, 0, cache->blobs.len);
    vec_free(&cache->blobs);
    cache->bytes = 0;
}

/* The JVM reserves them all before it generates any code. */
static void read_heaps(struct code_cache *cache, const struct vm *vm)
{
    uint64_t array = vm_read(vm, 0, VM_CODE_HEAPS), heaps = vm_read(vm, array, ARRAY_DATA);
    uint64_t count = vm_read(vm, array, ARRAY_LENGTH);
    for (size_t i = 0; i < MIN(count, MOST_CODE_HEAPS); i++) {
        uint64_t heap = vm_read_word(vm, heaps + i * sizeof(uint64_t));
        uint64_t memory = heap + vm->fields[HEAP_MEMORY].offset;
        cache->heaps[cache->heap_count++] = (struct code_heap){
            .start = vm_read(vm, memory, SPACE_START),
            .end = vm_read(vm, memory, SPACE_END),
            .segment_map = vm_read(vm, heap + vm->fields[HEAP_SEGMENT_MAP].offset, SPACE_START),
            .segment_shift = (unsigned)(vm_read(vm, heap, HEAP_SEGMENT_SHIFT) % 32),
        };
    }
}

const struct code_heap *code_cache_heap(struct code_cache *cache, const struct vm *vm,
                                        uint64_t address)
{
    if (!cache->heap_count)
        read_heaps(cache, vm);
    for (size_t i = 0; i < cache->heap_count; i++) {
        if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
            return &cache->heaps[i];
    }
    return NULL;
}

/* The segment map has a byte for each segment of the heap, which says how far to go back towards
 * the first of its block. A blob follows its block's header. Returns 0 in free space. */
static uint64_t find_blob_address(const struct code_heap *heap, const struct vm *vm,
                                  uint64_t address)
{
    enum { FREE_SEGMENT = 0xff, MOST_READS = 256 };
    uint8_t map[2048];
    uint64_t segment = (address - heap->start) >> heap->segment_shift;
    for (int reads = 0; reads < MOST_READS; reads++) {
        uint64_t first = segment - MIN(segment, sizeof(map) - 1);
        if (!memory_read(&vm->memory, heap->segment_map + first, map, segment - first + 1))
            return 0;
        while (segment >= first) {
            uint8_t back = map[segment - first];
            if (!back)
                return heap->start + (segment << heap->segment_shift) + vm->sizes[TYPE_BLOCK];
            if (back == FREE_SEGMENT || back > segment)
                return 0;
            segment -= back;
        }
    }
    return 0;
}

struct header {
    uint8_t bytes[2 * LARGEST_VM_TYPE];
    struct cursor blob; /* in `bytes` */
    bool used;
};

/* As much as an nmethod has, though a smaller blob may be the last thing in the heap. */
static bool read_header(const struct vm *vm, uint64_t address, struct header *header)
{
    size_t block = vm->sizes[TYPE_BLOCK];
    struct memory_range range = {.start = address - block, .size = block + vm->sizes[TYPE_NMETHOD]};
    size_t size = vm->memory.read(vm->memory.context, &range, 1, header->bytes);
    if (size < block + vm->sizes[TYPE_BLOB])
        return false;
    header->blob = cursor_over(header->bytes + block, size - block);
    header->used = vm_get(vm, cursor_over(header->bytes, block), BLOCK_USED);
    return true;
}

static struct blob_identity identity_of(const struct vm *vm, struct cursor header,
                                        enum code_kind kind)
{
    return (struct blob_identity){
        .name = vm_get(vm, header, BLOB_NAME),
        .size = vm_get(vm, header, BLOB_SIZE),
        .compile_id = kind == CODE_NMETHOD ? vm_get(vm, header, NMETHOD_COMPILE_ID) : 0};
}

/* A process that has gone leaves its last samples with what was known. */
static bool is_still_there(const struct vm *vm, const struct blob *blob)
{
    struct header header;
    if (!read_header(vm, blob->address, &header))
        return true;
    struct blob_identity now = identity_of(vm, header.blob, blob->code.kind);
    return header.used && memcmp(&now, &blob->identity, sizeof(now)) == 0;
}

static enum code_kind kind_named(const char *name)
{
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        return CODE_NMETHOD;
    if (strcmp(name, "Interpreter") == 0)
        return CODE_INTERPRETER;
    return strcmp(name, "I2C/C2I adapters") == 0 ? CODE_ADAPTER : CODE_STUB;
}

static struct error *read_nmethod(const struct vm *vm, struct cursor header, struct blob *blob,
                                  bool *whole)
{
    blob->method = vm_get(vm, header, NMETHOD_METHOD);
    blob->prologue_end = blob->code.start + vm_get(vm, header, BLOB_FRAME_COMPLETE);
    blob->original_pc_offset = (int32_t)vm_get(vm, header, NMETHOD_ORIGINAL_PC);
    *whole = true;
    if (strcmp(blob->name, "native nmethod") == 0)
        return NULL;
    blob->call_stubs = blob->address + vm_get(vm, header, NMETHOD_STUB_OFFSET);
    blob->call_stubs_end = blob->address + vm_get(vm, header, NMETHOD_EXCEPTION_OFFSET);
    if (vm_has_separate_data(vm)) {
        blob->deopt_handlers[0] = blob->address + vm_get(vm, header, NMETHOD_DEOPT_OFFSET);
        blob->deopt_handlers[1] = blob->address + vm_get(vm, header, NMETHOD_HANDLE_DEOPT_OFFSET);
    } else {
        blob->deopt_handlers[0] = vm_get(vm, header, NMETHOD_DEOPT_BEGIN);
        blob->deopt_handlers[1] = vm_get(vm, header, NMETHOD_HANDLE_DEOPT_BEGIN);
    }
    TRY(scopes_read(&blob->code.scopes, vm, blob->address, header, whole));
    *whole = *whole && is_still_there(vm, blob);
    return NULL;
}

static struct error *read_blob(const struct vm *vm, struct blob *blob, bool *whole)
{
    struct header header;
    *whole = false;
    if (!read_header(vm, blob->address, &header) || !header.used)
        return NULL;
    vm_read_text(vm, vm_get(vm, header.blob, BLOB_NAME), blob->name, sizeof(blob->name));
    uint64_t words = vm_get(vm, header.blob, BLOB_FRAME_SIZE);
    struct code *code = &blob->code;
    *code = (struct code){
        .kind = kind_named(blob->name),
        .start = vm_has_separate_data(vm)
                     ? blob->address + vm_get(vm, header.blob, BLOB_CODE_OFFSET)
                     : vm_get(vm, header.blob, BLOB_CODE_BEGIN),
        .end = blob->address + vm_get(vm, header.blob, BLOB_DATA_OFFSET),
        .frame_size = words >= 2 && words <= LARGEST_FRAME_WORDS ? (int32_t)words * 8 : 0,
    };
    blob->identity = identity_of(vm, header.blob, code->kind);
    *whole = blob->name[0] && blob->identity.size <= LARGEST_BLOB && code->start >= blob->address &&
             code->start < code->end && code->end - blob->address <= blob->identity.size;
    return *whole && code->kind == CODE_NMETHOD ? read_nmethod(vm, header.blob, blob, whole) : NULL;
}

/* It takes the place of those that it overlaps. */
static struct error *add_blob(struct code_cache *cache, const struct vm *vm,
                              struct history *history, struct blob *blob)
{
    struct blob_place place = {.start = blob->code.start, .end = blob->code.end, .blob = blob};
    TRY(vec_reserve(&cache->blobs, cache->blobs.len + 1));
    size_t first = vec_upper_bound(&cache->blobs, end, place.start);
    size_t end = vec_upper_bound(&cache->blobs, start, place.end - 1);
    uint64_t replaced = 0;
    for (size_t i = first; i < end; i++)
        replaced = MAX(replaced, cache->blobs.at[i].blob->checked);
    if (blob->code.kind == CODE_NMETHOD || replaced)
        blob->since = history_since(history, vm, replaced);
    drop_blobs(cache, first, end);
    memmove(cache->blobs.at + first + 1, cache->blobs.at + first,
            (cache->blobs.len++ - first) * sizeof(place));
    cache->blobs.at[first] = place;
    cache->bytes += sizeof(*blob) + scopes_bytes(&blob->code.scopes);
    return NULL;
}

/* Leaves `found` alone if there is none. */
static struct error *load_blob(struct code_cache *cache, const struct vm *vm,
                               struct history *history, uint64_t address, struct blob **found)
{
    const struct code_heap *heap = code_cache_heap(cache, vm, address);
    uint64_t start = heap ? find_blob_address(heap, vm, address) : 0;
    if (!start)
        return NULL;
    CLEANUP(blob_cleanup) struct blob *blob = malloc(sizeof(*blob));
    TRY_ALLOC(blob);
    *blob = (struct blob){
        .address = start, .found = history->now, .checked = history->now, .ran = history->sampled};
    bool whole;
    TRY(read_blob(vm, blob, &whole));
    if (!whole || address < blob->code.start || address >= blob->code.end)
        return NULL;
    TRY(add_blob(cache, vm, history, blob));
    *found = TAKE(blob);
    return NULL;
}

struct error *code_cache_find(struct code_cache *cache, const struct vm *vm,
                              struct history *history, uint64_t address, struct blob **found)
{
    size_t after = vec_upper_bound(&cache->blobs, start, address);
    struct blob *known =
        after && address < cache->blobs.at[after - 1].end ? cache->blobs.at[after - 1].blob : NULL;
    *found = known;
    if (known && history->sampled <= known->checked)
        return NULL;
    if (known && is_still_there(vm, known)) {
        known->checked = history->now;
        known->ran = history->sampled;
        return NULL;
    }
    /* One that has just been freed, with nothing in its place, may still lead to a caller. */
    if (known && !history_is_recent(history, known->checked))
        *found = NULL;
    else if (known && !history_had_no_successor(history, vm, known->ran))
        known->since = UINT64_MAX;
    return load_blob(cache, vm, history, address, found);
}
