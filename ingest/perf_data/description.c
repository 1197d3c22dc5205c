#include "ingest/perf_data/description.h"

#include <inttypes.h>

void description_deinit(struct description *description)
{
    vec_free(&description->events);
    vec_free(&description->build_ids);
    id_map_deinit(&description->event_of_id);
}

static struct cursor take(struct cursor *in, uint64_t size)
{
    const void *bytes = cursor_bytes(in, size);
    return cursor_over(bytes, bytes ? size : 0);
}

/* Up to its first NUL, if it has one. */
static struct error *intern_padded(struct description *description, struct cursor text,
                                   uint32_t *id)
{
    const char *bytes = (const char *)text.at;
    return strings_intern_n(&description->profile->strings, bytes,
                            strnlen(bytes, cursor_left(&text)), id);
}

static struct error *read_text(struct description *description, struct cursor *in, uint32_t *id)
{
    return intern_padded(description, take(in, cursor_u32(in)), id);
}

/* The struct has grown over the years, and states its own size. */
static struct cursor take_attr(struct cursor *in)
{
    struct cursor ahead = *in;
    cursor_u32(&ahead);
    uint32_t size = cursor_u32(&ahead);
    return take(in, size ? size : PERF_ATTR_SIZE_VER0);
}

struct error *description_add_event(struct description *description, struct cursor attr,
                                    struct cursor ids)
{
    attr = take_attr(&attr);
    if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0 || description->events.len == MAX_FILE_EVENTS) {
        description->damaged = true;
        return NULL;
    }
    struct file_event event = {.id = NO_ID};
    memcpy(&event.attr, attr.at, MIN(cursor_left(&attr), sizeof(event.attr)));
    uint32_t place = (uint32_t)description->events.len;
    TRY(vec_push(&description->events, event));
    while (cursor_left(&ids) >= sizeof(uint64_t))
        TRY(id_map_put(&description->event_of_id, cursor_u64(&ids), place));
    return NULL;
}

static struct error *read_build_id(struct description *description, struct cursor record)
{
    enum { ROOM = 20, HAS_SIZE = 1 << 15 };
    cursor_u32(&record);
    uint16_t misc = cursor_u16(&record), mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    cursor_u16(&record);
    cursor_u32(&record); /* the machine's pid */
    const uint8_t *bytes = cursor_bytes(&record, ROOM + 4);
    description->damaged |= !bytes;
    if (!bytes || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return NULL;
    struct object object = {.file.build_id.size = misc & HAS_SIZE ? MIN(bytes[ROOM], ROOM) : ROOM};
    memcpy(object.file.build_id.bytes, bytes, object.file.build_id.size);
    TRY(intern_padded(description, record, &object.path));
    return vec_push(&description->build_ids, object);
}

static struct error *read_build_ids(struct description *description, struct cursor *in)
{
    while (cursor_left(in)) {
        struct cursor header = *in;
        cursor_bytes(&header, offsetof(struct perf_event_header, size));
        uint16_t size = cursor_u16(&header);
        TRY(read_build_id(description, take(in, MAX(size, sizeof(struct perf_event_header)))));
    }
    return NULL;
}

/* perf stores its own command line; the profiled command is what follows "--", if that is there. */
static struct error *read_command(struct description *description, struct cursor *in)
{
    AUTO_BUFFER struct buffer command = {0};
    bool in_target = false;
    for (uint32_t i = 0, count = cursor_u32(in); i < count && !in->failed; i++) {
        uint32_t id;
        TRY(read_text(description, in, &id));
        const char *word = profile_string(description->profile, id);
        if (!in_target && strcmp(word, "--") == 0) {
            in_target = true;
            command.len = 0;
        } else {
            buffer_printf(&command, command.len ? " %s" : "%s", i ? word : base_name(word));
        }
    }
    TRY(profile_intern(description->profile, buffer_text(&command), &description->source.command));
    return buffer_check(&command);
}

static struct error *read_event_names(struct description *description, struct cursor *in)
{
    uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        cursor_bytes(in, attr_size);
        uint32_t id_count = cursor_u32(in), name;
        TRY(read_text(description, in, &name));
        struct cursor ids = take(in, (uint64_t)id_count * sizeof(uint64_t));
        uint32_t place = id_count ? id_map_get(&description->event_of_id, cursor_u64(&ids)) : i;
        if (!in->failed && place < description->events.len)
            description->events.at[place].name = name;
    }
    return NULL;
}

static void read_clock(struct description *description, struct cursor *in)
{
    cursor_u64(in); /* version and clock */
    uint64_t wall = cursor_u64(in), clock = cursor_u64(in);
    if (!in->failed && wall > clock)
        description->time_offset = wall - clock;
}

