// library_user EVENTS: libprof from C++, and from many threads at once. Each opens a counter of its
// own and works in a slot, while the main thread reads and resets. Prints the last reading as JSON.
#include <prof.h>

#include <cstdlib>
#include <thread>
#include <vector>

// A static libprof has functions of these names inside.
extern "C" {
int error_new, perf_open, events_parse, buffer_add, plan_create, json_string;
}

static void check(prof_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", prof_error_message(error));
        std::exit(1);
    }
}

static void work(prof_counter *shared, size_t slot, const char *events)
{
    prof_counter *own;
    check(prof_open_thread(&own, events));
    for (int i = 0; i < 100; i++) {
        prof_result *result;
        check(prof_start_slot(shared, slot));
        check(prof_result_new(&result, shared));
        check(prof_read(shared, result));
        prof_result_free(result);
        check(prof_stop_slot(shared, slot));
    }
    prof_close(own);
}

int main(int, char **argv)
{
    prof_counter *shared;
    prof_result *result;
    check(prof_open_slots(&shared, argv[1], 5));
    check(prof_result_new(&result, shared));
    std::vector<std::thread> threads;
    for (size_t slot = 0; slot < 4; slot++)
        threads.emplace_back(work, shared, slot, argv[1]);
    for (int i = 0; i < 100; i++) {
        check(prof_reset(shared));
        check(prof_read(shared, result));
    }
    for (std::thread &thread : threads)
        thread.join();
    work(shared, 0, argv[1]);
    check(prof_read(shared, result));
    prof_close(shared);
    check(prof_result_print(result, PROF_JSON, stdout));
    prof_result_free(result);
}
