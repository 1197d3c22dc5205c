#include "unwind/runtimes/v8/code_cache.h"

/* To free code, make other code in its place and run it takes V8 longer than this; see moment(). */
#define MOMENT (2 * NS_PER_MS)
/* The same, in a program that has not been seen to do so. */
#define UNSUSPECTED_MOMENT (10 * NS_PER_MS)
/* The last samples are read when the heap has gone. Code that was there lately still serves. */
#define LAST_WORD NS_PER_S
/* Nothing tells that code was freed. So all is forgotten this often, and what is hot read anew. */
#define LIFETIME (20 * NS_PER_S)

enum { PAGE = 4096 };

void v8_code_cache_clear(struct v8_code_cache *cache)
{
    vec_for_each (code, &cache->all)
        v8_code_deinit(code);
    vec_free(&cache->all);
    id_map_deinit(&cache->of_bytecode);
    vec_free(&cache->links);
    id_map_deinit(&cache->link_of_page);
    v8_functions_deinit(&cache->reader.functions);
    cache->size = 0;
    cache->running.time = 0;
}

void v8_code_cache_trim(struct v8_code_cache *cache, uint64_t time)
{
    enum { FEW_ENTRIES = 1 << 10, MOST_ENTRIES = 1 << 15, MOST_BYTES = 64 << 20 };
    if (cache->all.len > (time > cache->trimmed + LIFETIME ? FEW_ENTRIES : MOST_ENTRIES) ||
        cache->size + cache->reader.functions.size > MOST_BYTES)
        v8_code_cache_clear(cache);
    if (!cache->all.len)
        cache->trimmed = time;
}

static uint64_t shared_of_function(const struct v8_code_cache *cache, const struct v8_frame *frame)
{
    const struct v8_heap *heap = &cache->reader.heap;
    return v8_read_field(heap, frame->function, heap->layout.offsets.function_shared);
}

static uint64_t shared_of_vector(const struct v8_code_cache *cache, const struct v8_frame *frame)
{
    return v8_read_field(&cache->reader.heap, frame->vector, V8_VECTOR_SHARED);
}

/* Closures are often young objects, which the collector soon moves. Feedback vectors are old. */
static uint64_t guess_shared(struct v8_code_cache *cache, const struct v8_frame *frame)
{
    struct v8_heap *heap = &cache->reader.heap;
    const uint64_t shared = frame->listed ? frame->listed : shared_of_vector(cache, frame);
    return v8_read_object(heap, shared).type == heap->layout.types.shared
               ? shared
               : shared_of_function(cache, frame);
}

bool v8_runs_builtin(struct v8_code_cache *cache, const struct v8_frame *frame)
{
    struct v8_heap *heap = &cache->reader.heap;
    const struct v8_object shared = v8_read_object(heap, shared_of_function(cache, frame));
    const struct v8_types *types = &heap->layout.types;
    if (shared.type != types->shared)
        return false;
    const struct v8_object data = v8_read_object(heap, v8_field(&shared, V8_SHARED_DATA));
    return !v8_is_object(data.value) ||
           (data.type != V8_NO_TYPE && data.type != types->bytecode && data.type != types->code &&
            data.type != types->interpreter_data);
}

static bool has_gone(const struct v8_code_cache *cache, const struct v8_code *code, uint64_t time)
{
    uint8_t byte;
    return time <= code->known_to + LAST_WORD &&
           !memory_read(&cache->reader.heap.memory, code->start ? code->start : code->bytecode,
                        &byte, 1);
}

/* A look says nothing of later samples, however near: the code may have been dead already. */
static bool is_still_there(const struct v8_code_cache *cache, struct v8_code *code, uint64_t time)
{
    if (time <= code->known_to)
        return true;
    const uint64_t now = cache->now();
    if (!v8_witnesses_agree(&cache->reader.heap, &code->witnesses))
        return has_gone(cache, code, time);
    code->known_to = now;
    return true;
}

