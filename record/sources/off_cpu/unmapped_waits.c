#include "record/sources/off_cpu/unmapped_waits.h"

void unmapped_waits_deinit(struct unmapped_waits *waits)
{
    vec_for_each (wait, &waits->all)
        free(wait->bytes);
    vec_free(&waits->all);
    id_map_deinit(&waits->place_of_tid);
}

/* Copies `size` bytes to `*room`, which moves on, and returns where they are now. */
static const void *move_to(uint8_t **room, const void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    const void *copy = memcpy(*room, bytes, size);
    *room += size;
    return copy;
}

struct error *unmapped_waits_add(struct unmapped_waits *waits, const struct record *record,
                                 uint32_t stack, uint64_t now)
{
    struct unmapped_wait *wait;
    TRY(id_map_item(&waits->place_of_tid, &waits->all, record->tid, &wait,
                    (struct unmapped_wait){0}));
    free(wait->bytes);
    *wait = (struct unmapped_wait){.record = *record, .stack = stack, .retry_after = now};
    waits->retry_after = waits->all.len == 1 ? now : MIN(waits->retry_after, now);

    struct sample_record *sample = &wait->record.sample;
    size_t chain = sample->chain_length * sizeof(uint64_t);
    size_t registers = (size_t)__builtin_popcountll(sample->register_mask) * sizeof(uint64_t);
    uint8_t *room = wait->bytes = malloc(chain + registers + sample->stack_size + 1);
    TRY_ALLOC(room);
    sample->chain = move_to(&room, sample->chain, chain);
    sample->registers = move_to(&room, sample->registers, registers);
    sample->stack = move_to(&room, sample->stack, sample->stack_size);
    return NULL;
}

struct error *unmapped_waits_remove(struct unmapped_waits *waits, uint32_t tid)
{
    uint32_t at = id_map_get(&waits->place_of_tid, tid);
    if (at == NO_ID)
        return NULL;
    id_map_remove(&waits->place_of_tid, tid);
    free(waits->all.at[at].bytes);
    waits->all.at[at] = waits->all.at[--waits->all.len];
    return at == waits->all.len
               ? NULL
               : id_map_put(&waits->place_of_tid, waits->all.at[at].record.tid, at);
}

static struct error *retry(struct unmapped_waits *waits, struct unmapped_wait *wait,
                           struct switch_tracker *tracker, uint64_t time)
{
    uint32_t tid = wait->record.tid;
    if (!switch_tracker_replace_stack(tracker, tid, wait->stack, wait->stack))
        return unmapped_waits_remove(waits, tid);
    struct found_stack found;
    wait->record.time = time;
    TRY(pipeline_find_stack(tracker->pipeline, &wait->record, SAMPLE_COPIED, &found));
    if (found.lacks_mappings) { /* there has been another gap */
        wait->retry_after = clock_ns(CLOCK_MONOTONIC);
        return NULL;
    }
    switch_tracker_replace_stack(tracker, tid, wait->stack, found.stack);
    return unmapped_waits_remove(waits, tid);
}

struct error *unmapped_waits_retry(struct unmapped_waits *waits, struct switch_tracker *tracker,
                                   uint64_t time)
{
    if (!waits->all.len || time <= waits->retry_after)
        return NULL;
    for (size_t at = waits->all.len; at-- > 0;) {
        if (time > waits->all.at[at].retry_after)
            TRY(retry(waits, &waits->all.at[at], tracker, time));
    }
    waits->retry_after = UINT64_MAX;
    vec_for_each (wait, &waits->all)
        waits->retry_after = MIN(waits->retry_after, wait->retry_after);
    return NULL;
}
