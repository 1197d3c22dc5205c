#include "record/target/priority.h"

#include "base/procfs.h"
#include "record/rings/sched_attributes.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static bool has_real_time_thread(const struct pipeline *pipeline)
{
    vec_for_each (id, pipeline_threads(pipeline)) {
        const struct thread_info *thread = pipeline_thread(pipeline, *id);
        struct sched_param parameters;
        if (!thread->end && sched_getparam((pid_t)thread->tid, &parameters) == 0 &&
            parameters.sched_priority)
            return true;
    }
    return false;
}

/* A real-time priority would not do: behind an equal thread that never yields, prof would not run
 * at all. A deadline comes before every priority, and bounds what prof takes at once. The kernel
 * refuses it to a thread that is kept to some of the CPUs. */
static bool ask_for_deadline(void)
{
    const struct sched_attributes attributes = {.size = sizeof(attributes),
                                                .policy = SCHED_DEADLINE,
                                                .flags =
                                                    ATTRIBUTE_RESET_ON_FORK | ATTRIBUTE_RECLAIM,
                                                .slice = 2 * NS_PER_MS,
                                                .deadline = 10 * NS_PER_MS,
                                                .period = 10 * NS_PER_MS};
    return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

/* On Linux, these calls concern one thread. */
struct error *priority_raise(struct own_priority *own, const struct pipeline *pipeline,
                             struct warnings *warnings)
{
    enum { FAVOURED = -15 };
    const uint64_t starving = 100 * NS_PER_MS;
    own->given_nice = own->is_raised ? own->given_nice : getpriority(PRIO_PROCESS, 0);
    /* Whoever gave prof another policy, or ran it under nice, has chosen. */
    if (own->has_deadline || own->given_nice > 0 || sched_getscheduler(0) != SCHED_OTHER)
        return NULL;
    own->is_raised = true;
    setpriority(PRIO_PROCESS, 0, MIN(own->given_nice, FAVOURED));
    const uint64_t before = own->delay;
    own->delay = procfs_runs(gettid()).delay;
    if (own->delay < before + starving || !has_real_time_thread(pipeline))
        return NULL;
    own->has_deadline = ask_for_deadline();
    return own->has_deadline
               ? NULL
               : warnings_add(warnings, WARNING_OTHER,
                              "the target's real-time threads have kept prof from a "
                              "CPU; leave it one, by running the target under taskset");
}

void priority_restore(struct own_priority *own)
{
    if (own->has_deadline)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    if (own->is_raised)
        setpriority(PRIO_PROCESS, 0, own->given_nice);
    *own = (struct own_priority){0};
}
