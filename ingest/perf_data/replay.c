#include "ingest/perf_data/replay.h"

#include "base/text.h"
#include "profile/perf_events.h"

#include <elf.h>
#include <sys/utsname.h>

enum skipped {
    SKIPPED_BRANCHES,
    SKIPPED_TRACE,
    SKIPPED_COUNTS,
    SKIPPED_GUEST,
    SKIPPED_REGISTERS,
    SKIPPED_KINDS
};

static const char *const skipped_warnings[SKIPPED_KINDS] = {
    [SKIPPED_BRANCHES] = "perf's branch stacks are skipped; `perf report` reads them",
    [SKIPPED_TRACE] = "perf's processor trace is skipped; `perf inject --itrace` turns it into "
                      "samples",
    [SKIPPED_COUNTS] = "the per-thread counts of `perf record -s` are skipped, since the kernel "
                       "mixes them up; `prof record` has exact ones",
    [SKIPPED_GUEST] = "samples inside virtual machines have no names; `perf kvm report` reads them",
    [SKIPPED_REGISTERS] = "stack copies of another architecture are skipped; run prof on that one",
};

static bool is_foreign(const char *arch)
{
    if (host_arch.machine == EM_X86_64)
        return *arch && strcmp(arch, "x86_64") != 0;
    return *arch && strcmp(arch, "aarch64") != 0 && strcmp(arch, "arm64") != 0;
}

/* A container has a host name of its own, and an upgrade changes the kernel, so both must differ.
 */
static bool is_from_elsewhere(const struct profile *profile, const struct source *source)
{
    struct utsname here = {0};
    uname(&here);
    return source->host && strcmp(profile_string(profile, source->host), here.nodename) != 0 &&
           strcmp(profile_string(profile, source->kernel), here.release) != 0;
}

static struct error *start(struct replay *replay)
{
    const struct description *description = replay->description;
    struct profile *profile = description->profile;
    TRY(vec_push(&profile->sources, description->source));
    replay->source = (uint32_t)profile->sources.len - 1;
    replay->foreign = is_foreign(profile_string(profile, description->source.arch));
    /* Every file here is newer than time 1, so then only a build id can vouch for one. */
    if (replay->foreign || is_from_elsewhere(profile, &description->source))
        replay->files.written = 1;
    struct pipeline_options options = {.host = recorded_files_host(&replay->files),
                                       .time_offset = description->time_offset,
                                       .foreign = replay->foreign,
                                       .warnings = replay->files.warnings};
    TRY(pipeline_create(&options, &replay->pipeline));
    replay->time_offset = options.time_offset;
    struct pipeline_output output = {.profile = profile,
                                     .source = replay->source,
                                     .sink = profile_sink_in_memory(&replay->output)};
    return pipeline_set_output(replay->pipeline, &output, NULL);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static struct error *add_event(struct replay *replay, struct file_event *event)
{
    struct profile *profile = replay->description->profile;
    const struct perf_event_attr *attr = &event->attr;
    struct event added = {.flags = EVENT_SAMPLED | (attr->exclude_kernel ? EVENT_USER_SAMPLES : 0)};
    if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) || is_software(attr, PERF_COUNT_SW_TASK_CLOCK))
        added.unit = UNIT_NANOSECONDS;
    *(attr->freq ? &added.frequency : &added.period) = attr->sample_period;

    /* Events are told apart by name, and the weights of namesakes must not be added. */
    AUTO_BUFFER struct buffer name = {0};
    size_t place = (size_t)(event - replay->description->events.at);
    description_event_name(replay->description, event, &name);
    event->off_cpu = strcmp(buffer_text(&name), PERF_OFF_CPU_EVENT) == 0;
    replay->has_off_cpu |= event->off_cpu;
    if (event->off_cpu)
        added = (struct event){.flags = EVENT_SAMPLED | EVENT_TIMED, .unit = UNIT_NANOSECONDS};
    TRY(profile_intern(profile, buffer_text(&name), &added.name));
    if (id_map_get(&replay->event_of_name, added.name) != NO_ID) {
        buffer_printf(&name, "#%zu", place + 1);
        TRY(profile_intern(profile, buffer_text(&name), &added.name));
    }
    TRY(buffer_check(&name));
    TRY(id_map_put(&replay->event_of_name, added.name, (uint32_t)place));
    return profile_add_event(profile, &added, &event->id);
}

