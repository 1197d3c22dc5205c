/* Processes that already run. Here they are two children, which wait until they are counted. */
#include "example.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 2 };

static pid_t start_process(long count)
{
    pid_t pid = fork();
    if (pid == 0) {
        raise(SIGSTOP);
        work(count);
        _exit(0);
    }
    if (pid < 0 || waitpid(pid, NULL, WUNTRACED) < 0)
        exit(EXIT_FAILURE);
    return pid;
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    pid_t pids[PROCESSES] = {start_process(turns), start_process(2 * turns)};

    prof_counter *counter;
    prof_error *error = prof_open_processes(&counter, events, pids, PROCESSES);
    if (!error)
        error = prof_start(counter);
    for (int i = 0; i < PROCESSES; i++) {
        kill(pids[i], SIGCONT);
        waitpid(pids[i], NULL, 0);
    }
    check(error);
    check(prof_stop(counter));

    print_counter(counter);
    prof_close(counter);
    return 0;
}
