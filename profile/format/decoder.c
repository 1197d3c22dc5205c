#include "profile/format/decoder.h"

#include <limits.h>

/* One chunk being read. Each decode function reads an item and adds it if it is usable. */
struct chunk {
    struct decoder *decoder;
    struct profile *profile;
    struct cursor in;
    bool lost;     /* the item refers to one that was lost */
    uint32_t item; /* its number in the file */
    uint64_t time, weight, address, location, function, burst; /* of the previous item */
};

static bool is_format_1(const struct chunk *chunk)
{
    return chunk->decoder->version == 1;
}

static bool usable(const struct chunk *chunk)
{
    return !chunk->in.failed && !chunk->lost;
}

static uint32_t get_u32(struct chunk *chunk)
{
    return (uint32_t)cursor_bounded(&chunk->in, UINT32_MAX);
}

static uint64_t get_delta(struct chunk *chunk, uint64_t *previous)
{
    return *previous += cursor_delta(&chunk->in);
}

/* The profile's id for the file's, or NO_ID if its definition was lost. */
static inline uint32_t translate(struct chunk *chunk, enum chunk_kind kind, uint64_t id)
{
    const id_vec *ids = &chunk->decoder->ids[kind];
    uint32_t translated = id < ids->len ? ids->at[id] : NO_ID;
    if (translated == NO_ID)
        chunk->decoder->damaged = true;

    return translated;
}

static inline uint32_t require(struct chunk *chunk, enum chunk_kind kind, uint64_t id)
{
    uint32_t translated = translate(chunk, kind, id);
    chunk->lost |= translated == NO_ID;
    return translated;
}

static inline uint32_t get_id(struct chunk *chunk, enum chunk_kind kind)
{
    return require(chunk, kind, cursor_varint(&chunk->in));
}

static uint32_t get_string(struct chunk *chunk)
{
    return get_id(chunk, CHUNK_STRINGS);
}

/* For text whose loss need not cost the whole item. */
static uint32_t get_string_or_empty(struct chunk *chunk)
{
    uint32_t id = translate(chunk, CHUNK_STRINGS, cursor_varint(&chunk->in));
    return id == NO_ID ? 0 : id;
}

/* A report copies a path or a thread's name for each of its uses, so its length is limited. */
static struct error *clip_to(struct chunk *chunk, size_t most, uint32_t *string)
{
    const char *text = profile_string(chunk->profile, *string);
    return strnlen(text, most + 1) <= most
               ? NULL
               : strings_intern_n(&chunk->profile->strings, text, most, string);
}

static struct error *clip(struct chunk *chunk, uint32_t *string)
{
    return clip_to(chunk, MAX_PATH_SIZE, string);
}

static struct error *define(struct chunk *chunk, enum chunk_kind kind, uint32_t id)
{
    return vec_push(&chunk->decoder->ids[kind], id);
}

static struct source *source_of(struct chunk *chunk)
{
    return &chunk->profile->sources.at[chunk->decoder->source];
}

static struct error *decode_string(struct chunk *chunk)
{
    const char *text = cursor_string(&chunk->in);
    if (!usable(chunk))
        return NULL;
    uint32_t id;
    TRY(profile_intern(chunk->profile, text, &id));
    return define(chunk, CHUNK_STRINGS, id);
}

static struct error *decode_source(struct chunk *chunk)
{
    struct source source = {0};
    source.command = get_string_or_empty(chunk);
    source.host = get_string_or_empty(chunk);
    source.arch = get_string_or_empty(chunk);
    source.kernel = get_string_or_empty(chunk);
    source.engine = get_string_or_empty(chunk);
    source.start = source.end = cursor_varint(&chunk->in);
    if (chunk->item > 0)
        cursor_fail(&chunk->in);
    if (!usable(chunk))
        return NULL;
    TRY(vec_push(&chunk->profile->sources, source));
    chunk->decoder->source = (uint32_t)chunk->profile->sources.len - 1;
    return NULL;
}

static struct error *decode_label(struct chunk *chunk)
{
    struct label label = {.source = chunk->decoder->source};
    label.key = get_string(chunk);
    label.value = get_string(chunk);
    if (chunk->item >= MAX_LABELS)
        cursor_fail(&chunk->in);
    return !usable(chunk) ? NULL : vec_push(&chunk->profile->labels, label);
}