/* Takes in what the description has learnt since the last call. */
static struct error *catch_up(struct replay *replay)
{
    struct description *description = replay->description;
    if (replay->source == NO_ID)
        TRY(start(replay));
    while (replay->known_build_ids < description->build_ids.len) {
        const struct object *object = &description->build_ids.at[replay->known_build_ids++];
        TRY(recorded_files_expect(&replay->files,
                                  profile_string(description->profile, object->path),
                                  &object->file.build_id));
    }
    while (replay->known_events < description->events.len) {
        struct file_event *event = &description->events.at[replay->known_events++];
        if (!is_software(&event->attr, PERF_COUNT_SW_DUMMY))
            TRY(add_event(replay, event));
    }
    return NULL;
}

static unsigned mode_of(const struct record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static bool is_guest(const struct record *record)
{
    return mode_of(record) == PERF_RECORD_MISC_GUEST_KERNEL ||
           mode_of(record) == PERF_RECORD_MISC_GUEST_USER;
}

static struct error *emit_sample(struct replay *replay, struct file_event *event,
                                 const struct record *record)
{
    if (event->id == NO_ID)
        TRY(add_event(replay, event));
    event->samples++;
    return pipeline_handle(replay->pipeline, event->id, record);
}

/* With `-e {a,b}:S` only the leader samples, and each member weighs what it has counted since. */
static struct error *emit_readings(struct replay *replay, const struct perf_event_attr *attr,
                                   struct record *record)
{
    struct description *description = replay->description;
    for (size_t i = 0; i < record->sample.reading_count; i++) {
        uint64_t value, id, *last;
        sample_reading(attr, &record->sample, i, &value, &id);
        uint32_t place = id_map_get(&description->event_of_id, id);
        if (place == NO_ID) {
            replay->malformed++;
            continue;
        }
        uint64_t counter = attr->inherit ? id ^ (uint64_t)record->tid << 40 : id;
        TRY(id_map_item(&replay->place_of_counter, &replay->last_values, counter, &last, 0));
        record->sample.period = value >= *last ? value - *last : value;
        *last = value;
        if (record->sample.period)
            TRY(emit_sample(replay, &description->events.at[place], record));
    }
    return NULL;
}

static struct error *deliver_sample(struct replay *replay, struct file_event *event,
                                    struct record *record)
{
    struct sample_record *sample = &record->sample;
    if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
        replay->skipped |= 1U << SKIPPED_BRANCHES;
    if (sample->stack && replay->foreign)
        replay->skipped |= 1U << SKIPPED_REGISTERS;
    /* With --user-regs alone, the call chain is the kernel's to give. */
    if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
        sample->registers = NULL;
    if (is_guest(record)) { /* its addresses would find the names of the host's process */
        replay->skipped |= 1U << SKIPPED_GUEST;
        sample->ip = sample->chain_length = 0;
        sample->registers = NULL;
    }
    /* A precise event can give the address from before a change of mode. perf trusts neither. */
    if (mode_of(record) == PERF_RECORD_MISC_KERNEL && replay->high_kernel &&
        sample->ip <= INT64_MAX && !sample->chain_length) {
        record->misc = PERF_RECORD_MISC_USER;
        sample->ip = 0;
    }
    if (!record->pid && !record->tid && !replay->named_idle) {
        struct record idle = {.type = PERF_RECORD_COMM, .time = record->time, .name = "swapper"};
        replay->named_idle = true;
        TRY(pipeline_handle(replay->pipeline, NO_ID, &idle));
    }
    if (sample->readings && event->attr.read_format & PERF_FORMAT_ID)
        return emit_readings(replay, &event->attr, record);
    return emit_sample(replay, event, record);
}

static void widen_span(struct replay *replay, uint64_t time)
{
    struct source *source = &replay->description->profile->sources.at[replay->source];
    time += replay->time_offset;
    source->start = source->end ? MIN(source->start, time) : time;
    source->end = MAX(source->end, time);
}

static struct error *deliver_deferred(void *context, uint32_t place, struct cursor bytes,
                                      const struct cursor *user)
{
    struct replay *replay = context;
    struct file_event *event = &replay->description->events.at[place];
    struct record record;
    record_decode(&event->attr, bytes.at, cursor_left(&bytes), &record);
    if (user)
        TRY(deferred_join(&record.sample, *user, &replay->joined_chain));
    return deliver_sample(replay, event, &record);
}

static struct error *deliver_off_cpu(struct replay *replay, struct file_event *event,
                                     struct record *record, struct cursor bytes)
{
    uint64_t end = replay->description->profile->sources.at[replay->source].end;
    if (record->time >= PERF_OFF_CPU_TIME) {
        replay->made_up_times = true;
        record->time = end - MIN(replay->time_offset, end);
    }
    if (off_cpu_unpack(&event->attr, bytes, record))
        return deliver_sample(replay, event, record);
    replay->malformed++;
    return NULL;
}

static struct error *release_exit(struct replay *replay, uint32_t tid)
{
    struct record exit;
    return held_exits_take(&replay->exits, tid, &exit)
               ? pipeline_handle(replay->pipeline, NO_ID, &exit)
               : NULL;
}

static struct error *deliver(void *context, uint32_t place, const void *bytes, size_t size)
{
    struct replay *replay = context;
    struct file_event *event = &replay->description->events.at[place];
    struct record record;
    record_decode(&event->attr, bytes, size, &record); /* it passed on its way in */
    TRY(catch_up(replay));
    if (record.time && record.time < PERF_OFF_CPU_TIME)
        widen_span(replay, record.time);
    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        if (event->off_cpu)
            return deliver_off_cpu(replay, event, &record, cursor_over(bytes, size));
        if (sample_is_deferred(&record.sample))
            return deferred_hold(&replay->deferred, place, &record, cursor_over(bytes, size));
        return deliver_sample(replay, event, &record);
    case RECORD_CALLCHAIN_DEFERRED:
        return deferred_complete(&replay->deferred, record.tid, cursor_over(bytes, size));
    case PERF_RECORD_EXIT:
        if (replay->has_off_cpu)
            return held_exits_add(&replay->exits, &record);
        break;
    case PERF_RECORD_FORK:
        TRY(release_exit(replay, record.tid));
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (is_guest(&record))
            return NULL;
        if (mode_of(&record) != PERF_RECORD_MISC_KERNEL)
            break;
        replay->high_kernel |= record.mapping.start > INT64_MAX;
        return recorded_files_map_kernel(&replay->files, &record.mapping);
    default:
        break;
    }
    return pipeline_handle(replay->pipeline, event->id, &record);
}

