/* `input` is all system calls, which an ordinary user may not sample. Prints compute's true share.
 */
#include "known.h"

#include <fcntl.h>

static char buffer[1 << 20];

KEEP int input(int fd)
{
    return read(fd, buffer, sizeof(buffer)) > 0;
}
KEEP void compute(void)
{
    spin_us(500 + rand() % 1000);
}

int main(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    long computing = 0;
    while (thread_cpu() < 2000000000 && input(fd)) {
        long start = thread_cpu();
        compute();
        computing += thread_cpu() - start;
    }
    printf("%.1f\n", 100.0 * (double)computing / (double)thread_cpu());
    return 0;
}