static struct error *decode_pause(struct chunk *chunk)
{
    struct pause pause = {.source = chunk->decoder->source, .from = get_delta(chunk, &chunk->time)};
    pause.to = pause.from + cursor_bounded(&chunk->in, UINT64_MAX - pause.from);
    return !usable(chunk) ? NULL : vec_push(&chunk->profile->pauses, pause);
}

static struct error *decode_event(struct chunk *chunk)
{
    struct event event;
    event.name = get_string(chunk);
    event.flags = get_u32(chunk);
    event.frequency = cursor_varint(&chunk->in);
    event.period = cursor_varint(&chunk->in);
    if (is_format_1(chunk)) {
        enum { NANOSECONDS_FLAG = 4 };
        event.unit = event.flags & NANOSECONDS_FLAG ? UNIT_NANOSECONDS : UNIT_EVENTS;
        event.flags &= ~(uint32_t)NANOSECONDS_FLAG;
    } else {
        event.unit = (enum event_unit)cursor_bounded(&chunk->in, UNITS - 1);
    }
    if (chunk->item >= MAX_EVENTS)
        cursor_fail(&chunk->in);
    if (!usable(chunk))
        return NULL;
    uint32_t id;

    TRY(profile_add_event(chunk->profile, &event, &id));
    return define(chunk, CHUNK_EVENTS, id);
}

static struct error *decode_object(struct chunk *chunk)
{
    struct object object = {0};
    uint32_t kind = get_u32(chunk), id;
    object.kind = kind < OBJECT_KINDS ? (enum object_kind)kind : OBJECT_UNKNOWN;
    object.path = get_string(chunk);
    object.pid = get_u32(chunk);
    struct file_identity *file = &object.file;
    file->size = cursor_varint(&chunk->in);
    file->modified = cursor_varint(&chunk->in);
    file->build_id.size = (uint8_t)cursor_bounded(&chunk->in, sizeof(file->build_id.bytes));
    const void *build_id = cursor_bytes(&chunk->in, file->build_id.size);
    if (!is_format_1(chunk)) {
        object.boot_stamp = cursor_varint(&chunk->in);
        object.load_stamp = cursor_varint(&chunk->in);
        object.generated_at = cursor_varint(&chunk->in);
    } else if (object.kind == OBJECT_KERNEL) {
        object.boot_stamp = file->size;
        object.load_stamp = file->modified;
        file->size = file->modified = 0;
    }
    if (!build_id || !usable(chunk))
        return NULL;
    memcpy(file->build_id.bytes, build_id, file->build_id.size);
    TRY(clip(chunk, &object.path));
    const char *path = profile_string(chunk->profile, object.path);
    TRY(clip_to(chunk, (size_t)(base_name(path) - path) + NAME_MAX, &object.path));
    TRY(profile_add_object(chunk->profile, &object, &id));
    return define(chunk, CHUNK_OBJECTS, id);
}

static struct error *decode_location(struct chunk *chunk)
{
    uint32_t object = get_id(chunk, CHUNK_OBJECTS), id;
    uint64_t address = get_delta(chunk, &chunk->address);
    if (!usable(chunk))
        return NULL;

    TRY(profile_add_location(chunk->profile, object, address, &id));
    return define(chunk, CHUNK_LOCATIONS, id);
}

/* A sound file that is read first needs no table, which saves a cache miss for each sample. */
static inline uint32_t translate_stack(struct chunk *chunk, uint64_t id)
{
    if (id < (uint64_t)STACK_ROOTS + chunk->decoder->same_stacks)
        return (uint32_t)id;
    uint32_t stack = translate(chunk, CHUNK_STACKS, id - STACK_ROOTS);
    return stack == NO_ID ? STACK_CUT_DAMAGED : stack;
}

/* Frames below one that was lost are kept, as a stack that is cut there. */
static struct error *decode_stack(struct chunk *chunk)
{
    uint64_t link = cursor_varint(&chunk->in), location_number = get_delta(chunk, &chunk->location);
    unsigned bits = is_format_1(chunk) ? 1 : PROVENANCE_BITS; /* its one bit reads as a guess */
    enum provenance provenance = (enum provenance)(link & ((1U << bits) - 1));
    uint32_t parent = translate_stack(chunk, (uint64_t)chunk->item + STACK_ROOTS - (link >> bits));
    uint32_t location = require(chunk, CHUNK_LOCATIONS, location_number), id;
    if (chunk->profile->stacks.at[parent].depth >= MAX_STACK_DEPTH)
        cursor_fail(&chunk->in);
    if (!usable(chunk))
        return NULL;

