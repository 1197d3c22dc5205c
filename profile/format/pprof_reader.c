/* Fields come in any order and refer to each other, so the file is held whole, and each table is
 * read in a pass of its own, after those that it refers to. */
#include "profile/format/pprof_reader.h"

#include "profile/format/import.h"
#include "profile/format/pprof_format.h"
#include "profile/format/protobuf_fields.h"

#include <inttypes.h>

enum { LARGEST_FILE = 1 << 30, MOST_TYPES = 64, CUT_MARK = NO_ID - 1 };

struct value_type {
    uint32_t name, unit;
    uint64_t total;
    bool off_period; /* some value is no multiple of the period */
    bool shown, counted;
    uint16_t event;
};

struct pprof_function {
    uint32_t name, file, start_line;
};

struct pprof_reader {
    struct profile *profile;
    const struct sample_sink *sink;
    const char *name;
    struct cursor file;
    uint32_t source;

    id_vec strings;
    VEC(struct value_type) types;
    size_t count_type; /* the place of the type that counts samples, or SIZE_MAX */
    uint64_t period;
    VEC(struct pprof_function) functions;
    struct id_map objects, function_places, locations; /* by the file's ids */

    VEC(struct frame) frames;
    id_vec stack;
    u64_vec values;
    VEC(struct sample) unsampled; /* they come last, since they are as sure as all the samples */
    size_t nameless;
    bool damaged;
};

static void pprof_reader_deinit(struct pprof_reader *reader)
{
    vec_free(&reader->strings);
    vec_free(&reader->types);
    vec_free(&reader->functions);
    id_map_deinit(&reader->objects);
    id_map_deinit(&reader->function_places);
    id_map_deinit(&reader->locations);
    vec_free(&reader->frames);
    vec_free(&reader->stack);
    vec_free(&reader->values);
    vec_free(&reader->unsampled);
}

bool pprof_recognizes(const void *start, size_t size)
{
    struct cursor in = cursor_over(start, size);
    size_t fields = 0;
    for (struct field field; fields < 4 && field_next(&in, &field); fields++) {
        if (field.number > PROFILE_DEFAULT_TYPE + 1 ||
            (field.type != WIRE_BYTES &&
             (field.type != WIRE_VARINT || field.number <= PROFILE_STRING)))
            return false;
    }
    /* Text can pass for a few fields, but has none of the lowest control characters. */
    for (size_t i = 0; fields >= 2 && i < MIN(size, 4 * KIB); i++) {
        if (((const uint8_t *)start)[i] < '\t')
            return true;
    }
    return false;
}

static struct error *refuse(const struct pprof_reader *reader, const char *fault,
                            const char *remedy)
{
    return error_new(ERROR_BAD_DATA, "%s is a pprof file that %s\n%s", reader->name, fault, remedy);
}

typedef struct error *message_reader(struct pprof_reader *reader, struct cursor message);

static struct error *read_each(struct pprof_reader *reader, uint64_t number, message_reader *read)
{
    struct cursor in = reader->file;
    for (struct field field; !reader->damaged && field_next(&in, &field);) {
        if (field.number == number)
            TRY(read(reader, field.bytes));
    }
    if (!in.failed && !reader->damaged)
        return NULL;
    return refuse(reader, "is cut or damaged", "Copy or write it again.");
}

static uint32_t string_at(struct pprof_reader *reader, uint64_t place)
{
    reader->damaged |= place >= reader->strings.len;
    return reader->damaged ? 0 : reader->strings.at[place];
}

static bool string_is(const struct pprof_reader *reader, uint32_t id, const char *text)
{
    return strcmp(profile_string(reader->profile, id), text) == 0;
}

static struct error *read_string(struct pprof_reader *reader, struct cursor text)
{
    uint32_t id;
    const char *bytes = (const char *)text.at;
    TRY(strings_intern_n(&reader->profile->strings, bytes, strnlen(bytes, cursor_left(&text)),
                         &id));
    return vec_push(&reader->strings, id);
}

