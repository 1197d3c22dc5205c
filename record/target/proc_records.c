#include "record/target/proc_records.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

enum { PATH_ROOM = 64 };

/* Leaves the buffer empty if the file cannot be read, and failed if memory ran out. */
static void read_task_file(pid_t tid, const char *name, struct buffer *contents)
{
    char path[PATH_ROOM];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
    struct error *error = file_read(path, contents);
    if (error) {
        contents->len = 0;
        contents->failed |= error->code == ERROR_NO_MEMORY;
    }
    error_destroy(error);
}

static const char *field(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

struct task_status procfs_status(pid_t tid)
{
    /* It allocates nothing, so that a lack of memory cannot pass for a task's end. */
    char path[PATH_ROOM], text[16 * KIB];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/status", tid, tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);
    text[MAX(length, 0)] = '\0';
    return (struct task_status){
        .pid = (pid_t)strtol(field(text, "\nTgid:\t"), NULL, 10),
        .tracer = (pid_t)strtol(field(text, "\nTracerPid:\t"), NULL, 10),
        .threads = strtol(field(text, "\nThreads:\t"), NULL, 10),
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

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static struct error *list_numbers(const char *path, int_vec *numbers)
{
    CLEANUP(close_folder) DIR *folder = opendir(path);
    if (!folder && (errno == EMFILE || errno == ENOMEM))
        return error_errno(errno, "cannot list %s", path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t number;
        if (text_to_u64(entry->d_name, &number))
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
    char path[PATH_ROOM];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    AUTO_VEC int_vec tids = {0};
    TRY(list_numbers(path, &tids));
    vec_for_each (tid, &tids)
        TRY(vec_push(threads, (struct task_id){pid, *tid}));
    return NULL;
}

static struct record made_up(uint32_t type, struct task_id task, uint64_t time)
{
    return (struct record){.type = type,
                           .misc = PERF_RECORD_MISC_USER,
                           .pid = (uint32_t)task.pid,
                           .tid = (uint32_t)task.tid,
                           .cpu = NO_ID,
                           .time = time};
}

struct error *proc_records_name(struct task_id task, uint64_t time,
                                const struct ring_handler *handler)
{
    AUTO_BUFFER struct buffer name = {0};
    read_task_file(task.tid, "comm", &name);
    if (name.len)
        name.len--; /* the line's end */
    struct record record = made_up(PERF_RECORD_COMM, task, time);
    record.name = task.tid ? buffer_text(&name) : "swapper";
    TRY(buffer_check(&name));
    return handler->handle(handler->context, 0, &record);
}

static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_code_mapping(char *line, struct mapping_record *mapping)
{
    *mapping = (struct mapping_record){.start = take_number(&line, 16), .executable = true};
    mapping->size = take_number(&line, 16) - mapping->start;
    if (strlen(line) < strlen("r-xp") || line[2] != 'x')
        return false;
    line += strlen("r-xp");
    mapping->offset = take_number(&line, 16);
    unsigned major_number = (unsigned)take_number(&line, 16);
    unsigned minor_number = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major_number, minor_number);
    mapping->inode = take_number(&line, 10);
    line += strspn(line, " ");
    mapping->path = *line && !starts_with(line, "[anon") ? line : "//anon";
    return true;
}

/* A main thread that has exited shows no mappings, but the threads that it left do. */
static struct error *read_maps(pid_t pid, struct buffer *maps)
{
    read_task_file(pid, "maps", maps);
    AUTO_VEC task_list threads = {0};
    if (!maps->len)
        TRY(procfs_threads(pid, &threads));
    for (size_t i = 1; i < threads.len && !maps->len; i++)
        read_task_file(threads.at[i].tid, "maps", maps);
    buffer_add(maps, "", 1);
    return buffer_check(maps);
}

struct error *proc_records_mappings(pid_t pid, uint64_t time, const struct ring_handler *handler)
{
    AUTO_BUFFER struct buffer maps = {0};
    TRY(read_maps(pid, &maps));
    struct record record = made_up(PERF_RECORD_MMAP2, (struct task_id){pid, pid}, time);
    for (char *rest = (char *)maps.at, *line; (line = strsep(&rest, "\n"));) {
        if (parse_code_mapping(line, &record.mapping))
            TRY(handler->handle(handler->context, 0, &record));
    }
    return NULL;
}
