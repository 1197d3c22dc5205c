#include "record/target/tracer.h"

#include "base/procfs.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A tracee's state. */
enum {
    OWED_SIGNAL = 0xff, /* to deliver when it goes on */
    HELD = 1 << 8,      /* it has stopped, and waits for the tracer */
    SUSPENDED = 1 << 9, /* by job control */
    EXPECTED = 1 << 10, /* its parent has told of it, but it has not stopped at birth yet */
};

/* So that a storm of births cannot keep the recorder from its rings. */
enum { EVENTS_AT_ONCE = 64 };
#define QUIET (5 * NS_PER_MS)
#define GIVE_UP_ON_BLOCKED (200 * NS_PER_MS)
#define GIVE_UP (5 * NS_PER_S)

static bool request(int what, pid_t tid, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)what, (long)tid, 0L, data) == 0;
}

static pid_t event_message(pid_t tid)
{
    unsigned long message = 0;
    request(PTRACE_GETEVENTMSG, tid, (uintptr_t)&message);
    return (pid_t)message;
}

static bool can_wait_for(pid_t tid)
{
    siginfo_t info;
    return waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static uint32_t state_of(const struct tracer *tracer, pid_t tid)
{
    return id_map_get(&tracer->tracees, (uint64_t)tid);
}

bool tracer_has(const struct tracer *tracer, pid_t tid)
{
    return state_of(tracer, tid) != NO_ID;
}

/* Returns its new state. A request fails only if the thread was killed, and then its exit comes. */
static uint32_t resume(pid_t tid, uint32_t state)
{
    request(state & SUSPENDED ? PTRACE_LISTEN : PTRACE_CONT, tid, state & OWED_SIGNAL);
    return state & SUSPENDED;
}

static struct error *dismiss(struct tracer *tracer, pid_t tid, uint32_t state,
                             enum tracer_mode mode)
{
    if (mode == TRACER_RELEASES && request(PTRACE_DETACH, tid, state & OWED_SIGNAL)) {
        id_map_remove(&tracer->tracees, (uint64_t)tid);
        return NULL;
    }
    state = mode == TRACER_HOLDS ? state | HELD : resume(tid, state);
    return id_map_put(&tracer->tracees, (uint64_t)tid, state);
}

/* The child's own stop can come before its parent's, and so can its exit. */
static struct error *expect(struct tracer *tracer, pid_t child)
{
    if (child <= 0 || tracer_has(tracer, child) || !can_wait_for(child))
        return NULL;
    return id_map_put(&tracer->tracees, (uint64_t)child, EXPECTED);
}

static struct error *handle_exec(struct tracer *tracer, pid_t pid)
{
    const struct tracer_hooks *hooks = &tracer->hooks;
    pid_t former = event_message(pid);
    if (former <= 0)
        former = pid;
    id_map_remove(&tracer->tracees, (uint64_t)former);

    struct error *error = hooks->execed ? hooks->execed(hooks->context, pid, former) : NULL;
    return error_first(error, dismiss(tracer, pid, 0, tracer->mode));
}

/* The kernel does not let a fault kill the first process of a namespace while it is traced, so it
 * would fault again for ever. */
static bool is_fatal_fault_of_init(pid_t tid, int signal)
{
    siginfo_t info;
    if ((signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE) ||
        !request(PTRACE_GETSIGINFO, tid, (uintptr_t)&info) || info.si_code <= 0)
        return false;
    struct task_status status = procfs_status(tid);
    return status.inner_pid == 1 && !(status.caught >> (signal - 1) & 1);
}

/* Untraced, it repeats the fault and dies of it. */
static struct error *let_die(struct tracer *tracer, pid_t tid)
{
    TRY(dismiss(tracer, tid, 0, TRACER_RELEASES));
    return tracer->hooks.exited ? tracer->hooks.exited(tracer->hooks.context, tid) : NULL;
}

static struct error *handle_stop(struct tracer *tracer, pid_t tid, int event, int signal)
{
    if (event == PTRACE_EVENT_EXEC)
        return handle_exec(tracer, tid);
    if (!event && is_fatal_fault_of_init(tid, signal))
        return let_die(tracer, tid);
    struct error *error = NULL;
    uint32_t before = state_of(tracer, tid), state = 0;
    if ((before == NO_ID || (before & EXPECTED)) && tracer->hooks.born)
        error = tracer->hooks.born(tracer->hooks.context, tid);
    if (!event)
        state = (uint32_t)signal;
    else if (event == PTRACE_EVENT_STOP)
        state = signal == SIGTRAP ? 0 : SUSPENDED;
    else
        error = error_first(error, expect(tracer, event_message(tid)));
    return error_first(error, dismiss(tracer, tid, state, tracer->mode));
}

static struct error *handle_exit(struct tracer *tracer, pid_t tid, int status)
{
    id_map_remove(&tracer->tracees, (uint64_t)tid);
    target_reaped(tracer->target, tid, status);
    return tracer->hooks.exited ? tracer->hooks.exited(tracer->hooks.context, tid) : NULL;
}

struct error *tracer_serve(struct tracer *tracer)
{
    tracer->behind = true;
    for (int i = 0; i < EVENTS_AT_ONCE && tracer->behind; i++) {
        int status;
        pid_t tid = waitpid(-1, &status, WNOHANG | __WALL);
        if (tid <= 0)
            tracer->behind = false;
        else if (WIFSTOPPED(status))
            TRY(handle_stop(tracer, tid, status >> 16, WSTOPSIG(status)));
        else
            TRY(handle_exit(tracer, tid, status));
    }
    return NULL;
}

struct error *tracer_reap(struct tracer *tracer)
{
    if (!tracer_is_idle(tracer) || tracer->behind)
        return tracer_serve(tracer);
    target_poll(tracer->target);
    return NULL;
}

struct error *tracer_seize(struct tracer *tracer, pid_t tid, int *refusal)
{
    uintptr_t options =
        PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    *refusal = request(PTRACE_SEIZE, tid, options) ? 0 : errno;
    return *refusal ? NULL : id_map_put(&tracer->tracees, (uint64_t)tid, 0);
}

static bool all_held(const struct tracer *tracer)
{
    vec_for_each (tracee, &tracer->tracees.entries) {
        if (!(tracee->id & HELD))
            return false;
    }
    return true;
}

/* A main thread that has exited never stops; nor does a parent in vfork while its child is held. */
static bool any_can_stop(const struct tracer *tracer, uint64_t waited)
{
    vec_for_each (tracee, &tracer->tracees.entries) {
        if (tracee->id & HELD)
            continue;
        struct task_status status = procfs_status((pid_t)tracee->key);
        if (status.pid && status.state != 'Z' &&
            (status.state != 'D' || waited < GIVE_UP_ON_BLOCKED))
            return true;
    }
    return false;
}

static struct error *await_stops(struct tracer *tracer)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (uint64_t began = clock_ns(CLOCK_MONOTONIC);;) {
        TRY(tracer_serve(tracer));
        uint64_t waited = clock_ns(CLOCK_MONOTONIC) - began;
        if (tracer->behind)
            continue;
        if (all_held(tracer) || waited > GIVE_UP)
            return NULL;
        if (sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = QUIET}) < 0 &&
            !any_can_stop(tracer, waited))
            return NULL;
    }
}