static struct error *read_type(struct pprof_reader *reader, struct cursor message)
{
    uint64_t fields[TYPE_UNIT + 1];
    reader->damaged |= !field_values(message, fields, ARRAY_SIZE(fields));
    if (reader->types.len == MOST_TYPES)
        return refuse(reader, "has more than 64 kinds of value", "Write it with fewer.");
    struct value_type type = {.name = string_at(reader, fields[TYPE_NAME]),
                              .unit = string_at(reader, fields[TYPE_UNIT])};
    if (string_is(reader, type.name, "samples") || string_is(reader, type.name, "sample"))
        reader->count_type = reader->types.len;
    return vec_push(&reader->types, type);
}

static struct error *read_mapping(struct pprof_reader *reader, struct cursor message)
{
    uint64_t fields[MAPPING_FILE + 1];
    reader->damaged |= !field_values(message, fields, ARRAY_SIZE(fields));
    struct object object = {.path = string_at(reader, fields[MAPPING_FILE])};
    uint32_t id;
    if (!object.path)
        return NULL;
    if (starts_with(profile_string(reader->profile, object.path), "[kernel"))
        TRY(import_object(reader->profile, NULL, &id));
    else
        TRY(profile_add_object(reader->profile, &object, &id));
    return id_map_put(&reader->objects, fields[MAPPING_ID], id);
}

static struct error *read_function(struct pprof_reader *reader, struct cursor message)
{
    uint64_t fields[FUNCTION_START_LINE + 1];
    reader->damaged |= !field_values(message, fields, ARRAY_SIZE(fields));
    uint64_t name = fields[FUNCTION_NAME] ? fields[FUNCTION_NAME] : fields[FUNCTION_LINKED_NAME];
    TRY(id_map_put(&reader->function_places, fields[FUNCTION_ID], (uint32_t)reader->functions.len));
    return vec_push(&reader->functions,
                    (struct pprof_function){.name = string_at(reader, name),
                                            .file = string_at(reader, fields[FUNCTION_FILE]),
                                            .start_line = (uint32_t)fields[FUNCTION_START_LINE]});
}

static struct error *read_line(struct pprof_reader *reader, struct cursor message, uint32_t object)
{
    uint64_t fields[LINE_NUMBER + 1];
    reader->damaged |= !field_values(message, fields, ARRAY_SIZE(fields));
    uint32_t place = id_map_get(&reader->function_places, fields[LINE_FUNCTION]);
    reader->damaged |=
        (place == NO_ID && fields[LINE_FUNCTION]) || reader->frames.len == MAX_INLINE_DEPTH;
    if (reader->damaged || place == NO_ID || !reader->functions.at[place].name)
        return NULL;
    const struct pprof_function *named = &reader->functions.at[place];
    struct frame frame = {.file = named->file, .line = (uint32_t)fields[LINE_NUMBER]};
    TRY(profile_add_function(
        reader->profile,
        &(struct function){.name = named->name, .object = object, .start.line = named->start_line},
        &frame.function));
    return vec_push(&reader->frames, frame);
}

static struct error *name_by_address(struct pprof_reader *reader, uint32_t object, uint64_t address)
{
    char name[128];
    struct profile *profile = reader->profile;
    struct function function = {.object = object, .flags = FUNCTION_NAMELESS};
    struct frame frame = {0};
    const char *path = profile_string(profile, profile->objects.at[object].path);
    snprintf(name, sizeof(name), "[%.100s+0x%" PRIx64 "]",
             strnlen(path, PATH_MAX) < PATH_MAX ? base_name(path) : "", address);
    TRY(profile_intern(profile, name, &function.name));
    TRY(profile_add_function(profile, &function, &frame.function));
    reader->nameless++;
    return vec_push(&reader->frames, frame);
}

static struct error *read_location(struct pprof_reader *reader, struct cursor message)
{
    struct profile *profile = reader->profile;
    uint64_t fields[LOCATION_ADDRESS + 1];
    reader->damaged |= !field_values(message, fields, ARRAY_SIZE(fields));
    uint32_t object = id_map_get(&reader->objects, fields[LOCATION_MAPPING]), id = CUT_MARK;
    if (object == NO_ID)
        TRY(import_object(profile, "[unknown]", &object));
    reader->frames.len = 0;
    for (struct field field; field_next(&message, &field);) {
        if (field.number == LOCATION_LINE)
            TRY(read_line(reader, field.bytes, object));
    }
    if (!reader->frames.len)
        TRY(name_by_address(reader, object, fields[LOCATION_ADDRESS]));
    if (!string_is(reader, profile->functions.at[reader->frames.at[0].function].name, "[cut]"))
        TRY(import_location(profile, object, fields[LOCATION_ADDRESS], reader->frames.at,
                            reader->frames.len, &id));
    return id_map_put(&reader->locations, fields[LOCATION_ID], id);
}

