#include "record/counts/departures.h"

struct error *departures_see(struct departures *departures, const struct tasks *tasks,
                             const struct record *record)
{
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return id_map_put(&departures->unmapped, record->pid, tasks_find(tasks, record->tid));
    uint32_t thread = id_map_get(&departures->unmapped, record->pid);
    if (thread == NO_ID)
        return NULL;
    id_map_remove(&departures->unmapped, record->pid);
    return record->type == PERF_RECORD_EXIT ? vec_push(&departures->threads, thread) : NULL;
}

struct error *departures_report(const struct departures *departures, struct profile *profile)
{
    if (!departures->threads.len)
        return NULL;
    AUTO_VEC id_vec departed = {0};
    TRY(vec_extend(&departed, profile->threads.len, 0));
    vec_for_each (thread, &departures->threads)
        departed.at[*thread] = true;
    vec_for_each (count, &profile->counts) {
        if (count->owner == COUNT_OF_THREAD && departed.at[count->id])
            count->status = MAX(count->status, COUNT_INCOMPLETE);
    }
    uint32_t name = profile->threads.at[departures->threads.at[0]].name;
    return profile_add_remark(profile,
                              "%s is set-user-ID or unreadable, so the kernel stopped measuring "
                              "as it started; run prof inside it, or watch whole CPUs with -a",
                              profile_string(profile, name));
}

void departures_deinit(struct departures *departures)
{
    id_map_deinit(&departures->unmapped);
    vec_free(&departures->threads);
}
