#include "record/rings/extra_fd_tables.h"

#include "record/rings/errand_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

enum { SPARE = 8 }; /* the standard streams, and what a sanitizer may open */

struct fd_table {
    size_t room;
    struct errand_thread thread; /* none for a part of prof's own table */
};

void fd_table_run(struct fd_table *table, void (*work)(void *argument), void *argument)
{
    errand_thread_run(&table->thread, work, argument);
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

struct error *fd_table_check_room(void)
{
    int fds[SPARE], count = 0;
    while (count < SPARE && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    const bool is_full = count < SPARE && errno == EMFILE;
    while (count)
        close(fds[--count]);
    return is_full ? error_advise(error_errno(EMFILE, "the events leave no room to read the "
                                                      "target's programs and libraries"),
                                  "Raise the limit (ulimit -n), or name fewer events.")
                   : NULL;
}

void fd_table_grow_own(void)
{
    AUTO_CLOSE int any = open("/", O_PATH | O_CLOEXEC);
    int high = fcntl(any, F_DUPFD_CLOEXEC, (int)MIN(descriptor_limit(), 32 * KIB) - 1);
    if (high >= 0)
        close(high);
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
    struct parting parting = {.kept_fd = kept_fd, .errnum = errand_thread_start(&table->thread)};
    if (!parting.errnum)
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
    if (table)
        errand_thread_stop(&table->thread);
    free(table);
}

/* The rest stays free for the files that the target maps. */
static size_t room_in_own_table(void)
{
    AUTO_CLOSE int lowest_free = open("/", O_PATH | O_CLOEXEC);
    return lowest_free < 0 ? 0 : (descriptor_limit() - (size_t)lowest_free) / 4;
}

static struct error *add_table(fd_table_list *tables)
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
            TRY(add_table(tables));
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
