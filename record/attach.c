#include "record/attach.h"

#include "events/cpus.h"
#include "record/cover.h"
#include "record/sources/counts/engines.h"
#include "record/target/descendants.h"
#include "record/target/proc_records.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#ifndef SYS_pidfd_open /* headers before Linux 5.3; x86-64 and arm64 share the number */
#define SYS_pidfd_open 434
#endif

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
    if (!task_is_forbidden(id))
        return NULL;
    return error_advise(error_errno(errno, "cannot attach to %s %d", kind, id),
                        "It is another user's, or has changed its rights. Run prof as root.");
}

/* By process, from `first` on and then round. Reports take the first process for the main one. */
static int compare_tasks(const void *left, const void *right, void *first)
{
    const struct task_id *a = left, *b = right;
    uint32_t origin = first ? (uint32_t) * (const int *)first : 0;
    return a->pid != b->pid ? COMPARE((uint32_t)a->pid - origin, (uint32_t)b->pid - origin)
                            : COMPARE(a->tid, b->tid);
}

static struct error *list_tasks(const struct record_options *options, const int_vec *pids,
                                task_list *tasks)
{
    vec_for_each (pid, pids)
        TRY(procfs_threads(*pid, tasks));
    vec_for_each (tid, &options->tids)
        TRY(vec_push(tasks, (struct task_id){.pid = procfs_status(*tid).pid, .tid = *tid}));
    vec_sort_with(tasks, compare_tasks, pids->at);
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
    vec_for_each (task, tasks) {
        if (task->pid && (task == tasks->at || task->pid != task[-1].pid))
            TRY(pipeline_set_parent(measurement->pipeline, (uint32_t)task->pid,
                                    (uint32_t)procfs_status(task->pid).parent));
        TRY(proc_records_name(*task, &handler));
    }
    return replay_mappings(measurement, tasks);
}

static struct error *choose_engine(const struct record_options *options,
                                   struct measurement *measurement, struct tracer *tracer,
                                   int_vec *pids, const struct counts_engine **engine)
{
    *engine = options->engine == ENGINE_OFF ? &totals_engine
              : options->tids.len           ? &family_engine
                                            : &trace_engine;
    if (*engine != &trace_engine)
        return NULL;
    if (options->engine != ENGINE_TRACE)
        return births_engine_if_fitting(&measurement->context, engine);
    for (size_t i = 0; i < pids->len; i++) {
        int refusal;
        TRY(tracer_freeze(tracer, pids->at[i], &refusal));
        if (refusal && (i < options->pids.len || procfs_process_lives(pids->at[i]))) {
            TRY(tracer_release(tracer));
            return counts_do_without_tracing(&measurement->context, pids->at[i], engine);
        }
        if (options->tree && i + 1 == pids->len) /* some may have forked before they froze */
            TRY(descendants_add(pids, &measurement->warnings));
    }
    return NULL;
}

/* For threads that start no others that count, or cannot because they are frozen. */
static struct error *open_on_each(struct measurement *measurement, task_list *tasks)
{
    size_t kept = 0;
    vec_for_each (task, tasks) {
        bool ended = false;
        TRY(rings_add_task(&measurement->rings, task->tid, RINGS_OF_TASKS, &ended));
        if (!ended)
            TRY(measurement_measure_task(measurement, task->tid, &ended));
        if (!ended)
            tasks->at[kept++] = *task;
    }
    tasks->len = kept;
    return NULL;
}

/* Replaces `tasks` with those that are measured. */
static struct error *open_on_tasks(const struct record_options *options,
                                   struct measurement *measurement, const struct tracer *tracer,
                                   int_vec *pids, task_list *tasks)
{
    if (options->tids.len)
        return open_on_each(measurement, tasks);
    tasks->len = 0;
    vec_for_each (tracee, &tracer->tracees.entries) { /* a process may have forked as it froze */
        pid_t tid = (pid_t)tracee->key;
        TRY(vec_push(tasks, (struct task_id){.pid = procfs_status(tid).pid, .tid = tid}));
    }
    if (measurement->counts.engine->traces)
        return open_on_each(measurement, tasks);
    tasks->len = 0;
    return cover_processes(measurement, pids, options->tree, tasks);
}

struct error *attach_to_tasks(const struct record_options *options, struct measurement *measurement,
                              struct tracer *tracer)
{
    vec_for_each (id, options->pids.len ? &options->pids : &options->tids)
        TRY(check_task(options, *id));

    AUTO_VEC int_vec pids = {0};
    vec_for_each (pid, &options->pids)
        TRY(vec_push(&pids, *pid));
    if (options->tree)
        TRY(descendants_add(&pids, &measurement->warnings));

    /* Opening the mapped files takes long, so it is done before any ring has to wait. */
    AUTO_VEC task_list tasks = {0};
    TRY(list_tasks(options, &pids, &tasks));
    TRY(replay_mappings(measurement, &tasks));

    measurement->watch.inherit = options->pids.len > 0;
    measurement->watch.tasks_to_come = tasks.len;
    const struct counts_engine *engine;
    TRY(choose_engine(options, measurement, tracer, &pids, &engine));
    TRY(measurement_open(measurement, engine));
    TRY(open_on_tasks(options, measurement, tracer, &pids, &tasks));
    if (!tasks.len)
        return error_new(ERROR_NOT_FOUND, "the target ended before it could be measured");
    vec_sort_with(&tasks, compare_tasks, pids.at);
    TRY(replay_tasks(measurement, &tasks));
    rings_skip_measured(&measurement->rings);
    measurement_mark_start(measurement);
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

/* One of the named processes or threads that has not ended, or 0. */
static pid_t find_living(const struct record_options *options)
{
    vec_for_each (pid, &options->pids) {
        if (procfs_process_lives(*pid))
            return *pid;
    }
    vec_for_each (tid, &options->tids) {
        if (procfs_thread_lives(*tid))
            return *tid;
    }
    return 0;
}

bool attach_has_ended(const struct record_options *options)
{
    return record_attaches(options) && !find_living(options);
}

int attach_open_living(const struct record_options *options)
{
    enum { OF_THREAD = O_EXCL }; /* PIDFD_THREAD, from Linux 6.9 */
    const pid_t id = find_living(options);
    return id ? (int)syscall(SYS_pidfd_open, id, options->pids.len ? 0 : OF_THREAD) : -1;
}