bool v8_is_frames_code(const struct v8_code_cache *cache, const struct v8_code *code,
                       const struct v8_frame *frame)
{
    const uint64_t shared = cache->reader.functions.all.at[code->function].shared;
    return frame->listed == shared || shared_of_function(cache, frame) == shared ||
           (code->bytecode && shared_of_vector(cache, frame) == shared);
}

static bool vouches(const struct v8_code_cache *cache, struct v8_code *code,
                    const struct v8_frame *frame)
{
    const uint64_t voucher = hash_mix(frame->function, frame->vector);
    if (voucher == code->voucher && frame->time <= code->vouched_at)
        return true;
    const uint64_t now = cache->now();
    if (!v8_is_frames_code(cache, code, frame))
        return voucher == code->voucher && has_gone(cache, code, frame->time);
    code->voucher = voucher;
    code->vouched_at = now;
    return true;
}

/* A program that collects a small heap at will can be quicker on a fast CPU, and soon shows it. */
static uint64_t moment(const struct v8_code_cache *cache)
{
    return cache->quickest_reuse ? MIN(cache->quickest_reuse / 4, MOMENT) : MOMENT;
}

/* Of code that is still there: whether the frame was running it. */
static bool is_proven(const struct v8_code_cache *cache, struct v8_code *code,
                      const struct v8_frame *frame)
{
    if (code->tier == V8_OPTIMIZED && frame->time + moment(cache) >= code->known_from)
        return true;
    if (frame->time < code->earliest || !vouches(cache, code, frame))
        return false;
    code->known_from = MIN(code->known_from, frame->time);
    return true;
}

/* A script is older than any with a higher number, and node's own are never freed. */
static uint64_t known_from(struct v8_code_cache *cache, struct v8_script *script, uint32_t tid,
                           uint64_t now)
{
    __auto_type newest = &cache->newest_scripts[tid % ARRAY_SIZE(cache->newest_scripts)];
    if (newest->tid != tid || newest->id < script->id) {
        newest->tid = tid;
        newest->id = script->id;
        newest->since = now;
    }
    if (!script->known_from)
        script->known_from = starts_with(script->path, "node:") ? 1 : newest->since;
    return script->known_from;
}

/* Takes over the code, which was found in the place of entry `old`, or of none. */
static struct error *keep(struct v8_code_cache *cache, struct v8_code *code, uint32_t old,
                          uint32_t tid)
{
    const struct v8_functions *functions = &cache->reader.functions;
    const uint32_t script = functions->all.at[code->function].script;
    const uint64_t now = cache->now();
    if (old != NO_ID && functions->all.at[cache->all.at[old].function].script != script) {
        const uint64_t taken = MAX(now - cache->all.at[old].ran_at, 1);
        if (!cache->quickest_reuse || taken < cache->quickest_reuse)
            cache->quickest_reuse = taken;
    }
    code->known_from = now;
    code->earliest = MIN(known_from(cache, &functions->scripts.at[script], tid, now),
                         now - (cache->quickest_reuse ? moment(cache) : UNSUSPECTED_MOMENT));
    TRY(vec_push(&cache->all, *code));
    cache->size += code->marks.cap * sizeof(*code->marks.at) +
                   code->inlinings.cap * sizeof(*code->inlinings.at);
    *code = (struct v8_code){0};
    return NULL;
}

static void note_running(struct v8_code_cache *cache, const struct v8_code *code, uint64_t time)
{
    cache->running.script = cache->reader.functions.all.at[code->function].script;
    cache->running.time = time;
    struct v8_script *script = &cache->reader.functions.scripts.at[cache->running.script];
    script->known_from = MIN(script->known_from, time);
}

/* The entry, if it is still there, and proven. `outdated` tells that it is worth reading anew. */
static const struct v8_code *try_entry(struct v8_code_cache *cache, uint32_t id,
                                       const struct v8_frame *frame, bool *outdated)
{
    struct v8_code *code = id == NO_ID ? NULL : &cache->all.at[id];
    *outdated = !code || !is_still_there(cache, code, frame->time);
    if (!*outdated && is_proven(cache, code, frame)) {
        code->ran_at = frame->time;
        if (!frame->listed) /* or a dead script could vouch for itself for ever */
            note_running(cache, code, frame->time);
        return code;
    }
    *outdated = *outdated || (code->bytecode && frame->time >= code->known_from);
    return NULL;
}

