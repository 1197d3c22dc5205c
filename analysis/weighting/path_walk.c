#include "analysis/weighting/path_walk.h"

#include "analysis/weighting/likely_waker.h"
#include "analysis/weighting/path_end.h"

#include <math.h>

#define LEAST_LOOK_BACK (10 * NS_PER_MS)

enum {
    INCIDENTAL = 50, /* waits for others that take under one part in so many of a thread's time */
    HOPS_WANTED = 1 << 18, /* through summed waits; with more of them, each hop is made longer */
    MOST_HOPS = 1 << 23,
    MOST_STANDING_HOPS = 64, /* at one moment, which only a damaged file has more than two of */
};

struct blocked_time {
    uint64_t all, on_others;
};

/* One wait, or the sums that share a span. */
struct stretch {
    uint64_t from, to;
    uint32_t first, count;             /* in the walk's order of waits */
    uint64_t links;                    /* how many of its waits lead to another thread */
    uint64_t own;                      /* its span less the time blocked in those */
    struct blocked_time before, until; /* from the thread's start */
    uint64_t on_path;                  /* of that, for sums */
    bool guessed, has_birth;
};

struct walk {
    const struct profile *profile;
    const sample_vec *samples;
    struct blames blames;
    id_vec order; /* the waits, by thread and time */
    VEC(struct stretch) stretches;
    id_vec first_stretch; /* by thread, and then the end */
    path_steps *steps;
    double hop_scale;
    uint64_t random, hops, inferred;

    uint32_t thread;
    uint64_t start, time;
    bool guessing;
    uint32_t left_at[8]; /* the last waits at which it has moved to a waker ... */
    size_t departures;   /* ... of so many since it last came back */
    VEC(bool) is_sure;   /* by thread: it was reached without a guess */
};

static void walk_deinit(struct walk *walk)
{
    blames_deinit(&walk->blames);
    vec_free(&walk->is_sure);
    vec_free(&walk->order);
    vec_free(&walk->stretches);
    vec_free(&walk->first_stretch);
}

static uint32_t thread_of(const struct profile *profile, uint32_t task)
{
    return profile->tasks.at[task].thread;
}

static const struct wait *wait_at(const struct walk *walk, size_t place)
{
    return &walk->profile->waits.at[walk->order.at[place]];
}

/* The thread that the path moves to at the end of the wait, or NO_ID. */
static uint32_t link_of(struct walk *walk, const struct wait *wait)
{
    uint32_t thread = blame_for(&walk->blames, wait).thread;
    return thread == thread_of(walk->profile, wait->task) ? NO_ID : thread;
}

static int compare_starts(const void *left, const void *right, void *waits)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct wait *all = waits;
    return all[a].from != all[b].from ? COMPARE(all[a].from, all[b].from) : COMPARE(a, b);
}

/* One file has each thread's waits in order, but files may be given in any. */
static struct error *add_stretches(struct walk *walk, uint32_t first, uint32_t end)
{
    for (uint32_t place = first + 1; place < end; place++) {
        if (wait_at(walk, place)->from < wait_at(walk, place - 1)->from) {
            qsort_r(walk->order.at + first, end - first, sizeof(uint32_t), compare_starts,
                    walk->profile->waits.at);
            break;
        }
    }
    struct blocked_time blocked = {0};
    for (uint32_t place = first; place < end; place++) {
        const struct wait *wait = wait_at(walk, place);
        if (place == first || vec_last(&walk->stretches)->from != wait->from)
            TRY(vec_push(&walk->stretches, (struct stretch){.from = wait->from,
                                                            .to = wait->from + wait->span,
                                                            .first = place,
                                                            .own = wait->span,
                                                            .before = blocked}));
        struct stretch *stretch = vec_last(&walk->stretches);
        stretch->count++;
        if (link_of(walk, wait) != NO_ID) {
            stretch->links += wait->count;
            stretch->own -= MIN(stretch->own, wait->blocked);
            stretch->has_birth |= wait->cause == WAKE_BY_BIRTH;
            blocked.on_others += wait->blocked;
        }
        blocked.all += wait->blocked;
        stretch->until = blocked;
    }
    return NULL;
}

