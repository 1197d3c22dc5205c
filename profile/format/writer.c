#include "profile/format/writer.h"

#include "base/nonblocking_writer.h"
#include "profile/format/format.h"

#include <zstd.h>

enum { COMPRESSION_LEVEL = 3 };

/* What the items of a chunk are coded against. It starts at zero in each chunk. */
struct previous {
    uint64_t time, weight, address, location, function, line;
};

struct thread_state {
    uint32_t number; /* in the file */
    uint32_t name;
    uint64_t end;
};

struct writer {
    const struct profile *profile;
    struct nonblocking_writer out; /* holds the chunks that are not yet written */
    char *path;
    ZSTD_CCtx *compressor;
    struct buffer raw; /* a chunk being built */
    struct previous previous;
    uint64_t chunks;
    size_t written[CHUNK_KINDS];   /* items */
    size_t forgotten[CHUNK_KINDS]; /* of those, how many the profile no longer has */

    VEC(struct sample) samples;
    VEC(struct thread_state) thread_states; /* as the file has them */
    id_vec changed_threads;
    uint64_t losses[LOSS_KINDS]; /* as the file has them */
};

static void put(struct writer *writer, uint64_t value)
{
    buffer_varint(&writer->raw, value);
}

static void put_delta(struct writer *writer, uint64_t value, uint64_t *previous)
{
    buffer_delta(&writer->raw, value, *previous);
    *previous = value;
}

static void put_time(struct writer *writer, uint64_t time)
{
    put_delta(writer, time, &writer->previous.time);
}

static void put_thread(struct writer *writer, uint32_t thread)
{
    put(writer, writer->thread_states.at[thread].number);
}

static void encode_string(struct writer *writer, size_t item)
{
    const char *text = profile_string(writer->profile, (uint32_t)item);
    buffer_add(&writer->raw, text, strnlen(text, MAX_STRING_SIZE));
    buffer_add(&writer->raw, "", 1);
}

static void encode_source(struct writer *writer, size_t item)
{
    const struct source *source = &writer->profile->sources.at[item];
    put(writer, source->command);
    put(writer, source->host);
    put(writer, source->arch);
    put(writer, source->kernel);
    put(writer, source->engine);
    put(writer, source->start);
}

static void encode_label(struct writer *writer, size_t item)
{
    put(writer, writer->profile->labels.at[item].key);
    put(writer, writer->profile->labels.at[item].value);
}

static void encode_event(struct writer *writer, size_t item)
{
    const struct event *event = &writer->profile->events.at[item];
    put(writer, event->name);
    put(writer, event->flags);
    put(writer, event->frequency);
    put(writer, event->period);
}

static void encode_object(struct writer *writer, size_t item)
{
    const struct object *object = &writer->profile->objects.at[item];
    put(writer, object->kind);
    put(writer, object->path);
    put(writer, object->pid);
    put(writer, object->size);
    put(writer, object->modified);
    put(writer, object->build_id.size);
    buffer_add(&writer->raw, object->build_id.bytes, object->build_id.size);
}

static void encode_location(struct writer *writer, size_t item)
{
    const struct location *location = &writer->profile->locations.at[item];
    put(writer, location->object);
    put_delta(writer, location->address, &writer->previous.address);
}

static void encode_stack(struct writer *writer, size_t item)
{
    size_t id = item + STACK_ROOTS;
    const struct stack *stack = &writer->profile->stacks.at[id];
    put(writer, (id - stack->parent) << 1 | stack->inferred);
    put_delta(writer, stack->location, &writer->previous.location);
}

static void encode_thread(struct writer *writer, size_t item)
{
    const struct thread *thread = &writer->profile->threads.at[item];
    put(writer, thread->pid);
    put(writer, thread->tid);
    put_time(writer, thread->start);
}

static void encode_thread_state(struct writer *writer, size_t item)
{
    uint32_t id = writer->changed_threads.at[item];
    const struct thread *thread = &writer->profile->threads.at[id];
    put_thread(writer, id);
    put(writer, thread->name);
    put(writer, thread->end ? thread->end - thread->start + 1 : 0);
}

static void encode_task(struct writer *writer, size_t item)
{
    put_thread(writer, writer->profile->tasks.at[item].thread);
    put(writer, writer->profile->tasks.at[item].name);
}

static void encode_sample(struct writer *writer, size_t item)
{
    const struct sample *sample = &writer->samples.at[item];
    put(writer, sample->event);
    put(writer, sample->task + writer->forgotten[CHUNK_TASKS]);
    put(writer, (uint32_t)(sample->cpu + 1));
    put_delta(writer, sample->weight, &writer->previous.weight);
    put_time(writer, sample->time / NS_PER_US);
    put(writer, sample->stack);
}

