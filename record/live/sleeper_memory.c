#include "record/live/sleeper_memory.h"

#include "record/live/process_memory.h"

/* So that a recorder that is behind does not fall further behind. */
enum { MOST_RECORDS = 8192 };

static struct error *open_taps(struct sleeper_memory *memory)
{
    vec_for_each (ring, &memory->rings->all) {
        if ((*ring)->loss_kind == LOSS_SWITCHES)
            TRY(vec_push(&memory->taps, (struct tap){.ring = *ring, .next = (*ring)->tail}));
    }
    return NULL;
}

static bool shows_a_run(struct sleeper_memory *memory, struct tap *tap)
{
    for (struct record record; tap_next(tap, TAP_ANY_TYPE, &record);) {
        if (record.type == PERF_RECORD_LOST || ++memory->looked_at > MOST_RECORDS ||
            (record.tid == memory->tid && record.time > memory->since &&
             !(record.misc & PERF_RECORD_MISC_SWITCH_OUT)))
            return true;
    }
    /* A ring that has refused a record tells of it with its next one, or else is still full. */
    return tap_backlog(tap) > tap->ring->size / 4 * 3 || tap->ring->refused > tap->ring->lost;
}

static bool may_have_run(struct sleeper_memory *memory)
{
    struct error *error = memory->taps.len ? NULL : open_taps(memory);
    memory->has_run |= error || !memory->taps.len;
    error_destroy(error);
    vec_for_each (tap, &memory->taps)
        memory->has_run = memory->has_run || shows_a_run(memory, tap);
    return memory->has_run;
}

static size_t read_proven(void *context, const struct memory_range *ranges, size_t count,
                          void *bytes)
{
    struct sleeper_memory *memory = context;
    if (may_have_run(memory))
        return 0;
    struct memory_reader now = process_memory(memory->tid);
    size_t size = now.read(now.context, ranges, count, bytes);
    return may_have_run(memory) ? 0 : size;
}

void sleeper_memory_init(struct sleeper_memory *memory, const struct rings *rings, uint32_t tid,
                         uint64_t since)
{
    *memory = (struct sleeper_memory){.snapshot.source = &memory->proven,
                                      .proven = {.read = read_proven, .context = memory},
                                      .rings = rings,
                                      .tid = tid,
                                      .since = since};
}

void sleeper_memory_deinit(struct sleeper_memory *memory)
{
    snapshot_deinit(&memory->snapshot);
    vec_for_each (tap, &memory->taps)
        tap_deinit(tap);
    vec_free(&memory->taps);
}
