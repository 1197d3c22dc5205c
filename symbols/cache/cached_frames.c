#include "symbols/cache/cached_frames.h"

#include "base/intern.h"

/* Every report checks the whole file, so it must not grow with all that was ever sampled. */
enum { MOST_EARLIER_ADDRESSES = 20000 };

/* Then come the addresses in order, their frames, and the text. */
struct header {
    struct file_stamp stamps[1 + FRAME_SOURCES];
    uint64_t addresses, frames;
};

struct stored_frame {
    uint32_t name, origin, file; /* places in the text; 0 for NULL */
    uint32_t start_line, line, is_static;
};

static bool is_sound(const struct cached_frames *cache)
{
    const struct header *header = cache->file.bytes;
    size_t size = cache->file.size;
    if (size <= sizeof(*header) ||
        memcmp(header->stamps, cache->stamps, sizeof(cache->stamps)) != 0)
        return false;
    return header->addresses < size && header->frames < size &&
           sizeof(*header) + header->addresses * sizeof(struct cached_address) +
                   header->frames * sizeof(struct stored_frame) <
               size &&
           ((const char *)header)[size - 1] == 0;
}

void cached_frames_open(struct cached_frames *cache, const struct build_id *id,
                        const struct elf_file *const sources[FRAME_SOURCES])
{
    struct stat own;
    if (!id->size || stat("/proc/self/exe", &own) != 0)
        return;
    cache->stamps[FRAME_SOURCES] = file_stamp_of(&own);
    for (size_t i = 0; i < FRAME_SOURCES; i++) {
        if (!sources[i])
            continue;
        cache->stamps[i] = file_stamp_of(elf_file_status(sources[i]));
        cache->stamps[i].size++; /* the vdso has no status, and must differ from no file */
    }
    char *end = stpcpy(cache->name, "frames-");
    for (size_t i = 0; i < id->size; i++)
        snprintf(end + 2 * i, 3, "%02x", id->bytes[i]);
    cache->file = cache_map(cache->name);
    if (!is_sound(cache))
        return;
    const struct header *header = cache->file.bytes;
    cache->known.at = (const void *)(header + 1);
    cache->known.len = header->addresses;
}

void cached_frames_deinit(struct cached_frames *cache)
{
    cache_unmap(&cache->file);
    vec_free(&cache->added);
    vec_free(&cache->added_frames);
}

static bool is_inside(const struct cached_frames *cache, const struct cached_address *entry)
{
    const struct header *header = cache->file.bytes;
    return entry->frame_count &&
           (uint64_t)entry->first_frame + entry->frame_count <= header->frames;
}

const struct cached_address *cached_frames_find(const struct cached_frames *cache, uint64_t address)
{
    size_t below = vec_upper_bound(&cache->known, address, address);
    const struct cached_address *entry = below ? &cache->known.at[below - 1] : NULL;
    return entry && entry->address == address && is_inside(cache, entry) ? entry : NULL;
}

struct error *cached_frames_get(const struct cached_frames *cache,
                                const struct cached_address *found, source_frames *frames)
{
    const struct header *header = cache->file.bytes;
    const struct stored_frame *all = (const void *)(cache->known.at + cache->known.len);
    const char *text = (const char *)(all + header->frames);
    size_t size = cache->file.size - (size_t)(text - (const char *)header);
    frames->len = 0;
    for (size_t i = 0; i < found->frame_count; i++) {
        const struct stored_frame *stored = &all[found->first_frame + i];
#define TEXT(place) ((place) && (place) < size ? text + (place) : NULL)
        TRY(vec_push(frames, (struct source_frame){.name = TEXT(stored->name),
                                                   .origin = TEXT(stored->origin),
                                                   .start_line = stored->start_line,
                                                   .is_static = stored->is_static,
                                                   .file = TEXT(stored->file),
                                                   .line = stored->line}));
#undef TEXT
    }
    return NULL;
}

struct error *cached_frames_add(struct cached_frames *cache, struct cached_address entry,
                                const source_frames *frames)
{
    if (!cache->name[0])
        return NULL;
    entry.first_frame = (uint32_t)cache->added_frames.len;
    entry.frame_count = (uint32_t)frames->len;
    vec_for_each (frame, frames)
        TRY(vec_push(&cache->added_frames, *frame));
    return vec_push(&cache->added, entry);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct cached_address *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

static struct error *add_earlier(struct cached_frames *cache)
{
    AUTO_VEC source_frames frames = {0};
    vec_sort(&cache->added, compare_addresses);
    const size_t fresh = cache->added.len;
    vec_for_each (entry, &cache->known) {
        if (!is_inside(cache, entry) ||
            bsearch(entry, cache->added.at, fresh, sizeof(*entry), compare_addresses))
            continue;
        TRY(cached_frames_get(cache, entry, &frames));
        TRY(cached_frames_add(cache, *entry, &frames));
    }
    return NULL;
}

struct text_pool {
    struct strings strings;
    id_vec places; /* by string */
    struct buffer bytes;
};

static void text_pool_deinit(struct text_pool *pool)
{
    strings_deinit(&pool->strings);
    vec_free(&pool->places);
    buffer_deinit(&pool->bytes);
}

static struct error *place_text(struct text_pool *pool, const char *text, uint32_t *place)
{
    uint32_t id;
    *place = 0;
    if (!text)
        return NULL;
    TRY(strings_intern(&pool->strings, text, &id));
    TRY(vec_extend(&pool->places, id + (size_t)1, 0));
    if (!pool->places.at[id]) {
        pool->places.at[id] = (uint32_t)pool->bytes.len;
        buffer_add(&pool->bytes, text, strlen(text) + 1);
    }
    *place = pool->places.at[id];
    return NULL;
}

struct error *cached_frames_store(struct cached_frames *cache)
{
    if (!cache->added.len)
        return NULL;
    if (cache->known.len <= MOST_EARLIER_ADDRESSES)
        TRY(add_earlier(cache));
    vec_sort(&cache->added, compare_addresses);
    struct header header = {.addresses = cache->added.len, .frames = cache->added_frames.len};
    memcpy(header.stamps, cache->stamps, sizeof(header.stamps));
    AUTO_BUFFER struct buffer contents = {0};
    CLEANUP(text_pool_deinit) struct text_pool pool = {0};
    buffer_add(&pool.bytes, "", 1);
    buffer_add(&contents, &header, sizeof(header));
    buffer_add(&contents, cache->added.at, cache->added.len * sizeof(*cache->added.at));
    vec_for_each (frame, &cache->added_frames) {
        struct stored_frame stored = {
            .start_line = frame->start_line, .line = frame->line, .is_static = frame->is_static};
        TRY(place_text(&pool, frame->name, &stored.name));
        TRY(place_text(&pool, frame->origin, &stored.origin));
        TRY(place_text(&pool, frame->file, &stored.file));
        buffer_add(&contents, &stored, sizeof(stored));
    }
    TRY(buffer_check(&pool.bytes));
    buffer_add(&contents, pool.bytes.at, pool.bytes.len);
    cache_store(cache->name, &contents);
    return NULL;
}
