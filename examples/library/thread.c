/* The calling thread: one region as the difference of two readings, and then the whole. */
#include "example.h"

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    prof_counter *counter;
    prof_result *before, *region;
    check(prof_open_thread(&counter, events));
    check(prof_result_new(&before, counter));
    check(prof_result_new(&region, counter));

    check(prof_start(counter));
    work(2 * turns);
    check(prof_read(counter, before));
    work(turns);
    check(prof_read(counter, region));
    check(prof_stop(counter));

    check(prof_result_subtract(region, region, before));
    puts("The second loop");
    check(prof_result_print(region, PROF_TABLE, stdout));
    puts("\nBoth loops");
    print_counter(counter);

    prof_result_free(before);
    prof_result_free(region);
    prof_close(counter);
    return 0;
}
