#include "profile/format/script_reader.h"

#include "profile/format/import.h"
#include "profile/format/script_lines.h"
#include "profile/format/text_lines.h"
#include "profile/perf_events.h"

struct script_reader {
    struct text_lines lines;
    struct profile *profile;
    const struct sample_sink *sink;
    uint32_t source;
    struct id_map event_of_name;
    u64_vec samples_of_event;
    bool made_up_times;
    struct buffer text, leaf; /* the heading's own frame, which counts if no chain follows */
    size_t blanks, spacing;   /* empty lines before this one, and between the lines of a sample */
    bool by_perf;             /* which, unlike prof, does not mark the stacks that it cut */

    /* The sample that is being read. */
    bool open, marked_cut;
    struct sample sample;
    id_vec locations;
    id_vec inlined; /* names that wait for the function that they are in */
    uint64_t inlined_at;
    VEC(struct frame) frames;
};

static void script_reader_deinit(struct script_reader *reader)
{
    text_lines_deinit(&reader->lines);
    id_map_deinit(&reader->event_of_name);
    buffer_deinit(&reader->text);
    buffer_deinit(&reader->leaf);
    vec_free(&reader->locations);
    vec_free(&reader->inlined);
    vec_free(&reader->frames);
    vec_free(&reader->samples_of_event);
}

static struct error *bad_line(const struct script_reader *reader, const char *fault)
{
    return error_new(ERROR_BAD_DATA,
                     "line %zu of %s %s\nPrint it again with plain `perf script`, or give prof the "
                     "perf.data itself.",
                     reader->lines.number, reader->lines.input->name, fault);
}

/* Adds a location for the names that are waiting, of which the last is the outermost. */
static struct error *add_location(struct script_reader *reader, const char *path)
{
    struct profile *profile = reader->profile;
    if (!reader->inlined.len)
        return NULL;
    if (reader->locations.len == MAX_STACK_DEPTH)
        return bad_line(reader, "makes a stack of more than 16,384 frames");
    bool kernel = starts_with(path, "[kernel") || reader->inlined_at >> 48 == 0xffff;
    struct function function = {0};
    TRY(import_object(profile, kernel ? NULL : *path ? path : "[unknown]", &function.object));
    reader->frames.len = 0;
    vec_for_each (name, &reader->inlined) {
        struct frame frame = {0};
        function.name = *name;
        TRY(profile_add_function(profile, &function, &frame.function));
        TRY(vec_push(&reader->frames, frame));
    }
    reader->inlined.len = 0;
    uint32_t location;
    TRY(import_location(profile, function.object, reader->inlined_at, reader->frames.at,
                        reader->frames.len, &location));
    return vec_push(&reader->locations, location);
}

static struct error *add_frame(struct script_reader *reader, char *line)
{
    struct script_frame frame;
    script_parse_frame(line, &frame);
    bool nameless = !*frame.name || strcmp(frame.name, "[unknown]") == 0;
    reader->by_perf |= frame.has_offset || (nameless && frame.address);
    if (strcmp(frame.name, "[cut]") == 0) {
        reader->marked_cut = true;
        return NULL;
    }
    /* Where an unwinder ran off the end of the stack. */
    if (nameless && frame.address == UINT64_MAX && reader->locations.len)
        return NULL;
    /* perf calls all frames of an address inlined if DWARF and the symbol disagree on its name. */
    if (frame.address != reader->inlined_at || reader->inlined.len == MAX_INLINE_DEPTH)
        TRY(add_location(reader, ""));
    const char *object = frame.inlined || !*frame.object ? "[unknown]" : base_name(frame.object);
    if (nameless) {
        reader->text.len = 0;
        buffer_printf(&reader->text, *object == '[' ? "%s" : "[%s]", object);
        frame.name = buffer_text(&reader->text);
    }
    uint32_t name;
    TRY(profile_intern(reader->profile, frame.name, &name));
    TRY(vec_push(&reader->inlined, name));
    reader->inlined_at = frame.address;
    return frame.inlined ? NULL : add_location(reader, frame.object);
}

