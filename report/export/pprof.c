#include "report/export/pprof.h"

#include "base/text.h"
#include "profile/format/pprof_format.h"
#include "report/export/export.h"
#include "report/export/protobuf.h"
#include "report/text/summary.h"

#include <ctype.h>

typedef VEC(struct buffer) buffer_vec;

/* A location or mapping has the profile's id plus one, since pprof's start at 1. */
struct pprof {
    const struct view *view;
    const struct profile *profile;
    struct protobuf_file file;
    struct buffer message, inner, text;
    struct strings strings;
    struct id_map function_ids; /* by routine and source file */
    uint32_t functions;
    flag_vec location_used;
    u64_vec object_limits, object_weights; /* a limit of 0: no sample touches it */
    buffer_vec source_labels;              /* encoded */
};

static void pprof_deinit(struct pprof *writer)
{
    protobuf_file_deinit(&writer->file);
    buffer_deinit(&writer->message);
    buffer_deinit(&writer->inner);
    buffer_deinit(&writer->text);
    strings_deinit(&writer->strings);
    id_map_deinit(&writer->function_ids);
    vec_free(&writer->location_used);
    vec_free(&writer->object_limits);
    vec_free(&writer->object_weights);
    vec_for_each (labels, &writer->source_labels)
        buffer_deinit(labels);
    vec_free(&writer->source_labels);
}

static struct error *put_made_text(struct pprof *writer, struct buffer *message, unsigned field)
{
    uint32_t id;
    TRY(strings_intern(&writer->strings, buffer_text(&writer->text), &id));
    writer->text.len = 0;
    protobuf_number(message, field, id);
    return buffer_check(&writer->text);
}

static struct error *put_text(struct pprof *writer, struct buffer *message, unsigned field,
                              const char *text)
{
    text_escape(&writer->text, text, "");
    return put_made_text(writer, message, field);
}

/* Pyroscope takes only identifiers as sample types and label keys. */
static struct error *put_identifier(struct pprof *writer, struct buffer *message, unsigned field,
                                    const char *text)
{
    if (!*text || isdigit((unsigned char)*text))
        buffer_add_text(&writer->text, "_");
    for (; *text; text++)
        buffer_add(&writer->text, isascii(*text) && isalnum((unsigned char)*text) ? text : "_", 1);
    return put_made_text(writer, message, field);
}

static struct error *end_message(struct pprof *writer, unsigned field)
{
    protobuf_nest(&writer->file.fields, field, &writer->message);
    return protobuf_file_spill(&writer->file);
}

static struct error *write_type(struct pprof *writer, unsigned field, const char *name,
                                const char *unit)
{
    TRY(put_identifier(writer, &writer->message, TYPE_NAME, name));
    TRY(put_text(writer, &writer->message, TYPE_UNIT, unit));
    return end_message(writer, field);
}

static struct error *write_types(struct pprof *writer)
{
    const struct view *view = writer->view;
    const char *name = view->event == NO_ID ? "weight" : view_event_name(view);
    bool clock = view_is_of_time(view);
    const char *unit = clock ? "nanoseconds" : "count";
    if (clock && strcasestr(name, "clock"))
        name = "cpu";
    TRY(write_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count"));
    TRY(write_type(writer, PROFILE_SAMPLE_TYPE, name, unit));
    protobuf_number(&writer->file.fields, PROFILE_PERIOD,
                    view->total.samples ? view->total.weight / view->total.samples : 0);
    return write_type(writer, PROFILE_PERIOD_TYPE, name, unit);
}

static struct error *write_summary(struct pprof *writer)
{
    uint64_t start = UINT64_MAX, end = 0;
    vec_for_each (source, &writer->profile->sources) {
        start = MIN(start, source->start);
        end = MAX(end, source->end);
    }
    uint64_t length = end > start ? end - start : 0;
    if (length && !time_window_clip(&writer->view->options.filter.time,
                                    writer->profile->sources.at[0].start, &start, &length))
        length = 0;
    protobuf_number(&writer->file.fields, PROFILE_TIME, end && is_wall_time(start) ? start : 0);
    protobuf_number(&writer->file.fields, PROFILE_DURATION, length);

