#include "record/target/target.h"

#include "base/file.h"
#include "record/target/load_pause.h"
#include "record/target/pause/protocol.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct error *target_init(struct target *target)
{
    *target = (struct target){.line = -1, .signal_fd = -1};
    static const int handled[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
        struct sigaction given;
        sigaction(handled[i], NULL, &given);
        /* Under nohup, a hang-up is no more for prof than for its target. */
        if (handled[i] != SIGHUP || given.sa_handler != SIG_IGN)
            sigaddset(&signals, handled[i]);
    }
    target->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (target->signal_fd < 0)
        return error_errno(errno, "cannot receive signals");
    /* A failed write must return an error, and not end prof. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    target->blocked = signals;
    sigprocmask(SIG_BLOCK, &signals, &target->given_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &target->given_child_action);

    getrlimit(RLIMIT_NOFILE, &target->given_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){target->given_files.rlim_max, target->given_files.rlim_max});
    return NULL;
}

static void restore(const struct target *target)
{
    setrlimit(RLIMIT_NOFILE, &target->given_files);
    sigaction(SIGCHLD, &target->given_child_action, NULL);
    sigprocmask(SIG_SETMASK, &target->given_mask, NULL);
}

int target_deinit(struct target *target)
{
    if (target->signal_fd < 0)
        return 0;
    close_fd(&target->signal_fd);
    close_fd(&target->line);
    int ending = 0;
    for (int signal; (signal = sigtimedwait(&target->blocked, NULL, &(struct timespec){0})) > 0;) {
        if (signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGHUP)
            ending = signal;
    }
    restore(target);
    return ending;
}

/* If prof goes without a word, the command must not run. */
static _Noreturn void become(const struct target *target, char **command, int line)
{
    char go;
    if (!target->is_loaded && read(line, &go, 1) != 1)
        _exit(125);
    restore(target);
    if (target->is_loaded)
        load_pause_exec(command, line);
    else
        execvp(command[0], command);
    int errnum = errno;
    _exit(send(line, &errnum, sizeof(errnum), MSG_NOSIGNAL) < 0 ? 125 : 127);
}

static bool has_windows_shebang(const char *path)
{
    char start[256] = "";
    file_peek(path, start, sizeof(start) - 1);
    return starts_with(start, "#!") && start[strcspn(start, "\r\n")] == '\r';
}

static struct error *exec_error(int errnum, const char *name)
{
    struct error *error = error_errno(errnum, "cannot run %s", name);
    if (errnum != ENOENT)
        error = error_advise(error, "Check that it is a program, and executable (chmod +x).");
    else if (access(name, F_OK) != 0)
        error = error_advise(error, "Check the spelling and your PATH, or give its full path.");
    else if (strchr(name, '/'))
        error = error_advise(
            error, has_windows_shebang(name)
                       ? "Its #! line ends in a carriage return: convert it with dos2unix."
                       : "The file is there, but its interpreter or loader is not.");
    else
        error = error_advise(error, "To run the one in this folder, write ./%s", name);
    if (error->code != ERROR_NO_MEMORY)
        error->code = ERROR_EXEC;
    return error;
}

struct error *target_fork(struct target *target, char **command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(errno, "cannot create a socket pair");
    target->line = ends[0];
    AUTO_CLOSE int far_end = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(errno, "cannot start a process");
    if (pid == 0) {
        close(target->line);
        become(target, command, far_end);
    }
    target->pid = pid;
    return NULL;
}

void target_release(struct target *target)
{
    target->released = true;
    send(target->line, "", 1, MSG_NOSIGNAL);
}

static void dispose(struct target *target)
{
    if (target_runs(target)) {
        kill(target->pid, SIGKILL);
        /* A traced process can be reaped only after its other threads, such as a sanitizer's. */
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
            if (pid == target->pid && !WIFSTOPPED(status))
                break;
        }
    }
    target->pid = 0;
}

struct error *target_load(struct target *target, char **command)
{
    target->is_loaded = true;
    TRY(target_fork(target, command));
    int word;
    bool answered = read(target->line, &word, sizeof(word)) == sizeof(word);
    if (answered && word == PAUSE_REACHED)
        return NULL;
    dispose(target);
    return answered ? exec_error(word, command[0])
                    : error_new(ERROR_FAILED,
                                "%s ended before its functions could be found\nIf it runs by "
                                "itself, start it and attach with -p.",
                                command[0]);
}

struct error *target_await_exec(struct target *target, const char *name, bool *started)
{
    enum { MOMENT_MS = 10 };
    *started = poll(&(struct pollfd){.fd = target->line, .events = POLLIN}, 1, MOMENT_MS) == 1;
    int errnum;
    if (!*started || read(target->line, &errnum, sizeof(errnum)) != sizeof(errnum))
        return NULL;
    dispose(target);
    return exec_error(errnum, name);
}

void target_abandon(struct target *target)
{
    if (!target->released)
        dispose(target);
}

void target_poll(struct target *target)
{
    int status;
    if (target_runs(target) && waitpid(target->pid, &status, WNOHANG) == target->pid)
        target_reaped(target, target->pid, status);
}

void target_reaped(struct target *target, pid_t pid, int status)
{
    if (pid == target->pid && !target->ended) {
        target->ended = true;
        target->status = status;
    }
}
