#include "base/procfs.h"

#include "base/file.h"
#include "base/parse.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

struct proc_path procfs_path(pid_t tid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof(path.text), "/proc/%d/task/%d/%s", tid, tid, name);
    return path;
}

const char *procfs_read(pid_t tid, const char *name, struct buffer *contents)
{
    struct error *error = file_read(procfs_path(tid, name).text, contents);
    if (error) {
        contents->len = 0;
        contents->failed |= error->code == ERROR_NO_MEMORY;
    }
    error_destroy(error);
    return buffer_text(contents);
}

static const char *read_without_allocating(pid_t tid, const char *name, char *text, size_t size)
{
    AUTO_CLOSE int fd = open(procfs_path(tid, name).text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return text;
}

/* What follows the label, from its first tab on. */
static const char *field(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

static long last_number(const char *line)
{
    long number = 0;
    for (char *end; *line == '\t'; line = end)
        number = strtol(line + 1, &end, 10);
    return number;
}

struct task_status procfs_status(pid_t tid)
{
    char text[16 * KIB];
    read_without_allocating(tid, "status", text, sizeof(text));
    return (struct task_status){
        .pid = (pid_t)last_number(field(text, "\nTgid:")),
        .inner_pid = (pid_t)last_number(field(text, "\nNStgid:")),
        .parent = (pid_t)last_number(field(text, "\nPPid:")),
        .tracer = (pid_t)last_number(field(text, "\nTracerPid:")),
        .file_owner = (uid_t)last_number(field(text, "\nUid:")),
        .threads = last_number(field(text, "\nThreads:")),
        .caught = strtoull(field(text, "\nSigCgt:"), NULL, 16),
        .state = *field(text, "\nState:\t"),
    };
}

static bool lives(struct task_status status)
{
    return status.pid && status.state != 'Z' && status.state != 'X';
}

bool procfs_thread_lives(pid_t tid)
{
    return lives(procfs_status(tid));
}

bool procfs_process_lives(pid_t pid)
{
    struct task_status status = procfs_status(pid);
    return lives(status) || status.threads > 1;
}

/* A field of "stat", by its number in proc(5), or NULL. The name is the second, and may hold spaces
 * and brackets. */
static const char *stat_field(const char *text, int wanted)
{
    const char *at = strrchr(text, ')');
    for (int number = 2; at && number < wanted; number++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : NULL;
}

int procfs_open_place(pid_t tid)
{
    return open(procfs_path(tid, "stat").text, O_RDONLY | O_CLOEXEC);
}

struct task_place procfs_place(int fd)
{
    enum { STATE_FIELD = 3, CPU_FIELD = 39 };
    char text[2 * KIB];
    ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
    text[MAX(length, 0)] = '\0';
    const char *state = stat_field(text, STATE_FIELD), *cpu = stat_field(text, CPU_FIELD);
    if (!state || !cpu)
        return (struct task_place){0};
    return (struct task_place){.state = *state, .cpu = (int)strtol(cpu, NULL, 10)};
}

bool procfs_exists(pid_t tid)
{
    return access(procfs_path(tid, "").text, F_OK) == 0;
}

static int open_runs(pid_t tid)
{
    return open(procfs_path(tid, "schedstat").text, O_RDONLY | O_CLOEXEC);
}

static struct task_runs read_runs(int fd)
{
    char text[96], *rest;
    ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
    text[MAX(length, 0)] = '\0';
    struct task_runs runs = {.known = length > 0};
    runs.time = strtoull(text, &rest, 10);
    runs.delay = strtoull(rest, &rest, 10);
    runs.turns = strtoull(rest, NULL, 10);
    return runs;
}

struct task_runs procfs_runs(pid_t tid)
{
    AUTO_CLOSE int fd = open_runs(tid);
    return read_runs(fd);
}

void procfs_forget_runs(struct kept_runs *kept)
{
    if (kept->tid)
        close_fd(&kept->fd);
    kept->tid = 0;
}

struct task_runs procfs_kept_runs(struct kept_runs *kept, pid_t tid)
{
    if (kept->tid != tid) {
        procfs_forget_runs(kept);
        *kept = (struct kept_runs){.tid = tid, .fd = open_runs(tid)};
    }
    struct task_runs runs = read_runs(kept->fd);
    if (!runs.known)
        procfs_forget_runs(kept);
    return runs;
}

bool procfs_tells_runs(void)
{
    return procfs_runs(getpid()).turns > 0;
}

uint64_t procfs_start_time(pid_t tid)
{
    enum { START_FIELD = 22 };
    char text[KIB];
    const char *at =
        stat_field(read_without_allocating(tid, "stat", text, sizeof(text)), START_FIELD);
    if (!at)
        return 0;
    uint64_t boot = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    return boot + strtoull(at, NULL, 10) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* The line is "running", or ends with the two numbers. */
bool procfs_sleeping_at(pid_t tid, uint64_t *sp, uint64_t *ip)
{
    char text[256];
    *sp = *ip = 0;
    for (const char *at = read_without_allocating(tid, "syscall", text, sizeof(text));
         (at = strchr(at, ' ')); at++) {
        *sp = *ip;
        *ip = strtoull(at, NULL, 16);
    }
    return *sp && *ip;
}

/* The line starts with the call's number and its arguments. */
struct system_call procfs_system_call(pid_t tid)
{
    char text[256], *rest;
    struct system_call call = {
        .number = strtol(read_without_allocating(tid, "syscall", text, sizeof(text)), &rest, 10)};
    if (rest == text)
        return (struct system_call){.number = -1};
    for (size_t i = 0; i < ARRAY_SIZE(call.arguments); i++)
        call.arguments[i] = strtoull(rest, &rest, 16);
    return call;
}

static struct error *list_numbers(const char *path, int_vec *numbers)
{
    AUTO_CLOSEDIR DIR *folder = opendir(path);
    if (!folder && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return error_errno(errno, "cannot list %s", path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t number;
        if (parse_u64(entry->d_name, &number))
            TRY(vec_push(numbers, (int)number));
    }
    return NULL;
}

struct error *procfs_processes(int_vec *pids)
{
    return list_numbers("/proc", pids);
}

struct error *procfs_threads(pid_t pid, task_list *threads)
{
    AUTO_VEC int_vec tids = {0};
    TRY(list_numbers(procfs_path(pid, "..").text, &tids));
    vec_for_each (tid, &tids)
        TRY(vec_push(threads, (struct task_id){.pid = pid, .tid = *tid}));
    return NULL;
}

static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *line, struct proc_mapping *mapping)
{
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    if (strlen(line) < strlen("r-xp"))
        return false;
    mapping->executable = line[2] == 'x';
    mapping->changeable = line[1] == 'w' || line[3] == 's';
    line += strlen("r-xp");
    mapping->offset = take_number(&line, 16);
    unsigned major_number = (unsigned)take_number(&line, 16);
    unsigned minor_number = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major_number, minor_number);
    mapping->inode = take_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

/* A main thread that has exited shows no mappings, but the threads that it left do. */
static struct error *read_maps(pid_t pid, struct buffer *maps)
{
    procfs_read(pid, "maps", maps);
    AUTO_VEC task_list threads = {0};
    if (!maps->len)
        TRY(procfs_threads(pid, &threads));
    for (size_t i = 1; i < threads.len && !maps->len; i++)
        procfs_read(threads.at[i].tid, "maps", maps);
    return buffer_check(maps);
}

struct error *
procfs_code_mappings(pid_t pid, struct error *(*visit)(void *context, const struct proc_mapping *),
                     void *context)
{
    AUTO_BUFFER struct buffer maps = {0};
    TRY(read_maps(pid, &maps));
    AUTO_VEC VEC(struct proc_mapping) all = {0};
    struct proc_mapping parsed = {0};
    for (char *rest = (char *)maps.at, *line; (line = strsep(&rest, "\n"));) {
        if (parse_mapping(line, &parsed))
            TRY(vec_push(&all, parsed));
    }
    vec_for_each (mapping, &all) {
        mapping->neighbours[0] = mapping > all.at ? mapping - 1 : NULL;
        mapping->neighbours[1] = mapping < vec_last(&all) ? mapping + 1 : NULL;
        if (mapping->executable)
            TRY(visit(context, mapping));
    }
    return NULL;
}
