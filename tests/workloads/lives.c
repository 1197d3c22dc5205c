/* lives WAY [N]: threads and processes that start and end in awkward ways. As in stores.c, each
 * stores to `watched` a known number of times, and prints "TID COUNT". */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SMALL_STACK = 256 * 1024 };
volatile long watched;
static long amount;
static char *program;
static pthread_barrier_t barrier;
static volatile sig_atomic_t signals;

static void store_silently(long count)
{
    for (long i = 0; i < count; i++)
        watched = i;
}

static void *store(void *count)
{
    store_silently((long)count);
    dprintf(STDOUT_FILENO, "%d %ld\n", gettid(), (long)count);
    return NULL;
}

static pthread_t start(void *(*work)(void *), long argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, work, (void *)argument) != 0)
        exit(3);
    return thread;
}

static void await_input(void)
{
    char byte;
    if (read(STDIN_FILENO, &byte, 1) < 0)
        exit(3);
}

static void *store_and_meet(void *count)
{
    store(count);
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void *store_and_stay(void *count)
{
    store_and_meet(count);
    for (;;)
        pause();
}

static void gather(void *(*work)(void *))
{
    pthread_barrier_init(&barrier, NULL, (unsigned)amount + 1);
    for (long i = 0; i < amount; i++)
        start(work, i % 5 + 1);
    store_and_meet((void *)9);
}

/* N threads live at once, and are ended by the exit of the process. */
static void crowd(void)
{
    gather(store_and_stay);
}

/* The same in a process that outlives this one, until its input ends. */
static void leave_daemon(void)
{
    int ready[2];
    if (pipe(ready) != 0)
        exit(3);
    if (fork() == 0) {
        close(STDERR_FILENO);
        crowd();
        close(ready[1]);
        await_input();
        pthread_join(start(store, 0), NULL);
        exit(0);
    }
    close(ready[1]);
    store((void *)(4 + read(ready[0], ready, 1)));
}

static void *exec_self(void *unused)
{
    store_silently(20);
    dprintf(STDOUT_FILENO, "%d %d\n", gettid(), 20 + 30);
    execl(program, program, "execed", NULL);
    return unused;
}

static void execed(void)
{
    store_silently(30);
    pthread_join(start(store, 6), NULL);
}

static void exec_from_thread(void)
{
    crowd();
    pthread_join(start(exec_self, 0), NULL);
}

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    if (amount) {
        puts("ready");
        fflush(stdout);
        await_input();
    }
    pthread_join(start(store, 3), NULL);
    return store((void *)8);
}

/* With N, the survivor waits for input. */
static void main_exits_first(void)
{
    if (!amount)
        store((void *)5);
    start(outlive, (long)pthread_self());
    pthread_exit(NULL);
}

static void use_vfork(void)
{
    for (long i = 0; i < amount; i++) {
        pid_t child = vfork(); /* NOLINT: vfork is what is tested */
        if (child == 0) {
            execl(program, program, "execed", NULL);
            _exit(3);
        }
        waitpid(child, NULL, 0);
        dprintf(STDOUT_FILENO, "%d 30\n", child);
    }
    store((void *)2);
}

static void count_signal(int signal, siginfo_t *info, void *context)
{
    signals += info->si_value.sival_int;
}

static void take_signals(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO},
              NULL);
    for (long i = 0; i < amount; i++)
        sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 2});
    if (signals != 2 * amount)
        exit(3);
    store((void *)amount);
}

static void *relay(void *unused)
{
    pthread_detach(pthread_self());
    if (!__atomic_load_n(&signals, __ATOMIC_RELAXED)) {
        start(relay, 0);
        return unused;
    }
    return store_and_meet((void *)7);
}

/* N chains of threads, each thread starting the next, until input comes. Then the last ones store.
 */
static void relay_until_input(void)
{
    pthread_barrier_init(&barrier, NULL, (unsigned)amount + 1);
    for (long i = 0; i < amount; i++)
        start(relay, 0);
    dprintf(STDOUT_FILENO, "ready\n");
    await_input();
    __atomic_store_n(&signals, 1, __ATOMIC_RELAXED);
    store_and_meet((void *)9);
}

static void *serve(void *count)
{
    prctl(PR_SET_NAME, "server");
    for (;;) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        pthread_join(start(store, 3), NULL);
        store(count);
    }
}

/* For each byte of input, N lasting threads store, each after a new thread; then "ready" comes. */
static void serve_input(void)
{
    pthread_barrier_init(&barrier, NULL, (unsigned)amount + 1);
    for (long i = 0; i < amount; i++)
        start(serve, 10 + i);
    for (;;) {
        pthread_barrier_wait(&barrier);
        dprintf(STDOUT_FILENO, "ready\n");
        char byte;
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return;
        pthread_barrier_wait(&barrier);
    }
}

static int do_nothing(void *unused)
{
    return 0;
}

static void escape(void)
{
    static char stack[SMALL_STACK] __attribute__((aligned(16)));
    waitpid(clone(do_nothing, stack + sizeof(stack), CLONE_UNTRACED | SIGCHLD, NULL), NULL, 0);
}

static void tidy_and_suspend(int number)
{
    if (write(STDOUT_FILENO, "tidied\n", 7) < 0)
        _exit(1);
    signal(number, SIG_DFL);
    raise(number);
}

/* As an editor does. */
static void handle_suspension(void)
{
    signal(SIGTSTP, tidy_and_suspend);
    serve_input();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"crowd", crowd},          {"daemon", leave_daemon},      {"exec", exec_from_thread},
        {"execed", execed},        {"orphan", main_exits_first},  {"vfork", use_vfork},
        {"signals", take_signals}, {"relay", relay_until_input},  {"serve", serve_input},
        {"escape", escape},        {"editor", handle_suspension},
    };
    program = argv[0];
    amount = argc > 2 ? atol(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(ways[0]); i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
