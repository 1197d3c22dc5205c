/* The first thread calls `hit` once. Another calls it 20 times, and then replaces the program. */
#include "known/known.h"

KEEP void hit(void)
{
    __asm__ volatile("");
}

static void *replaces(void *unused)
{
    for (int i = 0; i < 20; i++)
        hit();
    execl("/bin/true", "true", NULL);
    return unused;
}

int main(void)
{
    pthread_t thread;
    hit();
    return pthread_create(&thread, NULL, replaces, NULL) || pause();
}
