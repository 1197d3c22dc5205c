/* shapes SHAPE MILLISECONDS: spends that much CPU time under one shape of stack.
 * `children` and `births` take a third argument, the most that they start. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile sig_atomic_t done;
static char **arguments;

static void finish(int signal)
{
    done = signal;
}

static void start_clock(void)
{
    long us = atol(arguments[2]) * 1000;
    done = 0;
    signal(SIGPROF, finish);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {us / 1000000, us % 1000000}}, NULL);
}

APART static void spin(void)
{
    while (!done)
        continue;
}

APART static void b(void)
{
    spin();
}

APART static void a(void)
{
    b();
}

APART static void descend(int levels)
{
    char room[1024];
    USE(memset(room, levels, sizeof(room)));
    if (levels > 1)
        descend(levels - 1);
    else
        spin();
    USE(room);
}

APART static void narrow(int levels)
{
    if (levels > 1)
        narrow(levels - 1);
    else
        spin();
    USE(0);
}

APART static void untouched(void)
{
    char room[3 << 20];
    USE(room);
    b();
    USE(room);
}

APART static void realigned(int size)
{
    _Alignas(128) char aligned[256];
    USE(__builtin_alloca(size));
    USE(aligned);
    b();
    USE(aligned);
}

/* Some CPUs take no interrupt in a leaf that has no slow instruction. */
APART static int leaf(int x)
{
    return 1000003 / x + 1;
}

APART static int mid(int x)
{
    return leaf(x) ^ 5;
}

APART static void read_clock(void)
{
    struct timespec now;
    while (!done)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

APART static void timing(void)
{
    read_clock();
}

APART static void in_kernel(void)
{
    while (!done)
        USE(getppid());
}

#ifdef __x86_64__
#define JUMP "jmp"
#else
#define JUMP "b"
#endif
void stuck(void);
__asm__(".text\n.type decoy, %function\ndecoy: .cfi_startproc\nnop\nret\n.cfi_endproc\n"
        ".size decoy, . - decoy\n"
        ".type stuck, %function\nstuck: .cfi_startproc\n" JUMP " stuck\n.cfi_endproc\n"
        ".size stuck, . - stuck\n");

static void handler(int signal)
{
    spin();
    _exit(signal != SIGVTALRM);
}

static void arm_handler(int flags)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
}

static void *worker(void *work)
{
    if (work)
        a();
    return work;
}

APART static void run_thread(void *work)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, work);
    pthread_join(thread, NULL);
}

#ifdef __GLIBC__
APART static void coroutine(void)
{
    a();
    USE(0);
}

APART static void run_coroutine(void)
{
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
}
#endif

/* Nothing tells where a call through a pointer went, so this one must keep its frame. */
APART static void called_back(void)
{
    b();
    USE(0);
}

/* Generated code that keeps a frame pointer, and calls its argument. */
APART static void run_generated(void)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
#endif
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    __builtin___clear_cache(page, page + sizeof(code));
    ((void (*)(void (*)(void)))page)(called_back);
    USE(0);
}

/* Loads each library in turn, where the last one was. */
APART static void run_plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        start_clock();
        ((void (*)(void (*)(void)))dlsym(library, "enter"))(spin);
        dlclose(library);
    }
}

APART static void run_children(long most)
{
    while (!done && most--) {
        if (!fork())
            _exit(execl(arguments[0], arguments[0], "nothing", "0", NULL));
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
#define IS(name) (strcmp(argv[1], name) == 0)
    arguments = argv;
    if (argc < 3 || (IS("forked") && fork()))
        return wait(NULL) < 0;
    long most = argc > 3 ? atol(argv[3]) : LONG_MAX;
    start_clock();
    if (IS("chain") || IS("forked"))
        a();
    else if (IS("levels"))
        descend(atoi(argv[3]));
    else if (IS("narrow"))
        narrow(atoi(argv[3]));
    else if (IS("untouched"))
        untouched();
    else if (IS("realigned"))
        realigned(argc);
    else if (IS("vdso"))
        timing();
    else if (IS("kernel"))
        in_kernel();
    else if (IS("thread"))
        run_thread(argv);
    else if (IS("generated"))
        run_generated();
    else if (IS("plugins"))
        run_plugins(argv + 3);
    else if (IS("children"))
        run_children(most);
#ifdef __GLIBC__
    else if (IS("coroutine"))
        run_coroutine();
#endif
    if (IS("signal") || IS("altstack")) {
        arm_handler(IS("altstack") ? SA_ONSTACK : 0);
        stuck();
    }
    for (int calls = IS("calls"); calls && !done;)
        USE(mid(argc));
    for (int births = IS("births"); births && !done && most--;)
        run_thread(NULL);
    return 0;
}
