#include "record/target/priority.h"

#include <sched.h>
#include <sys/resource.h>

/* 0 for an ordinary thread. */
static int real_time_priority(pid_t tid)
{
    struct sched_param parameters = {0};
    return sched_getparam(tid, &parameters) == 0 ? parameters.sched_priority : 0;
}

static int lowest_real_time_priority(const struct pipeline *pipeline)
{
    int lowest = 0;
    vec_for_each (id, pipeline_threads(pipeline)) {
        const struct thread_info *thread = pipeline_thread(pipeline, *id);
        const int priority = thread->end ? 0 : real_time_priority((pid_t)thread->tid);
        if (priority)
            lowest = lowest ? MIN(lowest, priority) : priority;
    }
    return lowest;
}

/* On Linux, these calls concern one thread. */
struct error *priority_raise(struct own_priority *own, const struct pipeline *pipeline,
                             struct warnings *warnings)
{
    enum { FAVOURED = -15 };
    if (!own->is_raised)
        *own = (struct own_priority){.is_raised = true,
                                     .policy = sched_getscheduler(0),
                                     .real_time = real_time_priority(0),
                                     .nice = getpriority(PRIO_PROCESS, 0)};
    /* Whoever ran prof under nice wants it in the background. */
    if (own->nice <= 0)
        setpriority(PRIO_PROCESS, 0, MIN(own->nice, FAVOURED));
    const struct sched_param peers = {.sched_priority = lowest_real_time_priority(pipeline)};
    if (peers.sched_priority <= real_time_priority(0) ||
        sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &peers) == 0)
        return NULL;
    return warnings_add(warnings, WARNING_OTHER,
                        "the target's real-time threads may have kept prof from a CPU; leave it "
                        "one with taskset, or run it as root");
}

void priority_restore(struct own_priority *own)
{
    if (!own->is_raised)
        return;
    sched_setscheduler(0, own->policy, &(struct sched_param){.sched_priority = own->real_time});
    setpriority(PRIO_PROCESS, 0, own->nice);
    own->is_raised = false;
}