static struct error *index_waits(struct walk *walk)
{
    const struct profile *profile = walk->profile;
    AUTO_VEC id_vec next = {0};
    TRY(vec_extend(&next, profile->threads.len + 1, 0));
    TRY(vec_extend(&walk->order, profile->waits.len, 0));
    vec_for_each (wait, &profile->waits)
        next.at[thread_of(profile, wait->task) + 1]++;
    for (size_t thread = 1; thread < next.len; thread++)
        next.at[thread] += next.at[thread - 1];
    for (uint32_t id = 0; id < profile->waits.len; id++)
        walk->order.at[next.at[thread_of(profile, profile->waits.at[id].task)]++] = id;
    for (size_t thread = 0; thread < profile->threads.len; thread++) {
        TRY(vec_push(&walk->first_stretch, (uint32_t)walk->stretches.len));
        TRY(add_stretches(walk, thread ? next.at[thread - 1] : 0, next.at[thread]));
    }
    return vec_push(&walk->first_stretch, (uint32_t)walk->stretches.len);
}

/* Goes back to `time` on the present thread. */
static struct error *step_back(struct walk *walk, enum step_kind kind, uint32_t wait, uint64_t time)
{
    if (time >= walk->time)
        return NULL;
    struct path_step step = {.kind = kind,
                             .thread = walk->thread,
                             .wait = wait,
                             .from = time,
                             .to = walk->time,
                             .length = walk->time - time,
                             .part = 1,
                             .guessed = walk->guessing};
    walk->time = time;
    bool paused = wait != NO_ID && walk->profile->waits.at[wait].cause == WAKE_PAUSED;
    return paused ? NULL : vec_push(walk->steps, step);
}

static enum step_kind kind_of_blocking(struct walk *walk, const struct wait *wait)
{
    enum wake_cause cause = blame_for(&walk->blames, wait).cause;
    bool unknown =
        (cause == WAKE_UNKNOWN && wait_kind_of(&walk->blames.kinds, wait) != WAIT_SLEEP) ||
        cause == WAKE_LOST || cause == WAKE_BY_THREAD;
    return unknown ? STEP_UNKNOWN : STEP_BLOCKED;
}

/* Before a long wait for something outside: goes back to a thread that has only just been left, and
 * had only just begun to wait. Stores whether there is one. */
static struct error *come_back(struct walk *walk, const struct wait *outside, bool *came_back)
{
    *came_back = false;
    for (size_t back = 1; back <= MIN(walk->departures, ARRAY_SIZE(walk->left_at)); back++) {
        uint32_t id = walk->left_at[(walk->departures - back) % ARRAY_SIZE(walk->left_at)];
        const struct wait *wait = &walk->profile->waits.at[id];
        uint64_t detour = wait->from + wait->blocked - MIN(wait->from, walk->time);
        if (outside->blocked < LEAST_LOOK_BACK || detour >= outside->blocked / INCIDENTAL)
            continue;
        *came_back = true;
        walk->departures = 0;
        walk->thread = thread_of(walk->profile, wait->task);
        return step_back(walk, STEP_BLOCKED, id, wait->from);
    }
    return NULL;
}

/* Crosses a wait that no recorded thread is known to have ended. */
static struct error *cross_unlinked(struct walk *walk, uint32_t id)
{
    const struct wait *wait = &walk->profile->waits.at[id];
    enum step_kind kind = kind_of_blocking(walk, wait);
    bool came_back = false;
    if (kind == STEP_BLOCKED && wait->cause != WAKE_PAUSED)
        TRY(come_back(walk, wait, &came_back));
    if (came_back)
        return NULL;
    const struct sample *last = kind == STEP_UNKNOWN && wait->cause == WAKE_UNKNOWN
                                    ? likely_waker(&walk->blames.kinds, walk->samples, wait)
                                    : NULL;
    if (!last || last->time >= walk->time)
        return step_back(walk, kind, id, wait->from);
    TRY(step_back(walk, kind, id, last->time));
    walk->thread = thread_of(walk->profile, last->task);
    walk->guessing = true;
    return NULL;
}

