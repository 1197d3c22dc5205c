#include "record/rings/extra_fd_tables.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>

enum { SPARE = 8 }; /* the standard streams, and what a sanitizer may open */

struct shelf {
    size_t room;
    bool has_thread;
    pthread_t thread;
    sem_t asked, done;
    void (*work)(void *argument); /* NULL ends the thread */
    void *argument;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *keep(void *argument)
{
    struct shelf *shelf = argument;
    for (await(&shelf->asked); shelf->work; await(&shelf->asked)) {
        shelf->work(shelf->argument);
        sem_post(&shelf->done);
    }
    return NULL;
}

void shelf_run(struct shelf *shelf, void (*work)(void *argument), void *argument)
{
    if (!shelf->has_thread) {
        work(argument);
        return;
    }
    shelf->work = work;
    shelf->argument = argument;
    sem_post(&shelf->asked);
    await(&shelf->done);
}

static size_t descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

size_t shelf_capacity(void)
{
    size_t limit = descriptor_limit();
    return limit - MIN(limit, SPARE);
}

struct parting {
    int kept_fd, errnum;
};

/* Containers often forbid unshare(), and close_range() needs Linux 5.9. */
static void take_own_table(void *argument)
{
    struct parting *parting = argument;
    int end = MAX(parting->kept_fd, STDERR_FILENO) + 1;
    if (close_range((unsigned)end, ~0U, CLOSE_RANGE_UNSHARE) != 0) {
        if (unshare(CLONE_FILES) != 0) {
            parting->errnum = errno;
            return;
        }
        end = (int)descriptor_limit();
    }
    for (int fd = STDERR_FILENO + 1; fd < end; fd++) {
        if (fd != parting->kept_fd)
            close(fd);
    }
}

struct error *shelf_create(int kept_fd, struct shelf **result)
{
    struct shelf *shelf = calloc(1, sizeof(*shelf));
    TRY_ALLOC(shelf);
    shelf->room = shelf_capacity();
    sem_init(&shelf->asked, 0, 0);
    sem_init(&shelf->done, 0, 0);
    struct parting parting = {kept_fd, pthread_create(&shelf->thread, NULL, keep, shelf)};
    shelf->has_thread = !parting.errnum;
    if (shelf->has_thread)
        shelf_run(shelf, take_own_table, &parting);
    if (parting.errnum) {
        shelf_destroy(shelf);
        return error_advise(error_errno(parting.errnum, "cannot make room for more descriptors"),
                            "Raise the hard limit (ulimit -Hn), or name fewer events.");
    }
    *result = shelf;
    return NULL;
}

void shelf_destroy(struct shelf *shelf)
{
    if (shelf && shelf->has_thread) {
        shelf->work = NULL;
        sem_post(&shelf->asked);
        pthread_join(shelf->thread, NULL);
    }
    free(shelf);
}

/* The rest stays free for the files that the target maps. */
static size_t room_in_own_table(void)
{
    AUTO_CLOSE int lowest_free = open("/", O_PATH | O_CLOEXEC);
    return lowest_free < 0 ? 0 : (descriptor_limit() - (size_t)lowest_free) / 4;
}

static struct error *add_shelf(shelf_list *shelves)
{
    TRY(vec_reserve(shelves, shelves->len + 1));
    struct shelf *shelf = NULL;
    if (shelves->len) {
        TRY(shelf_create(-1, &shelf));
    } else {
        TRY_ALLOC(shelf = calloc(1, sizeof(*shelf)));
        shelf->room = room_in_own_table();
    }
    shelves->at[shelves->len++] = shelf;
    return NULL;
}

struct error *shelves_reserve(shelf_list *shelves, size_t count, struct shelf **shelf)
{
    for (size_t i = 0;; i++) {
        if (i == shelves->len && count > shelf_capacity())
            return error_errno(EMFILE, "cannot open %zu counters", count);
        if (i == shelves->len)
            TRY(add_shelf(shelves));
        *shelf = shelves->at[i];
        if ((*shelf)->room >= count) {
            (*shelf)->room -= count;
            return NULL;
        }
    }
}

void shelf_give_back(struct shelf *shelf, size_t count)
{
    shelf->room += count;
}

void shelves_deinit(shelf_list *shelves)
{
    vec_for_each (shelf, shelves)
        shelf_destroy(*shelf);
    vec_free(shelves);
}
