/* The main thread joins a thread in `early`, and then one in `late`. Each prints "ready", and works
 * until it gets a byte or the end of its input. With an argument, `early` works in the kernel. */
#include "known.h"

#include <fcntl.h>
#include <poll.h>

static int random_fd = -1;

KEEP void work_until_told(int fd)
{
    static char bytes[1 << 16];
    puts("ready");
    fflush(stdout);
    while (!poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0)) {
        if (fd < 0 || read(fd, bytes, sizeof(bytes)) < 0)
            spin_us(1000);
    }
    if (read(STDIN_FILENO, bytes, 1) < 0)
        exit(1);
}

KEEP void *early(void *unused)
{
    work_until_told(random_fd);
    return unused;
}

KEEP void *late(void *unused)
{
    work_until_told(-1);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        random_fd = open("/dev/urandom", O_RDONLY);
    pthread_t thread;
    pthread_create(&thread, NULL, early, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, late, NULL);
    pthread_join(thread, NULL);
}
