/* The `trace` engine: while the tracer holds a newborn thread, it gets a counter set of its own,
 * which is read at its exit or at the stop. That needs nothing of the kernel but ptrace. */
#include "record/sources/counts/engines.h"
#include "record/sources/counts/thread_counters.h"
#include "record/target/proc_records.h"
#include "record/target/ptrace_safety.h"

static struct error *catch_up(struct counts *counts)
{
    return rings_drain(counts->context->rings);
}

static const char *name_of(const struct counts *counts, const struct thread_counter *counter)
{
    return counts_thread(counts, counter->thread)->name;
}

static struct error *mark_uncounted(struct counts *counts, struct thread_counter *counter,
                                    const char *why)
{
    counter->status = COUNT_INCOMPLETE;
    counts->incomplete = true;
    return warnings_add(
        counts->context->warnings, WARNING_THREAD_UNCOUNTED,
        "a thread of %s could not be counted (%.*s); --counts off gives whole totals",
        name_of(counts, counter), (int)strcspn(why, "\n"), why);
}

/* A thread that cannot be counted, as after its process has made itself secret, still runs. */
static struct error *install(struct counts *counts, struct thread_counter *counter, bool family)
{
    struct error *failure = thread_counters_install(counts, counter, family, COUNT_FROM_NOW);
    if (!failure)
        return NULL;
    struct error *error = mark_uncounted(counts, counter, failure->message);
    error_destroy(failure);
    return error;
}

/* The kernel has written the thread's record by now, unless that was lost. */
static struct error *find_newborn(struct counts *counts, pid_t tid, uint32_t *thread)
{
    struct pipeline *pipeline = counts->context->pipeline;
    TRY(catch_up(counts));
    *thread = pipeline_find_thread(pipeline, (uint32_t)tid);
    if (*thread != NO_ID && !counts_has_row(counts, *thread))
        return NULL;
    struct task_id task = {procfs_status(tid).pid, tid};
    struct record birth = {.type = PERF_RECORD_FORK,
                           .pid = (uint32_t)task.pid,
                           .tid = (uint32_t)tid,
                           .time = clock_ns(CLOCK_MONOTONIC),
                           .parent.pid = (uint32_t)task.pid};
    TRY(pipeline_handle(pipeline, 0, &birth));
    *thread = pipeline_find_thread(pipeline, (uint32_t)tid);
    return proc_records_name(task, &(struct record_handler){pipeline_handle, pipeline});
}

static struct error *handle_birth(void *context, pid_t tid)
{
    struct counts *counts = context;
    if (thread_counters_find(counts, tid)) /* it was slow to stop when its process was frozen */
        return NULL;
    uint32_t thread;
    struct thread_counter *counter;
    TRY(find_newborn(counts, tid, &thread));
    TRY(thread_counters_add(counts, tid, thread, &counter));
    return install(counts, counter, false);
}

/* As the first process of a container, prof reaps orphans that it has never traced. */
static bool in_a_family(const struct counts *counts, uint32_t thread)
{
    const struct thread_counters *counters = counts->state;
    while (thread != NO_ID && !counts_has_row(counts, thread)) {
        vec_for_each (counter, &counters->all) {
            if ((*counter)->thread == thread)
                return (*counter)->family;
        }
        thread = counts_thread(counts, thread)->parent;
    }
    return false;
}

static struct error *handle_exit(void *context, pid_t tid)
{
    struct counts *counts = context;
    TRY(catch_up(counts));
    struct thread_counter *counter = thread_counters_find(counts, tid);
    if (!counter) {
        uint32_t thread = pipeline_find_thread(counts->context->pipeline, (uint32_t)tid);
        if (thread == NO_ID || counts_has_row(counts, thread) || in_a_family(counts, thread))
            return NULL;
        TRY(thread_counters_add(counts, tid, thread,
                                &counter)); /* it was killed before it could run */
    }
    return thread_counters_settle(counts, counter);
}

static struct error *step_aside(struct counts *counts, struct thread_counter *counter,
                                const char *reason)
{
    counts->rest_use = REST_ESTIMATED;
    TRY(install(counts, counter, true));

    return counts_warn_untraced(counts->context->warnings, name_of(counts, counter), reason);
}

static struct error *check_rights(struct counts *counts, struct thread_counter *counter)
{

    /* A privileged tracer takes no rights away; the kernel has then reported an exit. */
    if (counts_thread(counts, counter->thread)->end ||
        !exec_gains_rights(procfs_path(counter->tid, "exe").text))
        return NULL;
    return warnings_add(counts->context->warnings, WARNING_RIGHTS_WITHHELD,
                        "%s runs without its set-user-ID rights, because it is traced; "
                        "--counts off lets it have them",
                        name_of(counts, counter));
}

static struct error *handle_exec(void *context, pid_t pid, pid_t former, bool *leave)
{
    struct counts *counts = context;
    TRY(catch_up(counts));
    struct thread_counter *counter = thread_counters_find(counts, former);
    if (!counter)
        return NULL;
    if (former != pid) { /* the main thread has gone without a word, and this one has its tid */
        struct thread_counter *leader = thread_counters_find(counts, pid);
        if (leader)
            TRY(thread_counters_settle(counts, leader));
        TRY(thread_counters_renumber(counts, counter, pid));
    }
    TRY(check_rights(counts, counter));
    const char *reason;
    TRY(ptrace_obstacle(pid, &reason));
    *leave = reason != NULL;
    return reason ? step_aside(counts, counter, reason) : NULL;
}

static struct error *open_trace(struct counts *counts)
{
    return thread_counters_open(counts, false);
}

static struct error *start_trace(struct counts *counts)
{
    TRY(thread_counters_start(counts));
    counts->context->tracer->hooks =
        (struct tracer_hooks){handle_birth, handle_exit, handle_exec, counts};
    return NULL;
}

static struct error *finish_trace(struct counts *counts)
{
    counts->context->tracer->hooks = (struct tracer_hooks){0};
    return thread_counters_finish(counts);
}

static void close_trace(struct counts *counts)
{
    counts->context->tracer->hooks = (struct tracer_hooks){0};
    thread_counters_close(counts);
}

const struct counts_engine trace_engine = {
    .name = "trace",
    .traces = true,
    .open = open_trace,
    .start = start_trace,
    .enable = thread_counters_enable,
    .read = thread_counters_read,
    .review = thread_counters_review,
    .cut = thread_counters_cut,
    .forget = thread_counters_forget,
    .finish = finish_trace,
    .close = close_trace,
};
