#include "ingest/proc_resync.h"

#include "ingest/pipeline.h"
#include "record/target/proc_records.h"

/* A thread is sampled for a moment after its exit record, and a process may truly have no code. */
#define GRACE NS_PER_S

static const char **text_of(struct record *record)
{
    return record->type == PERF_RECORD_COMM ? &record->name : &record->mapping.path;
}

static void reset(struct lookup *lookup, bool known)
{
    vec_for_each (record, &lookup->records)
        free((char *)*text_of(record));
    vec_free(&lookup->records);
    *lookup = (struct lookup){lookup->id, .known = known};
}

static void forget_all(struct lookups *lookups)
{
    vec_for_each (lookup, &lookups->all)
        reset(lookup, false);
    vec_free(&lookups->all);
    id_map_deinit(&lookups->at);
    *lookups = (struct lookups){0};
}

void repair_deinit(struct repair *repair)
{
    forget_all(&repair->processes);
    forget_all(&repair->threads);
}

static struct error *find(struct lookups *lookups, uint32_t id, struct lookup **lookup)
{
    return id_map_item(&lookups->at, &lookups->all, id, lookup, (struct lookup){id});
}

static struct error *forget(struct lookups *lookups, uint32_t id)
{
    uint32_t at = id_map_get(&lookups->at, id);
    if (at == NO_ID)
        return NULL;
    reset(&lookups->all.at[at], false);
    id_map_remove(&lookups->at, id);
    lookups->all.at[at] = lookups->all.at[--lookups->all.len];
    return at == lookups->all.len ? NULL : id_map_put(&lookups->at, lookups->all.at[at].id, at);
}

static bool is_known(const struct lookups *lookups, uint32_t id)
{
    uint32_t at = id_map_get(&lookups->at, id);
    return at != NO_ID && lookups->all.at[at].known;
}

static struct error *set_known(struct lookups *lookups, uint32_t id, bool known)
{
    struct lookup *lookup;
    TRY(find(lookups, id, &lookup));
    reset(lookup, known);
    return NULL;
}

static struct error *keep(void *context, uint32_t event, const struct record *record)
{
    struct lookup *lookup = context;
    struct record copy = *record;
    TRY(vec_reserve(&lookup->records, lookup->records.len + 1));
    TRY_ALLOC(*text_of(&copy) = strdup(*text_of(&copy)));
    lookup->records.at[lookup->records.len++] = copy;
    return NULL;
}

static void open_gap(struct pipeline *pipeline, struct repair *repair, uint64_t until)
{
    repair->doubt_until = MAX(repair->doubt_until, until);
    forget_all(&repair->processes);
    forget_all(&repair->threads);
    vec_for_each (process, &pipeline->tasks.processes) {
        vec_free(&process->space);
        process->loading = false;
    }
}

/* Mappings that the kernel has told of since the gap are newer than /proc's, or the same. */
static struct error *apply_mappings(struct pipeline *pipeline, uint32_t pid,
                                    const struct lookup *lookup)
{
    struct process *process;
    AUTO_VEC address_space told = {0};
    TRY(tasks_process(&pipeline->tasks, pid, &process));
    TRY(address_space_copy(&told, &process->space));
    vec_for_each (record, &lookup->records)
        TRY(pipeline_handle(pipeline, 0, record));
    TRY(tasks_process(&pipeline->tasks, pid, &process));
    vec_for_each (mapping, &told)
        TRY(address_space_map(&process->space, mapping));
    return NULL;
}

static struct error *mend_process(struct pipeline *pipeline, struct repair *repair,
                                  const struct record *sample)
{
    struct lookup *lookup;
    TRY(find(&repair->processes, sample->pid, &lookup));
    /* Mappings go with the last known thread, but one whose birth was lost may live on. */
    struct process *process;
    TRY(tasks_process(&pipeline->tasks, sample->pid, &process));
    if (lookup->known && !process->space.len && lookup->due && sample->time > lookup->due + GRACE)
        reset(lookup, false);
    if (!lookup->known && !lookup->due) {
        TRY(proc_records_mappings((pid_t)sample->pid, clock_ns(CLOCK_MONOTONIC),
                                  &(struct ring_handler){keep, lookup}));
        lookup->due = clock_ns(CLOCK_MONOTONIC);
    } else if (!lookup->known && sample->time > lookup->due) {
        TRY(apply_mappings(pipeline, sample->pid, lookup));
        reset(lookup, true);
        lookup->due = sample->time;
    }
    return NULL;
}