static struct error *read_feature(struct description *description, uint64_t feature,
                                  struct cursor *in)
{
    switch (feature) {
    case FEATURE_BUILD_IDS:
        return read_build_ids(description, in);
    case FEATURE_HOST:
        return read_text(description, in, &description->source.host);
    case FEATURE_RELEASE:
        return read_text(description, in, &description->source.kernel);
    case FEATURE_ARCH:
        return read_text(description, in, &description->source.arch);
    case FEATURE_COMMAND:
        return read_command(description, in);
    case FEATURE_EVENT_NAMES:
        return read_event_names(description, in);
    case FEATURE_STAT:
        return error_new(ERROR_UNSUPPORTED,
                         "it was made by `perf stat record`, and has no samples\n"
                         "Read it with `perf stat report`.");
    case FEATURE_CLOCK:
        read_clock(description, in);
        return NULL;
    default:
        return NULL;
    }
}

struct error *description_add_feature(struct description *description, uint64_t feature,
                                      struct cursor in)
{
    TRY(read_feature(description, feature, &in));
    description->damaged |= in.failed;
    return NULL;
}

static struct error *read_update(struct description *description, struct cursor in)
{
    enum { UPDATE_NAME = 2 };
    uint64_t kind = cursor_u64(&in);
    uint32_t place = id_map_get(&description->event_of_id, cursor_u64(&in));
    if (kind != UPDATE_NAME || place == NO_ID)
        return NULL;
    return intern_padded(description, in, &description->events.at[place].name);
}

struct error *description_add_record(struct description *description, struct cursor record)
{
    struct cursor in = record;
    uint32_t type = cursor_u32(&in);
    cursor_u32(&in);
    switch (type) {
    case TOOL_ATTR: {
        struct cursor attr = take_attr(&in);
        return description_add_event(description, attr, in);
    }
    case TOOL_BUILD_ID:
        return read_build_id(description, record);
    case TOOL_EVENT_UPDATE:
        return read_update(description, in);
    case TOOL_FEATURE: {
        uint64_t feature = cursor_u64(&in);
        return description_add_feature(description, feature, in);
    }
    default:
        return NULL;
    }
}

static unsigned count_fields(uint64_t sample_type, uint64_t fields)
{
    return (unsigned)__builtin_popcountll(sample_type & fields);
}

/* perf makes sure that all events of a file have their id in the same place. */
uint32_t description_event_of(const struct description *description, struct cursor record)
{
    if (description->events.len < 2)
        return description->events.len ? 0 : NO_ID;
    const struct perf_event_attr *attr = &description->events.at[0].attr;
    uint64_t fields = attr->sample_type;
    bool fixed = fields & PERF_SAMPLE_IDENTIFIER,
         sample = cursor_u32(&record) == PERF_RECORD_SAMPLE;
    cursor_u32(&record);
    if (!fixed && !(fields & PERF_SAMPLE_ID))
        return sample ? NO_ID : 0;
    if (sample) {
        uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
        cursor_array(&record, fixed ? 0 : count_fields(fields, before), sizeof(uint64_t));
    } else if (attr->sample_id_all) {
        size_t after = fixed ? 0 : count_fields(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
        cursor_bytes(&record, cursor_left(&record) - (after + 1) * sizeof(uint64_t));
    } else {
        return 0;
    }
    uint64_t id = cursor_u64(&record);
    uint32_t place = id_map_get(&description->event_of_id, id);
    /* Records that perf made up, for what was running before it started, have the id 0. */
    return place == NO_ID && (!id || !sample) ? 0 : place;
}

static const char *generic_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
    };
    if (attr->type == PERF_TYPE_HARDWARE && attr->config < ARRAY_SIZE(hardware))
        return hardware[attr->config];
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software))
        return software[attr->config];
    return NULL;
}

void description_event_name(const struct description *description, const struct file_event *event,
                            struct buffer *out)
{
    const struct perf_event_attr *attr = &event->attr;
    if (event->name) {
        buffer_printf(out, "%.200s", profile_string(description->profile, event->name));
        return;
    }
    if (generic_name(attr))
        buffer_add_text(out, generic_name(attr));
    else if (attr->type == PERF_TYPE_RAW)
        buffer_printf(out, "r%" PRIx64, (uint64_t)attr->config);
    else
        buffer_printf(out, "type%u/config=0x%" PRIx64 "/", attr->type, (uint64_t)attr->config);
    if (attr->exclude_kernel != attr->exclude_user)
        buffer_add_text(out, attr->exclude_kernel ? ":u" : ":k");
}
