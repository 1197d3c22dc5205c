#include "ingest/record.h"

#include "base/cursor.h"

#include <sys/mman.h>

#include <sys/sysmacros.h>

#define BRANCH_COUNTERS (1U << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, since Linux 6.8 */

static uint64_t word_if(struct cursor *in, uint64_t present)
{
    return present ? cursor_u64(in) : 0;
}

static void decode_tid(struct cursor *in, struct record *record)
{
    record->pid = cursor_u32(in);
    record->tid = cursor_u32(in);
}

/* From TID to CPU, the fields of a sample and of a trailer differ only in ADDR. Returns the id. */
static uint64_t decode_identity(struct cursor *in, uint64_t type, struct record *record)
{
    if (type & PERF_SAMPLE_TID)
        decode_tid(in, record);
    record->time = word_if(in, type & PERF_SAMPLE_TIME);
    word_if(in, type & PERF_SAMPLE_ADDR);
    const uint64_t id = word_if(in, type & PERF_SAMPLE_ID);
    word_if(in, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)cursor_u64(in);
    return id;
}

/* Of a group, this gives only the times. */
static struct reading decode_reading(struct cursor *in, uint64_t format)
{
    struct reading reading;
    reading.value = cursor_u64(in);
    reading.enabled = word_if(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    reading.running = word_if(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t extra = (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    if (format & PERF_FORMAT_GROUP) {
        cursor_array(in, reading.value, (1 + extra) * sizeof(uint64_t));
        reading.value = 0;
    } else {
        cursor_array(in, extra, sizeof(uint64_t));
    }
    return reading;
}

void sample_reading(const struct perf_event_attr *attr, const struct sample_record *sample,
                    size_t index, uint64_t *value, uint64_t *id)
{
    uint64_t format = attr->read_format;
    size_t times = (size_t)__builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t words = 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    bool group = format & PERF_FORMAT_GROUP;
    size_t at = group ? 1 + times + index * words : 0;
    *value = word_at(sample->readings, at);
    *id = format & PERF_FORMAT_ID ? word_at(sample->readings, at + 1 + (group ? 0 : times)) : 0;
}

static void decode_user_state(struct cursor *in, const struct perf_event_attr *attr,
                              struct sample_record *sample)
{
    sample->abi = word_if(in, attr->sample_type & PERF_SAMPLE_REGS_USER);
    sample->lacks_user_registers = (attr->sample_type & PERF_SAMPLE_REGS_USER) && !sample->abi;
    if (sample->abi) {
        sample->register_mask = attr->sample_regs_user;
        sample->registers = cursor_array(in, (uint64_t)__builtin_popcountll(sample->register_mask),
                                         sizeof(uint64_t));
    }
    uint64_t room = word_if(in, attr->sample_type & PERF_SAMPLE_STACK_USER);
    if (room) {
        sample->stack = cursor_bytes(in, room);
        uint64_t copied = cursor_u64(in);
        sample->stack_size = MIN(copied, room);
        sample->stack_is_full = copied >= room;
        sample->chain_is_spare = room > FRAME_POINTER_COPY;
    }
}

static void decode_sample(struct cursor *in, const struct perf_event_attr *attr,
                          struct record *record)
{
    uint64_t type = attr->sample_type;
    struct sample_record *sample = &record->sample;
    word_if(in, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(in, type & PERF_SAMPLE_IP);
    sample->precise = attr->precise_ip && sample->ip;
    sample->user_only = attr->exclude_kernel;
    sample->id = decode_identity(in, type, record);
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(in)
                     : attr->freq              ? 1
                                               : attr->sample_period;
    if (type & PERF_SAMPLE_READ) {
        struct cursor group = *in;
        sample->readings = in->at;
        sample->reading_count = attr->read_format & PERF_FORMAT_GROUP ? cursor_u64(&group) : 1;
        decode_reading(in, attr->read_format);
    }
    sample->chain_length = word_if(in, type & PERF_SAMPLE_CALLCHAIN);
    sample->chain = cursor_array(in, sample->chain_length, sizeof(uint64_t));
    if (type & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(in);
        sample->raw = cursor_bytes(in, sample->raw_size);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t branches = cursor_u64(in);
        word_if(in, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
        cursor_array(in, branches, sizeof(struct perf_branch_entry));
        if (attr->branch_sample_type & BRANCH_COUNTERS)
            cursor_array(in, branches, sizeof(uint64_t));
    }
    decode_user_state(in, attr, sample);
}

static void decode_file_identity(struct cursor *in, uint16_t misc, struct mapping_record *mapping)
{
    enum { BUILD_ID_ROOM = 20 };
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(in);
        const void *bytes = cursor_bytes(in, BUILD_ID_ROOM);
        mapping->build_id.size = MIN(size, BUILD_ID_ROOM);
        if (bytes)
            memcpy(mapping->build_id.bytes, bytes, mapping->build_id.size);
        return;
    }
    uint32_t major_number = cursor_u32(in), minor_number = cursor_u32(in);
    mapping->device = makedev(major_number, minor_number);
    mapping->inode = cursor_u64(in);
    cursor_u64(in);
}

static void decode_mapping(struct cursor *in, struct record *record)
{
    struct mapping_record *mapping = &record->mapping;
    decode_tid(in, record);
    mapping->start = cursor_u64(in);
    mapping->size = cursor_u64(in);
    mapping->offset = cursor_u64(in);
    mapping->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        decode_file_identity(in, record->misc, mapping);
        uint32_t protection = cursor_u32(in), flags = cursor_u32(in);
        mapping->changeable = protection & PROT_WRITE || flags & MAP_SHARED;
    }
    mapping->path = cursor_string(in);
}

static void decode_task(struct cursor *in, struct record *record)
{
    record->pid = cursor_u32(in);
    record->parent.pid = cursor_u32(in);
    record->tid = cursor_u32(in);
    record->parent.tid = cursor_u32(in);
    uint64_t time = cursor_u64(in);
    if (!record->time)
        record->time = time;
}

/* Cuts the sample_id trailer off the record. */
static void decode_trailer(struct cursor *in, uint64_t sample_type, struct record *record)
{
    uint64_t type =
        sample_type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    size_t size = (size_t)__builtin_popcountll(type) * sizeof(uint64_t);
    if (size > cursor_left(in)) {
        cursor_fail(in);
        return;
    }
    in->end -= size;
    struct cursor trailer = cursor_over(in->end, size);
    decode_identity(&trailer, type, record);
}

bool record_decode(const struct perf_event_attr *attr, const void *bytes, size_t size,
                   struct record *record)
{
    struct cursor in = cursor_over(bytes, size);
    memset(record, 0, sizeof(*record));
    record->cpu = NO_ID;
    record->type = cursor_u32(&in);
    record->misc = cursor_u16(&in);
    cursor_u16(&in);
    if (record->type != PERF_RECORD_SAMPLE && attr->sample_id_all)
        decode_trailer(&in, attr->sample_type, record);

    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        decode_sample(&in, attr, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_mapping(&in, record);
        break;
    case PERF_RECORD_COMM:
        decode_tid(&in, record);
        record->name = cursor_string(&in);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(&in, record);
        break;
    case PERF_RECORD_READ:
        decode_tid(&in, record);
        record->reading = decode_reading(&in, attr->read_format);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&in);
        record->lost = cursor_u64(&in);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(&in);
        break;
    default:
        break;
    }
    return !in.failed;
}
