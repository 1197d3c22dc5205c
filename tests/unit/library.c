/* libprof's calls on the live kernel. A breakpoint on `watched` gives every count one right value.
 */
#include "libprof/prof.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define assert_done(call) assert_ok((struct error *)(call))

static volatile long watched;

struct subject {
    char events[80]; /* the breakpoint is second, so that it is not the group's leader */
    prof_counter *counter;
};

static int set_up(void **state)
{
    struct subject *subject = *state = calloc(1, sizeof(*subject));
    snprintf(subject->events, sizeof(subject->events), "task-clock,mem:%p/8:w:u", (void *)&watched);
    return 0;
}

static int tear_down(void **state)
{
    prof_close(((struct subject *)*state)->counter);
    free(*state);
    return 0;
}

static void *store(void *count)
{
    for (long i = 0; i < (long)count; i++)
        watched = i;
    return NULL;
}

static void in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        abort();
    pthread_join(thread, NULL);
}

static void in_process(long stores)
{
    pid_t child = fork();
    if (child == 0)
        _exit(store((void *)stores) != NULL);
    waitpid(child, NULL, 0);
}

static void assert_refused(prof_error *error, prof_code code, const char *text)
{
    assert_int_equal(prof_error_code(error), code);
    assert_error((struct error *)error, text);
}

static prof_result *reading(prof_counter *counter)
{
    prof_result *result;
    assert_done(prof_result_new(&result, counter));
    assert_done(prof_read(counter, result));
    return result;
}

static prof_status read_stores(prof_counter *counter, size_t row, uint64_t *value)
{
    prof_result *result = reading(counter);
    prof_status status = prof_result_value(result, row, 1, value);
    prof_result_free(result);
    return status;
}

static uint64_t stores(prof_counter *counter, size_t row)
{
    uint64_t value;
    assert_int_equal(read_stores(counter, row, &value), PROF_EXACT);
    return value;
}

static void check_start_stop_reset(prof_counter *counter)
{
    store((void *)1);
    assert_int_equal(stores(counter, 0), 0);
    assert_done(prof_start(counter));
    store((void *)2);
    assert_done(prof_start(counter));
    assert_int_equal(stores(counter, 0), 2);
    assert_done(prof_stop(counter));
    store((void *)4);
    assert_done(prof_stop(counter));
    assert_done(prof_start(counter));
    store((void *)8);
    assert_int_equal(stores(counter, PROF_COMBINED), 10);
    assert_done(prof_reset(counter));
    store((void *)16);
    assert_done(prof_stop(counter));
    assert_int_equal(stores(counter, 0), 16);
    assert_done(prof_reset(counter));
    store((void *)32);
    assert_int_equal(stores(counter, 0), 0);
    assert_done(prof_start(counter));
    in_thread(store, (void *)100);
    in_process(200);
}

static void a_thread_counts_itself_alone(void **state)
{
    struct subject *subject = *state;
    assert_done(prof_open_thread(&subject->counter, subject->events));
    check_start_stop_reset(subject->counter);
    assert_int_equal(stores(subject->counter, 0), 0);
}

static void heirs_are_threads_and_processes(void **state)
{
    struct subject *subject = *state;
    assert_done(prof_open_inherited(&subject->counter, subject->events));
    check_start_stop_reset(subject->counter);
    assert_int_equal(stores(subject->counter, 0), 300);
    assert_done(prof_reset(subject->counter));
    /* A join returns while the kernel is still taking the thread's group apart. */
    for (unsigned i = 1; i <= repeats(300, 10000); i++) {
        in_thread(store, (void *)1);
        assert_int_equal(stores(subject->counter, 0), i);
    }
}

static void a_process_has_its_threads_but_not_its_children(void **state)
{
    struct subject *subject = *state;
    assert_done(prof_open_processes(&subject->counter, subject->events, &(pid_t){getpid()}, 1));
    check_start_stop_reset(subject->counter);
    assert_int_equal(stores(subject->counter, 0), 100);
}

