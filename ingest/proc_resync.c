#include "ingest/proc_resync.h"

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
    *lookup = (struct lookup){.id = lookup->id, .known = known};
}

static void forget_all(struct lookups *lookups)
{
    vec_for_each (lookup, &lookups->all)
        reset(lookup, false);
    vec_free(&lookups->all);
    id_map_deinit(&lookups->at);
    *lookups = (struct lookups){0};
}

void resync_deinit(struct resync *resync)
{
    forget_all(&resync->processes);
    forget_all(&resync->threads);
}

static struct error *find(struct lookups *lookups, uint32_t id, struct lookup **lookup)
{
    return id_map_item(&lookups->at, &lookups->all, id, lookup, (struct lookup){.id = id});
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

void resync_open_gap(struct resync *resync, uint64_t gap_end)
{
    resync->gap_end = MAX(resync->gap_end, gap_end);
    forget_all(&resync->processes);
    forget_all(&resync->threads);
    vec_for_each (process, &resync->table->processes) {
        vec_free(&process->space);
        process->loading = false;
    }
}

/* Mappings that the kernel has told of since the gap are newer than /proc's, or the same. */
static struct error *apply_mappings(struct resync *resync, struct process *process,
                                    const struct lookup *lookup)
{
    AUTO_VEC address_space newer = {0};
    TRY(address_space_copy(&newer, &process->space));
    vec_for_each (record, &lookup->records) {
        uint64_t time = record->time + resync->time_offset;
        TRY(modules_map(resync->modules, &process->space, process->pid, &record->mapping, time));
        TRY(generated_see_mapping(resync->generated, &process->space, process->pid,
                                  &record->mapping, time));
    }
    vec_for_each (mapping, &newer)
        TRY(address_space_map(&process->space, mapping));
    return NULL;
}

static struct error *resync_process(struct resync *resync, const struct record *sample)
{
    struct lookup *lookup;
    TRY(find(&resync->processes, sample->pid, &lookup));
    /* Mappings go with the last known thread, but one whose birth was lost may live on. */
    struct process *process;
    TRY(threads_process(resync->table, sample->pid, &process));
    if (lookup->known && !process->space.len && lookup->due && sample->time > lookup->due + GRACE)
        reset(lookup, false);
    if (!lookup->known && !lookup->due) {
        TRY(resync->host->read_mappings((pid_t)sample->pid,
                                        &(struct record_handler){keep, lookup}));
        lookup->due = resync->host->now();
    } else if (!lookup->known && sample->time > lookup->due) {
        TRY(apply_mappings(resync, process, lookup));
        reset(lookup, true);
        lookup->due = sample->time;
    }
    return NULL;
}

static struct error *resync_thread(struct resync *resync, const struct record *sample)
{
    struct lookup *lookup;
    uint64_t time = sample->time + resync->time_offset;
    TRY(find(&resync->threads, sample->tid, &lookup));
    if (lookup->known)
        return NULL;
    if (!lookup->due) {
        struct task_id task = {.pid = (pid_t)sample->pid, .tid = (pid_t)sample->tid};
        TRY(resync->host->read_name(task, &(struct record_handler){keep, lookup}));
        lookup->due = resync->host->now();
    }
    const char *name = lookup->records.at[0].name;
    if (sample->time <= lookup->due || !*name) {
        uint32_t thread;
        TRY(threads_get(resync->table, sample->pid, sample->tid, time, &thread));
        threads_doubt_name(resync->table, thread);
        return NULL;
    }
    TRY(threads_rename(resync->table, sample->pid, sample->tid, name, time));
    reset(lookup, true);
    return NULL;
}

struct error *resync_see_sample(struct resync *resync, const struct record *sample, bool *mapped)
{
    uint32_t thread = threads_find(resync->table, sample->tid);
    uint64_t end = thread == NO_ID ? 0 : resync->table->all.at[thread].info.end;
    *mapped = true;
    if (end && sample->time + resync->time_offset < end + GRACE &&
        (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return NULL; /* the last steps of its exit need no mappings */
    /* The name is looked up first, so a sample late enough for the mappings has a name too. */
    TRY(resync_thread(resync, sample));
    TRY(resync_process(resync, sample));
    *mapped = is_known(&resync->processes, sample->pid);
    return NULL;
}

struct error *resync_see_task_record(struct resync *resync, const struct record *record,
                                     bool *usable)
{
    struct lookups *processes = &resync->processes, *threads = &resync->threads;
    struct process *process;
    /* Within a gap, what another CPU's ring tells may have been overtaken by what was lost. */
    bool in_gap = record->time <= resync->gap_end;
    *usable = !in_gap || (record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2);
    if (in_gap)
        return NULL;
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
        TRY(threads_process(resync->table, record->pid, &process));
        TRY(forget(threads, record->tid));
        return process->living > 1 ? NULL : forget(processes, record->pid);
    default:
        return NULL;
    }
}