static struct error *read_values(struct pprof_reader *reader, struct cursor message)
{
    reader->values.len = 0;
    for (struct field field; field_next(&message, &field);) {
        while (field.number == SAMPLE_VALUES && cursor_left(&field.bytes) &&
               reader->values.len <= MOST_TYPES)
            TRY(vec_push(&reader->values, cursor_varint(&field.bytes)));
        reader->damaged |= field.bytes.failed;
    }
    reader->damaged |= message.failed || reader->values.len != reader->types.len;
    return NULL;
}

static struct error *add_up_sample(struct pprof_reader *reader, struct cursor message)
{
    TRY(read_values(reader, message));
    for (size_t i = 0; i < reader->types.len && !reader->damaged; i++) {
        struct value_type *type = &reader->types.at[i];
        uint64_t value = reader->values.at[i];
        if (value > INT64_MAX)
            return refuse(reader, "has negative values, as a difference of two profiles does",
                          "Give the two profiles themselves to `prof diff`.");
        reader->damaged = __builtin_add_overflow(type->total, value, &type->total);
        type->off_period |= reader->period && value % reader->period;
    }
    return NULL;
}

/* Only a count of samples, or a clock's period, says how sure a share is. The values of a heap or
 * a lock profile have been scaled up from samples that the file does not count. */
static struct error *add_event(struct pprof_reader *reader, struct value_type *type, size_t kinds)
{
    bool clock = string_is(reader, type->unit, "nanoseconds");
    uint64_t samples = UINT64_MAX;
    if (reader->count_type != SIZE_MAX)
        samples = reader->types.at[reader->count_type].total;
    else if (clock && reader->period > 1 && !type->off_period)
        samples = type->total / reader->period;
    /* prof's own export of waits counts the waits, which are not samples of equal weight. */
    type->counted = samples <= MOST_IMPORTED_SAMPLES / kinds &&
                    !string_is(reader, type->name, "off_cpu") &&
                    !string_is(reader, type->name, "wall");
    type->shown = true;
    return import_event(reader->profile,
                        type->name ? profile_string(reader->profile, type->name) : "weight",
                        (struct event){.flags = type->counted ? 0 : EVENT_UNCOUNTED,
                                       .unit = clock ? UNIT_NANOSECONDS : UNIT_EVENTS},
                        &type->event);
}

/* The first event is what a report shows: as in pprof, the default type, or else the last. */
static struct error *add_events(struct pprof_reader *reader, uint32_t default_type)
{
    size_t kinds = MAX(reader->types.len - (reader->count_type != SIZE_MAX), 1);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = reader->types.len; i-- > 0;) {
            struct value_type *type = &reader->types.at[i];
            bool repeated = false;
            vec_for_each (other, &reader->types)
                repeated |= other->shown && other->name == type->name;
            if (!repeated && (pass || (default_type && type->name == default_type)) &&
                (i != reader->count_type || reader->types.len == 1))
                TRY(add_event(reader, type, kinds));
        }
    }
    return NULL;
}

static void read_label(struct pprof_reader *reader, struct cursor message, struct thread *thread)
{
    uint64_t fields[LABEL_NUMBER + 1];
    reader->damaged |= !field_values(message, fields, ARRAY_SIZE(fields));
    uint32_t key = string_at(reader, fields[LABEL_KEY]),
             text = string_at(reader, fields[LABEL_TEXT]);
    if (string_is(reader, key, "thread") && text)
        thread->name = text;
    else if (string_is(reader, key, "host"))
        thread->host = text;
    else if (string_is(reader, key, "pid"))
        thread->pid = (uint32_t)fields[LABEL_NUMBER];
    else if (string_is(reader, key, "tid"))
        thread->tid = (uint32_t)fields[LABEL_NUMBER];
}