    TRY(profile_add_stack(chunk->profile, parent, location, provenance, &id));
    if (chunk->item == chunk->decoder->same_stacks && id - STACK_ROOTS == chunk->item)
        chunk->decoder->same_stacks++;
    return define(chunk, CHUNK_STACKS, id);
}

static struct error *decode_thread(struct chunk *chunk)
{
    struct thread thread = {.host = source_of(chunk)->host};
    thread.pid = get_u32(chunk);
    thread.tid = get_u32(chunk);
    thread.start = get_delta(chunk, &chunk->time);
    const uint64_t origin = is_format_1(chunk) ? 0 : cursor_varint(&chunk->in);
    thread.ppid = (uint32_t)origin;
    thread.creator = (uint32_t)(origin >> 32);
    if (!usable(chunk))
        return NULL;
    uint32_t id;

    TRY(profile_add_thread(chunk->profile, &thread, &id));
    return define(chunk, CHUNK_THREADS, id);
}

static struct error *decode_thread_state(struct chunk *chunk)
{
    uint32_t id = get_id(chunk, CHUNK_THREADS), name = get_string_or_empty(chunk);
    uint64_t life = cursor_varint(&chunk->in);
    if (!usable(chunk))
        return NULL;
    TRY(clip(chunk, &name));
    struct thread *thread = &chunk->profile->threads.at[id];
    thread->name = name;
    if (life)
        thread->end = thread->start + life - 1;
    return NULL;
}

static struct error *decode_task(struct chunk *chunk)
{
    struct task task = {.source = chunk->decoder->source};
    task.thread = get_id(chunk, CHUNK_THREADS);
    task.name = get_string_or_empty(chunk);
    if (!usable(chunk))
        return NULL;
    uint32_t id;
    TRY(clip(chunk, &task.name));
    TRY(profile_add_task(chunk->profile, &task, &id));
    return define(chunk, CHUNK_TASKS, id);
}

static struct error *decode_waker(struct chunk *chunk)
{
    struct waker waker;
    waker.task = get_id(chunk, CHUNK_TASKS);
    waker.stack = translate_stack(chunk, cursor_varint(&chunk->in));
    if (!usable(chunk))
        return NULL;
    uint32_t id;
    TRY(profile_add_waker(chunk->profile, waker, &id));
    return define(chunk, CHUNK_WAKERS, id);
}

__attribute__((flatten)) static struct error *decode_sample(struct chunk *chunk)
{
    struct sample sample = {0};
    unsigned flag_bits = !is_format_1(chunk);
    uint64_t first = cursor_varint(&chunk->in);
    sample.event = (uint16_t)require(chunk, CHUNK_EVENTS, first >> flag_bits);
    sample.task = get_id(chunk, CHUNK_TASKS);
    sample.cpu = sample_cpu(get_u32(chunk) - 1);
    sample.weight = get_delta(chunk, &chunk->weight);
    sample.time = get_delta(chunk, &chunk->time) * NS_PER_US;
    sample.stack = translate_stack(chunk, cursor_varint(&chunk->in));
    if (first & flag_bits) {
        sample.burst = (uint8_t)get_delta(chunk, &chunk->burst);
        sample.burst_part = (uint16_t)cursor_bounded(&chunk->in, UINT16_MAX);
    }
    if (__builtin_add_overflow(chunk->decoder->weight, sample.weight, &chunk->decoder->weight))
        cursor_fail(&chunk->in);
    if (!usable(chunk)) {
        chunk->profile->losses[LOSS_SAMPLES]++;
        return NULL;
    }
    struct source *source = source_of(chunk);
    source->end = MAX(source->end, sample.time);
    return chunk->decoder->sink->add(chunk->decoder->sink->context, &sample);
}

