#include "record/rings/extra_fd_tables.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>

enum { SPARE = 8 }; /* the standard streams, and what a sanitizer may open */

struct fd_table {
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
    struct fd_table *table = argument;
    for (await(&table->asked); table->work; await(&table->asked)) {
        table->work(table->argument);
        sem_post(&table->done);
    }
    return NULL;
}

void fd_table_run(struct fd_table *table, void (*work)(void *argument), void *argument)
{
    if (!table->has_thread) {
        work(argument);
        return;
    }
    table->work = work;
    table->argument = argument;
    sem_post(&table->asked);
    await(&table->done);
}

static size_t descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

size_t fd_table_capacity(void)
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

struct error *fd_table_create(int kept_fd, struct fd_table **result)
{
    struct fd_table *table = calloc(1, sizeof(*table));
    TRY_ALLOC(table);
    table->room = fd_table_capacity();
    sem_init(&table->asked, 0, 0);
    sem_init(&table->done, 0, 0);
    struct parting parting = {kept_fd, pthread_create(&table->thread, NULL, keep, table)};
    table->has_thread = !parting.errnum;
    if (table->has_thread)
        fd_table_run(table, take_own_table, &parting);
    if (parting.errnum) {
        fd_table_destroy(table);
        return error_advise(error_errno(parting.errnum, "cannot make room for more descriptors"),
                            "Raise the hard limit (ulimit -Hn), or name fewer events.");
    }
    *result = table;
    return NULL;
}

void fd_table_destroy(struct fd_table *table)
{
    if (table && table->has_thread) {
        table->work = NULL;
        sem_post(&table->asked);
        pthread_join(table->thread, NULL);
    }
    free(table);
}

/* The rest stays free for the files that the target maps. */
static size_t room_in_own_table(void)
{
    AUTO_CLOSE int lowest_free = open("/", O_PATH | O_CLOEXEC);
    return lowest_free < 0 ? 0 : (descriptor_limit() - (size_t)lowest_free) / 4;
}

static struct error *add_shelf(fd_table_list *tables)
{
    TRY(vec_reserve(tables, tables->len + 1));
    struct fd_table *table = NULL;
    if (tables->len) {
        TRY(fd_table_create(-1, &table));
    } else {
        TRY_ALLOC(table = calloc(1, sizeof(*table)));
        table->room = room_in_own_table();
    }
    tables->at[tables->len++] = table;
    return NULL;
}

struct error *fd_tables_reserve(fd_table_list *tables, size_t count, struct fd_table **table)
{
    for (size_t i = 0;; i++) {
        if (i == tables->len && count > fd_table_capacity())
            return error_errno(EMFILE, "cannot open %zu counters", count);
        if (i == tables->len)
            TRY(add_shelf(tables));
        *table = tables->at[i];
        if ((*table)->room >= count) {
            (*table)->room -= count;
            return NULL;
        }
    }
}

void fd_table_give_back(struct fd_table *table, size_t count)
{
    table->room += count;
}

void fd_tables_deinit(fd_table_list *tables)
{
    vec_for_each (table, tables)
        fd_table_destroy(*table);
    vec_free(tables);
}