/* At its end perf adds each event's own count of losses, as a record without a time. Those are the
 * losses that the rings have reported, and any that came too late for that. */
static void add_losses(struct replay *replay, const struct perf_event_attr *attr,
                       const struct record *record)
{
    enum { DROPPED_BY_FILTER = 1 << 15 }; /* perf's PERF_RECORD_MISC_LOST_SAMPLES_BPF */
    if (record->type == PERF_RECORD_LOST)
        replay->lost_in_rings += record->lost;
    else if (record->misc & DROPPED_BY_FILTER)
        replay->filtered_out += record->lost;
    else if (attr->read_format & PERF_FORMAT_LOST && !record->time)
        replay->lost_by_event += record->lost;
    else
        replay->description->profile->losses[LOSS_SAMPLES] += record->lost;
}

static struct error *add_kernel_record(struct replay *replay, struct cursor bytes)
{
    struct description *description = replay->description;
    uint32_t place = description_event_of(description, bytes);
    const struct perf_event_attr *attr =
        place == NO_ID ? NULL : &description->events.at[place].attr;
    struct record record;
    if (!attr || !record_decode(attr, bytes.at, cursor_left(&bytes), &record)) {
        replay->malformed++;
        return NULL;
    }
    if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES) {
        add_losses(replay, attr, &record);
        return NULL;
    }
    if (record.type == PERF_RECORD_READ) {
        replay->skipped |= 1U << SKIPPED_COUNTS;
        return NULL;
    }
    replay->sample_records += record.type == PERF_RECORD_SAMPLE;
    if (!record.time || !attr->sample_id_all) /* then the order of the file is all that there is */
        return deliver(replay, place, bytes.at, cursor_left(&bytes));
    return queue_add(&replay->queue, record.time, place, bytes.at, cursor_left(&bytes));
}