static struct error *decode_count(struct chunk *chunk)
{
    struct count count;
    count.owner = (enum count_owner)cursor_bounded(&chunk->in, COUNT_OWNERS - 1);
    count.id = count.owner == COUNT_OF_THREAD ? get_id(chunk, CHUNK_THREADS) : get_u32(chunk);
    count.event = get_id(chunk, CHUNK_EVENTS);
    count.status = (enum count_status)cursor_bounded(&chunk->in, COUNT_UNAVAILABLE);
    count.from = get_delta(chunk, &chunk->time);
    count.to = count.from + cursor_varint(&chunk->in);
    count.value = cursor_varint(&chunk->in);
    count.enabled = cursor_varint(&chunk->in);
    count.running = count.enabled + cursor_delta(&chunk->in);
    if (!usable(chunk))
        return NULL;
    /* A file without an end lasts until its last sample, but threads that all sleep have none. */
    if (chunk->profile->events.at[count.event].flags & EVENT_STATE && !is_format_1(chunk))
        source_of(chunk)->end = MAX(source_of(chunk)->end, count.to);
    return vec_push(&chunk->profile->counts, count);
}

/* A wait whose waker was lost is still a wait. */
static struct error *decode_wait(struct chunk *chunk)
{
    const uint64_t longest = MAX_WAIT_SPAN, latest = UINT64_C(1) << 63; /* the year 2262 */
    struct cursor *in = &chunk->in;
    uint64_t first = cursor_bounded(in, (uint64_t)UINT32_MAX << WAKE_CAUSE_BITS);
    uint64_t cause = first & ((1U << WAKE_CAUSE_BITS) - 1), count = first >> WAKE_CAUSE_BITS;
    const bool is_known = cause < WAKE_CAUSES || cause == WAKE_UNDER_WAY;
    struct wait wait = {.count = (uint32_t)MAX(count, 1),
                        .cause = is_known ? (enum wake_cause)cause : WAKE_UNKNOWN};
    wait.task = get_id(chunk, CHUNK_TASKS);
    wait.stack = translate_stack(chunk, cursor_varint(in));
    uint64_t waker = cursor_varint(in);
    wait.waker = waker ? translate(chunk, CHUNK_WAKERS, waker - 1) : NO_WAKER;
    wait.waker = wait.waker == NO_ID ? NO_WAKER : wait.waker;
    wait.from = get_delta(chunk, &chunk->time);
    wait.blocked = cursor_bounded(in, longest);
    wait.delayed = cursor_bounded(in, longest);
    wait.span = count ? cursor_bounded(in, longest) : wait.blocked + wait.delayed;
    wait.longest_blocked = count ? cursor_bounded(in, wait.blocked) : wait.blocked;
    wait.longest_delayed = count ? cursor_bounded(in, wait.delayed) : wait.delayed;
    if (wait.from > latest || wait.span < wait.blocked + wait.delayed)
        cursor_fail(in);
    return !usable(chunk) ? NULL
                          : open_waits_see(&chunk->decoder->open_waits, chunk->profile, &wait);
}

static struct error *decode_command(struct chunk *chunk)
{
    uint32_t thread = get_id(chunk, CHUNK_THREADS), command = get_string(chunk);
    if (usable(chunk))
        chunk->profile->threads.at[thread].command = command;
    return NULL;
}

static struct error *decode_rest(struct chunk *chunk)
{
    struct thread_rest rest;
    rest.thread = get_id(chunk, CHUNK_THREADS);
    rest.from = get_delta(chunk, &chunk->time);
    uint64_t span = cursor_bounded(&chunk->in, UINT64_MAX - rest.from);
    rest.to = rest.from + span;
    rest.length = span - cursor_bounded(&chunk->in, span);
    return !usable(chunk) ? NULL : vec_push(&chunk->profile->rests, rest);
}

static struct error *decode_loss(struct chunk *chunk)
{
    uint64_t kind = cursor_varint(&chunk->in), amount = cursor_varint(&chunk->in);
    if (kind < LOSS_KINDS)
        chunk->profile->losses[kind] += amount;
    return NULL;
}

