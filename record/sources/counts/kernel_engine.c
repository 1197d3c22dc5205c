/* The `kernel` engine: an exiting thread writes a READ record for each event and CPU.
 *
 * The counters are opened on prof itself, so that the target's main thread is an ordinary child
 * that writes its records too. PERF_SAMPLE_READ stops the kernel from swapping the counters of
 * related threads. Each (event, CPU) has a ring to itself, because the exiting thread writes to
 * every CPU's ring, and writers from different CPUs corrupt a shared one. An inherited counter
 * for all CPUs gets no ring: Linux 7.3 refuses both mmap() and IOC_SET_OUTPUT. */

#include "base/text.h"
#include "record/sources/counts/counter_set.h"
#include "record/sources/counts/engines.h"

#include <errno.h>
#include <sys/wait.h>

/* A thread's count while its parts arrive. */
struct partial {
    struct reading sum;
    uint32_t thread, event, parts;
};

struct kernel_state {
    ring_vec rings;
    id_vec parts_of_event;
    id_vec rows_of_thread; /* the events of which all parts have come */
    VEC(struct partial) partials;
    struct id_map partial_at; /* thread and event to a place in `partials` */
};

static struct ring_request read_request(const struct perf_event_attr *attr, int cpu, size_t size)
{
    struct ring_request request = {.attr = *attr,
                                   .cpu = cpu,
                                   .size = size,
                                   .watermark = size / 4,
                                   .loss_kind = LOSS_COUNT_RECORDS};
    request.attr.inherit_stat = 1;
    request.attr.sample_type = PERF_SAMPLE_READ;
    return request;
}

static struct error *remove_partial(struct kernel_state *state, uint32_t at)
{
    struct partial *partial = &state->partials.at[at];
    id_map_remove(&state->partial_at, pair_key(partial->thread, partial->event));
    *partial = state->partials.at[--state->partials.len];
    if (at == state->partials.len)
        return NULL;
    return id_map_put(&state->partial_at, pair_key(partial->thread, partial->event), at);
}

static size_t counted_events(const struct kernel_state *state)
{
    size_t counted = 0;
    vec_for_each (parts, &state->parts_of_event)
        counted += *parts > 0;
    return counted;
}

/* A thread that calls exec takes over the first one's id, and reports the events that an exec
 * removes before any record has said so. By then the first has reported all of its own, or
 * never will, if the counters were opened on it. */
static uint32_t thread_after_exec(struct counts *counts, uint32_t thread)
{
    const struct kernel_state *state = counts->state;
    const struct thread_info *first = counts_thread(counts, thread);
    if (!first->end || first->tid != first->pid)
        return thread;
    bool has_originals = counts->context->watch->tasks.at[0] == (int)first->tid;
    if (!has_originals && (thread >= state->rows_of_thread.len ||
                           state->rows_of_thread.at[thread] < counted_events(state)))
        return thread;
    vec_for_each (id, pipeline_threads(counts->context->pipeline)) {
        if (counts_thread(counts, *id)->pid == first->pid && !counts_thread(counts, *id)->end)
            return *id;
    }
    return thread;
}

static struct error *handle_read(void *self, uint32_t event, const struct record *record)
{
    struct counts *counts = self;
    struct kernel_state *state = counts->state;
    const struct source_context *context = counts->context;
    /* Births are not followed before the exec or after the stop, and count nothing then. */
    bool outside_run = context->rings->stopped || !record->reading.enabled;
    if (record->type != PERF_RECORD_READ ||
        (outside_run && !record->reading.value &&
         pipeline_find_thread(context->pipeline, record->tid) == NO_ID))
        return NULL;
    uint32_t thread;
    TRY(pipeline_get_thread(context->pipeline, record->pid, record->tid,
                            record->time + context->time_offset, &thread));
    thread = thread_after_exec(counts, thread);
    struct partial *partial;
    TRY(id_map_item(&state->partial_at, &state->partials, pair_key(thread, event), &partial,
                    (struct partial){.thread = thread, .event = event}));
    reading_join(&partial->sum, &record->reading);
    if (++partial->parts < state->parts_of_event.at[event])
        return NULL;
    TRY(counts_add_row(counts, COUNT_OF_THREAD, thread, event, partial->sum, COUNT_EXACT));
    TRY(vec_extend(&state->rows_of_thread, thread + 1, 0));
    state->rows_of_thread.at[thread]++;
    return remove_partial(state, (uint32_t)(partial - state->partials.at));
}

