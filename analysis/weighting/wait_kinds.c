#include "analysis/weighting/wait_kinds.h"

#include "profile/stack_edits.h"

#include <fnmatch.h>

/* Clues that leave the kind to the callers. */
enum { FUTEX = WAIT_KINDS, POLL };
enum { MOST_FRAMES = 48, MOST_CALLERS = 10 };

struct clue {
    unsigned kind;
    const char *patterns; /* for fnmatch, with spaces between */
};

static const struct clue kernel_clues[] = {
    {FUTEX, "*futex*"},
    {POLL, "*_poll* *epoll* *select*"},
    {WAIT_SLEEP, "*nanosleep* *sys_pause *sigsuspend* *sigtimedwait*"},
    {WAIT_CHILD, "do_wait do_wait.* kernel_wait* *vfork* kernel_clone"},
    {WAIT_LOCK, "*rwsem* *mutex_lock* *flock* *setlk* *semtimedop*"},
    {WAIT_IO, "*pipe* *sock* sk_* tcp_* unix_* inet_* *tty* io_* folio_wait* filemap_* vfs_* "
              "*fsync* *eventfd* do_swap_page"},
    {0},
};

/* Leading underscores and glibc's "GI_" and "libc_" have been taken off. */
static const struct clue library_clues[] = {
    {WAIT_LOCK, "pthread_mutex_*lock* pthread_rwlock_* lll_lock_wait* mtx_*lock flock lockf*"},
    {WAIT_CONDITION, "pthread_cond_* pthread_barrier_wait *sem_*wait* cnd_*wait"},
    {WAIT_CHILD, "pthread_*join* thrd_join wait wait[34] waitp* waitid *vfork *spawni* "
                 "posix_spawn* pclose system"},
    {WAIT_SLEEP, "*nanosleep* sleep usleep pause sigsuspend sig*wait*"},
    {POLL, "poll ppoll select pselect* epoll_*wait*"},
    {WAIT_IO, "[[]pipe]"},
    {WAIT_IO, "read readv pread* write writev pwrite* recv recvfrom recvm*sg send sendto sendm*sg "
              "sendfile* splice accept accept4 connect open open64 openat* fsync fdatasync msync"},
    {0},
};

/* These also serve where nothing below them gave a clue, as with a futex through syscall(). */
static const struct clue futex_callers[] = {
    {WAIT_CHILD, "*[jJ]oin*"},
    {WAIT_CONDITION, "*[cC]ond* *[bB]arrier*"},
    {WAIT_LOCK, "*[mM]utex* *Lock* lock* *[0-9_.]lock* *rwlock* *critical_start*"},
    {0},
};

/* A runtime builds everything on condition variables, so its innermost such frame decides. */
static const struct clue runtime_callers[] = {
    {WAIT_CONDITION, "*ObjectMonitor4wait* *$ConditionObject.await* *Condition.wait"},
    {WAIT_LOCK, "*ObjectMonitor*[eE]nter* java.*Lock.*[lL]ock* _PyMutex_Lock*"},
    {WAIT_SLEEP, "JVM_Sleep*"},
    {WAIT_CHILD, "Thread.join Thread._wait_for_tstate_lock"},
    {0},
};

static const struct clue python_idlers[] = {{WAIT_CONDITION, "_worker Pool._* *Queue.* [[]*"}, {0}};

static const struct clue poll_callers[] = {
    {WAIT_LOCK, "*[wW]ait*Lock* *wait*_lock* *[lL]ock*[aA]cquire* *acquire*_lock*"},
    {WAIT_SLEEP, "*_sleep"},
    {0},
};

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KINDS] = {
        [WAIT_OTHER] = "other",         [WAIT_LOCK] = "lock",
        [WAIT_CONDITION] = "condition", [WAIT_IO] = "I/O",
        [WAIT_SLEEP] = "sleep",         [WAIT_CHILD] = "child",
        [WAIT_CPU] = "no free CPU",     [WAIT_GIL] = "GIL",
        [WAIT_PROF] = "profiler",       [WAIT_MALLOC] = "malloc lock",
    };
    return names[kind];
}