static struct error *decode_warning(struct chunk *chunk)
{
    uint32_t text = get_string(chunk);
    uint64_t kind = is_format_1(chunk) ? WARNING_OTHER : cursor_varint(&chunk->in);
    if (!usable(chunk) || chunk->item >= MAX_WARNINGS)
        return NULL;
    if (kind >= WARNING_KINDS || warning_scope((enum warning_kind)kind) == SCOPE_USER)
        kind = WARNING_OTHER;
    return warnings_add(&chunk->profile->warnings, (enum warning_kind)kind, "%s",
                        profile_string(chunk->profile, text));
}

static struct error *decode_function(struct chunk *chunk)
{
    struct function function;
    function.name = require(chunk, CHUNK_STRINGS, get_delta(chunk, &chunk->function));
    function.object = get_id(chunk, CHUNK_OBJECTS);
    function.file = get_string(chunk);
    function.flags = get_u32(chunk);
    const uint32_t has = is_format_1(chunk) ? 0 : function.flags;
    function.start.line = has & HAS_START_LINE ? get_u32(chunk) : 0;
    function.start.column = has & HAS_START_COLUMN ? get_u32(chunk) : 0;
    function.flags &= ~(uint32_t)(HAS_START_LINE | HAS_START_COLUMN);
    if (!usable(chunk))
        return NULL;
    uint32_t id;
    TRY(clip(chunk, &function.file));
    TRY(profile_add_function(chunk->profile, &function, &id));
    return define(chunk, CHUNK_FUNCTIONS, id);
}

static struct error *decode_names(struct chunk *chunk)
{
    struct frame frames[MAX_INLINE_DEPTH];
    uint32_t location =
        require(chunk, CHUNK_LOCATIONS,
                is_format_1(chunk) ? chunk->item : get_delta(chunk, &chunk->location));
    enum naming naming = (enum naming)cursor_bounded(&chunk->in, NAMING_DEBUG);
    size_t count = cursor_bounded(&chunk->in, MAX_INLINE_DEPTH);
    for (size_t i = 0; i < count; i++) {
        frames[i].function = require(chunk, CHUNK_FUNCTIONS, get_delta(chunk, &chunk->function));
        frames[i].file = get_string(chunk);
        frames[i].line = get_u32(chunk);
    }
    if (!usable(chunk) || !count || naming <= chunk->profile->locations.at[location].naming)
        return NULL;
    for (size_t i = 0; i < count; i++)
        TRY(clip(chunk, &frames[i].file));
    return profile_name_location(chunk->profile, location, naming, frames, count);
}

static struct error *decode_code(struct chunk *chunk)
{
    struct generated_codes *codes = &chunk->profile->codes;
    struct generated_code code = {.object = get_id(chunk, CHUNK_OBJECTS)};
    code.machine = (uint16_t)cursor_bounded(&chunk->in, UINT16_MAX);
    code.start = get_delta(chunk, &chunk->address);
    code.size = (uint32_t)cursor_bounded(&chunk->in, MIN(MAX_GENERATED_CODE, ~code.start));
    const void *bytes = cursor_bytes(&chunk->in, code.size);
    bool wanted = usable(chunk) && !generated_codes_find(codes, code.object);
    if (wanted)
        TRY(generated_codes_add(codes, code, bytes));
    struct code_line line = {0};
    for (uint64_t left = cursor_bounded(&chunk->in, MAX_CODE_LINES); left && !chunk->in.failed;
         left--) {
        line.offset += (uint32_t)cursor_bounded(&chunk->in, UINT32_MAX - line.offset);
        line.file = get_string_or_empty(chunk);
        line.line = get_u32(chunk);
        TRY(clip(chunk, &line.file));
        if (wanted && !chunk->in.failed)
            TRY(generated_codes_add_line(codes, line));
    }
    return NULL;
}

static struct error *decode_end(struct chunk *chunk)
{
    uint64_t end = cursor_varint(&chunk->in);
    if (cursor_varint(&chunk->in) != chunk->decoder->chunks)
        chunk->decoder->damaged = true;
    if (!usable(chunk))
        return NULL;
    source_of(chunk)->end = MAX(end, source_of(chunk)->start);
    chunk->decoder->ended = true;
    return NULL;
}

