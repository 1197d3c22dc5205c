#include "record/live/sample_reader.h"

#include "ingest/sample_registers.h"
#include "record/live/cpu_thread.h"
#include "record/live/head_start.h"
#include "record/live/hold.h"
#include "record/live/process_memory.h"
#include "record/rings/tap.h"

#include <errno.h>

/* A reader that has not dealt with a sample by then has no proof for it, or an unusually long read.
 */
#define AWAIT_READER (2 * NS_PER_MS)

enum { MOST_WAITING_BYTES = 32 * MIB };

struct taken {
    struct taken *next;
    uint64_t since, time; /* of the samples that it serves */
    uint32_t tid;
    struct snapshot snapshot;
};

struct read_ring {
    struct sample_reader *reader;
    struct ring *ring;
    struct tap tap;
    /* Under the reader's lock. */
    struct taken *oldest, *newest;
    uint64_t done_until; /* the time of the last sample that the reader has dealt with */
    /* The main thread's. */
    struct taken *in_use;
};

struct sample_reader {
    struct rings *rings;
    struct live_needs *needs;
    uint32_t own_pid;
    struct cpu_thread thread;
    struct holder holder;
    struct head_start head_start;
    bool gives_way;
    void *memo;         /* made for the first capture */
    struct taken *next; /* the thread's: where the next snapshot goes */
    uint64_t cpu_time;  /* the thread's, when it had dealt with the last sample */
    VEC(struct read_ring) all;
    bool armed;
    atomic_bool guesses;
    atomic_int refusal;

    pthread_mutex_t lock; /* never held over a system call */
    pthread_cond_t progressed;
    size_t waiting_bytes;
    struct taken *spares; /* fresh memory would fault in while the thread waits */
    size_t spare_bytes;
};

static void taken_destroy(struct taken **taken)
{
    if (*taken)
        snapshot_deinit(&(*taken)->snapshot);
    free(TAKE(*taken));
}

static size_t size_of(const struct taken *taken)
{
    return sizeof(*taken) + taken->snapshot.bytes.cap;
}

/* Under the lock. */
static void retire(struct sample_reader *reader, struct taken **taken)
{
    if (!*taken || reader->spare_bytes > MOST_WAITING_BYTES / 2)
        return;
    reader->spare_bytes += size_of(*taken);
    (*taken)->next = reader->spares;
    reader->spares = TAKE(*taken);
}

/* Under the lock. */
static struct taken *reuse(struct sample_reader *reader)
{
    struct taken *taken = reader->spares;
    if (taken) {
        reader->spares = TAKE(taken->next);
        reader->spare_bytes -= size_of(taken);
    }
    return taken;
}

/* A snapshot is a help, so whatever fails here only leaves the sample without one. */
static bool take(struct sample_reader *reader, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    bool late = !hold_begin(&reader->holder, record);
    reader->gives_way =
        head_start_see(&reader->head_start, record->time, late, reader->holder.delay);
    if (late) {
        cpu_thread_shorten_slice(&reader->thread);
        return false;
    }
    struct held_thread thread = {.pid = record->pid, .tid = record->tid};
    sample_registers(sample, &thread.registers);
    thread.copy = (struct memory_bytes){.at = sample->stack,
                                        .start = thread.registers.at[host_arch.sp],
                                        .size = sample->stack_size};
    struct stack_hint hint = {0};
    if (sample->stack_is_full && atomic_load(&reader->guesses))
        hint.depth = sample->stack_size;
    struct capture capture;
    capture.take = NULL;
    live_needs_look_up(reader->needs, thread.pid, thread.tid, &hint, &capture);
    struct memory_range ranges[HINTED_RANGES];
    size_t count = stack_hint_ranges(&hint, &thread, ranges);
    if ((!count && !capture.take) ||
        (!reader->next && !(reader->next = calloc(1, sizeof(*reader->next)))))
        return false;

    struct taken *taken = reader->next;
    struct memory_reader memory = process_memory(thread.tid);
    taken->since = reader->holder.since;
    taken->time = record->time;
    taken->tid = thread.tid;
    snapshot_begin(&taken->snapshot, &memory);
    errno = 0;
    for (size_t i = 0; i < count; i++) /* one by one, since each may end at an unmapped page */
        snapshot_fetch(&taken->snapshot, &ranges[i], 1);
    if (capture.take) {
        thread.memo = reader->memo = reader->memo ? reader->memo : calloc(1, CAPTURE_MEMO_SIZE);
        capture.take(capture.settings, &thread, &taken->snapshot);
    }
    taken->snapshot.source = NULL;
    if (errno == EPERM || errno == ENOSYS)
        atomic_store(&reader->refusal, errno);
    if (hold_end(&reader->holder, &thread))
        return true;
    cpu_thread_lengthen_slice(&reader->thread, hold_interrupted_after(&reader->holder));
    return false;
}

/* Only the newest sample can be the one that the thread is still at. But on a busy CPU prof's main
 * thread may come between the two, and be sampled itself. */
