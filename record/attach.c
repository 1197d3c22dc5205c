#include "record/attach.h"

#include "events/cpus.h"
#include "record/sources/counts/engines.h"
#include "record/target/proc_records.h"
#include "record/target/ptrace_safety.h"

#include <errno.h>

enum { LISTING_TRIES = 8 };

static struct record_handler pipeline_of(struct measurement *measurement)
{
    return (struct record_handler){pipeline_handle, measurement->pipeline};
}

static struct error *check_task(const struct record_options *options, pid_t id)
{
    pid_t pid = procfs_status(id).pid;
    const char *kind = options->pids.len ? "process" : "thread";
    if (!(options->pids.len ? procfs_process_lives(id) : procfs_thread_lives(id)))
        return error_new(ERROR_NOT_FOUND, "there is no %s %d\nFind its number with ps -eT.", kind,
                         id);
    if (options->pids.len && pid != id)
        return error_new(ERROR_USAGE, "%d is a thread of process %d\nUse -t %d, or -p %d.", id, pid,
                         id, pid);
    if (pid == getpid())
        return error_new(ERROR_USAGE, "%s %d is prof itself", kind, id);
    struct perf_event_attr dummy = perf_dummy_attr();
    AUTO_CLOSE int fd = perf_open(&dummy, id, -1, -1);
    if (fd >= 0 || (errno != EACCES && errno != EPERM))
        return NULL;
    return error_advise(error_errno(errno, "cannot attach to %s %d", kind, id),
                        "It is another user's, or has changed its rights. Run prof as root.");
}