static void encode_count(struct writer *writer, size_t item)
{
    const struct count *count = &writer->profile->counts.at[item];
    put(writer, count->owner);
    if (count->owner == COUNT_OF_THREAD)
        put_thread(writer, count->id);
    else
        put(writer, count->id);
    put(writer, count->event);
    put(writer, count->status);
    put_time(writer, count->from);
    put(writer, count->to - count->from);
    put(writer, count->value);
    put(writer, count->enabled);
    buffer_delta(&writer->raw, count->running, count->enabled);
}

static void encode_loss(struct writer *writer, size_t kind)
{
    put(writer, kind);
    put(writer, writer->profile->losses[kind] - writer->losses[kind]);
    writer->losses[kind] = writer->profile->losses[kind];
}

static void encode_remark(struct writer *writer, size_t item)
{
    put(writer, writer->profile->remarks.at[item]);
}

static void encode_function(struct writer *writer, size_t item)
{
    const struct function *function = &writer->profile->functions.at[item];
    put_delta(writer, function->name, &writer->previous.function);
    put(writer, function->object);
    put(writer, function->file);
    put(writer, function->flags);
}

static void encode_names(struct writer *writer, size_t item)
{
    const struct location *location = &writer->profile->locations.at[item];
    put(writer, location->naming);
    put(writer, location->frame_count);
    for (size_t i = 0; i < location->frame_count; i++) {
        const struct frame *frame = &writer->profile->frames.at[location->first_frame + i];
        put_delta(writer, frame->function, &writer->previous.function);
        put(writer, frame->file);
        put(writer, frame->line);
    }
}

static void encode_end(struct writer *writer, size_t item)
{
    put(writer, writer->profile->sources.at[item].end);
    put(writer, writer->chunks);
}

/* Appends a skippable zstd frame where the payload would otherwise be too small for its contents.
 */
static size_t pad(uint8_t *payload, size_t size, size_t least)
{
    if (size >= least)
        return size;
    uint32_t frame[2] = {ZSTD_MAGIC_SKIPPABLE_START, (uint32_t)(least - size)};
    memcpy(payload + size, frame, sizeof(frame));
    memset(payload + size + sizeof(frame), 0, least - size);
    return least + sizeof(frame);
}