static const struct ring *find_leader(const struct counts *counts, unsigned group, int cpu)
{
    const struct kernel_state *state = counts->state;
    vec_for_each (ring, &state->rings) {
        if (group && counts->context->events->at[(*ring)->event].group == group &&
            (*ring)->cpu == (uint32_t)cpu)
            return *ring;
    }
    return NULL;
}

static struct error *open_event(struct counts *counts, uint32_t event)
{
    const struct source_context *context = counts->context;
    const struct event_spec *spec = &context->events->at[event];
    struct kernel_state *state = counts->state;
    vec_for_each (cpu, &context->watch->cpus) {
        const struct perf_event_attr *attr = event_attr_on(spec, *cpu);
        if (!attr || spec->unavailable)
            continue;
        struct ring_request request = read_request(attr, *cpu, counts->ring_size);
        request.name = spec->name;
        request.handler = (struct record_handler){handle_read, counts};
        request.event = event;
        request.leader = find_leader(counts, spec->group, *cpu);
        struct ring *ring;
        TRY(rings_open(context->rings, context->watch, &request, &ring));
        TRY(vec_push(&state->rings, ring));
        state->parts_of_event.at[event]++;
    }
    return NULL;
}

static struct error *open_kernel(struct counts *counts)
{
    struct kernel_state *state = counts->state = calloc(1, sizeof(*state));
    TRY_ALLOC(state);
    TRY(vec_extend(&state->parts_of_event, counts->events.len, 0));
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(open_event(counts, event));
    return NULL;
}

static struct error *read_total(struct counts *counts, uint32_t event, struct reading *total)
{
    const struct kernel_state *state = counts->state;
    *total = (struct reading){0};
    vec_for_each (ring, &state->rings) {
        if ((*ring)->event != event)
            continue;
        struct reading part;
        TRY(counter_read((*ring)->fd, &part, NULL));
        /* Living threads' parts were disabled one by one, and all ran only until the first was. */
        uint64_t enabled = total->enabled ? MIN(total->enabled, part.enabled) : part.enabled;
        reading_join(total, &part);
        total->enabled = enabled;
        counts->events.at[event].lost |= (*ring)->lost > 0;
    }
    return NULL;
}

/* A thread's records follow its exit at once, unless they are lost. */
static struct error *review_kernel(struct counts *counts, thread_set *needed)
{
    struct kernel_state *state = counts->state;
    uint64_t given_up = 0;
    vec_for_each (ring, &state->rings) {
        if ((*ring)->lost)
            given_up = source_now(counts->context) - 10 * NS_PER_S;
    }
    size_t counted = counted_events(state);
    TRY(vec_extend(&state->rows_of_thread, needed->len, 0));
    vec_for_each (id, pipeline_threads(counts->context->pipeline))
        needed->at[*id] |=
            state->rows_of_thread.at[*id] < counted && counts_thread(counts, *id)->end > given_up;
    vec_for_each (partial, &state->partials)
        needed->at[partial->thread] = true;
    return NULL;
}

static void forget_kernel(struct counts *counts, const thread_set *needed)
{
    struct kernel_state *state = counts->state;
    for (uint32_t id = 0; id < state->rows_of_thread.len; id++)
        state->rows_of_thread.at[id] *= needed->at[id];
}

/* What no thread has reported is exactly what the silent ones have counted together. */
static struct error *find_rest(struct counts *counts, uint32_t event)
{
    struct event_counts *sums = &counts->events.at[event];
    struct reading total;
    TRY(read_total(counts, event, &total));
    sums->overdrawn = sums->rows.value > total.value;
    sums->rest = reading_less(&total, &sums->rows);
    if (!reading_multiplexed(&total))
        sums->rest.enabled = sums->rest.running;
    return NULL;
}

static struct error *give_rest_to(struct counts *counts, uint32_t thread)
{
    for (uint32_t event = 0; event < counts->events.len; event++) {
        struct reading *rest = &counts->events.at[event].rest;
        if (!counts->context->events->at[event].unavailable)
            TRY(counts_add_row(counts, COUNT_OF_THREAD, thread, event, *rest, COUNT_EXACT));
        *rest = (struct reading){0};
    }
    return NULL;
}

