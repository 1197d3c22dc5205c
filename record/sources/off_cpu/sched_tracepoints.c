#include "record/sources/off_cpu/sched_tracepoints.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>

#include "base/file.h"
#include "events/event.h"

static bool read_number(const char *format, const char *label, uint64_t *number)
{
    const char *at = format ? strstr(format, label) : NULL;
    *number = at ? strtoull(at + strlen(label), NULL, 10) : 0;
    return at;
}

static const char *read_format(const char *root, const char *name, struct buffer *contents)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/events/sched/%s/format", root, name);
    struct error *error = file_read(path, contents);
    if (!error)
        return buffer_text(contents);
    error_destroy(error);
    return NULL;
}

static bool read_from(const char *root, struct sched_tracepoints *found)
{
    AUTO_BUFFER struct buffer contents = {0};
    uint64_t offset;
    const char *format = read_format(root, "sched_waking", &contents);
    if (!read_number(format, "\nID: ", &found->waking) ||
        !read_number(format, " pid;\toffset:", &offset))
        return false;
    found->wakee_offset = (uint32_t)offset;
    return read_number(read_format(root, "sched_switch", &contents), "\nID: ", &found->switching);
}

/* A new namespace starts with its mounts shared with the old one, so that is undone first. */
static void *mount_and_read(void *found)
{
    const char *root = host_event_roots.tracing[0];
    bool read = unshare(CLONE_NEWNS) == 0 &&
                mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                mount("tracefs", root, "tracefs", 0, NULL) == 0 && read_from(root, found);
    return read ? found : NULL;
}

bool sched_tracepoints_find(struct sched_tracepoints *found)
{
    for (size_t i = 0; i < ARRAY_SIZE(host_event_roots.tracing); i++) {
        if (read_from(host_event_roots.tracing[i], found))
            return true;
    }
    pthread_t thread;
    void *result = NULL;
    if (pthread_create(&thread, NULL, mount_and_read, found) == 0)
        pthread_join(thread, &result);
    return result;
}
