/* The `trace` engine, on request only: while the tracer holds a newborn thread, it gets a counter
 * set of its own, which is read at its exit or at the stop. The totals are the sum of the rows. */
#include "base/file.h"
#include "base/text.h"
#include "record/sources/counts/engines.h"
#include "record/sources/counts/thread_counters.h"
#include "record/target/proc_records.h"

struct trace_state {
    struct counter_plan plan;
    struct thread_counters own;
    bool before_exec;       /* the target is still a copy of prof */
    size_t escaped, strays; /* threads with no counter: those that have ended, and the others */
};

static struct thread_counters *own_of(const struct counts *counts)
{
    return &((struct trace_state *)counts->state)->own;
}

/* The kernel has written the thread's record by now, unless that was lost. */
static struct error *find_newborn(struct counts *counts, pid_t tid, uint32_t *thread)
{
    struct pipeline *pipeline = counts->context->pipeline;
    TRY(rings_drain(counts->context->rings));
    *thread = pipeline_find_thread(pipeline, (uint32_t)tid);
    if (*thread != NO_ID && !counts_has_row(counts, *thread))
        return NULL;
    struct task_id task = {.pid = procfs_status(tid).pid, .tid = tid};
    struct record birth = {.type = PERF_RECORD_FORK,
                           .pid = (uint32_t)task.pid,
                           .tid = (uint32_t)tid,
                           .time = clock_ns(CLOCK_MONOTONIC),
                           .parent.pid = (uint32_t)task.pid};
    TRY(pipeline_handle(pipeline, 0, &birth));
    *thread = pipeline_find_thread(pipeline, (uint32_t)tid);
    return proc_records_name(task, &(struct record_handler){pipeline_handle, pipeline});
}

/* A thread that cannot be counted, as after its process has made itself secret, still runs. */
static struct error *handle_birth(void *context, pid_t tid)
{
    struct counts *counts = context;
    struct trace_state *state = counts->state;
    /* One that has counters was slow to stop when its process was frozen. */
    if (state->before_exec || thread_counters_find(&state->own, tid))
        return NULL;
    uint32_t thread;
    TRY(find_newborn(counts, tid, &thread));
    struct counter_scope scope = {
        .tid = tid, .cpu = -1, .start = counts->enabled ? COUNT_FROM_NOW : COUNT_FROM_ENABLE};
    struct counter_set *set = NULL;
    struct error *failure = counter_set_create(&state->plan, scope, &set);
    if (failure) {
        counts->incomplete = true;
        warn_of(counts->context->warnings, WARNING_THREAD_UNCOUNTED,
                "a thread of %s could not be counted (%.*s); --counts auto gives whole totals",
                counts_thread(counts, thread)->name, (int)strcspn(failure->message, "\n"),
                failure->message);
        error_destroy(failure);
    }
    struct thread_counter *counter;
    TRY(thread_counters_add(&state->own, tid, thread, set, &counter));
    memset(counter->lacking, !set, counts->events.len);
    return NULL;
}

static struct error *settle(struct counts *counts, pid_t tid)
{
    uint32_t place = id_map_get(&own_of(counts)->place_of_tid, (uint64_t)tid);
    return place == NO_ID ? NULL : thread_counters_settle(own_of(counts), place);
}

static struct error *handle_exit(void *context, pid_t tid)
{
    struct counts *counts = context;
    TRY(rings_drain(counts->context->rings));
    struct thread_counter *counter = thread_counters_find(own_of(counts), tid);
    uint32_t thread = pipeline_find_thread(counts->context->pipeline, (uint32_t)tid);
    if (!counter && thread != NO_ID && !counts_has_row(counts, thread)) /* killed before it ran */
        TRY(thread_counters_add(own_of(counts), tid, thread, NULL, &counter));
    return settle(counts, tid);
}

/* After an exec by another thread, the main one has gone without a word, and that has its tid. */
static struct error *handle_exec(void *context, pid_t pid, pid_t former)
{
    struct counts *counts = context;
    ((struct trace_state *)counts->state)->before_exec = false;
    TRY(rings_drain(counts->context->rings));
    struct thread_counter *counter = thread_counters_find(own_of(counts), former);
    if (!counter || former == pid)
        return NULL;
    TRY(settle(counts, pid));
    return thread_counters_renumber(own_of(counts), counter, pid);
}