static unsigned match(const struct clue *clues, const char *name)
{
    for (; clues->patterns; clues++) {
        for (const char *at = clues->patterns; *at; at += *at == ' ') {
            char pattern[32] = "";
            size_t length = strcspn(at, " ");
            memcpy(pattern, at, MIN(length, sizeof(pattern) - 1));
            if (fnmatch(pattern, name, 0) == 0)
                return clues->kind;
            at += length;
        }
    }
    return WAIT_OTHER;
}

static const char *without_prefixes(const char *name)
{
    for (;; name = strchr(name, '_')) {
        name += strspn(name, "_");
        if (!starts_with(name, "GI_") && !starts_with(name, "libc_"))
            return name;
    }
}

/* The innermost frames of a stack. */
struct named_stack {
    uint32_t functions[MOST_FRAMES];
    size_t count;
};

static struct named_stack name_stack(const struct profile *profile, uint32_t stack)
{
    struct named_stack named = {0};
    for (; stack >= STACK_ROOTS && named.count < MOST_FRAMES;
         stack = profile->stacks.at[stack].parent) {
        const struct location *at = &profile->locations.at[profile->stacks.at[stack].location];
        for (size_t i = 0; i < at->frame_count && named.count < MOST_FRAMES; i++)
            named.functions[named.count++] = profile->frames.at[at->first_frame + i].function;
    }
    return named;
}

static const char *name_of(const struct profile *profile, uint32_t function)
{
    return profile_string(profile, profile->functions.at[function].name);
}

/* What one function's name says, as each of the things that it can be asked. */
struct function_clues {
    bool known;
    uint8_t direct, above_futex, above_poll, above_condition;
};

static const struct function_clues *clues_of(struct wait_kinds *kinds, uint32_t function)
{
    const struct profile *profile = kinds->profile;
    struct function_clues *clues = &kinds->of_function[function];
    if (clues->known)
        return clues;
    const char *name = name_of(profile, function);
    bool kernel = profile->objects.at[profile->functions.at[function].object].kind == OBJECT_KERNEL;
    clues->known = true;
    clues->direct = (uint8_t)(kernel ? match(kernel_clues, name)
                                     : match(library_clues, without_prefixes(name)));
    clues->above_futex = (uint8_t)(kernel ? WAIT_OTHER : match(futex_callers, name));
    clues->above_poll = (uint8_t)(kernel ? WAIT_OTHER : match(poll_callers, name));
    clues->above_condition = (uint8_t)(kernel ? WAIT_OTHER : match(runtime_callers, name));
    return clues;
}

static bool is_python(const struct profile *profile, uint32_t function)
{
    const struct object *object = &profile->objects.at[profile->functions.at[function].object];
    return strcmp(profile_string(profile, object->path), "[python]") == 0;
}

/* CPython's own locks are semaphores, so the interpreter waits on a condition variable only for the
 * GIL. That also tells it in a stripped build, where nothing is left between the two. */
static bool waits_for_gil(const struct profile *profile, const struct named_stack *named, size_t at)
{
    static const struct clue between[] = {{WAIT_CONDITION, "pthread_cond_* PyCOND_*"}, {0}};
    static const struct clue takers[] = {{WAIT_GIL, "take_gil* PyEval_RestoreThread"}, {0}};
    size_t caller = at;
    while (caller < named->count &&
           match(between, without_prefixes(name_of(profile, named->functions[caller]))))
        caller++;
    if (caller == at || caller == named->count)
        return false;
    return match(takers, name_of(profile, named->functions[caller])) ||
           is_python(profile, named->functions[caller]);
}

/* The frames from `at` on are a lock's own and its callers. */
static bool is_in_allocator(const struct profile *profile, const struct named_stack *named,
                            size_t at)
{
    enum { MOST_BETWEEN = 4 };
    static const struct clue allocators[] = {
        {WAIT_MALLOC, "malloc calloc realloc free cfree memalign int_free* int_malloc arena_get* "
                      "reused_arena malloc_mutex_*"},
        {0}};
    for (size_t i = at; i < MIN(named->count, at + MOST_BETWEEN); i++) {
        if (match(allocators, without_prefixes(name_of(profile, named->functions[i]))))
            return true;
    }
    return false;
}

