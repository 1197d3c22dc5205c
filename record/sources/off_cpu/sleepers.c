#include "record/sources/off_cpu/sleepers.h"

#include <sys/syscall.h>

#include "record/sources/off_cpu/polled_pipes.h"
#include "record/target/proc_records.h"

#define LONG_WAIT NS_PER_MS
#define LONGEST_PAUSE (8 * NS_PER_MS) /* between looks, while no thread switches */
#define LONGEST_LOOK (2 * NS_PER_MS)

enum { FUTEX_TIMEOUT_ARGUMENT = 3 };
enum { REST_FOR_WORK = 4 }; /* so that looking takes at most a fifth of a CPU */

struct unwinding {
    struct pipeline *pipeline;
    struct found_stack found;
};

static struct error *unwind(void *context, uint32_t event, const struct record *record)
{
    struct unwinding *unwinding = context;
    return pipeline_find_stack(unwinding->pipeline, record, SAMPLE_COPIED, &unwinding->found);
}

struct error *sleeper_stack(struct pipeline *pipeline, uint32_t pid, uint32_t tid, uint32_t *stack)
{
    struct unwinding unwinding = {.pipeline = pipeline, .found.stack = WAIT_UNSEEN};
    TRY(proc_records_stack((struct task_id){.pid = (pid_t)pid, .tid = (pid_t)tid},
                           &(struct record_handler){unwind, &unwinding}));
    *stack = unwinding.found.stack;
    if (*stack == WAIT_UNSEEN)
        return NULL;
    /* Could another thread alone have ended the wait? The names on the stack do not tell. */
    struct system_call call = procfs_system_call((pid_t)tid);
    if (call.number == SYS_futex && call.arguments[FUTEX_TIMEOUT_ARGUMENT])
        return pipeline_add_marker(pipeline, TIMEOUT_MARKER, stack);
    AUTO_BUFFER struct buffer function = {0};
    bool on_pipe = polls_only_pipes((pid_t)tid, &call) ||
                   strstr(procfs_read((pid_t)tid, "wchan", &function), "pipe_");
    return on_pipe ? pipeline_add_marker(pipeline, PIPE_MARKER, stack) : NULL;
}

static struct error *look_again_after(struct sleepers *sleepers, uint64_t pause)
{
    sleepers->due = source_now(sleepers->context) + pause;
    return look_timer_set(sleepers->timer, sleepers->context->rings, pause);
}

struct error *sleepers_start(struct sleepers *sleepers)
{
    sleepers->pause = LONG_WAIT;
    return look_again_after(sleepers, LONG_WAIT);
}

struct error *sleepers_look(struct sleepers *sleepers)
{
    struct switch_tracker *tracker = sleepers->tracker;
    uint64_t start = source_now(sleepers->context), now = start;
    if (start < sleepers->due)
        return NULL;
    bool busy = tracker->switches != sleepers->switches;
    size_t count = sleepers->context->rings->behind ? 0 : tracker->threads.len;
    for (size_t i = 0; i < count && now - start < LONGEST_LOOK; i++) {
        sleepers->next = (sleepers->next + 1) % count;
        struct thread_times *times = &tracker->threads.at[sleepers->next];
        if (times->state != STATE_BLOCKED || times->stack_read_at ||
            times->switched_at + LONG_WAIT > start)
            continue;
        TRY(sleeper_stack(tracker->pipeline, times->pid, times->tid, &times->stack));
        times->stack_read_at = now = source_now(sleepers->context);
        busy = true;
    }
    sleepers->switches = tracker->switches;
    sleepers->pause = busy ? LONG_WAIT : MIN(sleepers->pause * 2, LONGEST_PAUSE);
    uint64_t spent = MIN(source_now(sleepers->context) - start, LONGEST_LOOK);
    return look_again_after(sleepers, MAX(sleepers->pause, spent * REST_FOR_WORK));
}
