#include "ingest/threads.h"

void threads_deinit(struct threads *threads)
{
    vec_for_each (process, &threads->processes)
        vec_free(&process->space);
    vec_free(&threads->processes);
    vec_free(&threads->all);
    vec_free(&threads->by_birth);
    vec_free(&threads->free_ids);
    id_map_deinit(&threads->thread_of_tid);
    id_map_deinit(&threads->process_of_pid);
}

static struct thread_info *info_of(const struct threads *threads, uint32_t id)
{
    return &threads->all.at[id].info;
}

/* The thread as the output has it, but for its name and end. */
static struct thread identity_of(const struct threads *threads, const struct thread_info *info)
{
    return (struct thread){.pid = info->pid,
                           .tid = info->tid,
                           .ppid = info->ppid,
                           .creator = info->creator,
                           .host = threads->profile->sources.at[threads->source].host,
                           .start = info->start};
}

static struct error *add_to_output(struct threads *threads, struct thread_entry *entry)
{
    entry->task = NO_ID;
    entry->command = 0;
    entry->changed = true;
    if (!threads->profile)
        return NULL;
    struct thread thread = identity_of(threads, &entry->info);
    return threads->sink.add_thread(threads->sink.context, &thread, &entry->number);
}

struct error *threads_set_output(struct threads *threads, struct profile *profile, uint32_t source,
                                 struct profile_sink sink)
{
    threads->profile = profile;
    threads->source = source;
    threads->sink = sink;
    vec_for_each (id, &threads->by_birth)
        TRY(add_to_output(threads, &threads->all.at[*id]));
    return NULL;
}

struct error *threads_flush(struct threads *threads)
{
    vec_for_each (id, &threads->by_birth) {
        struct thread_entry *entry = &threads->all.at[*id];
        if (!entry->changed)
            continue;
        struct thread thread = identity_of(threads, &entry->info);
        thread.end = entry->info.end;
        thread.command = entry->command;
        TRY(profile_intern(threads->profile, entry->info.name, &thread.name));
        TRY(threads->sink.update_thread(threads->sink.context, entry->number, &thread));
        entry->changed = false;
    }
    return NULL;
}

struct error *threads_forget_strings(struct threads *threads)
{
    TRY(threads_flush(threads));
    vec_for_each (entry, &threads->all)
        entry->command = 0;
    return NULL;
}

struct error *threads_task(struct threads *threads, uint32_t id, uint32_t *task)
{
    struct thread_entry *entry = &threads->all.at[id];
    if (entry->task == NO_ID) {
        struct task added = {.thread = entry->number, .source = threads->source};
        if (!entry->name_doubted)
            TRY(profile_intern(threads->profile, entry->info.name, &added.name));
        TRY(threads->sink.add_task(threads->sink.context, &added, &entry->task));
    }
    *task = entry->task;
    return NULL;
}

struct error *threads_process(struct threads *threads, uint32_t pid, struct process **process)
{
    return id_map_item(&threads->process_of_pid, &threads->processes, pid, process,
                       (struct process){.pid = pid});
}

static struct error *start_thread(struct threads *threads, uint32_t pid, uint32_t tid,
                                  uint32_t creator, uint64_t time, uint32_t *id)
{
    struct process *process;
    TRY(threads_process(threads, pid, &process));
    *id = threads->free_ids.len ? threads->free_ids.at[--threads->free_ids.len]
                                : (uint32_t)threads->all.len;
    TRY(vec_extend(&threads->all, *id + (size_t)1, 0));
    threads->all.at[*id] = (struct thread_entry){.info = {.pid = pid,
                                                          .tid = tid,
                                                          .ppid = process->ppid,
                                                          .creator = creator,
                                                          .parent = NO_ID,
                                                          .start = time}};
    TRY(vec_push(&threads->by_birth, *id));
    process->living++;
    process->living_ids ^= *id;
    TRY(id_map_put(&threads->thread_of_tid, tid, *id));
    return add_to_output(threads, &threads->all.at[*id]);
}

struct error *threads_end(struct threads *threads, uint32_t id, uint64_t time)
{
    struct thread_info *thread = info_of(threads, id);
    if (thread->end)
        return NULL;
    thread->end = MAX(MAX(time, thread->start), 1);
    threads->all.at[id].changed = true;
    struct process *process;
    TRY(threads_process(threads, thread->pid, &process));
    if (process->living) {
        process->living--;
        process->living_ids ^= id;
    }
    if (!process->living)
        vec_free(&process->space);
    return NULL;
}

uint32_t threads_find(const struct threads *threads, uint32_t tid)
{
    return id_map_get(&threads->thread_of_tid, tid);
}

static uint32_t find_in_process(const struct threads *threads, uint32_t pid, uint32_t tid)
{
    uint32_t id = threads_find(threads, tid);
    return id != NO_ID && info_of(threads, id)->pid == pid ? id : NO_ID;
}

struct error *threads_get(struct threads *threads, uint32_t pid, uint32_t tid, uint64_t time,
                          uint32_t *id)
{
    *id = find_in_process(threads, pid, tid);
    return *id != NO_ID ? NULL : start_thread(threads, pid, tid, 0, time, id);
}

static struct error *fork_process(struct threads *threads, uint32_t pid, uint32_t parent_pid)
{
    struct process *child, *parent;
    TRY(threads_process(threads, pid, &child));
    TRY(threads_process(threads, parent_pid, &parent));
    TRY(threads_process(threads, pid, &child)); /* it may have moved */
    *child = (struct process){.pid = pid, .ppid = parent_pid, .space = child->space};
    return address_space_copy(&child->space, &parent->space);
}

