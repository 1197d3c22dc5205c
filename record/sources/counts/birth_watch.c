#include "record/sources/counts/birth_watch.h"

#include "base/procfs.h"
#include "record/live/cpu_thread.h"
#include "record/rings/tap.h"

struct cpu_watch {
    const struct birth_watch *watch;
    const struct ring *ring;
    struct cpu_thread thread;

    pthread_mutex_t lock; /* of all below */
    struct tap tap;
    uint32_t last_born;
    uint64_t paused_since; /* on the records' clock; UINT64_MAX while counting is on */
    VEC(struct newborn) waiting;
    size_t taken; /* of those */
};

struct birth_watch {
    struct rings *rings;
    struct counter_plan *plan;
    bool eager;
    bool tells_runs;            /* the kernel keeps the statistics for procfs_has_run() */
    VEC(struct cpu_watch) cpus; /* by number; zeroed if it is not watched */
};

/* A thread that cannot be counted, as after its process has made itself secret, is in the totals
 * all the same. */
static struct newborn open_set(const struct cpu_watch *cpu, const struct record *birth)
{
    bool paused = cpu->paused_since != UINT64_MAX;
    struct newborn born = {.tid = birth->tid};
    struct counter_scope scope = {
        .tid = (pid_t)birth->tid, .cpu = -1, .start = paused ? COUNT_FROM_ENABLE : COUNT_FROM_NOW};
    error_destroy(counter_set_create(cpu->watch->plan, scope, &born.set));
    born.late = !born.set || (birth->time < cpu->paused_since &&
                              (!cpu->watch->tells_runs || procfs_has_run(scope.tid)));
    return born;
}

/* Under the lock. Returns whether there was a birth. */
static bool serve_next(struct cpu_watch *cpu)
{
    struct record birth;
    if (!tap_next(&cpu->tap, PERF_RECORD_FORK, &birth))
        return false;
    if (birth.tid == cpu->last_born) /* see ring_peek() */
        return true;
    cpu->last_born = birth.tid;
    struct newborn born = open_set(cpu, &birth);
    struct error *error = vec_push(&cpu->waiting, born);
    if (error)
        counter_set_destroy(born.set);
    error_destroy(error);
    return true;
}

static void serve(void *context)
{
    struct cpu_watch *cpu = context;
    for (bool more = true; more;) {
        pthread_mutex_lock(&cpu->lock);
        more = serve_next(cpu);
        size_t backlog = tap_backlog(&cpu->tap);
        pthread_mutex_unlock(&cpu->lock);
        if (backlog >= (cpu->watch->eager && !more ? 1 : cpu->ring->size / 4))
            rings_wake(cpu->watch->rings);
    }
}

struct newborn birth_watch_take(struct birth_watch *watch, const struct record *birth)
{
    struct newborn born = {.tid = birth->tid, .late = true};
    struct cpu_watch *cpu = birth->cpu < watch->cpus.len ? &watch->cpus.at[birth->cpu] : NULL;
    if (!cpu || !cpu->ring)
        return born;
    pthread_mutex_lock(&cpu->lock);
    while (cpu->taken == cpu->waiting.len && serve_next(cpu))
        continue;
    if (cpu->taken < cpu->waiting.len && cpu->waiting.at[cpu->taken].tid == birth->tid)
        born = cpu->waiting.at[cpu->taken++];
    if (cpu->taken > cpu->waiting.len / 2) {
        cpu->waiting.len -= cpu->taken;
        memmove(cpu->waiting.at, cpu->waiting.at + cpu->taken, cpu->waiting.len * sizeof(born));
        cpu->taken = 0;
    }
    pthread_mutex_unlock(&cpu->lock);
    return born;
}

void birth_watch_enable(struct birth_watch *watch, bool enable)
{
    vec_for_each (cpu, &watch->cpus) {
        pthread_mutex_lock(&cpu->lock);
        cpu->paused_since = enable ? UINT64_MAX : MIN(cpu->paused_since, clock_ns(CLOCK_MONOTONIC));
        for (size_t i = cpu->taken; i < cpu->waiting.len; i++) {
            if (cpu->waiting.at[i].set)
                counter_set_enable(cpu->waiting.at[i].set, enable);
        }
        pthread_mutex_unlock(&cpu->lock);
    }
}

struct error *birth_watch_create(struct rings *rings, struct counter_plan *plan, bool paused,
                                 bool eager, struct birth_watch **result)
{
    struct birth_watch *watch = *result = malloc(sizeof(*watch));
    TRY_ALLOC(watch);
    *watch = (struct birth_watch){
        .rings = rings, .plan = plan, .eager = eager, .tells_runs = procfs_tells_runs()};
    size_t cpus = 1;
    vec_for_each (ring, &rings->all)
        cpus = MAX(cpus, (*ring)->cpu + (size_t)1);
    TRY(vec_extend(&watch->cpus, cpus, 0));
    vec_for_each (ring, &rings->all) {
        if ((*ring)->loss_kind != LOSS_TASK_RECORDS)
            continue;
        struct cpu_watch *cpu = &watch->cpus.at[(*ring)->cpu];
        *cpu = (struct cpu_watch){
            .watch = watch,
            .ring = *ring,
            .thread = {.name = "prof-births", .work = serve, .context = cpu, .fd = (*ring)->fd},
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .tap.ring = *ring,
            .last_born = (*ring)->last_born,
            .paused_since = paused ? 0 : UINT64_MAX};
        rings_listen(rings, *ring, false);
        TRY(cpu_thread_start(&cpu->thread, (int)(*ring)->cpu, NULL));
    }
    return NULL;
}

void birth_watch_destroy(struct birth_watch *watch)
{
    if (!watch)
        return;
    vec_for_each (cpu, &watch->cpus) {
        cpu_thread_stop(&cpu->thread);
        for (size_t i = cpu->taken; i < cpu->waiting.len; i++)
            counter_set_destroy(cpu->waiting.at[i].set);
        vec_free(&cpu->waiting);
        tap_deinit(&cpu->tap);
    }
    vec_free(&watch->cpus);
    free(watch);
}