/* Whether a program, a thread or a CPU starts in this function. */
static bool is_entry_point(const struct profile *profile, uint32_t id)
{
    static const char *const entries[] = {
        "_start",
        "_dl_start_user",
        "clone",
        "clone3",
        "thread_start",
        "start_context",
        "runtime.goexit",
        "runtime.mstart",
        "runtime.rt0_go",
        "ret_from_fork",
        "ret_from_fork_asm",
        "secondary_startup_64",
        "secondary_switched",
        "primary_switched",
        "secondary_startup_64_no_verify",
        "common_startup_64",
    };
    const struct location *location = &profile->locations.at[id];
    uint32_t function =
        profile->frames.at[location->first_frame + location->frame_count - 1].function;
    const char *name = profile_string(profile, profile->functions.at[function].name);
    name += starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    name += strspn(name, "_") > 1 ? strspn(name, "_") : 0;
    size_t length = strlen(name) - (ends_with(name, ".abi0") ? strlen(".abi0") : 0);
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
        if (strlen(entries[i]) == length && memcmp(entries[i], name, length) == 0)
            return true;
    }
    return false;
}

static bool is_unsampled(const struct profile *profile, uint32_t location)
{
    uint32_t path = profile->objects.at[profile->locations.at[location].object].path;
    return strcmp(profile_string(profile, path), UNSAMPLED) == 0;
}

static struct error *end_sample(struct script_reader *reader)
{
    if (!reader->open)
        return NULL;
    bool chained = reader->locations.len || reader->inlined.len || reader->marked_cut;
    if (!chained && script_line_is_frame(buffer_text(&reader->leaf)))
        TRY(add_frame(reader, (char *)reader->leaf.at));
    TRY(add_location(reader, ""));
    enum stack_end end = STACK_WHOLE;
    if (!chained)
        end = STACK_CUT_NOT_RECORDED;
    else if (reader->marked_cut ||
             (reader->by_perf && !is_entry_point(reader->profile, *vec_last(&reader->locations))))
        end = STACK_CUT;
    TRY(import_stack(reader->profile, end, &reader->locations, &reader->sample.stack));
    reader->sample.unsampled =
        reader->locations.len && is_unsampled(reader->profile, *vec_last(&reader->locations));
    reader->locations.len = 0;
    reader->open = reader->marked_cut = false;
    return reader->sink->add(reader->sink->context, &reader->sample);
}

static struct error *find_event(struct script_reader *reader, const struct script_heading *heading,
                                uint16_t *id)
{
    const char *name = *heading->event ? heading->event : "samples";
    uint32_t key;
    TRY(profile_intern(reader->profile, name, &key));
    uint32_t known = id_map_get(&reader->event_of_name, key);
    *id = (uint16_t)known;
    if (known != NO_ID)
        return NULL;
    if (reader->event_of_name.entries.len == MAX_EVENTS)
        return bad_line(reader, "names one event more than the 1,024 that prof reads");
    /* A wait's weight is its length, and the text does not say how that was measured. */
    bool waits = strcmp(name, "off-cpu") == 0 || strcmp(name, "wall") == 0 ||
                 strcmp(name, PERF_OFF_CPU_EVENT) == 0;
    bool clock = waits || starts_with(name, "cpu-clock") || starts_with(name, "task-clock");
    TRY(import_event(
        reader->profile, name,
        (struct event){.flags = waits ? EVENT_UNCOUNTED : 0,
                       .unit = clock && heading->period ? UNIT_NANOSECONDS : UNIT_EVENTS},
        id));
    return id_map_put(&reader->event_of_name, key, *id);
}

static struct error *start_sample(struct script_reader *reader, char *line)
{
    struct profile *profile = reader->profile;
    struct script_heading heading;
    script_parse_heading(line, &heading);
    /* Lines of --show-task-events, --show-lost-events and the like. */
    const char *record = heading.rest + strspn(heading.rest, BLANKS);
    if (starts_with(record, "PERF_RECORD_LOST lost "))
        profile->losses[LOSS_SAMPLES] +=
            strtoull(record + strlen("PERF_RECORD_LOST lost "), NULL, 10);
    if (starts_with(record, "PERF_RECORD_") || starts_with(heading.event, "PERF_RECORD_") ||
        starts_with(heading.thread, "PERF_RECORD_"))
        return NULL;

