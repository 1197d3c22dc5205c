#include "analysis/weighting/vacancies.h"

#include "analysis/unsampled/causes.h"
#include "profile/stack_edits.h"

#include <math.h>

enum { MOST_THREADS = 1 << 16, NOISE_PERCENT = 2 };

struct error *division_add_to_histogram(struct division *division, double threads, uint64_t time,
                                        uint64_t length)
{
    u64_vec *histogram = &division->parallelism->histogram;
    size_t bucket = (size_t)lround(MIN(threads, MOST_THREADS));
    TRY(vec_extend(histogram, bucket + 1, 0));
    histogram->at[bucket] += time_range_overlap(division->weighing->window, time, time + length);
    return NULL;
}

/* A block with a sample too many makes up for the next, which has one too few. In the end they
 * add up to `vacant`. */
static void settle_blocks(struct division *division, double vacant)
{
    double debt = 0, total = 0;
    vec_for_each (block, &division->blocks) {
        block->vacant += debt;
        debt = MIN(block->vacant, 0);
        block->vacant -= debt;
        total += block->vacant;
    }
    vec_for_each (block, &division->blocks)
        block->vacant *= total > 0 ? vacant / total : 0;
}

static struct error *add_piece(struct division *division, const struct block *block,
                               struct task task, struct sample piece, double threads)
{
    const struct weighing *weighing = division->weighing;
    task.source = block->source;
    piece.time = block->from;
    piece.event = weighing->event;
    piece.cpu = NO_CPU;
    piece.filler = true;
    TRY(profile_add_task(weighing->profile, &task, &piece.task));
    TRY(division_add_to_histogram(division, threads, piece.time, piece.weight));
    return weighing->sink.add(weighing->sink.context, &piece);
}

/* What is still vacant goes to a frame and a thread that are both called [idle]. */
static struct error *add_idle_time(struct division *division)
{
    struct profile *profile = division->weighing->profile;
    struct sample piece = {.stack = STACK_WHOLE};
    struct task task = {0};
    vec_for_each (block, &division->blocks) {
        piece.weight = (uint64_t)block->vacant;
        if (!piece.weight)
            continue;
        if (piece.stack == STACK_WHOLE) {
            TRY(stack_add_marker(profile, IDLE_NAME, &piece.stack));
            TRY(profile_intern(profile, IDLE_NAME, &task.name));
            const struct source *first = &profile->sources.at[0];
            struct thread nobody = {.name = task.name, .host = first->host, .start = first->start};
            TRY(profile_add_thread(profile, &nobody, &task.thread));
        }
        TRY(add_piece(division, block, task, piece, 0));
    }
    return NULL;
}

/* One thread's unsampled time, and the blocks that it may lie in. */
struct claim {
    uint32_t thread;
    double left;
    size_t first, end, stride;
};

/* The part of a block's vacant time in which the thread can have run. */
static double room_in(const struct division *division, const struct claim *claim, size_t at,
                      bool only_seen)
{
    const struct thread *thread = &division->weighing->profile->threads.at[claim->thread];
    const struct block *block = &division->blocks.at[at];
    uint64_t from = MAX(block->from, thread->start);
    uint64_t to = thread->end ? MIN(block->to, thread->end) : block->to;
    if (only_seen && !block->sampled && from == block->from && to == block->to)
        return 0;
    return MIN(block->vacant, (double)awake_time(&division->awake, claim->thread, from, to));
}

/* Takes the same part of each block's room. */
static struct error *place_claim(struct division *division, struct claim *claim, bool only_seen)
{
    const struct weighing *weighing = division->weighing;
    double room = 0;
    for (size_t at = claim->first; at < claim->end; at += claim->stride)
        room += room_in(division, claim, at, only_seen);
    double part = room > claim->left ? claim->left / room : 1;
    struct task task = {.thread = claim->thread,
                        .name = weighing->profile->threads.at[claim->thread].name};
    for (size_t at = claim->first; at < claim->end; at += claim->stride) {
        struct block *block = &division->blocks.at[at];
        struct sample piece = {.weight = (uint64_t)(room_in(division, claim, at, only_seen) * part),
                               .stack = division->unsampled_stack};
        if (!piece.weight)
            continue;
        block->vacant -= (double)piece.weight;
        claim->left -= (double)piece.weight;
        division->unsampled += piece.weight;
        division->unsampled_in_window +=
            time_range_overlap(weighing->window, block->from, block->from + piece.weight);
        TRY(add_piece(division, block, task, piece, division->threads));
    }
    return NULL;
}