static bool is_summed(const struct walk *walk, const struct stretch *stretch)
{
    return stretch->count > 1 || !wait_is_single(wait_at(walk, stretch->first));
}

/* A thread's last stretch that starts before the time, or NULL. */
static struct stretch *stretch_before(const struct walk *walk, uint32_t thread, uint64_t time)
{
    uint32_t first = walk->first_stretch.at[thread], end = walk->first_stretch.at[thread + 1];
    if (first == end)
        return NULL;
    const struct {
        struct stretch *at;
        size_t len;
    } own = {.at = walk->stretches.at + first, .len = end - first};
    size_t count = vec_upper_bound(&own, from, time - 1);
    return count ? &own.at[count - 1] : NULL;
}

/* Whether the present thread has hardly waited for others, beside the time that it was not blocked:
 * in this stretch and for long before. */
static bool is_incidental(const struct walk *walk, const struct stretch *stretch)
{
    const struct blocked_time until = stretch->until;
    uint64_t window = 2 * (until.on_others - stretch->before.on_others) * INCIDENTAL;
    window = MIN(MAX(window, LEAST_LOOK_BACK), stretch->to - MIN(walk->start, stretch->to));
    if (!stretch->links || stretch->has_birth || window < LEAST_LOOK_BACK)
        return false;
    uint64_t from = MIN(stretch->to - window, stretch->from);
    const struct stretch *first = from ? stretch_before(walk, walk->thread, from) : NULL;
    struct blocked_time before = {0};
    if (first) {
        before = first->to <= from ? first->until : first->before;
        from = first->to <= from ? from : first->from;
    }
    uint64_t span = stretch->to - from, unblocked = span - MIN(span, until.all - before.all);
    return until.on_others - before.on_others < unblocked / INCIDENTAL;
}

static struct error *cross_wait(struct walk *walk, const struct stretch *stretch, bool may_leave)
{
    const uint32_t id = walk->order.at[stretch->first];
    const struct wait *wait = &walk->profile->waits.at[id];
    uint64_t woken = wait->from + wait->blocked;
    TRY(step_back(walk, STEP_DELAYED, id, woken));
    may_leave &= walk->time == woken;
    uint32_t link = may_leave ? link_of(walk, wait) : NO_ID;
    if (link == NO_ID)
        return cross_unlinked(walk, id);
    if (is_incidental(walk, stretch))
        return step_back(walk, STEP_BLOCKED, id, wait->from);
    /* A thread that is woken on its way to block still runs up to its switch, and by then the waker
     * may have begun a wait of its own. */
    const struct stretch *wakers = wait->blocked ? NULL : stretch_before(walk, link, walk->time);
    if (wakers && wakers->to > walk->time && !is_summed(walk, wakers) &&
        wait->cause != WAKE_BY_BIRTH)
        TRY(step_back(walk, STEP_RUNNING, NO_ID, wakers->from));
    if (wait->cause != WAKE_BY_BIRTH)
        walk->left_at[walk->departures++ % ARRAY_SIZE(walk->left_at)] = id;
    walk->thread = link;
    walk->inferred += wait->waker == NO_WAKER;
    return NULL;
}

/* In (0, 1]. The seed is fixed, so that a recording always gives the same report. */
static double draw(struct walk *walk)
{
    walk->random = walk->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)((walk->random >> 11) + 1) * 0x1p-53;
}

static void cross_sums(struct walk *walk, struct stretch *stretch)
{
    double left = (double)(walk->time - stretch->from), hop = left;
    if (stretch->links && !is_incidental(walk, stretch) && walk->hops++ < MOST_HOPS)
        hop = 1 - log(draw(walk)) * walk->hop_scale * (double)stretch->own / (double)stretch->links;
    uint64_t length = hop < left ? (uint64_t)hop : walk->time - stretch->from;
    stretch->on_path += length;
    stretch->guessed |= walk->guessing;
    walk->time -= length;
    if (hop >= left)
        return;
    double chosen = draw(walk) * (double)stretch->links;
    for (uint32_t i = 0; i < stretch->count && chosen > 0; i++) {
        const struct wait *wait = wait_at(walk, stretch->first + i);
        uint32_t link = link_of(walk, wait);
        if (link != NO_ID) {
            walk->thread = link;
            chosen -= wait->count;
        }
    }
}