static const struct {
    struct error *(*decode)(struct chunk *chunk);
    bool defines_ids;
} kinds[CHUNK_KINDS] = {
    [CHUNK_STRINGS] = {decode_string, true},
    [CHUNK_SOURCE] = {decode_source, false},
    [CHUNK_LABELS] = {decode_label, false},
    [CHUNK_EVENTS] = {decode_event, true},
    [CHUNK_OBJECTS] = {decode_object, true},
    [CHUNK_LOCATIONS] = {decode_location, true},
    [CHUNK_STACKS] = {decode_stack, true},
    [CHUNK_THREADS] = {decode_thread, true},
    [CHUNK_THREAD_STATES] = {decode_thread_state, false},
    [CHUNK_TASKS] = {decode_task, true},
    [CHUNK_SAMPLES] = {decode_sample, false},
    [CHUNK_COUNTS] = {decode_count, false},
    [CHUNK_LOSSES] = {decode_loss, false},
    [CHUNK_WARNINGS] = {decode_warning, false},
    [CHUNK_FUNCTIONS] = {decode_function, true},
    [CHUNK_NAMES] = {decode_names, false},
    [CHUNK_END] = {decode_end, false},
    [CHUNK_WAKERS] = {decode_waker, true},
    [CHUNK_PAUSES] = {decode_pause, false},
    [CHUNK_WAITS] = {decode_wait, false},
    [CHUNK_RESTS] = {decode_rest, false},
    [CHUNK_COMMANDS] = {decode_command, false},
    [CHUNK_CODE] = {decode_code, false},
};

static bool can_follow(const struct decoder *decoder, const struct chunk_header *header)
{
    uint32_t kind = header->kind;
    bool in_place = decoder->source != NO_ID ? kind != CHUNK_SOURCE
                                             : kind == CHUNK_STRINGS || kind == CHUNK_SOURCE;
    return in_place && !decoder->ended && header->first >= decoder->next[kind] &&
           header->count <= NO_ID - header->first;
}

/* Makes the next item's number `item`. Those before it that never came are lost. */
static struct error *skip_to(struct decoder *decoder, enum chunk_kind kind, uint32_t item)
{
    id_vec *ids = &decoder->ids[kind];
    if (!kinds[kind].defines_ids || item <= ids->len)
        return NULL;
    decoder->lost[kind] += item - (uint32_t)ids->len;
    if (decoder->lost[kind] > MAX_LOST_ITEMS)
        return error_new(
            ERROR_BAD_DATA,
            "%s lacks far more of its records than damage can explain\nCopy or record it again.",
            decoder->name);
    return vec_extend(ids, item, FILL_NO_ID);
}

static struct error *decode_items(struct decoder *decoder, const struct chunk_header *header,
                                  struct cursor payload)
{
    enum chunk_kind kind = header->kind;
    uint32_t gap = header->first - decoder->next[kind];
    if (kind == CHUNK_SAMPLES)
        decoder->profile->losses[LOSS_SAMPLES] += gap;
    struct chunk chunk = {
        .decoder = decoder, .profile = decoder->profile, .in = payload, .item = header->first};
    for (; chunk.item - header->first < header->count && !chunk.in.failed; chunk.item++) {
        chunk.lost = false;
        TRY(skip_to(decoder, kind, chunk.item));
        TRY(kinds[kind].decode(&chunk));
    }
    decoder->next[kind] = chunk.item;
    decoder->damaged |= gap || chunk.in.failed || cursor_left(&chunk.in);
    return NULL;
}

struct error *decoder_add(struct decoder *decoder, const struct chunk_header *header,
                          struct cursor payload)
{
    if (header->kind < CHUNK_KINDS && kinds[header->kind].decode) {
        if (can_follow(decoder, header))
            TRY(decode_items(decoder, header, payload));
        else
            decoder->damaged = true;
    }
    decoder->chunks++;
    return NULL;
}

struct error *decoder_finish(struct decoder *decoder)
{
    struct source *source = &decoder->profile->sources.at[decoder->source];
    source->finished = decoder->ended && !decoder->damaged;
    source->damaged = decoder->damaged;
    if (decoder->ended || decoder->damaged) /* which may have cost a wait's end */
        return NULL;
    return open_waits_close(&decoder->open_waits, decoder->profile, source->end);
}

void decoder_deinit(struct decoder *decoder)
{
    vec_free(&decoder->open_waits);
    for (size_t kind = 0; kind < CHUNK_KINDS; kind++)
        vec_free(&decoder->ids[kind]);
}
