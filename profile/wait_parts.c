#include "profile/wait_parts.h"

static struct wait *part_before(const struct profile *profile, const struct id_map *unfinished,
                                const struct wait *wait)
{
    uint32_t id = id_map_get(unfinished, hash_mix(wait->from, task_thread_id(profile, wait->task)));
    struct wait *part = id == NO_ID ? NULL : &profile->waits.at[id];
    bool adjoins = part && part != wait && part->count && part->from + part->span == wait->from &&
                   task_thread_id(profile, part->task) == task_thread_id(profile, wait->task);
    return adjoins ? part : NULL;
}

/* Leaves the earlier part with a count of 0. */
static void absorb(struct wait *wait, struct wait *earlier)
{
    wait->from = earlier->from;
    wait->span += earlier->span;
    wait->longest_blocked = wait->blocked += earlier->blocked;
    wait->longest_delayed = wait->delayed += earlier->delayed;
    earlier->count = 0;
}

struct error *wait_parts_join(struct profile *profile)
{
    CLEANUP(id_map_deinit) struct id_map unfinished = {0}; /* by end and thread */
    for (uint32_t id = 0; id < profile->waits.len; id++) {
        const struct wait *wait = &profile->waits.at[id];
        if (wait->cause == WAKE_NOT_YET && wait_is_single(wait))
            TRY(id_map_put(&unfinished,
                           hash_mix(wait->from + wait->span, task_thread_id(profile, wait->task)),
                           id));
    }
    vec_for_each (wait, &profile->waits) {
        if (!wait_is_single(wait) || wait_is_hole(wait))
            continue;
        for (struct wait *part; (part = part_before(profile, &unfinished, wait));)
            absorb(wait, part);
    }
    size_t kept = 0;
    vec_for_each (wait, &profile->waits) {
        if (wait->count)
            profile->waits.at[kept++] = *wait;
    }
    profile->waits.len = kept;
    return NULL;
}
