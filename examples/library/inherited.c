/* The calling thread and all that it starts: here three processes, but threads count alike. */
#include "example.h"

#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    prof_counter *counter;
    check(prof_open_inherited(&counter, events));

    check(prof_start(counter));
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child < 0)
            return EXIT_FAILURE;
        if (child == 0) {
            work(turns);
            _exit(0);
        }
    }
    work(turns);
    while (wait(NULL) > 0)
        continue;
    check(prof_stop(counter));

    print_counter(counter);
    prof_close(counter);
    return 0;
}
