#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

struct error *target_init(struct target *target)
{
    *target = (struct target){.signal_fd = -1};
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
    sigprocmask(SIG_BLOCK, &signals, &target->given_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &target->given_child_action);

    getrlimit(RLIMIT_NOFILE, &target->given_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){target->given_files.rlim_max, target->given_files.rlim_max});
    return NULL;
}

void target_deinit(struct target *target)
{
    close_fd(&target->signal_fd);
}

static _Noreturn void become(const struct target *target, char **command, int failure_fd)
{
    setrlimit(RLIMIT_NOFILE, &target->given_files);
    sigaction(SIGCHLD, &target->given_child_action, NULL);
    sigprocmask(SIG_SETMASK, &target->given_mask, NULL);
    execvp(command[0], command);
    int errnum = errno;
    _exit(write(failure_fd, &errnum, sizeof(errnum)) < 0 ? 125 : 127);
}

static struct error *exec_error(int errnum, const char *name)
{
    struct error *error = error_errno(errnum, "cannot run %s", name);
    if (errnum != ENOENT)
        error = error_advise(error, "Check that it is a program, and executable (chmod +x).");
    else if (access(name, F_OK) != 0)
        error = error_advise(error, "Check the spelling and your PATH, or give its full path.");
    else if (strchr(name, '/'))
        error = error_advise(error, "The file is there, but its interpreter or loader is not.");
    else
        error = error_advise(error, "To run the one in this folder, write ./%s", name);
    if (error->code != ERROR_NO_MEMORY)
        error->code = ERROR_EXEC;
    return error;
}

struct error *target_start(struct target *target, char **command)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot create a pipe");
    AUTO_CLOSE int failure = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        become(target, command, ends[1]);
    int errnum = errno;
    close(ends[1]);
    if (pid < 0)
        return error_errno(errnum, "cannot start a process");
    if (read(failure, &errnum, sizeof(errnum)) == sizeof(errnum)) {
        waitpid(pid, NULL, 0);
        return exec_error(errnum, command[0]);
    }
    target->pid = pid;
    return NULL;
}

void target_poll(struct target *target)
{
    if (target->pid && !target->ended)
        target->ended = waitpid(target->pid, &target->status, WNOHANG) == target->pid;
}