struct error *threads_fork(struct threads *threads, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                           uint32_t parent_tid, uint64_t time)
{
    if (threads->ignores_births)
        return NULL;
    uint32_t id = threads_find(threads, tid);
    if (id != NO_ID && info_of(threads, id)->tid == tid) /* in case its exit was lost */
        TRY(threads_end(threads, id, time));
    if (pid != parent_pid)
        TRY(fork_process(threads, pid, parent_pid));
    uint32_t parent = find_in_process(threads, parent_pid, parent_tid);
    TRY(start_thread(threads, pid, tid, pid == parent_pid ? parent_tid : 0, time, &id));
    struct thread_info *born = info_of(threads, id);
    born->parent = parent;
    uint32_t leader = find_in_process(threads, parent_pid, parent_pid);
    if (pid != parent_pid && leader != NO_ID)
        threads->all.at[id].command = threads->all.at[leader].command;
    if (parent != NO_ID)
        memcpy(born->name, info_of(threads, parent)->name, sizeof(born->name));
    return NULL;
}

struct error *threads_exec(struct threads *threads, uint32_t pid, uint64_t time)
{
    struct process *process;
    uint32_t leader;
    TRY(threads_get(threads, pid, pid, time, &leader));
    TRY(threads_process(threads, pid, &process));
    process->space.len = 0;
    process->loading = true;
    if (!info_of(threads, leader)->end)
        return NULL;
    /* Another thread has called exec, outlived all the rest, and taken over the leader's tid. After
     * lost records the XOR can be anything. */
    uint32_t survivor = process->living_ids;
    if (process->living == 1 && survivor < threads->all.len &&
        info_of(threads, survivor)->pid == pid && !info_of(threads, survivor)->end)
        return id_map_put(&threads->thread_of_tid, pid, survivor);
    return start_thread(threads, pid, pid, 0, time, &leader);
}

struct error *threads_rename(struct threads *threads, uint32_t pid, uint32_t tid, const char *name,
                             uint64_t time)
{
    uint32_t id;
    TRY(threads_get(threads, pid, tid, time, &id));
    struct thread_entry *entry = &threads->all.at[id];
    snprintf(entry->info.name, sizeof(entry->info.name), "%s", name);
    entry->task = NO_ID;
    entry->changed = true;
    entry->name_doubted = false;
    return NULL;
}

struct error *threads_set_command(struct threads *threads, uint32_t pid, const char *command)
{
    uint32_t id = find_in_process(threads, pid, pid);
    if (id == NO_ID)
        return NULL;
    threads->all.at[id].changed = true;
    return profile_intern(threads->profile, command, &threads->all.at[id].command);
}

void threads_doubt_name(struct threads *threads, uint32_t id)
{
    struct thread_entry *entry = &threads->all.at[id];
    if (!entry->name_doubted)
        entry->task = NO_ID;
    entry->name_doubted = true;
}

static uint32_t living_beside(const struct threads *threads, const struct thread_info *thread)
{
    uint32_t at = id_map_get(&threads->process_of_pid, thread->pid);
    return at == NO_ID ? 0 : threads->processes.at[at].living;
}

/* The last thread of a process may be in the middle of an exec, of which no record has told yet. */
uint32_t threads_present_tid(const struct threads *threads, uint32_t id)
{
    const struct thread_info *thread = info_of(threads, id);
    bool leads = threads_find(threads, thread->pid) == id || living_beside(threads, thread) == 1;
    return leads ? thread->pid : thread->tid;
}

/* A leader that has exited is needed to recognize an exec by another thread. */
struct error *threads_find_needed(const struct threads *threads, thread_set *needed)
{
    TRY(vec_extend(needed, threads->all.len, 0));
    vec_for_each (id, &threads->by_birth) {
        const struct thread_info *thread = info_of(threads, *id);
        needed->at[*id] |= !thread->end || (living_beside(threads, thread) &&
                                            threads_find(threads, thread->pid) == *id);
    }
    return NULL;
}

static struct error *drop_ended_processes(struct threads *threads)
{
    for (size_t at = threads->processes.len; at-- > 0;) {
        struct process *process = &threads->processes.at[at];
        if (process->living)
            continue;
        vec_free(&process->space);
        id_map_remove(&threads->process_of_pid, process->pid);
        *process = threads->processes.at[--threads->processes.len];
        if (at < threads->processes.len)
            TRY(id_map_put(&threads->process_of_pid, process->pid, (uint32_t)at));
    }
    return NULL;
}

/* A thread may have had its own tid, and then its leader's. */
static void forget_tids(struct threads *threads, uint32_t id)
{
    const uint32_t tids[] = {info_of(threads, id)->tid, info_of(threads, id)->pid};
    for (size_t i = 0; i < ARRAY_SIZE(tids); i++) {
        if (threads_find(threads, tids[i]) == id)
            id_map_remove(&threads->thread_of_tid, tids[i]);
    }
}

struct error *threads_drop(struct threads *threads, const thread_set *needed)
{
    TRY(threads_flush(threads));
    TRY(vec_reserve(&threads->free_ids, threads->all.len));
    size_t kept = 0;
    vec_for_each (id, &threads->by_birth) {
        /* Parents come first, so a dropped one already points to its nearest kept ancestor. */
        struct thread_info *thread = info_of(threads, *id);
        if (thread->parent != NO_ID && !needed->at[thread->parent])
            thread->parent = info_of(threads, thread->parent)->parent;
        if (needed->at[*id]) {
            threads->by_birth.at[kept++] = *id;
        } else {
            forget_tids(threads, *id);
            threads->free_ids.at[threads->free_ids.len++] = *id;
        }
    }
    threads->by_birth.len = kept;
    return drop_ended_processes(threads);
}