static struct error *walk_back(struct walk *walk, uint64_t start)
{
    for (unsigned standing = 0; walk->time > start;) {
        const struct thread *thread = &walk->profile->threads.at[walk->thread];
        uint64_t before = walk->time;
        walk->guessing &= !walk->is_sure.at[walk->thread];
        walk->is_sure.at[walk->thread] = !walk->guessing;
        if (thread->end)
            TRY(step_back(walk, STEP_EXITING, NO_ID, MAX(thread->end, start)));
        struct stretch *stretch = stretch_before(walk, walk->thread, walk->time);
        if (!stretch)
            return step_back(walk, STEP_RUNNING, NO_ID, MAX(thread->start, start));
        TRY(step_back(walk, STEP_RUNNING, NO_ID, stretch->to));
        if (is_summed(walk, stretch))
            cross_sums(walk, stretch);
        else
            TRY(cross_wait(walk, stretch, standing < MOST_STANDING_HOPS));
        standing = walk->time == before ? standing + 1 : 0;
    }
    return NULL;
}

/* Divides the path's time in a stretch of sums as the thread's own time there is divided. */
static struct error *add_summed_steps(struct walk *walk, const struct stretch *stretch)
{
    double part = (double)stretch->on_path / (double)MAX(stretch->own, 1);
    struct path_step step = {.thread =
                                 thread_of(walk->profile, wait_at(walk, stretch->first)->task),
                             .from = stretch->from,
                             .to = stretch->to,
                             .part = (float)part,
                             .summed = true,
                             .guessed = stretch->guessed};
    uint64_t left = stretch->on_path;
    for (uint32_t i = 0; i < 2 * stretch->count; i++) {
        const struct wait *wait = wait_at(walk, stretch->first + i / 2);
        uint64_t time = i % 2 ? wait->delayed : link_of(walk, wait) == NO_ID ? wait->blocked : 0;
        step.kind = i % 2 ? STEP_DELAYED : kind_of_blocking(walk, wait);
        step.wait = walk->order.at[stretch->first + i / 2];
        step.length = (uint64_t)MIN((double)time * part, (double)left);
        left -= step.length;
        if (step.length && wait->cause != WAKE_PAUSED)
            TRY(vec_push(walk->steps, step));
    }
    step.kind = STEP_RUNNING;
    step.wait = NO_ID;
    step.length = left;
    return left ? vec_push(walk->steps, step) : NULL;
}

struct error *path_walk(const struct profile *profile, const sample_vec *samples, path_steps *steps,
                        uint32_t *last_thread, uint64_t *inferred)
{
    CLEANUP(walk_deinit)
    struct walk walk = {.profile = profile, .samples = samples, .steps = steps};
    TRY(blames_init(&walk.blames, profile));
    TRY(vec_extend(&walk.is_sure, profile->threads.len, 0));
    TRY(index_waits(&walk));
    uint64_t start = UINT64_MAX, end = 0;
    vec_for_each (source, &profile->sources) {
        start = MIN(start, source->start);
        end = MAX(end, source->end);
    }
    vec_for_each (stretch, &walk.stretches)
        walk.hop_scale += is_summed(&walk, stretch) ? (double)stretch->links / HOPS_WANTED : 0;
    walk.hop_scale = MAX(walk.hop_scale, 1);
    TRY(path_end_choose(profile, start, end, &walk.thread));
    *last_thread = walk.thread;
    walk.time = profile->threads.at[walk.thread].end ? profile->threads.at[walk.thread].end : end;
    walk.start = start;
    TRY(walk_back(&walk, start));
    vec_for_each (stretch, &walk.stretches) {
        if (stretch->on_path)
            TRY(add_summed_steps(&walk, stretch));
    }
    *inferred = walk.inferred;
    return NULL;
}
