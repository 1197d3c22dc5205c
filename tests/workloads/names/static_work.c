/* Build this twice, once as a copy under another name with -DINNER, and link the two: a static
 * `work` then calls the other file's static `work`. */
#include <time.h>

#ifdef INNER
__attribute__((noipa)) static int work(void)
{
    while (clock() < CLOCKS_PER_SEC / 5) {
        for (volatile int i = 0; i < 200000; i++)
            continue;
    }
    return 0;
}

int (*const inner_work)(void) = work;
#else
extern int (*const inner_work)(void);

__attribute__((noipa)) static int work(void)
{
    return inner_work() + 1;
}

int main(void)
{
    return work() != 1;
}
#endif
