#include "ingest/threads.h"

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

struct error *tasks_end(struct tasks *tasks, uint32_t id, uint64_t time)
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
        TRY(tasks_end(tasks, id, time));
    if (pid != parent_pid) {
        struct process *child, *parent;
        TRY(tasks_process(tasks, pid, &child));
        TRY(tasks_process(tasks, parent_pid, &parent));
        TRY(tasks_process(tasks, pid, &child)); /* it may have moved */
        child->living = child->living_ids = 0;
        child->loading = false;
        TRY(address_space_copy(&child->space, &parent->space));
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
    process->loading = true;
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
    return tasks_end(tasks, id, time);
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

static struct process *process_of(const struct tasks *tasks, const struct thread *thread)
{
    uint32_t at = id_map_get(&tasks->process_of_pid, thread->pid);
    return at == NO_ID ? NULL : &tasks->processes.at[at];
}

/* The last thread of a process may be in the middle of an exec, of which no record has told yet. */
uint32_t tasks_present_tid(const struct tasks *tasks, uint32_t id)
{
    const struct thread *thread = &tasks->profile->threads.at[id];
    const struct process *process = process_of(tasks, thread);
    bool leads = tasks_find(tasks, thread->pid) == id || (process && process->living == 1);
    return leads ? thread->pid : thread->tid;
}

/* A leader that has exited is needed to recognize an exec by another thread. */
struct error *tasks_find_needed(const struct tasks *tasks, thread_set *needed)
{
    TRY(vec_extend(needed, tasks->profile->threads.len, 0));
    for (uint32_t id = 0; id < needed->len; id++) {
        const struct thread *thread = &tasks->profile->threads.at[id];
        const struct process *process = process_of(tasks, thread);
        needed->at[id] =
            !thread->end || (process && process->living && tasks_find(tasks, thread->pid) == id);
    }
    return NULL;
}

/* A parent's id is below its child's, so everything moves only towards the start. */
static struct error *compact_threads(struct tasks *tasks, const thread_set *needed, id_vec *new_ids)
{
    struct profile *profile = tasks->profile;
    AUTO_VEC id_vec nearest = {0}; /* the new id of each thread, or else of its nearest ancestor */
    TRY(vec_extend(&nearest, needed->len, FILL_NO_ID));
    TRY(vec_extend(new_ids, needed->len, FILL_NO_ID));
    TRY(vec_extend(&tasks->parent_of_thread, needed->len, FILL_NO_ID));
    profile->threads.len = profile->tasks.len = 0;
    index_deinit(&profile->thread_index);
    index_deinit(&profile->task_index);
    for (uint32_t id = 0; id < needed->len; id++) {
        uint32_t parent = tasks->parent_of_thread.at[id];
        nearest.at[id] = parent == NO_ID ? NO_ID : nearest.at[parent];
        if (!needed->at[id])
            continue;
        struct thread thread = profile->threads.at[id];
        TRY(profile_add_thread(profile, &thread, &new_ids->at[id]));
        tasks->parent_of_thread.at[new_ids->at[id]] = nearest.at[id];
        nearest.at[id] = new_ids->at[id];
    }
    tasks->parent_of_thread.len = profile->threads.len;
    tasks->task_of_thread.len = 0;
    return vec_extend(&tasks->task_of_thread, profile->threads.len, FILL_NO_ID);
}

struct error *tasks_renumber(struct tasks *tasks, const thread_set *needed, id_vec *new_ids)
{
    TRY(compact_threads(tasks, needed, new_ids));
    CLEANUP(tasks_deinit)
    struct tasks old = {
        .thread_of_tid = tasks->thread_of_tid,
        .process_of_pid = tasks->process_of_pid,
        .processes = {tasks->processes.at, tasks->processes.len},
    };
    tasks->thread_of_tid = tasks->process_of_pid = (struct id_map){0};
    memset(&tasks->processes, 0, sizeof(tasks->processes));
    vec_for_each (entry, &old.thread_of_tid.entries) {
        if (new_ids->at[entry->id] != NO_ID)
            TRY(id_map_put(&tasks->thread_of_tid, entry->key, new_ids->at[entry->id]));
    }
    for (uint32_t id = 0; id < tasks->profile->threads.len; id++) {
        const struct thread *thread = &tasks->profile->threads.at[id];
        struct process *process, *before = process_of(&old, thread);
        if (thread->end)
            continue;
        TRY(tasks_process(tasks, thread->pid, &process));
        if (before && !process->living) {
            process->space = before->space;
            before->space = (address_space){0};
        }
        process->living++;
        process->living_ids ^= id;
    }
    return NULL;
}