static int compare_tasks(const void *left, const void *right)
{
    const struct task_id *a = left, *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

/* They come out sorted. A frozen process may have forked, so the tracer has the whole list. */
static struct error *list_tasks(const struct record_options *options, const struct tracer *tracer,
                                task_list *tasks)
{
    tasks->len = 0;
    vec_for_each (tracee, &tracer->tracees.entries) {
        pid_t tid = (pid_t)tracee->key;
        TRY(vec_push(tasks, (struct task_id){procfs_status(tid).pid, tid}));
    }
    if (!tasks->len) {
        vec_for_each (pid, &options->pids)
            TRY(procfs_threads(*pid, tasks));
        vec_for_each (tid, &options->tids)
            TRY(vec_push(tasks, (struct task_id){procfs_status(*tid).pid, *tid}));
    }
    vec_sort(tasks, compare_tasks);
    return NULL;
}

static struct error *replay_mappings(struct measurement *measurement, const task_list *tasks)
{
    struct record_handler handler = pipeline_of(measurement);
    for (size_t i = 0; i < tasks->len && !measurement->context.options->off; i++) {
        pid_t pid = tasks->at[i].pid;
        if (pid && (i == 0 || pid != tasks->at[i - 1].pid))
            TRY(proc_records_mappings(pid, &handler));
    }
    return NULL;
}

static struct error *replay_tasks(struct measurement *measurement, const task_list *tasks)
{
    struct record_handler handler = pipeline_of(measurement);
    vec_for_each (task, tasks)
        TRY(proc_records_name(*task, &handler));
    return replay_mappings(measurement, tasks);
}

/* Stores why not all could be frozen, or NULL. */
static struct error *freeze(const struct record_options *options, struct tracer *tracer,
                            const char **obstacle)
{
    vec_for_each (pid, &options->pids) {
        TRY(ptrace_obstacle(*pid, obstacle));
        if (*obstacle)
            return NULL;
    }
    vec_for_each (pid, &options->pids) {
        int refusal;
        TRY(tracer_freeze(tracer, *pid, &refusal));
        if (refusal) {
            TRY(tracer_release(tracer));
            *obstacle = ptrace_explain_refusal(*pid);
            return NULL;
        }
    }
    return NULL;
}

static bool has_newcomer(const task_list *before, const task_list *after)
{
    vec_for_each (task, after) {
        if (!before->len || !bsearch(task, before->at, before->len, sizeof(*task), compare_tasks))
            return true;
    }
    return false;
}

/* A thread born while the events are being opened has inherited some, all or none of them. Unless
 * its process is frozen, the only cure is to start again. */
static struct error *open_on_tasks(const struct record_options *options,
                                   struct measurement *measurement, struct tracer *tracer,
                                   const struct counts_engine *engine, task_list *tasks)
{
    AUTO_VEC task_list after = {0};
    for (int tries = 1;; tries++) {
        TRY(list_tasks(options, tracer, tasks));
        measurement->watch.tasks.len = 0;
        vec_for_each (task, tasks)
            TRY(vec_push(&measurement->watch.tasks, task->tid));
        TRY(measurement_open(measurement, engine));
        if (engine == &trace_engine || !measurement->watch.inherit)
            return NULL;
        size_t threads = 0; /* a listing can miss one while others come and go */
        vec_for_each (pid, &options->pids)
            threads += (size_t)procfs_status(*pid).threads;
        TRY(list_tasks(options, tracer, &after));
        if (after.len >= threads && !has_newcomer(tasks, &after))
            return NULL;
        if (tries == LISTING_TRIES)
            break;
        measurement_close(measurement);
    }
    measurement->counts.counts.incomplete = true;
    return warnings_add(&measurement->warnings, WARNING_ATTACH_RACE,
                        "threads kept starting while prof attached, and "
                        "some of those may be missing");
}

struct error *attach_to_tasks(const struct record_options *options, struct measurement *measurement,
                              struct tracer *tracer)
{
    vec_for_each (id, options->pids.len ? &options->pids : &options->tids)
        TRY(check_task(options, *id));
    measurement->watch.inherit = options->pids.len > 0;

    /* Opening the mapped files takes long, so it is done before any thread or ring has to wait. */
    AUTO_VEC task_list tasks = {0};
    TRY(list_tasks(options, tracer, &tasks));
    TRY(replay_mappings(measurement, &tasks));

    const struct counts_engine *engine =
        options->engine == ENGINE_OFF ? &totals_engine : &family_engine;
    if (options->pids.len && options->engine != ENGINE_OFF) {
        const char *obstacle = NULL;
        TRY(freeze(options, tracer, &obstacle));
        if (obstacle)
            TRY(counts_warn_untraced(&measurement->warnings, "the process", obstacle));
        else
            engine = &trace_engine;
    }
    measurement_mark_start(measurement);
    TRY(open_on_tasks(options, measurement, tracer, engine, &tasks));
    TRY(replay_tasks(measurement, &tasks));

    if (engine == &trace_engine)
        tracer_thaw(tracer);
    return NULL;
}

static struct error *choose_cpus(const struct record_options *options, struct watch *watch)
{
    vec_for_each (cpu, options->cpus.len ? &options->cpus : &watch->cpus) {
        if (!cpus_contain(&watch->cpus, *cpu))
            return error_new(ERROR_USAGE, "CPU %d is not online\nlscpu lists those that are.",
                             *cpu);
        TRY(vec_push(&watch->chosen_cpus, *cpu));
    }
    struct perf_event_attr dummy = perf_dummy_attr();
    AUTO_CLOSE int fd = perf_open(&dummy, -1, watch->chosen_cpus.at[0], -1);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        return error_advise(error_errno(errno, "cannot watch whole CPUs"),
                            "Run as root, or: sudo sysctl kernel.perf_event_paranoid=0");
    return vec_push(&watch->tasks, -1);
}

struct error *attach_to_cpus(const struct record_options *options, struct measurement *measurement)
{
    struct watch *watch = &measurement->watch;
    bool paused = watch->paused;
    watch->paused = true; /* until every process is known */
    TRY(choose_cpus(options, watch));
    TRY(measurement_open(measurement, &cpu_engine));
    if (!options->sampling.off) {
        AUTO_VEC int_vec pids = {0};
        AUTO_VEC task_list tasks = {0};
        TRY(procfs_processes(&pids));
        TRY(vec_push(&tasks, (struct task_id){0, 0}));
        vec_for_each (pid, &pids)
            TRY(procfs_threads(*pid, &tasks));
        TRY(replay_tasks(measurement, &tasks));
    }
    measurement_mark_start(measurement);
    return paused ? NULL : measurement_enable(measurement, true);
}

bool attach_has_ended(const struct record_options *options)
{
    vec_for_each (pid, &options->pids) {
        if (procfs_process_lives(*pid))
            return false;
    }
    vec_for_each (tid, &options->tids) {
        if (procfs_thread_lives(*tid))
            return false;
    }
    return options->pids.len || options->tids.len;
}