    AUTO_BUFFER struct buffer summary = {0};
    TRY(summarize_view(writer->view, &summary));
    buffer_add(&summary, "", 1);
    TRY(buffer_check(&summary));
    for (char *rest = (char *)summary.at; rest;)
        TRY(put_text(writer, &writer->file.fields, PROFILE_COMMENT, strsep(&rest, "\n")));
    return NULL;
}

static struct error *put_label(struct pprof *writer, struct buffer *sample, const char *key,
                               const char *text, uint64_t number)
{
    if (!*text && !number)
        return NULL;
    TRY(put_identifier(writer, &writer->inner, LABEL_KEY, key));
    TRY(put_text(writer, &writer->inner, LABEL_TEXT, text));
    protobuf_number(&writer->inner, LABEL_NUMBER, number);
    protobuf_nest(sample, SAMPLE_LABEL, &writer->inner);
    return NULL;
}

static struct error *encode_source_labels(struct pprof *writer)
{
    static const char *const ours[] = {"host", "thread", "pid", "tid"};
    const struct profile *profile = writer->profile;
    AUTO_BUFFER struct buffer key = {0};
    TRY(vec_extend(&writer->source_labels, profile->sources.len, 0));
    vec_for_each (label, &profile->labels) {
        const char *name = profile_string(profile, label->key);
        struct buffer *labels = &writer->source_labels.at[label->source];
        key.len = 0;
        for (size_t i = 0; i < ARRAY_SIZE(ours); i++) /* a key may stand only once in a sample */
            buffer_add_text(&key, strcmp(name, ours[i]) == 0 ? "label_" : "");
        buffer_add_text(&key, name);
        TRY(put_label(writer, labels, buffer_text(&key), profile_string(profile, label->value), 0));
        TRY(buffer_check(labels));
    }
    return buffer_check(&key);
}

/* Two locations stand for no instruction. They come after the profile's own. */
enum made_up { MADE_UP_CUT, MADE_UP_UNKNOWN, MADE_UP_KINDS };

static void put_location(struct pprof *writer, size_t location)
{
    writer->location_used.at[location] = true;
    buffer_varint(&writer->inner, location + 1);
}

static struct error *write_sample(struct pprof *writer, const struct view_entry *entry)
{
    const struct profile *profile = writer->profile;
    struct buffer *message = &writer->message;
    uint32_t stack = entry->stack;
    if (stack < STACK_ROOTS)
        put_location(writer, profile->locations.len + MADE_UP_UNKNOWN);
    for (; stack >= STACK_ROOTS; stack = call_graph_calling_stack(writer->view->graph, stack)) {
        uint32_t location = profile->stacks.at[stack].location;
        put_location(writer, location);
        writer->object_weights.at[profile->locations.at[location].object] += entry->cost.samples;
    }
    if (stack_end_is_cut(stack))
        put_location(writer, profile->locations.len + MADE_UP_CUT);
    protobuf_nest(message, SAMPLE_LOCATIONS, &writer->inner);
    buffer_varint(&writer->inner, entry->cost.samples);
    buffer_varint(&writer->inner, entry->cost.weight);
    protobuf_nest(message, SAMPLE_VALUES, &writer->inner);