/* A small claim on a long life looks at only some blocks, so that many threads cost little. */
static struct claim claim_of(const struct division *division, uint32_t id, double time, double all)
{
    enum { FEWEST_LOOKS = 16, LOOKS_OF_ALL = 1 << 15 };
    const struct thread *thread = &division->weighing->profile->threads.at[id];
    size_t before = thread->host ? vec_upper_bound(&division->blocks, host, thread->host - 1) : 0;
    const struct {
        const struct block *at;
        size_t len;
    } own = {division->blocks.at + before,
             vec_upper_bound(&division->blocks, host, thread->host) - before};
    struct claim claim = {
        .thread = id,
        .left = time,
        .first = before + vec_upper_bound(&own, to, thread->start),
        .end = before + (thread->end ? vec_upper_bound(&own, from, thread->end) : own.len)};
    size_t looks = FEWEST_LOOKS + (size_t)(LOOKS_OF_ALL * time / all);
    claim.stride = 1 + (claim.end - MIN(claim.first, claim.end)) / looks;
    claim.first += id % claim.stride;
    return claim;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block *a = left, *b = right;
    if (a->host != b->host)
        return COMPARE(a->host, b->host);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->source, b->source);
}

/* Each thread gets its part of `time` by the CPU time that its samples lack. That lies in its life,
 * and first of all where the program was seen to run. */
static struct error *add_unsampled_time(struct division *division, double time)
{
    struct profile *profile = division->weighing->profile;
    uint32_t clock = profile_choose_event(profile, "task-clock", EVENT_COUNTED);
    double *lacks = division->lacks.at, sum = 0;
    vec_for_each (count, &profile->counts) {
        if (count->owner == COUNT_OF_THREAD && count->event == clock)
            lacks[count->id] += (double)count->value;
    }
    for (size_t id = 0; id < division->beside_others.len; id++)
        lacks[id] -= division->beside_others.at[id];
    vec_for_each (lack, &division->lacks)
        sum += *lack = MAX(*lack, 1); /* without counts of threads, all get the same */
    vec_sort(&division->blocks, compare_blocks);
    TRY(awake_init(&division->awake, profile));
    TRY(unsampled_stack_of(profile, division->weighing->clock.event, &division->unsampled_stack));
    /* A younger thread has fewer places to choose from. */
    for (uint32_t id = (uint32_t)division->lacks.len; id-- > 0;) {
        struct claim claim = claim_of(division, id, time * lacks[id] / sum, time);
        if (claim.left >= NS_PER_US)
            TRY(place_claim(division, &claim, true));
        if (claim.left >= NS_PER_US)
            TRY(place_claim(division, &claim, false));
    }
    return NULL;
}

/* Time without samples is not idle where the kernel counted CPU time that no sample saw, such as
 * an ordinary user's system calls. That time is taken to be as parallel as the run is on average,
 * unless its blocks show that it was less so. */
struct error *vacancies_fill(struct division *division)
{
    struct parallelism *parallelism = division->parallelism;
    uint64_t counted = counted_cpu_time(division->weighing->profile);
    double elapsed = (double)division->elapsed;
    double vacant = elapsed - MIN((double)division->shared, elapsed);
    double missed = counted ? (double)counted - (double)division->sampled_cpu : 0;
    if (!division->elapsed)
        return NULL;
    settle_blocks(division, vacant);
    division->threads = MAX((double)counted / elapsed, 1);
    double in_kernel = 0;
    vec_for_each (block, &division->blocks)
        in_kernel += MIN(block->in_kernel, block->vacant);
    if (vacant > 0 && missed * 100 > (double)counted * NOISE_PERCENT)
        TRY(add_unsampled_time(division, MIN(vacant, MAX(missed / division->threads, in_kernel))));
    double in_window = division->unsampled
                           ? (double)division->unsampled_in_window / (double)division->unsampled
                           : (double)parallelism->elapsed / elapsed;
    if (parallelism->elapsed == division->elapsed)
        parallelism->cpu_time = counted ? counted : parallelism->cpu_time;
    else if (missed > 0)
        parallelism->cpu_time += (uint64_t)(missed * in_window);
    return add_idle_time(division);
}
