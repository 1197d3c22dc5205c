#include "profile/format/writer.h"

#include "base/nonblocking_writer.h"
#include "profile/format/format.h"

#include <zstd.h>

/* The thorough level saves a twentieth of a file, and takes several times as long. So it is for the
 * names, which come once, and for the small chunks of a recorder that has little to do. */
enum { FAST_LEVEL = 1, THOROUGH_LEVEL = 7, SMALL_CHUNK = 16 * KIB };

/* What the items of a chunk are coded against. It starts at zero in each chunk. */
struct previous {
    uint64_t time, weight, address, location, function, line, burst;
};

struct thread_state {
    uint32_t number, name;
    uint64_t lifetime; /* plus one; 0 while it lives */
};

struct thread_command {
    uint32_t number, command;
};

struct writer {
    struct profile *profile;
    struct nonblocking_writer out; /* holds the chunks that are not yet written */
    char *path;
    ZSTD_CCtx *compressor;
    struct buffer raw; /* a chunk being built */
    struct previous previous;
    uint64_t chunks;
    size_t written[CHUNK_KINDS];   /* items */
    size_t forgotten[CHUNK_KINDS]; /* of those, the ones that the profile no longer has */
    /* What has come through the sink since the last flush. */
    VEC(struct thread) threads;
    VEC(struct thread_state) thread_states;
    VEC(struct task) tasks;
    VEC(struct thread_command) commands;
    VEC(struct count) counts;
    VEC(struct wait) waits;
    VEC(struct thread_rest) rests;
    VEC(struct sample) samples;

