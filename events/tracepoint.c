#include "events/tracepoint.h"

#include "base/text.h"
#include "events/sysfs.h"

#include <errno.h>
#include <fcntl.h>

/* The root that can be read; or NULL, and whether a lack of permission is why. */
static const char *find_root(const struct event_roots *roots, bool *forbidden)
{
    *forbidden = false;
    for (size_t i = 0; i < ARRAY_SIZE(roots->tracing) && roots->tracing[i]; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/events", roots->tracing[i]);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return roots->tracing[i];
        *forbidden |= errno == EACCES;
    }
    return NULL;
}

const char *tracepoints_blocked(const struct event_roots *roots)
{
    bool forbidden;
    if (find_root(roots, &forbidden))
        return NULL;
    return forbidden ? "only root may read the list of tracepoints (run prof with sudo)"
                     : "the list of tracepoints is not mounted "
                       "(sudo mount -t tracefs nodev /sys/kernel/tracing)";
}

size_t tracepoint_name_length(const char *text)
{
    size_t system = strcspn(text, ":/");
    size_t name = text[system] == ':' ? strcspn(text + system + 1, ":/") : 0;
    return system && name ? system + 1 + name : 0;
}

static struct error *walk_system(const char *events, const char *system, const char *pattern,
                                 struct tracepoint_visitor visitor, size_t *matches)
{
    CLEANUP(names_deinit) name_vec names = {0};
    TRY(sysfs_list(events, system, pattern, &names));
    vec_for_each (name, &names) {
        AUTO_FREE char *whole = text_format("%s:%s", system, *name);
        AUTO_FREE char *id_path = text_format("%s/%s/%s/id", events, system, *name);
        TRY_ALLOC(whole && id_path);
        if (access(id_path, F_OK) != 0)
            continue;
        ++*matches;
        TRY(visitor.visit(visitor.context, whole, id_path));
    }
    return NULL;
}

struct error *tracepoints_walk(const struct event_roots *roots, const char *pattern,
                               struct tracepoint_visitor visitor, size_t *matches)
{
    *matches = 0;
    bool forbidden;
    size_t length = tracepoint_name_length(pattern);
    const char *root = length ? find_root(roots, &forbidden) : NULL;
    if (!root)
        return NULL;
    AUTO_FREE char *copy = strndup(pattern, length);
    AUTO_FREE char *events = text_format("%s/events", root);
    TRY_ALLOC(copy && events);
    char *name = copy;
    CLEANUP(names_deinit) name_vec systems = {0};
    TRY(sysfs_list(events, "", strsep(&name, ":"), &systems));
    vec_for_each (system, &systems)
        TRY(walk_system(events, *system, name, visitor, matches));
    return NULL;
}

bool tracepoint_in_user_space(const char *name)
{
    return starts_with(name, "syscalls:") || starts_with(name, "uprobes:") ||
           starts_with(name, "probe_") || starts_with(name, "sdt_");
}
