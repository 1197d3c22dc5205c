/* Threads that do nothing but allocate blocks too large for their own caches. With
 * MALLOC_ARENA_MAX=1 they share one lock. */
#include "known/known.h"

KEEP void *allocates(void *unused)
{
    for (long end = now() + 300000000; now() < end;) {
        void *volatile block = malloc(5000);
        free(block);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        if (pthread_create(&threads[i], NULL, allocates, NULL))
            return 1;
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