/* For a wait on a condition variable or semaphore, whose own frame is at `at`. */
static enum wait_kind refine_condition(struct wait_kinds *kinds, const struct named_stack *named,
                                       size_t at)
{
    enum { MOST_BETWEEN = 16 };
    const struct profile *profile = kinds->profile;
    if (waits_for_gil(profile, named, at))
        return WAIT_GIL;
    const bool on_semaphore = strstr(name_of(profile, named->functions[at]), "sem_");
    for (size_t i = at; i < MIN(named->count, at + MOST_BETWEEN); i++) {
        const uint32_t function = named->functions[i];
        if (clues_of(kinds, function)->above_condition)
            return clues_of(kinds, function)->above_condition;
        /* A Lock is a semaphore, whose frames are folded away. So is a SimpleQueue, on which the
         * workers of a pool wait. */
        if (is_python(profile, function))
            return on_semaphore && i <= at + 2 && !match(python_idlers, name_of(profile, function))
                       ? WAIT_LOCK
                       : WAIT_CONDITION;
    }
    return WAIT_CONDITION;
}

static enum wait_kind classify(struct wait_kinds *kinds, uint32_t stack)
{
    const struct profile *profile = kinds->profile;
    struct named_stack named = name_stack(profile, stack);
    unsigned found = WAIT_OTHER, hinted = WAIT_OTHER, callers = 0;
    for (size_t i = 0; i < named.count && callers < MOST_CALLERS; i++) {
        const struct function *function = &profile->functions.at[named.functions[i]];
        const struct function_clues *clues = clues_of(kinds, named.functions[i]);
        callers += profile->objects.at[function->object].kind != OBJECT_KERNEL;
        if (clues->direct == FUTEX || clues->direct == POLL) {
            found = found ? found : clues->direct;
            continue;
        }
        /* Far above a futex, read() or system() says nothing of it. */
        bool fits = found == FUTEX ? clues->direct != WAIT_IO && clues->direct != WAIT_SLEEP
                                   : found != POLL;
        if ((clues->direct == WAIT_LOCK || found == FUTEX) && callers &&
            is_in_allocator(profile, &named, i))
            return WAIT_MALLOC;
        if (clues->direct && fits && !hinted)
            return clues->direct == WAIT_CONDITION ? refine_condition(kinds, &named, i)
                                                   : (enum wait_kind)clues->direct;
        if (!hinted)
            hinted = found == POLL ? clues->above_poll : clues->above_futex;
    }
    return (enum wait_kind)(hinted           ? hinted
                            : found == FUTEX ? WAIT_CONDITION
                            : found == POLL  ? WAIT_IO
                                             : WAIT_OTHER);
}

enum wait_kind wait_kind_of(struct wait_kinds *kinds, const struct wait *wait)
{
    uint8_t *known = &kinds->of_stack.at[wait->stack];
    if (!*known)
        *known = (uint8_t)(classify(kinds, wait->stack) + 1);
    return (enum wait_kind)(*known - 1);
}

enum wait_kind wait_delay_kind(const struct profile *profile, const struct wait *wait)
{
    return stack_ends_in_marker(profile, wait->stack, READ_MARKER) ? WAIT_PROF : WAIT_CPU;
}

struct wait_traits wait_traits_of(struct wait_kinds *kinds, const struct wait *wait)
{
    struct named_stack named = name_stack(kinds->profile, wait->stack);
    const char *leaf = named.count ? name_of(kinds->profile, named.functions[0]) : "";
    return (struct wait_traits){.has_timeout = strcmp(leaf, TIMEOUT_MARKER) == 0,
                                .on_pipe = strcmp(leaf, PIPE_MARKER) == 0};
}

struct error *wait_kinds_init(struct wait_kinds *kinds, const struct profile *profile)
{
    *kinds = (struct wait_kinds){.profile = profile};
    TRY_ALLOC(kinds->of_function = calloc(profile->functions.len + 1, sizeof(*kinds->of_function)));
    return vec_extend(&kinds->of_stack, profile->stacks.len, 0);
}

void wait_kinds_deinit(struct wait_kinds *kinds)
{
    free(TAKE(kinds->of_function));
    vec_free(&kinds->of_stack);
}
