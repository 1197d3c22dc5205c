/* Every CPU, whatever runs there while this program works. It needs root. */
#include "example.h"

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    prof_counter *counter;
    check(prof_open_cpus(&counter, events, NULL, 0));

    check(prof_start(counter));
    work(turns);
    check(prof_stop(counter));

    print_counter(counter);
    prof_close(counter);
    return 0;
}
