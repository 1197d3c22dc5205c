#include "record/ending.h"

#include "base/procfs.h"
#include "base/text.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

uint64_t childrens_cpu_time(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
    return (uint64_t)usage.ru_utime.tv_sec * NS_PER_S +
           (uint64_t)usage.ru_utime.tv_usec * NS_PER_US;
}

/* A shell would have said so, but it sees only prof's exit status. */
static struct error *warn_of_death(const struct loop_parts *run)
{
    const struct target *target = run->tracer->target;
    int signal = target->ended && WIFSIGNALED(target->status) ? WTERMSIG(target->status) : 0;
    if (!signal || signal == SIGINT || signal == SIGPIPE || signal == run->status->interrupted)
        return NULL;
    const char *name = sigabbrev_np(signal);
    return warnings_add(&run->measurement->warnings, WARNING_RUN_CUT_SHORT,
                        "%s was killed by %s%s (%s)", run->options->command[0],
                        name ? "SIG" : "a signal", name ? name : "", strsignal(signal));
}

/* Whoever reads the file later has not seen prof's exit status. */
static struct error *warn_of_failure(const struct loop_parts *run)
{
    const struct target *target = run->tracer->target;
    if (!run->options->output || !target->ended || !WIFEXITED(target->status) ||
        !WEXITSTATUS(target->status) || run->status->interrupted)
        return NULL;
    return warnings_add(&run->measurement->warnings, WARNING_COMMAND_FAILED,
                        "%s exited with status %d", run->options->command[0],
                        WEXITSTATUS(target->status));
}

struct error *ending_warn_of_command(const struct loop_parts *run)
{
    TRY(warn_of_death(run));
    TRY(warn_of_failure(run));
    if (!run->status->interrupted || !target_runs(run->tracer->target))
        return NULL;
    return warnings_add(&run->measurement->warnings, WARNING_RUN_CUT_SHORT,
                        "measuring ended at a signal, and %s ran on", run->options->command[0]);
}

static bool is_alive(uint32_t tid)
{
    const char state = procfs_status((pid_t)tid).state;
    return state && state != 'Z' && state != 'X';
}

/* A daemon's work is only just beginning when the command ends. A helper soon follows it. */
static struct error *warn_of_survivors(const struct loop_parts *run)
{
    enum { LOOK_US = 5000, MOST_LOOKS = 20 };
    const struct pipeline *pipeline = run->measurement->pipeline;
    int looks = 0;
    vec_for_each (id, pipeline_threads(pipeline)) {
        const struct thread_info *thread = pipeline_thread(pipeline, *id);
        if (thread->end || !thread->tid)
            continue;
        while (is_alive(thread->tid) && looks++ < MOST_LOOKS)
            usleep(LOOK_US);
        if (is_alive(thread->tid))
            return warnings_add(&run->measurement->warnings, WARNING_OUTLIVED,
                                "%s (%u) ran on, unmeasured, when %s had ended; keep it in the "
                                "foreground, or attach with -p",
                                thread->name, thread->pid, run->options->command[0]);
    }
    return NULL;
}

/* The kernel ends a process's events before it frees its memory, which can take as long as the
 * fork did. Only its own account has that time, and only in all. Switches and the exits of threads
 * usually hide about a tenth. */
static struct error *warn_of_exits(const struct loop_parts *run, uint64_t charged)
{
    const uint64_t counted = run->measurement->counts.counts.clock_total;
    if (!counted || run->options->rotate || run->measurement->paused ||
        charged < counted + MAX(counted / 4, 100 * NS_PER_MS))
        return NULL;
    return warnings_add(&run->measurement->warnings, WARNING_UNCOUNTED_TIME,
                        "%s used %s of CPU time, of which counts and shares lack %s: no event sees "
                        "part of each switch, or an exit as it frees its memory",
                        run->options->command[0], text_duration(charged).text,
                        text_duration(charged - counted).text);
}

struct error *ending_warn_of_uncounted(const struct loop_parts *run, uint64_t earlier_children)
{
    if (!run->tracer->target->ended || run->status->expired || run->status->interrupted ||
        record_watches_cpus(run->options) || record_attaches(run->options))
        return NULL;
    TRY(warn_of_survivors(run));
    return warn_of_exits(run, childrens_cpu_time() - earlier_children);
}
