#include "record/tasks.h"

void tasks_deinit(struct tasks *tasks)
{
    vec_for_each (process, &tasks->processes)
        vec_free(&process->space);
    vec_free(&tasks->processes);
    vec_free(&tasks->task_of_thread);
    vec_free(&tasks->parent_of_thread);
    id_map_deinit(&tasks->thread_of_tid);
    id_map_deinit(&tasks->process_of_pid);
}

struct error *tasks_process(struct tasks *tasks, uint32_t pid, struct process **process)
{
    return id_map_item(&tasks->process_of_pid, &tasks->processes, pid, process,
                       (struct process){0});
}

static struct error *start_thread(struct tasks *tasks, uint32_t pid, uint32_t tid, uint32_t name,
                                  uint64_t time, uint32_t *id)
{
    struct profile *profile = tasks->profile;
    struct thread thread = {pid, tid, name, profile->sources.at[tasks->source].host, time, 0};
    struct process *process;
    TRY(tasks_process(tasks, pid, &process));
    TRY(profile_add_thread(profile, &thread, id));
    TRY(vec_extend(&tasks->task_of_thread, profile->threads.len, FILL_NO_ID));
    process->living++;
    process->living_ids ^= *id;
    return id_map_put(&tasks->thread_of_tid, tid, *id);
}

static struct error *end_thread(struct tasks *tasks, uint32_t id, uint64_t time)
{
    struct thread *thread = &tasks->profile->threads.at[id];
    if (thread->end)
        return NULL;
    thread->end = MAX(MAX(time, thread->start), 1);
    struct process *process;
    TRY(tasks_process(tasks, thread->pid, &process));
    if (process->living) {
        process->living--;
        process->living_ids ^= id;
    }
    if (!process->living)
        vec_free(&process->space);
    return NULL;
}

uint32_t tasks_find(const struct tasks *tasks, uint32_t tid)
{
    return id_map_get(&tasks->thread_of_tid, tid);
}

uint32_t tasks_parent(const struct tasks *tasks, uint32_t thread)
{
    return thread < tasks->parent_of_thread.len ? tasks->parent_of_thread.at[thread] : NO_ID;
}

static uint32_t find_thread(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    uint32_t id = id_map_get(&tasks->thread_of_tid, tid);
    return id != NO_ID && tasks->profile->threads.at[id].pid == pid ? id : NO_ID;
}

static uint32_t name_of(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    uint32_t id = find_thread(tasks, pid, tid);
    return id == NO_ID ? 0 : tasks->profile->threads.at[id].name;
}

struct error *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time,
                           uint32_t *thread)
{
    *thread = find_thread(tasks, pid, tid);
    return *thread != NO_ID ? NULL : start_thread(tasks, pid, tid, 0, time, thread);
}

struct error *tasks_fork(struct tasks *tasks, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                         uint32_t parent_tid, uint64_t time)
{
    if (tasks->ignores_births)
        return NULL;
    uint32_t id = tasks_find(tasks, tid);
    if (id != NO_ID && tasks->profile->threads.at[id].tid == tid) /* in case its exit was lost */
        TRY(end_thread(tasks, id, time));
    if (pid != parent_pid) {
        struct process *child, *parent;
        TRY(tasks_process(tasks, pid, &child));
        TRY(tasks_process(tasks, parent_pid, &parent));
        TRY(tasks_process(tasks, pid, &child)); /* it may have moved */
        child->living = child->living_ids = 0;
        TRY(space_copy(&child->space, &parent->space));
    }
    uint32_t starter = find_thread(tasks, parent_pid, parent_tid);
    TRY(start_thread(tasks, pid, tid, name_of(tasks, parent_pid, parent_tid), time, &id));
    TRY(vec_extend(&tasks->parent_of_thread, id + 1, FILL_NO_ID));
    tasks->parent_of_thread.at[id] = starter;
    return NULL;
}

struct error *tasks_exec(struct tasks *tasks, uint32_t pid, uint64_t time)
{
    struct process *process;
    uint32_t leader;
    TRY(tasks_thread(tasks, pid, pid, time, &leader));
    TRY(tasks_process(tasks, pid, &process));
    process->space.len = 0;
    if (!tasks->profile->threads.at[leader].end)
        return NULL;
    /* Another thread has called exec, outlived all the rest, and taken over the leader's tid. */
    uint32_t survivor = process->living_ids;
    if (process->living == 1 && survivor < tasks->task_of_thread.len)
        return id_map_put(&tasks->thread_of_tid, pid, survivor);
    return start_thread(tasks, pid, pid, 0, time, &leader);
}

struct error *tasks_rename(struct tasks *tasks, uint32_t pid, uint32_t tid, const char *name,
                           uint64_t time)
{
    uint32_t id;
    TRY(tasks_thread(tasks, pid, tid, time, &id));
    tasks->task_of_thread.at[id] = NO_ID;
    return profile_intern(tasks->profile, name, &tasks->profile->threads.at[id].name);
}

struct error *tasks_exit(struct tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time)
{
    uint32_t id;
    TRY(tasks_thread(tasks, pid, tid, time, &id));
    return end_thread(tasks, id, time);
}

struct error *tasks_task(struct tasks *tasks, uint32_t thread, uint32_t *task)
{
    uint32_t *known = &tasks->task_of_thread.at[thread];
    if (*known == NO_ID) {
        struct task added = {thread, tasks->profile->threads.at[thread].name, tasks->source};
        TRY(profile_add_task(tasks->profile, &added, known));
    }
    *task = *known;
    return NULL;
}