struct error *replay_add(struct replay *replay, struct cursor record)
{
    struct cursor header = record;
    uint32_t type = cursor_u32(&header);
    if (type == PERF_RECORD_AUX || type == TOOL_AUXTRACE)
        replay->skipped |= 1U << SKIPPED_TRACE;
    if (type == TOOL_FINISHED_ROUND)
        return queue_end_round(&replay->queue);
    if (type >= TOOL_ATTR)
        return description_add_record(replay->description, record);
    return add_kernel_record(replay, record);
}

/* The first sampled event is what a report shows, so it should be one that has samples. In a
 * profile of several files that is not this file's to decide. */
static struct error *review_events(struct replay *replay)
{
    struct description *description = replay->description;
    struct profile *profile = description->profile;
    AUTO_VEC u64_vec samples = {0};
    TRY(vec_extend(&samples, profile->events.len, 0));
    vec_for_each (event, &description->events) {
        if (event->id == NO_ID)
            continue;
        struct event *known = &profile->events.at[event->id];
        if (!event->samples && replay->sample_records && replay->source == 0)
            known->flags &= ~(uint32_t)EVENT_SAMPLED;
        samples.at[event->id] += event->samples;
    }
    return prefer_busiest_kind_of_core(profile, &samples);
}

struct error *replay_finish(struct replay *replay)
{
    struct profile *profile = replay->description->profile;
    TRY(queue_finish(&replay->queue));
    TRY(catch_up(replay));
    TRY(deferred_give_up(&replay->deferred));
    vec_for_each (exit, &replay->exits.records)
        TRY(release_exit(replay, exit->tid));
    TRY(pipeline_flush(replay->pipeline));
    TRY(review_events(replay));
    profile->losses[LOSS_THROTTLES] += pipeline_totals(replay->pipeline)->throttles;
    profile->losses[LOSS_SAMPLES] += MAX(replay->lost_in_rings, replay->lost_by_event);
    for (unsigned kind = 0; kind < SKIPPED_KINDS; kind++) {
        if (replay->skipped >> kind & 1)
            TRY(warnings_add(&profile->warnings, WARNING_INPUT_LIMITED, "%s",
                             skipped_warnings[kind]));
    }
    if (replay->made_up_times)
        TRY(warn_of_made_up_times(profile));
    if (replay->filtered_out)
        TRY(warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                         "perf's --filter left out %s samples; shares are of the rest",
                         text_count(replay->filtered_out).text));
    if (!replay->queue.late)
        return NULL;
    return warnings_add(&profile->warnings, WARNING_INPUT_LIMITED,
                        "%s of perf's records were too far out of order to be sorted, so "
                        "some samples may have the wrong names",
                        text_count(replay->queue.late).text);
}

void replay_init(struct replay *replay, struct description *description, const char *symfs,
                 const struct sample_sink *sink, struct warnings *warnings)
{
    *replay = (struct replay){.description = description,
                              .output = {.profile = description->profile, .samples = *sink},
                              .files = {.symfs = symfs, .warnings = warnings},
                              .queue = {deliver, replay},
                              .deferred = {.deliver = deliver_deferred, .context = replay},
                              .source = NO_ID};
}

void replay_deinit(struct replay *replay)
{
    queue_deinit(&replay->queue);
    deferred_chains_deinit(&replay->deferred);
    buffer_deinit(&replay->joined_chain);
    held_exits_deinit(&replay->exits);
    pipeline_destroy(replay->pipeline);
    recorded_files_deinit(&replay->files);
    id_map_deinit(&replay->event_of_name);
    id_map_deinit(&replay->place_of_counter);
    vec_free(&replay->last_values);
}
