#include "record/cover.h"

#include "record/target/descendants.h"

#include <errno.h>

#define GIVE_UP_AFTER (3 * NS_PER_S)
#define FIRST_GRACE (2 * NS_PER_MS) /* for a thread in doubt; it doubles at each try */
#define LONGEST_GRACE (250 * NS_PER_MS)
/* A root that waits for a CPU for longer than this is taken to be outside clone(). */
#define SETTLED_AFTER (200 * NS_PER_MS)
#define CLONE_TIME (500 * NS_PER_US)

enum { QUIET_LISTINGS = 8 }; /* one can miss a thread while others come and go */
enum { TRIES_FOR_ROOM = 5 };

struct known_thread {
    pid_t pid, tid;
    pid_t root;     /* whose events it has, itself for a root; 0 if it has none that count */
    uint64_t doubt; /* since when it is in doubt, or 0 */
    bool ended;
    /* For a root. */
    uint64_t opening;     /* when the first event that counts was about to be opened */
    uint64_t settled;     /* since when its births are sure; 0 until that is known */
    uint64_t opened, ran; /* when the last event was open, and its CPU time then */
    bool has_run;         /* so any FORK record of its own birth has been written */
    unsigned tries;
};

struct cover {
    struct measurement *measurement;
    int_vec *pids;
    bool tree;
    VEC(struct known_thread) threads;
    struct id_map place_of_tid;
    bool stirring; /* some thread has come or gone */
    bool tells_runs;
    bool lost; /* thread records */
};

static struct known_thread *find(const struct cover *cover, pid_t tid)
{
    uint32_t place = id_map_get(&cover->place_of_tid, (uint64_t)tid);
    return place == NO_ID ? NULL : &cover->threads.at[place];
}

static struct error *get(struct cover *cover, struct task_id task, struct known_thread **thread)
{
    return id_map_item(&cover->place_of_tid, &cover->threads, (uint64_t)task.tid, thread,
                       (struct known_thread){.pid = task.pid, .tid = task.tid});
}

static struct error *list_too(struct cover *cover, pid_t pid)
{
    vec_for_each (known, cover->pids) {
        if (*known == pid)
            return NULL;
    }
    return vec_push(cover->pids, pid);
}

static struct error *uncover(struct cover *cover, pid_t root)
{
    TRY(measurement_remove_task(cover->measurement, root));
    vec_for_each (thread, &cover->threads) {
        if (thread->root != root)
            continue;
        thread->root = 0;
        thread->doubt = 0;
        if (!thread->ended)
            TRY(list_too(cover, thread->pid));
    }
    return NULL;
}

static struct error *see_birth(struct cover *cover, const struct record *birth)
{
    struct known_thread born = {.pid = (pid_t)birth->pid, .tid = (pid_t)birth->tid}, *thread;
    struct known_thread *parent = find(cover, (pid_t)birth->parent.tid);
    const struct known_thread *root = parent && parent->root ? find(cover, parent->root) : NULL;
    if (root && birth->time >= root->opening) {
        born.root = root->tid;
        born.doubt = parent->doubt;
        if (parent == root && (!root->settled || birth->time < root->settled))
            born.doubt = birth->time;
        if (parent == root && !root->settled && birth->time > root->opened)
            parent->settled = birth->time + 1;
    }
    TRY(get(cover, (struct task_id){.pid = born.pid, .tid = born.tid}, &thread));
    /* /proc lists a child a moment before its record is written, so it may be a root by now. */
    if (thread->root == thread->tid && !born.root)
        return NULL;
    if (thread->root == thread->tid)
        TRY(uncover(cover, thread->tid));
    *thread = born;
    return born.root ? NULL : list_too(cover, born.pid);
}

static struct error *see_record(void *context, uint32_t event, const struct record *record)
{
    struct cover *cover = context;
    cover->lost |= record->type == RECORD_GAP;
    cover->stirring |= record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    struct known_thread *thread = find(cover, (pid_t)record->tid);
    if (thread && record->type == PERF_RECORD_EXIT)
        thread->ended = true;
    return record->type == PERF_RECORD_FORK ? see_birth(cover, record) : NULL;
}

static struct error *catch_up(struct cover *cover)
{
    return rings_skip(&cover->measurement->rings, &(struct record_handler){see_record, cover});
}

/* An interruptible sleep is never inside clone(). */
static void look_at_root(const struct cover *cover, struct known_thread *root)
{
    AUTO_CLOSE int fd = procfs_open_place(root->tid);
    char state = procfs_place(fd).state;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool busy = state == 'R' || state == 'D', long_ago = now > root->opened + SETTLED_AFTER;
    root->has_run = !busy || long_ago || !cover->tells_runs || procfs_has_run(root->tid);
    if (root->settled)
        return;
    uint64_t ran = busy ? procfs_runs(root->tid).time : 0;
    root->ran = root->ran ? root->ran : ran;
    if (!busy || long_ago || ran > root->ran + CLONE_TIME || !root->has_run)
        root->settled = root->has_run ? now : root->opening;
}

static struct error *make_root(struct cover *cover, struct known_thread *thread)
{
    *thread = (struct known_thread){
        .pid = thread->pid, .tid = thread->tid, .root = thread->tid, .tries = thread->tries + 1};
    TRY(rings_add_task(&cover->measurement->rings, thread->tid, RINGS_OF_TASKS, &thread->ended));
    thread->opening = clock_ns(CLOCK_MONOTONIC);
    struct error *error =
        thread->ended ? NULL
                      : measurement_measure_task(cover->measurement, thread->tid, &thread->ended);
    /* A child whose record is still to come has inherited breakpoints, and no room for more. */
    if (error && error->errnum == ENOSPC && thread->tries < TRIES_FOR_ROOM) {
        error_destroy(error);
        usleep(1000 << thread->tries);
        return uncover(cover, thread->tid);
    }
    TRY(error);
    thread->opened = clock_ns(CLOCK_MONOTONIC);
    look_at_root(cover, thread);
    cover->stirring |= thread->ended && thread->tid != thread->pid;
    return NULL;
}

