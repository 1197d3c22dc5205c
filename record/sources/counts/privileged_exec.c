#include "record/sources/counts/privileged_exec.h"

#include "record/target/proc_records.h"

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
    uint32_t name = profile->threads.at[departures->threads.at[0]].name;
    return profile_add_remark(profile,
                              "%s is set-user-ID or unreadable, so the kernel stopped measuring "
                              "as it started; run prof inside it, or watch whole CPUs with -a",
                              profile_string(profile, name));
}

void departures_prune(struct departures *departures, const struct profile *profile)
{
    size_t kept = 0;
    vec_for_each (thread, &departures->threads) {
        if (procfs_process_lives((pid_t)profile->threads.at[*thread].pid))
            departures->threads.at[kept++] = *thread;
    }
    departures->threads.len = kept;
}

void departures_renumber(struct departures *departures, const id_vec *new_ids)
{
    vec_for_each (thread, &departures->threads)
        *thread = new_ids->at[*thread];
    for (size_t i = departures->unmapped.entries.len; i-- > 0;) {
        struct id_map_entry *entry = &departures->unmapped.entries.at[i];
        if (entry->id == NO_ID || (entry->id = new_ids->at[entry->id]) == NO_ID)
            id_map_remove(&departures->unmapped, entry->key);
    }
}

void departures_deinit(struct departures *departures)
{
    id_map_deinit(&departures->unmapped);
    vec_free(&departures->threads);
}
