/* Threads and a function whose names would break a careless output. Each thread does equal work. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stddef.h>

static const char *const names[] = {"#a;b\nc", " <&\"'\033[31m", "</script>\xff", "pool 12"};

void odd(long turns) __asm__("\"odd<&>;</script>\033\xff' 1\"");

__attribute__((noipa)) void odd(long turns)
{
    while (turns--)
        __asm__ volatile("");
}

static void *work(void *name)
{
    void (*volatile call)(long) = odd;
    pthread_setname_np(pthread_self(), name);
    call(80000000);
    return NULL;
}

int main(void)
{
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, (void *)names[i]) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}
