#include "record/sources/counts/privileged_exec.h"

#include "record/target/proc_records.h"

struct error *privileged_execs_see(struct privileged_execs *execs, const struct tasks *tasks,
                                   const struct record *record)
{
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return id_map_put(&execs->unmapped, record->pid, tasks_find(tasks, record->tid));
    uint32_t thread = id_map_get(&execs->unmapped, record->pid);
    if (thread == NO_ID)
        return NULL;
    id_map_remove(&execs->unmapped, record->pid);
    return record->type == PERF_RECORD_EXIT ? vec_push(&execs->threads, thread) : NULL;
}

struct error *privileged_execs_report(const struct privileged_execs *execs, struct profile *profile)
{
    if (!execs->threads.len)
        return NULL;
    uint32_t name = profile->threads.at[execs->threads.at[0]].name;
    return profile_add_remark(profile,
                              "%s is set-user-ID or unreadable, so the kernel stopped measuring "
                              "as it started; run prof inside it, or watch whole CPUs with -a",
                              profile_string(profile, name));
}

void privileged_execs_prune(struct privileged_execs *execs, const struct profile *profile)
{
    size_t kept = 0;
    vec_for_each (thread, &execs->threads) {
        if (procfs_process_lives((pid_t)profile->threads.at[*thread].pid))
            execs->threads.at[kept++] = *thread;
    }
    execs->threads.len = kept;
}

void privileged_execs_renumber(struct privileged_execs *execs, const id_vec *new_ids)
{
    vec_for_each (thread, &execs->threads)
        *thread = new_ids->at[*thread];
    for (size_t i = execs->unmapped.entries.len; i-- > 0;) {
        struct id_map_entry *entry = &execs->unmapped.entries.at[i];
        if (entry->id == NO_ID || (entry->id = new_ids->at[entry->id]) == NO_ID)
            id_map_remove(&execs->unmapped, entry->key);
    }
}

void privileged_execs_deinit(struct privileged_execs *execs)
{
    id_map_deinit(&execs->unmapped);
    vec_free(&execs->threads);
}
