/* replay COMMAND... <PLAN: captures samples of a command that starts no other. Then, for each line
 * "RINGS SAMPLES" of the plan, plays the kernel: it deals them to that many rings, one thread's in
 * each, and has the recorder's own code order, unwind and write them. Only that code is timed.
 * Prints, for each line, its CPU seconds, the mean frames, the share of cut stacks, and the bytes
 * of heap that it ended with. */
#include "events/cpus.h"
#include "ingest/pipeline.h"
#include "profile/format/writer.h"
#include "record/rings/rings.h"
#include "record/target/live_host.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PERIOD = 1001001, COPY = 60 << 10, RING_SIZE = 512 << 10, MOST_CAPTURED = 4000 };

/* What comes before the registers in a sample of sampler_attr(). */
struct sample_start {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time, abi;
};

typedef VEC(struct record) record_vec;

struct captured {
    record_vec mappings, samples;
    VEC(void *) owned; /* what they point to */
};

struct player {
    struct profile profile;
    struct live_host host;
    struct pipeline *pipeline;
    struct writer *writer;
    struct rings rings;
    uint64_t dealt;
};

static struct perf_event_attr sampler_attr(void)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.config = PERF_COUNT_SW_TASK_CLOCK;
    attr.sample_period = PERIOD;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = host_arch.sample_mask;
    attr.sample_stack_user = COPY;
    attr.mmap = attr.mmap2 = 1;
    return attr;
}

static size_t registers_size(void)
{
    return (size_t)__builtin_popcountll(host_arch.sample_mask) * sizeof(uint64_t);
}

