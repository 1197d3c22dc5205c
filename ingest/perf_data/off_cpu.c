#include "ingest/perf_data/off_cpu.h"

bool off_cpu_unpack(const struct perf_event_attr *attr, struct cursor bytes, struct record *record)
{
    struct sample_record *sample = &record->sample;
    if (!(attr->sample_type & PERF_SAMPLE_RAW))
        return true;
    /* The raw data follows the record's own chain. */
    bytes.at = (const uint8_t *)sample->chain + sample->chain_length * sizeof(uint64_t);
    uint32_t size = cursor_u32(&bytes);
    struct cursor raw = cursor_over(bytes.at, MIN(size, cursor_left(&bytes)));
    record->pid = cursor_u32(&raw);
    record->tid = cursor_u32(&raw);
    *sample = (struct sample_record){.period = cursor_u64(&raw)};
    sample->chain_length = cursor_u64(&raw);
    sample->chain = cursor_array(&raw, sample->chain_length, sizeof(uint64_t));
    record->misc = PERF_RECORD_MISC_USER;
    return !raw.failed;
}

struct error *held_exits_add(struct held_exits *exits, const struct record *exit)
{
    struct record *held;
    TRY(id_map_item(&exits->place_of_tid, &exits->records, exit->tid, &held, *exit));
    *held = *exit;
    return NULL;
}

bool held_exits_take(struct held_exits *exits, uint32_t tid, struct record *exit)
{
    uint32_t place = id_map_get(&exits->place_of_tid, tid);
    if (place == NO_ID)
        return false;
    *exit = exits->records.at[place];
    exits->records.at[place].type = 0;
    return exit->type;
}

void held_exits_deinit(struct held_exits *exits)
{
    vec_free(&exits->records);
    id_map_deinit(&exits->place_of_tid);
}