static void serve_ring(struct sample_reader *reader, struct read_ring *read)
{
    struct record record;
    uint64_t done_until = 0;
    bool found = tap_newest_sample(&read->tap, reader->own_pid, &record, &done_until);
    if (!done_until)
        return;
    bool proven = found && take(reader, &record) && tap_is_intact(&read->tap);
    uint64_t cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (proven) {
        reader->next->snapshot.held_ns = cpu_time - reader->cpu_time;
        cpu_thread_fit_slice(&reader->thread, cpu_time - reader->holder.cpu_time);
    }
    reader->cpu_time = cpu_time;
    pthread_mutex_lock(&reader->lock);
    if (proven && reader->waiting_bytes < MOST_WAITING_BYTES) {
        reader->waiting_bytes += size_of(reader->next);
        *(read->oldest ? &read->newest->next : &read->oldest) = reader->next;
        read->newest = reader->next;
        reader->next = reuse(reader);
    }
    read->done_until = done_until;
    bool pressed = reader->waiting_bytes > MOST_WAITING_BYTES / 4;
    pthread_mutex_unlock(&reader->lock);
    pthread_cond_signal(&reader->progressed);
    if (pressed || tap_backlog(&read->tap) >= read->ring->attr.wakeup_watermark)
        rings_wake(reader->rings);
}

static void serve(void *context)
{
    struct sample_reader *reader = context;
    vec_for_each (read, &reader->all)
        serve_ring(reader, read);
    if (reader->gives_way) {
        cpu_thread_give_way(&reader->thread);
        reader->head_start.back_at = clock_ns(CLOCK_MONOTONIC);
        reader->gives_way = false;
    }
    hold_rest(&reader->holder);
}

/* Replaces the snapshot in use with the oldest that begins by `time`, and returns that. */
static struct taken *pop(struct read_ring *read, uint64_t time)
{
    struct sample_reader *reader = read->reader;
    pthread_mutex_lock(&reader->lock);
    retire(reader, &read->in_use);
    uint64_t limit = time + AWAIT_READER;
    struct timespec deadline = {.tv_sec = (time_t)(limit / NS_PER_S),
                                .tv_nsec = (long)(limit % NS_PER_S)};
    while (reader->armed && read->done_until < time && clock_ns(CLOCK_MONOTONIC) < limit)
        pthread_cond_timedwait(&reader->progressed, &reader->lock, &deadline);
    struct taken *taken = read->oldest && read->oldest->since <= time ? read->oldest : NULL;
    if (taken) {
        read->oldest = taken->next;
        reader->waiting_bytes -= size_of(taken);
    }
    pthread_mutex_unlock(&reader->lock);
    taken_destroy(&read->in_use);
    return read->in_use = taken;
}

static struct snapshot *find_snapshot(void *context, const struct record *sample)
{
    struct read_ring *read = context;
    struct taken *taken = read->in_use;
    while ((!taken || taken->time < sample->time) && (taken = pop(read, sample->time)))
        continue;
    return taken && taken->since <= sample->time && taken->tid == sample->tid ? &taken->snapshot
                                                                              : NULL;
}

void sample_reader_arm(struct sample_reader *reader, bool armed)
{
    if (armed == reader->armed)
        return;
    reader->armed = armed;
    reader->holder.signalled_since = UINT64_MAX;
    vec_for_each (read, &reader->all) {
        rings_listen(reader->rings, read->ring, !armed);
        ring_signal_samples(read->ring, armed ? reader->thread.tid : 0);
    }
    if (armed)
        reader->holder.signalled_since = clock_ns(CLOCK_MONOTONIC);
}

void sample_reader_guess(struct sample_reader *reader, bool guesses)
{
    atomic_store(&reader->guesses, guesses);
}

int sample_reader_refusal(const struct sample_reader *reader)
{
    return atomic_load(&reader->refusal);
}

static void cleanup(struct sample_reader **reader)
{
    sample_reader_destroy(*reader);
}

struct error *sample_reader_create(struct rings *rings, struct live_needs *needs, int cpu,
                                   struct errand_thread *parent, struct sample_reader **result)
{
    CLEANUP(cleanup) struct sample_reader *reader = malloc(sizeof(*reader));
    TRY_ALLOC(reader);
    *reader = (struct sample_reader){
        .rings = rings,
        .needs = needs,
        .own_pid = (uint32_t)getpid(),
        .thread = {.name = "prof-reader", .work = serve, .context = reader, .fd = -1},
        .holder = {.cpu = cpu, .signalled_since = UINT64_MAX},
        .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&reader->progressed, &monotonic);
    vec_for_each (ring, &rings->all) {
        if ((*ring)->cpu == (uint32_t)cpu && (*ring)->loss_kind == LOSS_SAMPLES &&
            (*ring)->attr.sample_type & PERF_SAMPLE_STACK_USER)
            TRY(vec_push(&reader->all,
                         (struct read_ring){.reader = reader, .ring = *ring, .tap.ring = *ring}));
    }
    if (reader->all.len)
        TRY(cpu_thread_start(&reader->thread, cpu, parent));
    vec_for_each (read, &reader->all)
        read->ring->snapshots = (struct snapshot_finder){.find = find_snapshot, .context = read};
    *result = reader->thread.pinned ? TAKE(reader) : NULL;
    return NULL;
}

void sample_reader_destroy(struct sample_reader *reader)
{
    if (!reader)
        return;
    sample_reader_arm(reader, false);
    cpu_thread_stop(&reader->thread);
    vec_for_each (read, &reader->all) {
        read->ring->snapshots = (struct snapshot_finder){0};
        while (pop(read, UINT64_MAX))
            continue;
        tap_deinit(&read->tap);
    }
    do
        taken_destroy(&reader->next);
    while ((reader->next = reuse(reader)));
    vec_free(&reader->all);
    holder_deinit(&reader->holder);
    free(reader->memo);
    pthread_cond_destroy(&reader->progressed);
    free(reader);
}