    /* Ids are numbers: Pyroscope makes a series of each distinct set of text labels. */
    const struct task *task = &profile->tasks.at[entry->task];
    const struct thread *thread = &profile->threads.at[task->thread];
    TRY(put_label(writer, message, "thread", profile_string(profile, task->name), 0));
    TRY(put_label(writer, message, "host", profile_string(profile, thread->host), 0));
    TRY(put_label(writer, message, "pid", "", thread->pid));
    TRY(put_label(writer, message, "tid", "", thread->tid));
    const struct buffer *labels = &writer->source_labels.at[task->source];
    if (labels->len)
        buffer_add(message, labels->at, labels->len);
    return end_message(writer, PROFILE_SAMPLE);
}

/* pprof shortens a name that equals its linked name, so that is given only where it differs. */
static struct error *write_function(struct pprof *writer, const char *name, const char *linked,
                                    const char *file, uint32_t start_line, uint32_t *id)
{
    *id = ++writer->functions;
    protobuf_number(&writer->inner, FUNCTION_ID, *id);
    TRY(put_text(writer, &writer->inner, FUNCTION_NAME, name));
    TRY(put_text(writer, &writer->inner, FUNCTION_LINKED_NAME, strcmp(name, linked) ? linked : ""));
    TRY(put_text(writer, &writer->inner, FUNCTION_FILE, file));
    protobuf_number(&writer->inner, FUNCTION_START_LINE, start_line);
    protobuf_nest(&writer->file.fields, PROFILE_FUNCTION, &writer->inner);
    return NULL;
}

static void put_line(struct pprof *writer, uint32_t function, uint32_t line)
{
    protobuf_number(&writer->inner, LINE_FUNCTION, function);
    protobuf_number(&writer->inner, LINE_NUMBER, line);
    protobuf_nest(&writer->message, LOCATION_LINE, &writer->inner);
}

static struct error *put_frame(struct pprof *writer, const struct frame *frame)
{
    const struct profile *profile = writer->profile;
    uint32_t routine = writer->view->graph->routine_of_function.at[frame->function];
    uint32_t id = id_map_get(&writer->function_ids, pair_key(routine, frame->file));
    if (id == NO_ID) {
        TRY(write_function(writer, writer->view->graph->routines.at[routine].label,
                           profile_string(profile, profile->functions.at[frame->function].name),
                           profile_string(profile, frame->file),
                           profile->functions.at[frame->function].start.line, &id));
        TRY(id_map_put(&writer->function_ids, pair_key(routine, frame->file), id));
    }
    put_line(writer, id, frame->line);
    return NULL;
}

static struct error *write_location(struct pprof *writer, uint32_t id)
{
    const struct profile *profile = writer->profile;
    protobuf_number(&writer->message, LOCATION_ID, (uint64_t)id + 1);
    if (id >= profile->locations.len) {
        uint32_t function;
        bool cut = id - profile->locations.len == MADE_UP_CUT;
        TRY(write_function(writer, cut ? "[cut]" : "[unknown]", "", "", 0, &function));
        put_line(writer, function, 0);
        return end_message(writer, PROFILE_LOCATION);
    }
    const struct location *location = &profile->locations.at[id];
    uint64_t *limit = &writer->object_limits.at[location->object];
    uint64_t address = location_known_address(location);
    *limit = MAX(*limit, MIN(address, UINT64_MAX - 1) + 1);
    protobuf_number(&writer->message, LOCATION_MAPPING, (uint64_t)location->object + 1);
    protobuf_number(&writer->message, LOCATION_ADDRESS, address);
    size_t count;
    const struct frame *frames = call_graph_frames(writer->view->graph, id, &count);
    for (size_t i = 0; i < count; i++)
        TRY(put_frame(writer, &frames[i]));
    return end_message(writer, PROFILE_LOCATION);
}

/* Addresses are the object's own, so every mapping starts at 0. */
static struct error *write_mapping(struct pprof *writer, uint32_t id)
{
    const struct object *object = &writer->profile->objects.at[id];
    struct buffer *message = &writer->message;
    protobuf_number(message, MAPPING_ID, (uint64_t)id + 1);
    protobuf_number(message, MAPPING_LIMIT, writer->object_limits.at[id]);
    TRY(put_text(writer, message, MAPPING_FILE, profile_string(writer->profile, object->path)));
    for (size_t i = 0; i < object->file.build_id.size; i++)
        buffer_printf(&writer->text, "%02x", object->file.build_id.bytes[i]);
    TRY(put_made_text(writer, message, MAPPING_BUILD_ID));
    for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
        protobuf_number(message, has, 1); /* so that pprof does not name it again */
    return end_message(writer, PROFILE_MAPPING);
}

/* pprof takes the first mapping for the program, so that is the busiest file but for libraries. */
static struct error *write_mappings(struct pprof *writer)
{
    const struct profile *profile = writer->profile;
    uint32_t program = NO_ID;
    uint64_t most = 0;
    for (uint32_t id = 0; id < profile->objects.len; id++) {
        const char *path = profile_string(profile, profile->objects.at[id].path);
        if (writer->object_weights.at[id] > most && path[0] == '/' &&
            profile->objects.at[id].kind != OBJECT_KERNEL && !strstr(base_name(path), ".so")) {
            most = writer->object_weights.at[id];
            program = id;
        }
    }
    if (program != NO_ID)
        TRY(write_mapping(writer, program));
    for (uint32_t id = 0; id < profile->objects.len; id++) {
        if (id != program && writer->object_limits.at[id])
            TRY(write_mapping(writer, id));
    }
    return NULL;
}

static struct error *write_strings(struct pprof *writer)
{
    for (uint32_t id = 0; id < strings_count(&writer->strings); id++) {
        const char *text = strings_get(&writer->strings, id);
        protobuf_bytes(&writer->file.fields, PROFILE_STRING, text, strlen(text));
        TRY(protobuf_file_spill(&writer->file));
    }
    return NULL;
}

struct error *pprof_write(const struct view *view, FILE *out)
{
    const struct profile *profile = view->profile;
    CLEANUP(pprof_deinit) struct pprof writer = {view, profile};
    TRY(protobuf_file_init(&writer.file, out));
    TRY(vec_extend(&writer.location_used, profile->locations.len + MADE_UP_KINDS, 0));
    TRY(vec_extend(&writer.object_limits, profile->objects.len, 0));
    TRY(vec_extend(&writer.object_weights, profile->objects.len, 0));
    TRY(encode_source_labels(&writer));
    TRY(write_types(&writer));
    TRY(write_summary(&writer));
    vec_for_each (entry, &view->entries)
        TRY(write_sample(&writer, entry));
    for (uint32_t id = 0; id < writer.location_used.len; id++) {
        if (writer.location_used.at[id])
            TRY(write_location(&writer, id));
    }
    TRY(write_mappings(&writer));
    TRY(write_strings(&writer));
    return protobuf_file_finish(&writer.file);
}