static struct error *explain_rest(struct counts *counts)
{
    const struct kernel_state *state = counts->state;
    struct warnings *warnings = counts->context->warnings;
    const id_vec *threads = pipeline_threads(counts->context->pipeline);
    bool lost = false, any = false;
    size_t counted = counted_events(state), silent = 0, whole_rows = 0;
    for (uint32_t event = 0; event < counts->events.len; event++) {
        lost |= counts->events.at[event].lost;
        any |= counts->events.at[event].rest.value > 0;
    }
    if (lost)
        return warnings_add(warnings, WARNING_COUNTS_INCOMPLETE,
                            "count records were lost, so the threads' rows do not "
                            "add up to the totals; the difference has its own row, "
                            "and --counts births avoids it");
    uint32_t last_silent = 0;
    vec_for_each (thread, threads) {
        if (!counts_has_row(counts, *thread)) {
            silent++;
            last_silent = *thread;
        }
    }
    vec_for_each (rows, &state->rows_of_thread)
        whole_rows += *rows;
    /* A thread that was exiting at the stop has reported only a part. */
    bool others_whole = whole_rows == (threads->len - silent) * counted;
    if (silent == 1 && others_whole && !counts_may_lack_threads(counts))
        return give_rest_to(counts, last_silent);
    if (!any)
        return NULL;
    if (silent < 2)
        return warnings_add(warnings, WARNING_COUNTS_INCOMPLETE,
                            "the threads' rows do not add up to the totals; the "
                            "difference has its own row");
    return warnings_add(warnings, WARNING_COUNTS_INCOMPLETE,
                        "the threads' rows do not add up to the totals: %s threads still ran "
                        "at the end, and share one row; --counts births gives each its own",
                        text_count(silent).text);
}

static struct error *finish_kernel(struct counts *counts)
{
    struct kernel_state *state = counts->state;
    vec_for_each (partial, &state->partials)
        TRY(counts_add_row(counts, COUNT_OF_THREAD, partial->thread, partial->event, partial->sum,
                           COUNT_INCOMPLETE));
    for (uint32_t event = 0; event < counts->events.len; event++)
        TRY(find_rest(counts, event));
    return explain_rest(counts);
}

static void close_kernel(struct counts *counts)
{
    AUTO_FREE struct kernel_state *state = counts->state;
    if (!state)
        return;
    vec_free(&state->rings);
    vec_free(&state->parts_of_event);
    vec_free(&state->rows_of_thread);
    vec_free(&state->partials);
    id_map_deinit(&state->partial_at);
}

const struct counts_engine kernel_engine = {
    .name = "kernel",
    .uses_rings = true,
    .per_cpu = true,
    .open = open_kernel,
    .review = review_kernel,
    .forget = forget_kernel,
    .finish = finish_kernel,
    .close = close_kernel,
};

static struct error *count_read(void *reads, uint32_t event, const struct record *record)
{
    *(size_t *)reads += record->type == PERF_RECORD_READ;
    return NULL;
}

/* Versions say nothing: distributions have carried both the fault and its fix to older kernels. */
struct error *kernel_engine_probe(const int_vec *cpus, bool *works)
{
    CLEANUP(rings_deinit) struct rings rings;
    TRY(rings_init(&rings));
    int self = 0;
    struct watch watch = {.tasks = {&self, 1, 0}, .inherit = true, .paused = true};
    struct perf_event_attr attr = perf_dummy_attr();
    size_t reads = 0;
    *works = false;
    vec_for_each (cpu, cpus) {
        struct ring_request request = read_request(&attr, *cpu, (size_t)getpagesize());
        request.name = "a counter";
        request.handler = (struct record_handler){count_read, &reads};
        struct error *error = rings_open(&rings, &watch, &request, NULL);
        if (error && error->errnum != EINVAL)
            return error;
        if (error) {
            error_destroy(error);
            return NULL;
        }
    }
    /* After a fork, each page that prof writes to would fault again. */
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it only exits
    if (child < 0)
        return error_errno(errno, "cannot start a process");
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    TRY(rings_drain(&rings));
    *works = reads >= cpus->len; /* a sanitizer may start a thread in the child */
    return NULL;
}
