#include "record/sources/counts/privileged_exec.h"

struct error *privileged_execs_see(struct privileged_execs *execs, const struct pipeline *pipeline,
                                   const struct record *record)
{
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return id_map_put(&execs->unmapped, record->pid,
                          pipeline_find_thread(pipeline, record->tid));
    uint32_t thread = id_map_get(&execs->unmapped, record->pid);
    if (thread == NO_ID)
        return NULL;
    id_map_remove(&execs->unmapped, record->pid);
    return record->type == PERF_RECORD_EXIT ? vec_push(&execs->threads, thread) : NULL;
}

struct error *privileged_execs_report(const struct privileged_execs *execs,
                                      const struct pipeline *pipeline, struct warnings *warnings)
{
    if (!execs->threads.len)
        return NULL;
    return warnings_add(warnings, WARNING_COUNTS_INCOMPLETE,
                        "%s is set-user-ID or unreadable, so the kernel stopped measuring "
                        "as it started; run prof inside it, or watch whole CPUs with -a",
                        pipeline_thread(pipeline, execs->threads.at[0])->name);
}

void privileged_execs_prune(struct privileged_execs *execs, const struct pipeline *pipeline)
{
    size_t kept = 0;
    vec_for_each (thread, &execs->threads) {
        if (procfs_process_lives((pid_t)pipeline_thread(pipeline, *thread)->pid))
            execs->threads.at[kept++] = *thread;
    }
    execs->threads.len = kept;
}

void privileged_execs_forget(struct privileged_execs *execs, const thread_set *needed)
{
    for (size_t i = execs->unmapped.entries.len; i-- > 0;) {
        struct id_map_entry *entry = &execs->unmapped.entries.at[i];
        if (entry->id == NO_ID || !needed->at[entry->id])
            id_map_remove(&execs->unmapped, entry->key);
    }
}

void privileged_execs_deinit(struct privileged_execs *execs)
{
    id_map_deinit(&execs->unmapped);
    vec_free(&execs->threads);
}