/* Stores whether the listing had nothing new. The youngest go first: they may not have run yet. */
static struct error *cover_listed(struct cover *cover, bool may_open, bool *quiet)
{
    AUTO_VEC task_list listed = {0};
    vec_for_each (pid, cover->pids)
        TRY(procfs_threads(*pid, &listed));
    *quiet = true;
    TRY(catch_up(cover));
    for (size_t i = listed.len; i-- > 0;) {
        struct known_thread *thread;
        TRY(get(cover, listed.at[i], &thread));
        if (thread->root || thread->ended)
            continue;
        *quiet = false;
        if (may_open) {
            TRY(make_root(cover, thread));
            TRY(catch_up(cover));
        }
    }
    return NULL;
}

/* Stores whether every root has settled, and no thread is in doubt. */
static struct error *resolve_doubts(struct cover *cover, bool *sure)
{
    *sure = true;
    vec_for_each (thread, &cover->threads) {
        if (thread->root != thread->tid || thread->ended || (thread->settled && thread->has_run))
            continue;
        look_at_root(cover, thread);
        *sure &= thread->settled && thread->has_run;
    }
    TRY(catch_up(cover));
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    vec_for_each (thread, &cover->threads) {
        const struct known_thread *root = thread->doubt ? find(cover, thread->root) : NULL;
        if (cover->lost && thread->root == thread->tid) {
            TRY(uncover(cover, thread->tid));
        } else if (root && !thread->ended) {
            *sure = false;
            uint64_t grace = MIN(FIRST_GRACE << MIN(root->tries - 1, 8), LONGEST_GRACE);
            if (root->ended || now > thread->doubt + grace)
                TRY(uncover(cover, root->tid));
        }
    }
    *sure &= !cover->lost;
    cover->lost = false;
    return NULL;
}

/* Forgets the threads that ended long enough ago to have left /proc, and closes the events of roots
 * with no living offspring. */
static struct error *drop_ended(struct cover *cover)
{
    CLEANUP(id_map_deinit) struct id_map in_use = {0};
    vec_for_each (thread, &cover->threads) {
        if (!thread->ended)
            TRY(id_map_put(&in_use, (uint64_t)thread->root, 0));
    }
    for (size_t i = cover->threads.len; i-- > 0;) {
        struct known_thread *thread = &cover->threads.at[i];
        bool is_root = thread->root == thread->tid;
        if (thread->root && !thread->ended)
            continue;
        if (is_root && id_map_get(&in_use, (uint64_t)thread->tid) != NO_ID)
            continue;
        if (is_root)
            TRY(uncover(cover, thread->tid));
        if (!procfs_exists(thread->tid))
            TRY(id_map_remove_item(&cover->place_of_tid, &cover->threads, thread, tid));
    }
    return NULL;
}

static struct error *run(struct cover *cover, bool *complete)
{
    uint64_t give_up_at = UINT64_MAX;
    for (unsigned quiet_listings = 0;;) {
        bool quiet, sure;
        bool may_open = clock_ns(CLOCK_MONOTONIC) < give_up_at;
        /* All known processes are covered by now, so any child that is not has been born. */
        if (cover->tree && quiet_listings == 1)
            TRY(descendants_add(cover->pids, &cover->measurement->warnings));
        TRY(cover_listed(cover, may_open, &quiet));
        TRY(resolve_doubts(cover, &sure));
        TRY(drop_ended(cover));
        give_up_at = MIN(give_up_at, clock_ns(CLOCK_MONOTONIC) + GIVE_UP_AFTER);
        quiet_listings = quiet && sure ? quiet_listings + 1 : 0;
        *complete = quiet_listings >= (cover->stirring ? QUIET_LISTINGS : 2);
        if (*complete || !may_open)
            return NULL;
        if (quiet && !sure)
            usleep(100);
    }
}

/* An engine with families must know which of them hold more than their root. */
static struct error *list_living(const struct cover *cover, task_list *threads)
{
    vec_for_each (thread, &cover->threads) {
        if (thread->ended || !thread->root)
            continue;
        TRY(vec_push(threads, (struct task_id){.pid = thread->pid, .tid = thread->tid}));
        struct record birth = {.type = PERF_RECORD_FORK,
                               .pid = (uint32_t)thread->pid,
                               .tid = (uint32_t)thread->tid,
                               .parent.tid = (uint32_t)thread->root};
        if (thread->root != thread->tid)
            TRY(counts_see_record(&cover->measurement->counts.counts, &birth));
    }
    return NULL;
}

struct error *cover_processes(struct measurement *measurement, int_vec *pids, bool tree,
                              task_list *threads)
{
    struct cover cover = {
        .measurement = measurement, .pids = pids, .tree = tree, .tells_runs = procfs_tells_runs()};
    bool complete = false;
    struct error *error = run(&cover, &complete);
    if (!error)
        error = list_living(&cover, threads);
    vec_free(&cover.threads);
    id_map_deinit(&cover.place_of_tid);
    if (error || complete)
        return error;
    measurement->counts.counts.incomplete = true;
    return warnings_add(&measurement->warnings, WARNING_ATTACH_RACE,
                        "threads came and went too fast for prof to attach to all, so some may be "
                        "missing; --counts trace stops the process for a moment instead");
}
