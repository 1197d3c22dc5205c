#include "cli/live/recorder.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/messages.h"
#include "cli/run_options.h"
#include "record/session.h"

/* An interval's number, with room for its descriptor. */
struct letter {
    struct iovec data;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void letter_init(struct letter *letter, uint64_t *number)
{
    *letter = (struct letter){.data = {number, sizeof(*number)},
                              .message = {.msg_iov = &letter->data,
                                          .msg_iovlen = 1,
                                          .msg_control = letter->control,
                                          .msg_controllen = sizeof(letter->control)}};
}

struct sender {
    int socket, flags;
    uint64_t sent;
};

/* It runs on the thread that names intervals, so the rings do not wait for it. */
static void send_interval(void *context, int fd)
{
    struct sender *sender = context;
    struct letter letter;
    letter_init(&letter, &sender->sent);
    struct cmsghdr *header = CMSG_FIRSTHDR(&letter.message);
    header->cmsg_len = CMSG_LEN(sizeof(fd));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &fd, sizeof(fd));
    sendmsg(sender->socket, &letter.message, sender->flags | MSG_NOSIGNAL);
    sender->sent++;
}

struct error *recorder_run(struct recorder *recorder, struct record_options *options,
                           struct warnings *warnings, int *exit_status)
{
    struct sender sender = {.socket = recorder->socket,
                            .flags = recorder->may_drop ? MSG_DONTWAIT : 0};
    options->output = "the recording in memory";
    options->taker = (struct interval_taker){.take = send_interval, .context = &sender};
    struct record_observer observer = {.warnings = warnings, .is_ready = stderr_has_room};
    CLEANUP(profile_deinit) struct profile profile;
    struct record_status status;
    TRY(profile_init(&profile));
    TRY(record_run(options, &observer, &profile, &status));
    *exit_status = run_exit_status(&status);
    return NULL;
}

static struct error *listen_for_news(struct recorder *recorder)
{
    static const int ending[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(ending); i++) {
        struct sigaction given;
        if (sigaction(ending[i], NULL, &given) == 0 &&
            (ending[i] != SIGHUP || given.sa_handler != SIG_IGN))
            sigaddset(&signals, ending[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* ignored, it would lose the exit status */
    struct epoll_event readable = {.events = EPOLLIN};
    if ((recorder->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        (recorder->ready = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(recorder->ready, EPOLL_CTL_ADD, recorder->signals, &readable) != 0 ||
        epoll_ctl(recorder->ready, EPOLL_CTL_ADD, recorder->socket, &readable) != 0)
        return error_errno(errno, "cannot wait for the recorder");
    return NULL;
}

struct error *recorder_fork(struct recorder *recorder, bool may_drop)
{
    recorder->may_drop = may_drop;
    int ends[2], smallest = 1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(errno, "cannot create a socket pair");
    /* The smallest buffer holds about six intervals. */
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &smallest, sizeof(smallest));
    pid_t first = getpid(), pid = fork();
    int errnum = errno;
    recorder->socket = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid < 0)
        return error_errno(errnum, "cannot start a process");
    recorder->pid = pid;
    if (pid)
        return listen_for_news(recorder);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != first)
        raise(SIGKILL);
    return NULL;
}

static void await_end(struct recorder *recorder)
{
    struct record_status status = {0};
    close_fd(&recorder->socket);
    while (waitpid(recorder->pid, &status.target_status, 0) < 0 && errno == EINTR)
        continue;
    recorder->pid = 0;
    recorder->status = run_exit_status(&status);
    recorder->killed_by = WIFSIGNALED(status.target_status) ? WTERMSIG(status.target_status) : 0;
}

void recorder_wait(const struct recorder *recorder)
{
    poll(&(struct pollfd){.fd = recorder->ready, .events = POLLIN}, 1, -1);
}

struct news recorder_next(struct recorder *recorder)
{
    struct news news = {.kind = NEWS_NONE, .fd = -1};
    struct signalfd_siginfo info;
    if (read(recorder->signals, &info, sizeof(info)) == sizeof(info)) {
        bool from_keyboard = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
        if (recorder->pid && !from_keyboard) /* which has told the whole process group */
            kill(recorder->pid, info.ssi_signo == SIGPIPE ? SIGTERM : (int)info.ssi_signo);
        news.kind = NEWS_SIGNAL;
        return news;
    }
    struct letter letter;
    letter_init(&letter, &news.number);
    ssize_t size = recvmsg(recorder->socket, &letter.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size == 0) {
        await_end(recorder);
        news.kind = NEWS_END;
    } else if (size > 0 && CMSG_FIRSTHDR(&letter.message)) {
        memcpy(&news.fd, CMSG_DATA(CMSG_FIRSTHDR(&letter.message)), sizeof(news.fd));
        news.kind = NEWS_INTERVAL;
    }
    return news;
}

void recorder_stop(const struct recorder *recorder)
{
    if (recorder->pid)
        kill(recorder->pid, SIGTERM);
}

void recorder_deinit(struct recorder *recorder)
{
    if (recorder->pid) {
        recorder_stop(recorder);
        await_end(recorder);
    }
    /* The recorder keeps its socket until it exits, after it has printed any error. */
    close_fd(&recorder->signals);
    close_fd(&recorder->ready);
}
