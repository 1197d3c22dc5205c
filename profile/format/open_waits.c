#include "profile/format/open_waits.h"

struct error *open_waits_see(open_waits *open, struct profile *profile, const struct wait *wait)
{
    const uint32_t thread = task_thread_id(profile, wait->task);
    if (wait->cause == WAKE_UNDER_WAY) {
        TRY(vec_extend(open, (size_t)thread + 1, 0));
        open->at[thread] = *wait;
        return NULL;
    }
    if (thread < open->len && wait->from + wait->span > open->at[thread].from)
        open->at[thread].count = 0;
    return vec_push(&profile->waits, *wait);
}

struct error *open_waits_close(const open_waits *open, struct profile *profile, uint64_t end)
{
    vec_for_each (begun, open) {
        if (!begun->count || task_thread(profile, begun->task)->end || begun->from >= end)
            continue;
        const uint64_t length = MIN(end - begun->from, MAX_WAIT_SPAN);
        TRY(vec_push(&profile->waits, (struct wait){.from = begun->from,
                                                    .span = length,
                                                    .blocked = length,
                                                    .longest_blocked = length,
                                                    .task = begun->task,
                                                    .stack = begun->stack,
                                                    .count = 1,
                                                    .cause = WAKE_NOT_YET}));
    }
    return NULL;
}