/* A listing can miss a thread while others come and go, and one that was listed may have started
 * another and gone. Only the kernel's own number of threads shows that all are here. */
static struct error *seize_new_threads(struct tracer *tracer, pid_t pid, bool *found, int *refusal)
{
    AUTO_VEC task_list threads = {0};
    TRY(procfs_threads(pid, &threads));
    *found = false;
    long settled = 0;
    vec_for_each (thread, &threads) {
        if (tracer_has(tracer, thread->tid) || (thread->tid == pid && !procfs_thread_lives(pid))) {
            settled++;
            continue;
        }
        int errnum;
        TRY(tracer_seize(tracer, thread->tid, &errnum));
        if (!errnum) {
            request(PTRACE_INTERRUPT, thread->tid, 0);
        } else if (procfs_status(thread->tid).tracer == getpid()) { /* a tracee has just made it */
            TRY(expect(tracer, thread->tid));
        } else if (procfs_thread_lives(thread->tid)) {
            *refusal = errnum;
            return NULL;
        }
        *found |= tracer_has(tracer, thread->tid);
    }
    *found |= procfs_status(pid).threads > settled;
    return NULL;
}

struct error *tracer_freeze(struct tracer *tracer, pid_t pid, int *refusal)
{
    tracer->mode = TRACER_HOLDS;
    *refusal = 0;
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + 4 * GIVE_UP;
    for (bool found = true; found && !*refusal;) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline) {
            *refusal = EAGAIN;
            break;
        }
        TRY(seize_new_threads(tracer, pid, &found, refusal));
        if (found)
            TRY(await_stops(tracer));
    }
    return NULL;
}

void tracer_thaw(struct tracer *tracer)
{
    tracer->mode = TRACER_RESUMES;
    vec_for_each (tracee, &tracer->tracees.entries) {
        if (tracee->id & HELD)
            tracee->id = resume((pid_t)tracee->key, tracee->id);
    }
}

struct error *tracer_release(struct tracer *tracer)
{
    if (tracer_is_idle(tracer) || tracer->mode == TRACER_RELEASES)
        return NULL;
    tracer->mode = TRACER_RELEASES;
    for (size_t i = tracer->tracees.entries.len; i-- > 0;) {
        struct id_map_entry tracee = tracer->tracees.entries.at[i];
        if (tracee.id & HELD)
            TRY(dismiss(tracer, (pid_t)tracee.key, tracee.id, TRACER_RELEASES));
        else
            request(PTRACE_INTERRUPT, (pid_t)tracee.key, 0);
    }
    return await_stops(tracer);
}

bool tracer_is_suspended(const struct tracer *tracer, pid_t pid)
{
    vec_for_each (tracee, &tracer->tracees.entries) {
        if ((tracee->id & SUSPENDED) && procfs_status((pid_t)tracee->key).pid == pid)
            return true;
    }
    return false;
}

void tracer_deinit(struct tracer *tracer)
{
    id_map_deinit(&tracer->tracees);
}