    struct source *source = &profile->sources.at[reader->source];
    reader->made_up_times |= heading.time / NS_PER_S >= PERF_OFF_CPU_TIME / NS_PER_S;
    if (heading.time / NS_PER_S >= PERF_OFF_CPU_TIME / NS_PER_S)
        heading.time = source->end;
    struct sample *sample = &reader->sample;
    *sample = (struct sample){
        .time = heading.time, .weight = MAX(heading.period, 1), .cpu = sample_cpu(heading.cpu)};
    TRY(find_event(reader, &heading, &sample->event));
    struct thread thread = {.pid = heading.pid, .tid = heading.tid};
    TRY(profile_intern(profile, heading.thread, &thread.name));
    TRY(import_task(profile, &thread, reader->source, &sample->task));
    TRY(vec_extend(&reader->samples_of_event, sample->event + 1U, 0));
    reader->samples_of_event.at[sample->event]++;
    source->start = source->end ? MIN(source->start, heading.time) : heading.time;
    source->end = MAX(source->end, heading.time);
    reader->leaf.len = 0;
    buffer_add_text(&reader->leaf, heading.rest);
    reader->open = true;
    return buffer_check(&reader->leaf);
}

/* Without call chains a heading is indented, and a thread may be called "cc1" or "dd". */
static struct error *parse_line(struct script_reader *reader, char *line)
{
    const size_t blanks = reader->blanks;
    reader->blanks = *line ? 0 : blanks + 1;
    if (!*line)
        return NULL;
    bool indented = strchr(BLANKS, *line), heading = *line != '\t' && script_line_is_heading(line);
    if (*line == '\t' && reader->open && !reader->locations.len && !reader->inlined.len)
        reader->spacing = blanks;
    if (blanks > reader->spacing)
        TRY(end_sample(reader));
    if (!heading && script_line_is_frame(line))
        return reader->open ? add_frame(reader, line)
                            : bad_line(reader, "is a frame, and no sample's heading is above it");
    /* Source lines, registers and the like are indented too. */
    if (*line == '#' || (indented && !heading))
        return NULL;
    const char *last = line + strlen(line) - 1;
    if (!heading && !starts_with(line, "PERF_RECORD_") && !strchr(DIGITS "]", *last))
        return bad_line(reader, "is neither a sample's heading nor a frame");
    TRY(end_sample(reader));
    return start_sample(reader, line);
}

static bool ends_in_weight(const char *line)
{
    const char *space = strrchr(line, ' ');
    return space && !space[1 + strspn(space + 1, DIGITS ".")];
}

bool script_recognizes(const struct input *input)
{
    struct input at_hand = *input;
    at_hand.ended = true;
    CLEANUP(text_lines_deinit) struct text_lines lines = {.input = &at_hand};
    for (bool first = true;;) {
        char *line;
        error_destroy(text_lines_next(&lines, &line));
        if (!line)
            return false;
        if (!*line || *line == '#' || starts_with(line, "PERF_RECORD_"))
            continue;
        if (!first)
            return *line == '\t' && script_line_is_frame(line) && !strchr(line, ';') &&
                   (strchr(line, '(') || !ends_in_weight(line));
        if (script_line_is_heading(line) && !(strchr(line, ';') && ends_in_weight(line)))
            return true;
        first = false;
    }
}

struct error *script_read(struct input *input, struct profile *profile,
                          const struct sample_sink *sink, struct warnings *warnings)
{
    CLEANUP(script_reader_deinit)
    struct script_reader reader = {.lines.input = input, .profile = profile, .sink = sink};
    TRY(import_source(profile, input, &reader.source));
    for (char *line;;) {
        TRY(text_lines_next(&reader.lines, &line));
        if (!line)
            break;
        TRY(parse_line(&reader, line));
    }
    if (reader.lines.fault)
        return bad_line(&reader, reader.lines.fault);
    TRY(end_sample(&reader));
    prefer_work_to_waits(profile);
    TRY(prefer_busiest_kind_of_core(profile, &reader.samples_of_event));
    if (reader.made_up_times)
        TRY(warn_of_made_up_times(profile));
    return buffer_check(&reader.text);
}