/* The thread keeps its last known name in the table of counts; only its samples go without. */
static struct error *hide_name(struct tasks *tasks, const struct record *sample, uint64_t time)
{
    uint32_t thread;
    TRY(tasks_thread(tasks, sample->pid, sample->tid, time, &thread));
    struct task nameless = {thread, 0, tasks->source};
    uint32_t *task = &tasks->task_of_thread.at[thread];
    if (*task != NO_ID && !tasks->profile->tasks.at[*task].name)
        return NULL;
    return profile_add_task(tasks->profile, &nameless, task);
}

static struct error *mend_thread(struct pipeline *pipeline, struct repair *repair,
                                 const struct record *sample)
{
    struct lookup *lookup;
    uint64_t time = sample->time + pipeline->time_offset;
    TRY(find(&repair->threads, sample->tid, &lookup));
    if (lookup->known)
        return NULL;
    if (!lookup->due) {
        struct task_id task = {(pid_t)sample->pid, (pid_t)sample->tid};
        TRY(proc_records_name(task, 0, &(struct ring_handler){keep, lookup}));
        lookup->due = clock_ns(CLOCK_MONOTONIC);
    }
    const char *name = lookup->records.at[0].name;
    if (sample->time <= lookup->due || !*name)
        return hide_name(&pipeline->tasks, sample, time);
    TRY(tasks_rename(&pipeline->tasks, sample->pid, sample->tid, name, time));
    reset(lookup, true);
    return NULL;
}

static struct error *see_sample(struct pipeline *pipeline, struct repair *repair,
                                const struct record *sample)
{
    uint32_t thread = tasks_find(&pipeline->tasks, sample->tid);
    uint64_t end = thread == NO_ID ? 0 : pipeline->profile->threads.at[thread].end;
    if (end && sample->time + pipeline->time_offset < end + GRACE &&
        (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return NULL;
    /* The name is looked up first, so a sample late enough for the mappings has a name too. */
    TRY(mend_thread(pipeline, repair, sample));
    TRY(mend_process(pipeline, repair, sample));
    if (repair->told || is_known(&repair->processes, sample->pid))
        return NULL;
    repair->told = true;
    return profile_add_remark(pipeline->profile,
                              "mapping records came faster than prof could read them, so some "
                              "samples have no names or callers; /proc gave those of later ones");
}

static struct error *see_task_record(struct pipeline *pipeline, struct repair *repair,
                                     const struct record *record)
{
    struct lookups *processes = &repair->processes, *threads = &repair->threads;
    struct process *process;
    switch (record->type) {
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            TRY(set_known(processes, record->pid, true));
        return set_known(threads, record->tid, true);
    case PERF_RECORD_FORK:
        if (record->pid != record->parent.pid)
            TRY(set_known(processes, record->pid, is_known(processes, record->parent.pid)));
        return set_known(threads, record->tid, is_known(threads, record->parent.tid));
    case PERF_RECORD_EXIT:
        TRY(tasks_process(&pipeline->tasks, record->pid, &process));
        TRY(forget(threads, record->tid));
        return process->living > 1 ? NULL : forget(processes, record->pid);
    default:
        return NULL;
    }
}

struct error *repair_see(struct pipeline *pipeline, struct repair *repair,
                         const struct record *record, bool *usable)
{
    *usable = record->type != RECORD_GAP;
    if (!*usable) {
        if (!pipeline->modules.replaying) /* a file can hold any type */
            open_gap(pipeline, repair, record->lost);
        return NULL;
    }
    /* Within a gap, what another CPU's ring tells may have been overtaken by what was lost. */
    bool in_gap = record->time <= repair->doubt_until;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        *usable = !in_gap;
        return NULL;
    }
    if (record->type == PERF_RECORD_SAMPLE)
        return see_sample(pipeline, repair, record);
    return in_gap ? NULL : see_task_record(pipeline, repair, record);
}
