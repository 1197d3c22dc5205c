#include "record/sources/command_lines.h"

#include <fcntl.h>

#include "base/procfs.h"

#define LONGEST_COMMAND (64 * KIB)
#define RETITLED_WITHIN (100 * NS_PER_MS)

enum { MOST_TRIES = 16 }; /* a kernel thread never has arguments */

struct unread {
    uint32_t pid;
    unsigned tries;
};

struct forked {
    uint32_t pid;
    uint64_t time;
};

struct command_lines {
    const struct source_context *context;
    VEC(struct unread) unread;
    VEC(struct forked) forked; /* lately, and without an exec so far */
    bool all_unread;           /* a file has begun */
    char text[LONGEST_COMMAND + 1];
};

/* An exec is told before the kernel has set its arguments up, and until then there are none. */
static struct error *try_to_read(struct command_lines *lines, uint32_t pid, bool *done)
{
    struct pipeline *pipeline = lines->context->pipeline;
    uint32_t thread = pipeline_find_thread(pipeline, pid);
    *done = true;
    if (thread == NO_ID || pipeline_thread(pipeline, thread)->end)
        return NULL;
    AUTO_CLOSE int fd = open(procfs_path((pid_t)pid, "cmdline").text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, lines->text, LONGEST_COMMAND);
    while (size > 0 && !lines->text[size - 1])
        size--;
    *done = size != 0;
    if (size <= 0)
        return NULL;
    for (ssize_t at = 0; at < size; at++)
        lines->text[at] = (char)(lines->text[at] ? lines->text[at] : ' ');
    lines->text[size] = '\0';
    return pipeline_set_command(pipeline, pid, lines->text);
}

static struct error *list_processes(struct command_lines *lines)
{
    struct pipeline *pipeline = lines->context->pipeline;
    lines->all_unread = false;
    lines->unread.len = 0;
    vec_for_each (id, pipeline_threads(pipeline)) {
        const struct thread_info *thread = pipeline_thread(pipeline, *id);
        if (thread->pid && thread->tid == thread->pid && !thread->end)
            TRY(vec_push(&lines->unread, (struct unread){.pid = thread->pid}));
    }
    return NULL;
}

/* A server's worker, or a browser's, soon writes a title of its own over what it has inherited. */
static struct error *read_titles(struct command_lines *lines)
{
    const uint64_t now = clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;
    vec_for_each (child, &lines->forked) {
        bool done;
        if (child->time + RETITLED_WITHIN > now)
            lines->forked.at[kept++] = *child;
        else
            TRY(try_to_read(lines, child->pid, &done));
    }
    lines->forked.len = kept;
    return NULL;
}

static struct error *read_unread(void *self)
{
    struct command_lines *lines = self;
    if (lines->all_unread)
        TRY(list_processes(lines));
    for (size_t at = lines->unread.len; at-- > 0;) {
        bool done;
        TRY(try_to_read(lines, lines->unread.at[at].pid, &done));
        if (done || ++lines->unread.at[at].tries >= MOST_TRIES)
            lines->unread.at[at] = lines->unread.at[--lines->unread.len];
    }
    return read_titles(lines);
}

static void forget_fork(struct command_lines *lines, uint32_t pid)
{
    enum { MOST_SEEN = 64 }; /* an exec follows its fork closely */
    for (size_t back = 1; back <= MIN(lines->forked.len, MOST_SEEN); back++) {
        if (lines->forked.at[lines->forked.len - back].pid == pid) {
            lines->forked.at[lines->forked.len - back] = *vec_last(&lines->forked);
            lines->forked.len--;
            return;
        }
    }
}

/* The name stands in for the command of a process that ends before it can be read. A child
 * inherits its parent's, and so is unread if that is. */
static struct error *see_record(void *self, const struct record *record)
{
    struct command_lines *lines = self;
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        TRY(pipeline_set_command(lines->context->pipeline, record->pid, record->name));
        forget_fork(lines, record->pid);
        bool done;
        TRY(try_to_read(lines, record->pid, &done));
        return done ? NULL : vec_push(&lines->unread, (struct unread){.pid = record->pid});
    }
    if (record->type != PERF_RECORD_FORK || record->pid == record->parent.pid)
        return NULL;
    TRY(vec_push(&lines->forked, (struct forked){record->pid, record->time}));
    vec_for_each (unread, &lines->unread) {
        if (unread->pid == record->parent.pid)
            return vec_push(&lines->unread, (struct unread){.pid = record->pid});
    }
    return NULL;
}

/* Until its exec, the command that prof starts still has prof's own arguments. */
static struct error *start(void *self, uint64_t time)
{
    struct command_lines *lines = self;
    lines->all_unread = !lines->context->watch->start_at_exec;
    return read_unread(lines);
}

static struct error *rotate(void *self, uint64_t time, thread_set *needed, stack_refs *carried)
{
    ((struct command_lines *)self)->all_unread = true;
    return NULL;
}

static void destroy(void *self)
{
    struct command_lines *lines = self;
    vec_free(&lines->unread);
    vec_free(&lines->forked);
    free(lines);
}

struct error *command_lines_source_create(const struct source_context *context,
                                          struct record_source *source)
{
    static const struct source_ops ops = {.start = start,
                                          .see_record = see_record,
                                          .drained = read_unread,
                                          .rotate = rotate,
                                          .destroy = destroy};
    struct command_lines *lines = calloc(1, sizeof(*lines));
    TRY_ALLOC(lines);
    lines->context = context;
    *source = (struct record_source){.ops = &ops, .self = lines};
    return NULL;
}