static const void *keep(struct captured *capture, const void *bytes, size_t size)
{
    struct error *error = vec_push(&capture->owned, NULL);
    if (error) {
        error_destroy(error);
        return NULL;
    }
    void *copy = *vec_last(&capture->owned) = malloc(size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static struct error *capture_record(void *context, uint32_t event, const struct record *record)
{
    struct captured *capture = context;
    struct record copy = *record;
    struct sample_record *sample = &copy.sample;
    if (copy.type == PERF_RECORD_MMAP2) {
        const char *path = copy.mapping.path;
        TRY_ALLOC(copy.mapping.path = keep(capture, path, strlen(path) + 1));
        return vec_push(&capture->mappings, copy);
    }
    if (copy.type != PERF_RECORD_SAMPLE || !sample->stack_size)
        return NULL;
    TRY_ALLOC(sample->registers = keep(capture, sample->registers, registers_size()));
    TRY_ALLOC(sample->stack = keep(capture, sample->stack, sample->stack_size));
    return vec_push(&capture->samples, copy);
}

static void capture_deinit(struct captured *capture)
{
    vec_for_each (bytes, &capture->owned)
        free(*bytes);
    vec_free(&capture->owned);
    vec_free(&capture->mappings);
    vec_free(&capture->samples);
}

static struct error *capture_command(struct captured *capture, char **command)
{
    CLEANUP(rings_deinit) struct rings rings = {.epoll_fd = -1};
    AUTO_VEC int_vec cpus = {0};
    TRY(cpus_online(&cpus));
    TRY(rings_init(&rings));
    struct watch watch = {.tasks = {&(int){0}, 1}, .inherit = true, .start_at_exec = true};
    vec_for_each (cpu, &cpus) {
        struct ring_request request = {
            sampler_attr(), "task-clock", *cpu, RING_SIZE, RING_SIZE / 2, {capture_record, capture},
        };
        TRY(rings_open(&rings, &watch, &request, NULL));
    }
    pid_t child = fork();
    if (child < 0)
        return error_errno(errno, "cannot start %s", command[0]);
    if (child == 0) {
        execvp(command[0], command);
        _exit(127);
    }
    struct error *error = NULL;
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (error || capture->samples.len >= MOST_CAPTURED)
            kill(child, SIGKILL);
        usleep(2000);
        error = error_first(error, rings_drain(&rings));
    }
    if (!error && !capture->samples.len)
        return error_new(ERROR_FAILED, "%s gave no samples", command[0]);
    return error;
}

static void put(struct ring *ring, uint64_t *head, const void *bytes, size_t size)
{
    size_t offset = *head % ring->size, first = MIN(size, ring->size - offset);
    memcpy(ring->data + offset, bytes, first);
    memcpy(ring->data, (const char *)bytes + first, size - first);
    *head += size;
}

/* Returns false if the ring is full. */
static bool put_sample(struct ring *ring, const struct record *record, uint64_t time)
{
    const struct sample_record *sample = &record->sample;
    const uint64_t room = COPY;
    size_t size = sizeof(struct sample_start) + registers_size() + room + 2 * sizeof(uint64_t);
    uint64_t head = ring->page->data_head;
    if (head + size - ring->page->data_tail > ring->size)
        return false;
    struct sample_start start = {
        {PERF_RECORD_SAMPLE, record->misc, (uint16_t)size},
        sample->ip,
        record->pid,
        record->pid + ring->cpu,
        time,
        sample->abi,
    };
    put(ring, &head, &start, sizeof(start));
    put(ring, &head, sample->registers, registers_size());
    put(ring, &head, &room, sizeof(room));
    put(ring, &head, sample->stack, sample->stack_size);
    head += room - sample->stack_size;
    put(ring, &head, &sample->stack_size, sizeof(sample->stack_size));
    ring->page->data_head = head;
    return true;
}

static struct error *add_ring(struct player *player)
{
    size_t page = (size_t)getpagesize();
    TRY(vec_reserve(&player->rings.all, player->rings.all.len + 1));
    uint8_t *memory = mmap(NULL, page + RING_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    struct ring *ring = memory == MAP_FAILED ? NULL : malloc(sizeof(*ring));
    TRY_ALLOC(ring);
    *ring = (struct ring){sampler_attr(),
                          {pipeline_handle, player->pipeline},
                          .cpu = (uint32_t)player->rings.all.len,
                          .page = (void *)memory,
                          .data = memory + page,
                          .size = RING_SIZE};
    player->rings.all.at[player->rings.all.len++] = ring;
    return NULL;
}

static struct error *player_init(struct player *player, const struct captured *capture,
                                 size_t rings, int fd)
{
    struct profile *profile = &player->profile;
    uint32_t event;
    TRY(profile_init(profile));
    TRY(vec_push(&profile->sources, (struct source){0}));
    TRY(profile_add_event(profile, &(struct event){.flags = EVENT_SAMPLED}, &event));
    struct pipeline_options options = {.host = live_host_interface(&player->host),
                                       .time_offset =
                                           clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC),
                                       .warnings = &profile->warnings};

    TRY(pipeline_create(&options, &player->pipeline));
    TRY(writer_create(profile, fd, "replay.data", &player->writer));
    TRY(pipeline_set_output(
        player->pipeline,
        &(struct pipeline_output){.profile = profile, .sink = writer_sink(player->writer)}, NULL));
    vec_for_each (record, &capture->mappings)
        TRY(pipeline_handle(player->pipeline, event, record));
    while (player->rings.all.len < rings)
        TRY(add_ring(player));
    return NULL;
}

static void player_deinit(struct player *player)
{
    rings_deinit(&player->rings);
    writer_destroy(player->writer);
    pipeline_destroy(player->pipeline);
    live_host_deinit(&player->host);
    profile_deinit(&player->profile);
}

/* Gives each ring a sample in turn, until one is full. Each starts elsewhere in the capture. */
static void deal(struct player *player, const struct captured *capture, uint64_t total)
{
    const ring_vec *rings = &player->rings.all;
    const record_vec *samples = &capture->samples;
    for (; player->dealt < total; player->dealt++) {
        size_t ring = player->dealt % rings->len, turn = player->dealt / rings->len;
        size_t sample = (ring * samples->len / rings->len + turn) % samples->len;
        if (!put_sample(rings->at[ring], &samples->at[sample], player->dealt * PERIOD / rings->len))
            return;
    }
}

static size_t heap_used(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static struct error *play(const struct captured *capture, size_t rings, uint64_t samples)
{
    size_t heap_before = heap_used();
    AUTO_CLOSE int fd = open("replay.data", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CLEANUP(player_deinit) struct player player = {.rings.epoll_fd = -1};
    TRY(player_init(&player, capture, rings, fd));
    uint64_t spent = 0;
    while (player.dealt < samples) {
        deal(&player, capture, samples);
        spent -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
        TRY(rings_merge(&player.rings.all, UINT64_MAX, &player.rings.heap));
        if (player.dealt == samples)
            TRY(writer_flush(player.writer));
        spent += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    const struct sample_totals *totals = pipeline_totals(player.pipeline);
    if (totals->samples != samples)
        return error_new(ERROR_FAILED, "the replay lost samples");
    uint64_t cut = samples - totals->ends[STACK_WHOLE] - totals->ends[STACK_INFERRED];
    printf("%.6f %.1f %.4f %zu\n", (double)spent / NS_PER_S,
           (double)totals->frames / (double)samples, (double)cut / (double)samples,
           heap_used() - heap_before);
    return NULL;
}

static struct error *run(char **command)
{
    CLEANUP(capture_deinit) struct captured capture = {0};
    TRY(capture_command(&capture, command));
    for (char line[64], *rest; fgets(line, sizeof(line), stdin);) {
        size_t rings = strtoul(line, &rest, 10);
        uint64_t samples = strtoull(rest, NULL, 10);
        if (!rings || !samples)
            return error_new(ERROR_USAGE, "a line of the plan is RINGS SAMPLES");
        TRY(play(&capture, rings, samples));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    struct error *error = run(argv + 1);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", error->message);
    error_destroy(error);
    return 1;
}
