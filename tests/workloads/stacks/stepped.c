/* Every kind of frame that a compiler makes, once each, between two SIGUSR2s for the stepper. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile int seed = 3;

APART static int leaf(int x)
{
    return x * seed;
}

APART static int many_registers(int x)
{
    int a = leaf(x), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
    return leaf(f) ^ a ^ b ^ c ^ d ^ e ^ f;
}

APART static int shrink_wrapped(int x)
{
    return x < seed ? x : many_registers(x) ^ x;
}

APART static int tail_call(int x)
{
    return shrink_wrapped(x + seed);
}

APART static int recursive(int x)
{
    int result = x ? recursive(x - 1) : leaf(x);
    USE(result);
    return result;
}

APART static void growing(int size)
{
    char *room = alloca(size);
    USE(room);
    USE(leaf(size));
}

APART static void realigned(int size)
{
    _Alignas(128) char aligned[256];
    char *room = alloca(size);
    USE(aligned);
    USE(room);
    USE(many_registers(size));
}

APART static void huge(void)
{
    char room[70000];
    USE(room);
    USE(leaf(1));
}

static int compare(const void *a, const void *b)
{
    return leaf(*(const int *)a) - leaf(*(const int *)b);
}

APART static void library(void)
{
    int numbers[] = {3, 1, 2};
    char text[32];
    qsort(numbers, 3, sizeof(int), compare);
    snprintf(text, sizeof(text), "%d", numbers[0]);
    USE(strlen(text));
    USE(time(NULL));
}

static void handler(int signal)
{
    USE(many_registers(signal));
}

int main(void)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    pid_t self = getpid();
    kill(self, SIGUSR2);
    USE(shrink_wrapped(0) + tail_call(5) + recursive(3));
    growing(seed * 100);
    realigned(seed * 10);
    huge();
    library();
    kill(self, SIGUSR1);
    kill(self, SIGALRM);
    kill(self, SIGUSR2);
    return 0;
}