static struct error *open_trace(struct counts *counts)
{
    struct trace_state *state = counts->state = calloc(1, sizeof(*state));
    TRY_ALLOC(state);
    state->own = (struct thread_counters){.counts = counts, .plan = &state->plan};
    state->before_exec = counts->context->watch->start_at_exec;
    return counter_plan_init(&state->plan, counts->context->events);
}

static struct error *attach(struct counts *counts, pid_t tid)
{
    return thread_counters_attach(own_of(counts), tid);
}

static struct error *detach(struct counts *counts, pid_t tid)
{
    return thread_counters_detach(own_of(counts), tid);
}

static struct error *start(struct counts *counts)
{
    counts->context->tracer->hooks = (struct tracer_hooks){
        .born = handle_birth, .exited = handle_exit, .execed = handle_exec, .context = counts};
    TRY(thread_counters_start(own_of(counts)));
    tracer_thaw(counts->context->tracer);
    return NULL;
}

static void enable(struct counts *counts, bool enable)
{
    thread_counters_enable(own_of(counts), enable);
}

static struct error *read_own(struct counts *counts)
{
    return thread_counters_read(own_of(counts));
}

/* Finds the threads that have neither a counter nor a row. The kernel tells of a birth before the
 * tracer has dealt with it. `needed` is NULL once the tracer has let go. */
static struct error *review(struct counts *counts, thread_set *needed)
{
    struct trace_state *state = counts->state;
    const id_vec *threads = pipeline_threads(counts->context->pipeline);
    AUTO_VEC thread_set counted = {0};
    size_t ids = 1;
    vec_for_each (id, threads)
        ids = MAX(ids, *id + (size_t)1);
    TRY(vec_extend(&counted, ids, 0));
    vec_for_each (counter, &state->own.all)
        counted.at[(*counter)->thread] = true;
    state->strays = 0;
    vec_for_each (id, threads) {
        const struct thread_info *thread = counts_thread(counts, *id);
        bool lacks = !counted.at[*id] && !counts_has_row(counts, *id) && thread->parent != NO_ID;
        if (needed &&
            (counted.at[*id] || (lacks && procfs_status((pid_t)thread->tid).tracer == getpid())))
            needed->at[*id] = true;
        else if (lacks)
            ++*(thread->end ? &state->escaped : &state->strays);
    }
    return NULL;
}

static struct error *cut(struct counts *counts)
{
    struct trace_state *state = counts->state;
    vec_for_each (counter, &state->own.all)
        TRY(thread_counter_report(&state->own, *counter));
    size_t escaped = state->escaped + state->strays;
    state->escaped = 0;
    if (!escaped)
        return NULL;
    counts->incomplete = true;
    return warnings_add(counts->context->warnings, WARNING_COUNTS_INCOMPLETE,
                        "threads that cannot be traced, such as io_uring's workers, were "
                        "not counted (%s of them); --counts auto gives whole totals",
                        text_count(escaped).text);
}

static struct error *finish(struct counts *counts)
{
    counts->context->tracer->hooks = (struct tracer_hooks){0};
    TRY(review(counts, NULL));
    TRY(read_own(counts));
    return cut(counts);
}

static void close_trace(struct counts *counts)
{
    AUTO_FREE struct trace_state *state = counts->state;
    counts->context->tracer->hooks = (struct tracer_hooks){0};
    if (!state)
        return;
    thread_counters_deinit(&state->own);
    counter_plan_deinit(&state->plan);
}

const struct counts_engine trace_engine = {
    .name = "trace",
    .traces = true,
    .open = open_trace,
    .attach = attach,
    .detach = detach,
    .start = start,
    .enable = enable,
    .read = read_own,
    .review = review,
    .cut = cut,
    .finish = finish,
    .close = close_trace,
};

struct error *counts_do_without_tracing(const struct source_context *context, pid_t pid,
                                        const struct counts_engine **engine)
{
    bool yama = geteuid() != 0 && file_read_long("/proc/sys/kernel/yama/ptrace_scope", 0) > 0;
    TRY(warnings_add(
        context->warnings, WARNING_UNTRACED,
        "the target %s, so it is not traced: totals are exact, but the rows of threads that it "
        "starts may be lower bounds",
        procfs_status(pid).tracer ? "has a tracer already"
        : yama                    ? "is out of reach for ptrace (kernel.yama.ptrace_scope)"
               : "is out of reach for ptrace (a seccomp filter or a security module forbids it)"));
    return births_engine_if_fitting(context, engine);
}