struct crowd {
    atomic_bool go;
    atomic_int ready;
    bool churns;
};

/* Until the signal it waits or starts threads; then its last thread stores ten times. */
static void *crowd_member(void *argument)
{
    struct crowd *crowd = argument;
    crowd->ready++;
    for (int i = 0; !crowd->go; i++) {
        if (crowd->churns && i < 200)
            in_thread(store, NULL);
        else
            usleep(1000);
    }
    in_thread(store, (void *)10);
    return NULL;
}

static pid_t start_crowd(struct crowd *crowd, int threads)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_t members[8];
        for (int i = 0; i < threads; i++)
            pthread_create(&members[i], NULL, crowd_member, crowd);
        for (int i = 0; i < threads; i++)
            pthread_join(members[i], NULL);
        _exit(0);
    }
    while (crowd->ready < threads)
        usleep(100);
    return pid;
}

static void busy_processes_are_exact_or_say_so(void **state)
{
    struct subject *subject = *state;
    struct crowd *crowds =
        mmap(NULL, 2 * sizeof(*crowds), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (unsigned run = 0; run < repeats(3, 100); run++) {
        crowds[0] = (struct crowd){.churns = false};
        crowds[1] = (struct crowd){.churns = true};
        pid_t pids[] = {start_crowd(&crowds[0], 8), start_crowd(&crowds[1], 2)};
        prof_close(TAKE(subject->counter));
        assert_done(prof_open_processes(&subject->counter, subject->events, pids, 2));
        assert_done(prof_start(subject->counter));
        crowds[0].go = crowds[1].go = true;
        waitpid(pids[0], NULL, 0);
        waitpid(pids[1], NULL, 0);
        assert_int_equal(stores(subject->counter, 0), 80);
        uint64_t value;
        if (read_stores(subject->counter, 1, &value) == PROF_EXACT)
            assert_int_equal(value, 20);
        assert_in_range(value, 0, 20);
    }
    munmap(crowds, 2 * sizeof(*crowds));
}

static void *take_slot(void *counter)
{
    prof_error_free(prof_start_slot(counter, 1));
    return store((void *)7);
}

static void a_slot_passes_between_threads(void **state)
{
    struct subject *subject = *state;
    assert_done(prof_open_slots(&subject->counter, subject->events, 3));
    prof_counter *counter = subject->counter;
    in_thread(take_slot, counter);
    assert_refused(prof_start_slot(counter, 1), PROF_ERROR_USAGE, "is running for thread");
    assert_done(prof_stop(counter));
    assert_done(prof_start_slot(counter, 1));
    store((void *)5);
    assert_done(prof_stop_slot(counter, 1));
    assert_done(prof_start_slot(counter, 2));
    store((void *)100);
    assert_int_equal(stores(counter, 0), 0);
    assert_int_equal(stores(counter, 1), 12);
    assert_int_equal(stores(counter, PROF_COMBINED), 112);
    assert_done(prof_reset(counter));
    store((void *)1);
    assert_int_equal(stores(counter, PROF_COMBINED), 1);
    assert_refused(prof_start(counter), PROF_ERROR_USAGE, "prof_start_slot");
    assert_refused(prof_stop_slot(counter, 3), PROF_ERROR_USAGE, "slots 0 to 2");
}

static void only_a_true_interval_is_subtracted(void **state)
{
    struct subject *subject = *state;
    prof_counter *counter;
    assert_done(prof_open_thread(&counter, subject->events));
    assert_done(prof_open_thread(&subject->counter, "task-clock"));
    assert_done(prof_start(counter));
    store((void *)3);
    prof_result *early = reading(counter), *other = reading(subject->counter);
    store((void *)5);
    prof_result *late = reading(counter);
    assert_done(prof_reset(counter));
    store((void *)50);
    prof_result *after_reset = reading(counter);
    assert_refused(prof_result_subtract(late, early, late), PROF_ERROR_USAGE, "wrong order");
    assert_refused(prof_result_subtract(late, after_reset, early), PROF_ERROR_USAGE, "was reset");
    assert_refused(prof_result_subtract(other, late, early), PROF_ERROR_USAGE, "different");
    assert_refused(prof_read(counter, other), PROF_ERROR_USAGE, "another counter");
    prof_close(counter);

    uint64_t value;
    assert_done(prof_result_subtract(early, late, early));
    assert_int_equal(prof_result_value(early, 0, 1, &value), PROF_EXACT);
    assert_int_equal(value, 5);
    assert_int_equal(prof_result_row_id(early, 0), gettid());
    assert_int_equal(prof_result_find(early, prof_result_event_name(early, 1)), 1);
    assert_true(prof_result_user_only(early, 1) && !prof_result_user_only(early, 0));
    assert_int_equal(prof_result_value(early, 1, 0, &value), PROF_UNAVAILABLE);
    assert_int_equal(prof_result_value(early, 0, prof_result_find(early, "cycles"), &value),
                     PROF_UNAVAILABLE);
    assert_int_equal(prof_result_value(other, 0, 0, &value), PROF_UNAVAILABLE);
    AUTO_FCLOSE FILE *full = fopen("/dev/full", "w");
    assert_refused(prof_result_print(early, PROF_JSON, full), PROF_ERROR_FAILED, "cannot write");
    prof_result *results[] = {early, late, after_reset, other};
    for (size_t i = 0; i < ARRAY_SIZE(results); i++)
        prof_result_free(results[i]);
}

static void wrong_arguments_are_explained(void **state)
{
    prof_counter *counter = *state;
    assert_refused(prof_open_thread(&counter, "task-clok"), PROF_ERROR_USAGE, "task-clock");
    assert_null(counter);
    assert_refused(prof_open_thread(&counter, "page-faults/period=9/"), PROF_ERROR_USAGE,
                   "samples");
    assert_refused(prof_open_slots(&counter, NULL, 0), PROF_ERROR_USAGE, "from 1 to");
    assert_refused(prof_open_slots(&counter, NULL, SIZE_MAX), PROF_ERROR_USAGE, "from 1 to");
    assert_refused(prof_open_cpus(&counter, NULL, &(int){-1}, 1), PROF_ERROR_NOT_FOUND, "online");
    assert_refused(prof_open_processes(&counter, NULL, (pid_t[]){getpid(), getpid()}, 2),
                   PROF_ERROR_USAGE, "twice");
    assert_refused(prof_open_processes(&counter, NULL, (pid_t[]){getpid(), INT32_MAX}, 2),
                   PROF_ERROR_NOT_FOUND, "no running process");
    assert_refused(prof_open_processes(&counter, NULL, &(pid_t){0}, 1), PROF_ERROR_NOT_FOUND,
                   "no running process");
}

static void a_child_cannot_stop_its_parents_counter(void **state)
{
    prof_counter *counter;
    int status;
    assert_done(prof_open_thread(&counter, "page-faults"));
    assert_done(prof_start(counter));
    pid_t child = fork();
    if (child == 0)
        _exit(prof_error_code(prof_stop(counter)));
    waitpid(child, &status, 0);
    assert_int_equal(WEXITSTATUS(status), PROF_ERROR_USAGE);
    assert_done(prof_stop(counter));
    prof_close(counter);
}

#define LIVE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIVE_TEST(a_thread_counts_itself_alone),
        LIVE_TEST(heirs_are_threads_and_processes),
        LIVE_TEST(a_process_has_its_threads_but_not_its_children),
        LIVE_TEST(busy_processes_are_exact_or_say_so),
        LIVE_TEST(a_slot_passes_between_threads),
        LIVE_TEST(only_a_true_interval_is_subtracted),
        LIVE_TEST(a_child_cannot_stop_its_parents_counter),
        LIVE_TEST(wrong_arguments_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
