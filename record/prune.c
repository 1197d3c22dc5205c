/* Forgetting the threads, processes and files that have gone, so that a session's memory does not
 * follow time. What is known of them has been written by then. */
#include "record/session_private.h"

#include <errno.h>
#include <sched.h>

/* Cheaper than /proc, and allowed for any thread. A zombie is still there. */
static bool has_vanished(const struct tasks *tasks, uint32_t thread)
{
    if (tasks->profile->threads.at[thread].end)
        return false;
    pid_t tid = (pid_t)tasks_present_tid(tasks, thread);
    return tid > 0 && sched_getscheduler(tid) < 0 && errno == ESRCH;
}

/* The rings are drained after the first look, so that a thread's last records still find it. */
struct error *tidy_end_vanished(struct session *session)
{
    struct tasks *tasks = &session->pipeline.tasks;
    AUTO_VEC id_vec vanished = {0};
    for (uint32_t thread = 0; thread < session->profile->threads.len; thread++) {
        if (has_vanished(tasks, thread))
            TRY(vec_push(&vanished, thread));
    }
    if (vanished.len)
        TRY(rings_drain(&session->rings));
    vec_for_each (thread, &vanished) {
        if (has_vanished(tasks, *thread))
            TRY(tasks_end(tasks, *thread, session_now(session)));
    }
    return NULL;
}

struct error *tidy_threads(struct session *session, bool ends_interval)
{
    struct profile *profile = session->profile;
    struct tasks *tasks = &session->pipeline.tasks;
    AUTO_VEC thread_set needed = {0};
    TRY(tasks_find_needed(tasks, &needed));
    TRY(counts_review(&session->counts, ends_interval, &needed));
    TRY(recording_flush(session));
    writer_forget_counts(session->writer);
    profile->counts.len = 0;
    if (!ends_interval && !memchr(needed.at, false, needed.len))
        return NULL;

    AUTO_VEC id_vec new_ids = {0};
    TRY(tasks_renumber(tasks, &needed, &new_ids));
    writer_renumber(session->writer, &new_ids);
    return counts_renumber(&session->counts, &new_ids);
}

struct error *tidy_session(struct session *session)
{
    if (!session->writer) /* the profile is then the only result */
        return NULL;
    TRY(tidy_end_vanished(session));
    session_total_losses(session);
    TRY(tidy_threads(session, false));
    vec_for_each (process, &session->pipeline.tasks.processes) {
        vec_for_each (mapping, &process->space)
            mapping->module->idle = false;
    }
    return modules_release_idle(&session->pipeline.modules, session->status->files);
}
