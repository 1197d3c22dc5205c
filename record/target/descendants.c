#include "record/target/descendants.h"

#include "base/procfs.h"
#include "events/open.h"

#include <errno.h>

struct child {
    pid_t parent, pid;
};

typedef VEC(struct child) child_vec;

bool task_is_forbidden(pid_t tid)
{
    struct perf_event_attr dummy = perf_dummy_attr();
    AUTO_CLOSE int fd = perf_open(&dummy, tid, -1, -1);
    return fd < 0 && (errno == EACCES || errno == EPERM);
}

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    return a->parent != b->parent ? COMPARE(a->parent, b->parent) : COMPARE(a->pid, b->pid);
}

static struct error *list_by_parent(child_vec *children)
{
    AUTO_VEC int_vec all = {0};
    TRY(procfs_processes(&all));
    vec_for_each (pid, &all) {
        if (*pid != getpid())
            TRY(vec_push(children,
                         (struct child){.parent = procfs_status(*pid).parent, .pid = *pid}));
    }
    vec_sort(children, compare_children);
    return NULL;
}

struct error *descendants_add(int_vec *pids, struct warnings *warnings)
{
    AUTO_VEC child_vec children = {0};
    AUTO_VEC int_vec reached = {0};
    CLEANUP(id_map_deinit) struct id_map is_reached = {0};
    TRY(list_by_parent(&children));
    vec_for_each (pid, pids) {
        TRY(vec_push(&reached, *pid));
        TRY(id_map_put(&is_reached, (uint64_t)*pid, 0));
    }
    for (size_t i = 0; i < reached.len; i++) {
        for (size_t at = vec_upper_bound(&children, parent, reached.at[i] - 1);
             at < children.len && children.at[at].parent == reached.at[i]; at++) {
            pid_t pid = children.at[at].pid;
            if (id_map_get(&is_reached, (uint64_t)pid) != NO_ID || !procfs_process_lives(pid))
                continue;
            TRY(vec_push(&reached, pid));
            TRY(id_map_put(&is_reached, (uint64_t)pid, 0));
            if (task_is_forbidden(pid))
                TRY(warnings_add(warnings, WARNING_PROCESS_LEFT_OUT,
                                 "--tree leaves out process %d, which only root may measure", pid));
            else
                TRY(vec_push(pids, pid));
        }
    }
    return NULL;
}