static struct error *read_stack(struct pprof_reader *reader, struct cursor ids, enum stack_end *end)
{
    while (cursor_left(&ids) && !reader->damaged) {
        uint32_t location = id_map_get(&reader->locations, cursor_varint(&ids));
        reader->damaged = location == NO_ID;
        if (location == CUT_MARK)
            *end = STACK_CUT;
        else if (reader->stack.len == MAX_STACK_DEPTH)
            *end = STACK_CUT_DEPTH;
        else
            TRY(vec_push(&reader->stack, location));
    }
    return NULL;
}

static struct error *read_sample(struct pprof_reader *reader, struct cursor message)
{
    struct thread thread = {0};
    enum stack_end end = STACK_WHOLE;
    TRY(profile_intern(reader->profile, "pprof", &thread.name));
    TRY(read_values(reader, message));
    reader->stack.len = 0;
    for (struct field field; field_next(&message, &field);) {
        if (field.number == SAMPLE_LABEL)
            read_label(reader, field.bytes, &thread);
        if (field.number == SAMPLE_LOCATIONS)
            TRY(read_stack(reader, field.bytes, &end));
    }
    if (reader->damaged)
        return NULL;
    struct sample sample = {.cpu = NO_CPU};
    TRY(import_stack(reader->profile, end, &reader->stack, &sample.stack));
    TRY(import_task(reader->profile, &thread, reader->source, &sample.task));
    for (size_t i = 0; i < reader->types.len; i++) {
        const struct value_type *type = &reader->types.at[i];
        sample.event = type->event;
        sample.weight = type->shown ? reader->values.at[i] : 0;
        uint64_t count = 1;
        if (type->counted)
            count = reader->count_type != SIZE_MAX ? reader->values.at[reader->count_type]
                                                   : sample.weight / reader->period;
        sample.unsampled = !count && reader->count_type != SIZE_MAX;
        if (!sample.unsampled)
            TRY(import_samples(reader->sink, sample, count));
        else if (sample.weight)
            TRY(vec_push(&reader->unsampled, sample));
    }
    return NULL;
}

static struct error *read_tables(struct pprof_reader *reader)
{
    uint64_t fields[PROFILE_DEFAULT_TYPE + 1];
    reader->damaged = !field_values(reader->file, fields, ARRAY_SIZE(fields));
    reader->period = fields[PROFILE_PERIOD];
    TRY(read_each(reader, PROFILE_STRING, read_string));
    uint32_t default_type = string_at(reader, fields[PROFILE_DEFAULT_TYPE]);
    TRY(read_each(reader, PROFILE_SAMPLE_TYPE, read_type));
    reader->damaged = !reader->types.len;
    TRY(read_each(reader, PROFILE_MAPPING, read_mapping));
    TRY(read_each(reader, PROFILE_FUNCTION, read_function));
    TRY(read_each(reader, PROFILE_LOCATION, read_location));
    TRY(read_each(reader, PROFILE_SAMPLE, add_up_sample));
    TRY(add_events(reader, default_type));
    TRY(read_each(reader, PROFILE_SAMPLE, read_sample));
    vec_for_each (piece, &reader->unsampled)
        TRY(reader->sink->add(reader->sink->context, piece));
    return NULL;
}

struct error *pprof_read(struct input *input, struct profile *profile,
                         const struct sample_sink *sink, struct warnings *warnings)
{
    CLEANUP(pprof_reader_deinit)
    struct pprof_reader reader = {
        .profile = profile, .sink = sink, .name = input->name, .count_type = SIZE_MAX};
    TRY(input_fill(input, LARGEST_FILE + 1));
    if (input_available(input) > LARGEST_FILE)
        return refuse(&reader, "unpacks to more than 1 GiB",
                      "Make it smaller with `go tool pprof -proto -focus PATTERN`.");
    reader.file = cursor_over(input_bytes(input), input_available(input));
    TRY(import_source(profile, input, &reader.source));
    TRY(read_tables(&reader));
    if (reader.nameless > reader.locations.entries.len / 2)
        warn_of(warnings, WARNING_NAMES_MISSING,
                "most addresses in %s have no names; `go tool pprof -proto PROGRAM FILE` adds them",
                input->name);
    return NULL;
}