/* A read that finds the same function again adds nothing. */
static bool is_news(const struct v8_code_cache *cache, const struct v8_code *read, uint32_t old)
{
    return read->function != NO_ID &&
           (old == NO_ID || memcmp(cache->all.at[old].witnesses.bytes, read->witnesses.bytes,
                                   sizeof(read->witnesses.bytes)) != 0);
}

static struct error *find_vouched_bytecode(struct v8_code_cache *cache,
                                           const struct v8_frame *frame,
                                           const struct v8_code **code)
{
    bool outdated;
    const uint32_t old = id_map_get(&cache->of_bytecode, frame->bytecode),
                   id = (uint32_t)cache->all.len;
    *code = try_entry(cache, old, frame, &outdated);
    if (!outdated)
        return NULL;
    CLEANUP(v8_code_deinit) struct v8_code read = {.known_to = cache->now()};
    TRY(v8_read_bytecode(&cache->reader, frame->bytecode, guess_shared(cache, frame), &read));
    if (!is_news(cache, &read, old))
        return NULL;
    TRY(keep(cache, &read, old, frame->tid));
    *code = try_entry(cache, id, frame, &outdated);
    return id_map_put(&cache->of_bytecode, frame->bytecode, id);
}

struct error *v8_find_bytecode(struct v8_code_cache *cache, const struct v8_frame *frame,
                               const struct v8_code **code)
{
    TRY(find_vouched_bytecode(cache, frame, code));
    if (*code || !cache->running.time || frame->time > cache->running.time + MOMENT)
        return NULL;
    struct v8_frame found = *frame;
    TRY(v8_find_owner(&cache->reader.heap,
                      &cache->reader.functions.scripts.at[cache->running.script], frame->bytecode,
                      &found.listed));
    return found.listed ? find_vouched_bytecode(cache, &found, code) : NULL;
}

static uint32_t newest_at(const struct v8_code_cache *cache, uint64_t address)
{
    for (uint32_t link = id_map_get(&cache->link_of_page, address / PAGE); link != NO_ID;
         link = cache->links.at[link].older) {
        const struct v8_code *code = &cache->all.at[cache->links.at[link].code];
        if (address - code->start < code->size)
            return cache->links.at[link].code;
    }
    return NO_ID;
}

static struct error *link_pages(struct v8_code_cache *cache, uint32_t id)
{
    const struct v8_code *code = &cache->all.at[id];
    for (uint64_t page = code->start / PAGE; page * PAGE < code->start + code->size; page++) {
        TRY(vec_push(
            &cache->links,
            (struct v8_code_link){.code = id, .older = id_map_get(&cache->link_of_page, page)}));
        TRY(id_map_put(&cache->link_of_page, page, (uint32_t)cache->links.len - 1));
        cache->size += sizeof(*cache->links.at);
    }
    return NULL;
}

struct error *v8_find_machine_code(struct v8_code_cache *cache, const struct v8_frame *frame,
                                   uint64_t address, uint64_t lowest, const struct v8_code **code)
{
    enum { BLOCK = 32 }; /* no two pieces of code share one */
    bool outdated;
    const uint32_t old = newest_at(cache, address), id = (uint32_t)cache->all.len;
    __auto_type vain = &cache->vain[address / BLOCK % ARRAY_SIZE(cache->vain)];
    *code = try_entry(cache, old, frame, &outdated);
    if (!outdated || (vain->block == address / BLOCK && frame->time < vain->until))
        return NULL;
    CLEANUP(v8_code_deinit) struct v8_code read = {.known_to = cache->now()};
    TRY(v8_read_machine_code(&cache->reader, address, lowest, guess_shared(cache, frame), &read));
    if (!read.start) {
        vain->block = address / BLOCK;
        vain->until = read.known_to;
    }
    if (!is_news(cache, &read, old))
        return NULL;
    TRY(keep(cache, &read, old, frame->tid));
    *code = try_entry(cache, id, frame, &outdated);
    return link_pages(cache, id);
}