    id_vec warning_texts; /* ids in the profile's strings */
    id_vec newly_named;   /* locations */
    size_t frames_written;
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

/* In the file, the profile's items follow those that it has forgotten. */
static size_t number_of(const struct writer *writer, enum chunk_kind kind, size_t id)
{
    return id + writer->forgotten[kind];
}

static size_t stack_number(const struct writer *writer, size_t id)
{
    return id < STACK_ROOTS ? id : number_of(writer, CHUNK_STACKS, id);
}

static void put_string(struct writer *writer, uint32_t id)
{
    put(writer, id ? number_of(writer, CHUNK_STRINGS, id) : 0);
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
    put_string(writer, source->command);
    put_string(writer, source->host);
    put_string(writer, source->arch);
    put_string(writer, source->kernel);
    put_string(writer, source->engine);
    put(writer, source->start);
}

static void encode_label(struct writer *writer, size_t item)
{
    put_string(writer, writer->profile->labels.at[item].key);
    put_string(writer, writer->profile->labels.at[item].value);
}

static void encode_pause(struct writer *writer, size_t item)
{
    const struct pause *pause = &writer->profile->pauses.at[item];
    put_time(writer, pause->from);
    put(writer, pause->to - pause->from);
}

static void encode_event(struct writer *writer, size_t item)
{
    const struct event *event = &writer->profile->events.at[item];
    put_string(writer, event->name);
    put(writer, event->flags);
    put(writer, event->frequency);
    put(writer, event->period);
    put(writer, event->unit);
}

static void encode_object(struct writer *writer, size_t item)
{
    const struct object *object = &writer->profile->objects.at[item];
    put(writer, object->kind);
    put_string(writer, object->path);
    put(writer, object->pid);
    put(writer, object->file.size);
    put(writer, object->file.modified);
    put(writer, object->file.build_id.size);
    buffer_add(&writer->raw, object->file.build_id.bytes, object->file.build_id.size);
    put(writer, object->boot_stamp);
    put(writer, object->load_stamp);
    put(writer, object->generated_at);
}

static void encode_location(struct writer *writer, size_t item)
{
    const struct location *location = &writer->profile->locations.at[item];
    put(writer, number_of(writer, CHUNK_OBJECTS, location->object));
    put_delta(writer, location->address, &writer->previous.address);
}

static void encode_stack(struct writer *writer, size_t item)
{
    const struct stack *stack = &writer->profile->stacks.at[item + STACK_ROOTS];
    size_t distance =
        stack_number(writer, item + STACK_ROOTS) - stack_number(writer, stack->parent);
    put(writer, distance << PROVENANCE_BITS | stack->provenance);
    put_delta(writer, number_of(writer, CHUNK_LOCATIONS, stack->location),
              &writer->previous.location);
}

static void encode_thread(struct writer *writer, size_t item)
{
    const struct thread *thread = &writer->threads.at[item];
    put(writer, thread->pid);
    put(writer, thread->tid);
    put_time(writer, thread->start);
    put(writer, (uint64_t)thread->creator << 32 | thread->ppid);
}

static void encode_thread_state(struct writer *writer, size_t item)
{
    const struct thread_state *state = &writer->thread_states.at[item];
    put(writer, state->number);
    put_string(writer, state->name);
    put(writer, state->lifetime);
}

static void encode_task(struct writer *writer, size_t item)
{
    put(writer, writer->tasks.at[item].thread);
    put_string(writer, writer->tasks.at[item].name);
}

static void encode_waker(struct writer *writer, size_t item)
{
    put(writer, writer->profile->wakers.at[item + 1].task);
    put(writer, stack_number(writer, writer->profile->wakers.at[item + 1].stack));
}

static void encode_sample(struct writer *writer, size_t item)
{
    const struct sample *sample = &writer->samples.at[item];
    put(writer, (uint64_t)sample->event << 1 | (sample->burst > 0));
    put(writer, sample->task);
    put(writer, (uint32_t)(sample->cpu + 1));
    put_delta(writer, sample->weight, &writer->previous.weight);
    put_time(writer, sample->time / NS_PER_US);
    put(writer, stack_number(writer, sample->stack));
    if (sample->burst) {
        put_delta(writer, sample->burst, &writer->previous.burst);
        put(writer, sample->burst_part);
    }
}

static void encode_count(struct writer *writer, size_t item)
{
    const struct count *count = &writer->counts.at[item];
    put(writer, count->owner);
    put(writer, count->id);
    put(writer, count->event);
    put(writer, count->status);
    put_time(writer, count->from);
    put(writer, count->to - count->from);
    put(writer, count->value);
    put(writer, count->enabled);
    buffer_delta(&writer->raw, count->running, count->enabled);
}

static void encode_wait(struct writer *writer, size_t item)
{
    const struct wait *wait = &writer->waits.at[item];
    bool alone = wait_is_single(wait);
    put(writer, (alone ? 0 : (uint64_t)wait->count) << WAKE_CAUSE_BITS | wait->cause);
    put(writer, wait->task);
    put(writer, stack_number(writer, wait->stack));
    put(writer, wait->waker);
    put_time(writer, wait->from);
    put(writer, wait->blocked);
    put(writer, wait->delayed);
    if (alone)
        return;
    put(writer, wait->span);
    put(writer, wait->longest_blocked);
    put(writer, wait->longest_delayed);
}

static void encode_rest(struct writer *writer, size_t item)
{
    const struct thread_rest *rest = &writer->rests.at[item];
    put(writer, rest->thread);
    put_time(writer, rest->from);
    put(writer, rest->to - rest->from);
    put(writer, rest->to - rest->from - rest->length);
}

static void encode_command(struct writer *writer, size_t item)
{
    put(writer, writer->commands.at[item].number);
    put_string(writer, writer->commands.at[item].command);
}

static void encode_loss(struct writer *writer, size_t kind)
{
    put(writer, kind);
    put(writer, writer->profile->losses[kind] - writer->losses[kind]);
    writer->losses[kind] = writer->profile->losses[kind];
}

static void encode_warning(struct writer *writer, size_t item)
{
    put_string(writer, writer->warning_texts.at[item]);
    put(writer, writer->profile->warnings.all.at[item].kind);
}

static void encode_function(struct writer *writer, size_t item)
{
    const struct function *function = &writer->profile->functions.at[item];
    put_delta(writer, number_of(writer, CHUNK_STRINGS, function->name), &writer->previous.function);
    put(writer, number_of(writer, CHUNK_OBJECTS, function->object));
    put_string(writer, function->file);
    put(writer, function->flags | (function->start.line ? HAS_START_LINE : 0) |
                    (function->start.column ? HAS_START_COLUMN : 0));
    if (function->start.line)
        put(writer, function->start.line);
    if (function->start.column)
        put(writer, function->start.column);
}

static void encode_names(struct writer *writer, size_t item)
{
    const struct location *location = &writer->profile->locations.at[writer->newly_named.at[item]];
    put_delta(writer, number_of(writer, CHUNK_LOCATIONS, writer->newly_named.at[item]),
              &writer->previous.location);
    put(writer, location->naming);
    put(writer, location->frame_count);
    for (size_t i = 0; i < location->frame_count; i++) {
        const struct frame *frame = &writer->profile->frames.at[location->first_frame + i];
        put_delta(writer, number_of(writer, CHUNK_FUNCTIONS, frame->function),
                  &writer->previous.function);
        put_string(writer, frame->file);
        put(writer, frame->line);
    }
}

static void encode_code(struct writer *writer, size_t item)
{
    const struct generated_codes *codes = &writer->profile->codes;
    const struct generated_code *code = &codes->all.at[item];
    put(writer, number_of(writer, CHUNK_OBJECTS, code->object));
    put(writer, code->machine);
    put_delta(writer, code->start, &writer->previous.address);
    put(writer, code->size);
    if (code->size)
        buffer_add(&writer->raw, codes->bytes.at + code->first_byte, code->size);
    put(writer, code->line_count);
    for (uint32_t i = 0, offset = 0; i < code->line_count; i++) {
        const struct code_line *line = &codes->lines.at[code->first_line + i];
        put(writer, line->offset - offset);
        put_string(writer, line->file);
        put(writer, line->line);
        offset = line->offset;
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
    bool thorough = kind == CHUNK_STRINGS || writer->raw.len < SMALL_CHUNK;
    size_t size = ZSTD_compressCCtx(writer->compressor, payload, bound, writer->raw.at,
                                    writer->raw.len, thorough ? THOROUGH_LEVEL : FAST_LEVEL);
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

/* Adds all that has come through the sink for one kind. */
static struct error *add_held(struct writer *writer, enum chunk_kind kind, encoder *encode,
                              size_t *count)
{
    TRY(add_items(writer, kind, encode, 0, *count));
    *count = 0;
    return NULL;
}

static struct error *intern_warnings(struct writer *writer)
{
    const struct warnings *warnings = &writer->profile->warnings;
    for (uint32_t text; writer->warning_texts.len < warnings->all.len;) {
        TRY(profile_intern(writer->profile, warnings->all.at[writer->warning_texts.len].text,
                           &text));
        TRY(vec_push(&writer->warning_texts, text));
    }
    return NULL;
}

/* Naming a location appends its frames, so those that lie beyond the last flush's are new. */
static struct error *add_names(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    if (writer->frames_written == profile->frames.len)
        return NULL;
    for (uint32_t id = 0; id < profile->locations.len; id++) {
        const struct location *location = &profile->locations.at[id];
        if (location->frame_count && location->first_frame >= writer->frames_written)
            TRY(vec_push(&writer->newly_named, id));
    }
    writer->frames_written = profile->frames.len;
    TRY(add_new(writer, CHUNK_FUNCTIONS, encode_function, profile->functions.len));
    return add_held(writer, CHUNK_NAMES, encode_names, &writer->newly_named.len);
}

static struct error *add_news(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    TRY(intern_warnings(writer));
    TRY(add_new(writer, CHUNK_STRINGS, encode_string, strings_count(&profile->strings)));
    TRY(add_new(writer, CHUNK_SOURCE, encode_source, 1));
    TRY(add_new(writer, CHUNK_LABELS, encode_label, profile->labels.len));
    TRY(add_new(writer, CHUNK_PAUSES, encode_pause, profile->pauses.len));
    TRY(add_new(writer, CHUNK_EVENTS, encode_event, profile->events.len));
    TRY(add_new(writer, CHUNK_WARNINGS, encode_warning, writer->warning_texts.len));
    TRY(add_new(writer, CHUNK_OBJECTS, encode_object, profile->objects.len));
    TRY(add_new(writer, CHUNK_CODE, encode_code, profile->codes.all.len));
    TRY(add_new(writer, CHUNK_LOCATIONS, encode_location, profile->locations.len));
    TRY(add_new(writer, CHUNK_STACKS, encode_stack, profile->stacks.len - STACK_ROOTS));
    TRY(add_held(writer, CHUNK_THREADS, encode_thread, &writer->threads.len));
    TRY(add_held(writer, CHUNK_THREAD_STATES, encode_thread_state, &writer->thread_states.len));
    TRY(add_held(writer, CHUNK_COMMANDS, encode_command, &writer->commands.len));
    TRY(add_held(writer, CHUNK_TASKS, encode_task, &writer->tasks.len));
    TRY(add_new(writer, CHUNK_WAKERS, encode_waker, profile->wakers.len - 1));
    TRY(add_held(writer, CHUNK_SAMPLES, encode_sample, &writer->samples.len));
    TRY(add_held(writer, CHUNK_WAITS, encode_wait, &writer->waits.len));
    TRY(add_held(writer, CHUNK_RESTS, encode_rest, &writer->rests.len));
    TRY(add_held(writer, CHUNK_COUNTS, encode_count, &writer->counts.len));
    if (memcmp(writer->losses, profile->losses, sizeof(writer->losses)) != 0)
        TRY(add_items(writer, CHUNK_LOSSES, encode_loss, 0, LOSS_KINDS));
    return add_names(writer);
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

struct error *writer_forget(struct writer *writer)
{
    static const enum chunk_kind kinds[] = {CHUNK_STRINGS,   CHUNK_OBJECTS, CHUNK_CODE,
                                            CHUNK_LOCATIONS, CHUNK_STACKS,  CHUNK_FUNCTIONS};
    TRY(writer_flush(writer));
    TRY(profile_forget(writer->profile));
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        writer->forgotten[kinds[i]] = writer->written[kinds[i]];
    writer->frames_written = 0;
    return NULL;
}

struct error *writer_finish(struct writer *writer)
{
    TRY(add_news(writer));
    TRY(add_new(writer, CHUNK_END, encode_end, 1));
    return writer_send(writer);
}

static struct error *add_thread(void *context, const struct thread *thread, uint32_t *number)
{
    struct writer *writer = context;
    *number = (uint32_t)(writer->written[CHUNK_THREADS] + writer->threads.len);
    return vec_push(&writer->threads, *thread);
}

static struct error *update_thread(void *context, uint32_t number, const struct thread *thread)
{
    struct writer *writer = context;
    if (thread->command)
        TRY(vec_push(&writer->commands,
                     (struct thread_command){.number = number, .command = thread->command}));
    uint64_t lifetime = thread->end ? thread->end - thread->start + 1 : 0;
    return vec_push(
        &writer->thread_states,
        (struct thread_state){.number = number, .name = thread->name, .lifetime = lifetime});
}

static struct error *add_task(void *context, const struct task *task, uint32_t *number)
{
    struct writer *writer = context;
    *number = (uint32_t)(writer->written[CHUNK_TASKS] + writer->tasks.len);
    return vec_push(&writer->tasks, *task);
}

static struct error *add_count(void *context, const struct count *count)
{
    struct writer *writer = context;
    return vec_push(&writer->counts, *count);
}

static struct error *add_wait(void *context, const struct wait *wait)
{
    struct writer *writer = context;
    return vec_push(&writer->waits, *wait);
}

static struct error *add_rest(void *context, const struct thread_rest *rest)
{
    struct writer *writer = context;
    return vec_push(&writer->rests, *rest);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    enum { MOST_HELD = 8192 };
    struct writer *writer = context;
    TRY(vec_push(&writer->samples, *sample));
    return writer->samples.len < MOST_HELD ? NULL : writer_flush(writer);
}

struct profile_sink writer_sink(struct writer *writer)
{
    return (struct profile_sink){.add_thread = add_thread,
                                 .update_thread = update_thread,
                                 .add_task = add_task,
                                 .add_count = add_count,
                                 .add_wait = add_wait,
                                 .add_rest = add_rest,
                                 .add_sample = add_sample,
                                 .context = writer};
}

uint64_t writer_size(const struct writer *writer)
{
    return writer->out.total;
}

size_t writer_backlog(const struct writer *writer)
{
    return nonblocking_writer_backlog(&writer->out);
}

struct error *writer_create(struct profile *profile, int fd, const char *path,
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
    vec_free(&writer->threads);
    vec_free(&writer->tasks);
    vec_free(&writer->commands);
    vec_free(&writer->counts);
    vec_free(&writer->waits);
    vec_free(&writer->rests);
    vec_free(&writer->warning_texts);
    vec_free(&writer->newly_named);
    free(writer->path);
    free(writer);
}
