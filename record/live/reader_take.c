#include "record/live/reader_take.h"

#include "record/live/process_memory.h"

#include <errno.h>

bool reader_is_in_time(struct sample_reader *reader, uint64_t time, bool held)
{
    reader->gives_way = head_start_see(&reader->head_start, time, !held, reader->holder.delay);
    reader->has_missed |= !held;
    if (!held)
        cpu_thread_shorten_slice(&reader->thread);
    return held;
}

/* The scheduler does that when its tick falls into a read, and no reader can prevent it. */
static bool was_moved(struct holder *holder, uint32_t tid)
{
    struct task_place place = hold_place_of(holder, tid);
    return place.state && place.cpu != holder->cpu;
}

void *reader_memo(struct sample_reader *reader)
{
    return reader->memo = reader->memo ? reader->memo : calloc(1, CAPTURE_MEMO_SIZE);
}

bool reader_take(struct sample_reader *reader, struct held_thread thread,
                 const struct stack_hint *hint, const struct capture *capture)
{
    struct memory_range ranges[HINTED_RANGES];
    size_t count = stack_hint_ranges(hint, &thread, ranges);
    if ((!count && !capture->take) ||
        (!reader->next && !(reader->next = calloc(1, sizeof(*reader->next)))))
        return false;

    struct taken *taken = reader->next;
    struct memory_reader memory = process_memory(thread.tid);
    *taken = (struct taken){.since = reader->holder.since,
                            .pid = thread.pid,
                            .tid = thread.tid,
                            .snapshot = taken->snapshot};
    snapshot_begin(&taken->snapshot, &memory);
    errno = 0;
    for (size_t i = 0; i < count; i++) /* one by one, since each may end at an unmapped page */
        snapshot_fetch(&taken->snapshot, &ranges[i], 1);
    if (capture->take) {
        thread.memo = reader_memo(reader);
        capture->take(capture->settings, &thread, &taken->snapshot);
    }
    taken->snapshot.source = NULL;
    if (errno == EPERM || errno == ENOSYS)
        atomic_store(&reader->refusal, errno);
    if (hold_end(&reader->holder, &thread))
        return true;
    uint64_t interrupted_after = hold_interrupted_after(&reader->holder);
    if (interrupted_after) {
        reader->has_missed = true;
        cpu_thread_lengthen_slice(&reader->thread, interrupted_after);
    } else if (!was_moved(&reader->holder, thread.tid)) {
        /* The thread has gone on in what little time it had. */
        reader_is_in_time(reader, reader->holder.sampled, false);
    }
    return false;
}