static struct error *seal_chunk(struct writer *writer, enum chunk_kind kind, size_t count)
{
    TRY(buffer_check(&writer->raw));
    struct chunk_header header = {
        .magic = CHUNK_MAGIC,
        .kind = kind,
        .first = (uint32_t)writer->written[kind],
        .count = (uint32_t)count,
        .raw_size = (uint32_t)writer->raw.len,
    };
    size_t bound = ZSTD_compressBound(writer->raw.len);
    uint8_t *room = buffer_room(&writer->out.bytes, sizeof(header) + bound);
    TRY_ALLOC(room);
    uint8_t *payload = room + sizeof(header);
    size_t size = ZSTD_compressCCtx(writer->compressor, payload, bound, writer->raw.at,
                                    writer->raw.len, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return error_new(ERROR_FAILED, "cannot compress %s: %s", writer->path,
                         ZSTD_getErrorName(size));
    size = pad(payload, size, least_stored_size(writer->raw.len));
    header.stored_size = (uint32_t)size;
    header.payload_checksum = checksum(payload, size);
    header.checksum = header_checksum(&header);
    memcpy(room, &header, sizeof(header));
    writer->out.bytes.len += sizeof(header) + size;
    writer->written[kind] += count;
    writer->chunks++;
    return NULL;
}

typedef void encoder(struct writer *writer, size_t item);

static struct error *add_items(struct writer *writer, enum chunk_kind kind, encoder *encode,
                               size_t from, size_t to)
{
    while (from < to) {
        size_t first = from;
        writer->raw.len = 0;
        writer->previous = (struct previous){0};
        while (from < to && writer->raw.len < CHUNK_TARGET_SIZE)
            encode(writer, from++);
        TRY(seal_chunk(writer, kind, from - first));
    }
    return NULL;
}

/* Adds the items that a table of `size` has gained. */
static struct error *add_new(struct writer *writer, enum chunk_kind kind, encoder *encode,
                             size_t size)
{
    return add_items(writer, kind, encode, writer->written[kind] - writer->forgotten[kind], size);
}

static struct error *add_thread_states(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    while (writer->thread_states.len < profile->threads.len) {
        size_t number = writer->thread_states.len + writer->forgotten[CHUNK_THREADS];
        TRY(vec_push(&writer->thread_states, (struct thread_state){(uint32_t)number}));
    }
    writer->changed_threads.len = 0;
    for (uint32_t id = 0; id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.at[id];
        struct thread_state *state = &writer->thread_states.at[id];
        if (state->name == thread->name && state->end == thread->end)
            continue;
        *state = (struct thread_state){state->number, thread->name, thread->end};
        TRY(vec_push(&writer->changed_threads, id));
    }
    return add_items(writer, CHUNK_THREAD_STATES, encode_thread_state, 0,
                     writer->changed_threads.len);
}

static struct error *add_news(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    TRY(add_new(writer, CHUNK_STRINGS, encode_string, strings_count(&profile->strings)));
    TRY(add_new(writer, CHUNK_SOURCE, encode_source, 1));
    TRY(add_new(writer, CHUNK_LABELS, encode_label, profile->labels.len));
    TRY(add_new(writer, CHUNK_EVENTS, encode_event, profile->events.len));
    TRY(add_new(writer, CHUNK_REMARKS, encode_remark, MIN(profile->remarks.len, MAX_REMARKS)));
    TRY(add_new(writer, CHUNK_OBJECTS, encode_object, profile->objects.len));
    TRY(add_new(writer, CHUNK_LOCATIONS, encode_location, profile->locations.len));
    TRY(add_new(writer, CHUNK_STACKS, encode_stack, profile->stacks.len - STACK_ROOTS));
    TRY(add_new(writer, CHUNK_THREADS, encode_thread, profile->threads.len));
    TRY(add_thread_states(writer));
    TRY(add_new(writer, CHUNK_TASKS, encode_task, profile->tasks.len));
    TRY(add_items(writer, CHUNK_SAMPLES, encode_sample, 0, writer->samples.len));
    writer->samples.len = 0;
    TRY(add_new(writer, CHUNK_COUNTS, encode_count, profile->counts.len));
    if (memcmp(writer->losses, profile->losses, sizeof(writer->losses)) != 0)
        TRY(add_items(writer, CHUNK_LOSSES, encode_loss, 0, LOSS_KINDS));
    return NULL;
}

struct error *writer_send(struct writer *writer)
{
    return nonblocking_writer_send(&writer->out, writer->path);
}

struct error *writer_flush(struct writer *writer)
{
    TRY(add_news(writer));
    return writer_send(writer);
}

struct error *writer_finish(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    TRY(add_news(writer));
    TRY(add_new(writer, CHUNK_FUNCTIONS, encode_function, profile->functions.len));
    TRY(add_new(writer, CHUNK_NAMES, encode_names, profile->locations.len));
    TRY(add_new(writer, CHUNK_END, encode_end, 1));
    return writer_send(writer);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    enum { MOST_HELD = 32768 };
    struct writer *writer = context;
    TRY(vec_push(&writer->samples, *sample));
    return writer->samples.len < MOST_HELD ? NULL : writer_flush(writer);
}

struct sample_sink writer_sink(struct writer *writer)
{
    return (struct sample_sink){add_sample, writer};
}

uint64_t writer_size(const struct writer *writer)
{
    return writer->out.total;
}

size_t writer_backlog(const struct writer *writer)
{
    return nonblocking_writer_backlog(&writer->out);
}

void writer_forget_counts(struct writer *writer)
{
    writer->forgotten[CHUNK_COUNTS] = writer->written[CHUNK_COUNTS];
}

void writer_renumber(struct writer *writer, const id_vec *new_ids)
{
    size_t kept = 0;
    for (size_t id = 0; id < new_ids->len; id++) {
        if (new_ids->at[id] != NO_ID)
            writer->thread_states.at[kept++] = writer->thread_states.at[id];
    }
    writer->thread_states.len = kept;
    writer->forgotten[CHUNK_THREADS] = writer->written[CHUNK_THREADS] - kept;
    writer->forgotten[CHUNK_TASKS] = writer->written[CHUNK_TASKS];
}

void writer_follow(struct writer *writer, const struct profile *profile)
{
    writer->profile = profile;
}

struct error *writer_create(const struct profile *profile, int fd, const char *path,
                            struct writer **writer)
{
    struct writer *made = calloc(1, sizeof(*made));
    TRY_ALLOC(made);
    made->profile = profile;
    made->out = nonblocking_writer_to(fd);
    made->path = strdup(path);
    made->compressor = ZSTD_createCCtx();
    if (!made->path || !made->compressor) {
        writer_destroy(made);
        return error_no_memory();
    }
    struct file_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
    header.checksum = header_checksum(&header);
    buffer_add(&made->out.bytes, &header, sizeof(header));
    *writer = made;
    return NULL;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    ZSTD_freeCCtx(writer->compressor);
    buffer_deinit(&writer->raw);
    nonblocking_writer_deinit(&writer->out);
    vec_free(&writer->samples);
    vec_free(&writer->thread_states);
    vec_free(&writer->changed_threads);
    free(writer->path);
    free(writer);
}
