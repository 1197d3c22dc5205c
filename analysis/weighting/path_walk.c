#include "analysis/weighting/path_walk.h"

#include "analysis/weighting/likely_waker.h"
#include "analysis/weighting/lock_hold.h"
#include "analysis/weighting/path_end.h"
#include "analysis/weighting/unseen_waker.h"

#include <math.h>

enum {
    /* A holder that itself waited within so many lengths of the wait was handed the lock. */
    CONVOY = 10,
    HOPS_WANTED = 1 << 18, /* through summed waits; with more of them, each hop is made longer */
    MOST_HOPS = 1 << 23,
    MOST_WAITS_SEEN = 256,
    MOST_STANDING_HOPS = 64, /* at one moment, which only a damaged file has more than two of */
};

struct walk {
    const struct profile *profile;
    const sample_vec *samples;
    const spin_ends *spins;
    struct stretches stretches;
    path_steps *steps;
    double hop_scale;
    uint64_t random, hops;
    struct path_links links;

    uint32_t thread;
    uint64_t start, time;
    uint64_t
        last_return; /* it has gone forward again to this time, and never will to a later one */
    bool guessing;
    size_t pauses_left;
    uint64_t return_at;  /* unless 0, when it goes back from the holder of a lock ... */
    uint32_t returns_to; /* ... to this thread */
    uint32_t left_at[8]; /* the last waits at which it has moved to a waker ... */
    size_t departures;   /* ... of so many since it last came back */
    VEC(bool) is_sure;   /* by thread: it was reached without a guess */
};

static void walk_deinit(struct walk *walk)
{
    stretches_deinit(&walk->stretches);
    vec_free(&walk->is_sure);
}

static const struct wait *wait_at(const struct walk *walk, size_t place)
{
    return stretches_wait(&walk->stretches, place);
}

/* Goes back to `time` on the present thread. */
static struct error *step_back(struct walk *walk, enum step_kind kind, uint32_t wait, uint64_t time)
{
    time = MAX(time, walk->return_at);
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
    enum wake_cause cause = blame_for(&walk->stretches.blames, wait).cause;
    bool unknown = (cause == WAKE_UNKNOWN &&
                    wait_kind_of(&walk->stretches.blames.kinds, wait) != WAIT_SLEEP) ||
                   cause == WAKE_LOST || cause == WAKE_BY_THREAD;
    return unknown ? STEP_UNKNOWN : STEP_BLOCKED;
}

/* The present thread's last wait for another before this one, or NULL. */
static const struct stretch *last_linked(struct walk *walk, const struct stretch *stretch)
{
    const struct stretch *first = &walk->stretches.all.at[walk->stretches.first.at[walk->thread]];
    for (size_t back = 1; back <= MIN((size_t)(stretch - first), MOST_WAITS_SEEN); back++) {
        const struct stretch *earlier = stretch - back;
        if (earlier->links || back == MOST_WAITS_SEEN ||
            stretches_is_for_lock(&walk->stretches, wait_at(walk, earlier->first)))
            return earlier;
    }
    return NULL;
}

static bool may_have_waited_for(struct walk *walk, const struct wait *wait, uint32_t holder)
{
    return stretches_is_for_lock(&walk->stretches, wait) &&
           (wait->cause == WAKE_UNKNOWN || stretches_link_of(&walk->stretches, wait) == holder);
}

/* Comes before the move to a waker. A lock's holder matters only while it has the lock: what it
 * did before just happened to come first. Not so if the waiter had got the lock when it was last
 * let go, and was then away for longer than the lock was free. That waiter gets one turn for
 * each of the holder's, however fast it is. */
static void plan_return(struct walk *walk, const struct stretch *stretch, uint32_t holder)
{
    const struct wait *wait = wait_at(walk, stretch->first);
    if (walk->return_at || !stretches_is_for_lock(&walk->stretches, wait))
        return;
    const struct stretch *last = last_linked(walk, stretch);
    struct lock_wait lock = {.wait = wait, .holder = holder};
    lock.earliest =
        MIN(last ? last->to : walk->profile->threads.at[walk->thread].start, wait->from);
    uint64_t taken = lock_hold_start(&walk->stretches, walk->samples, lock);
    bool in_step = last && may_have_waited_for(walk, wait_at(walk, last->first), holder) &&
                   wait->from - taken > taken - lock.earliest;
    walk->return_at = in_step ? lock.earliest : taken;
    walk->returns_to = walk->thread;
}

static bool has_returned(struct walk *walk)
{
    if (!walk->return_at || walk->time > walk->return_at)
        return false;
    walk->thread = walk->returns_to;
    walk->return_at = walk->departures = 0;
    return true;
}

/* Whether the thread is just then in a single wait that another ends. */
static bool awaits_another(const struct walk *walk, uint32_t thread)
{
    const struct stretch *stretch = stretches_before(&walk->stretches, thread, walk->time);
    return stretch && stretch->to > walk->time && stretch->links &&
           !stretches_is_summed(&walk->stretches, stretch);
}

/* Of a wait for something outside; with those before it, if the thread does next to nothing between
 * them, as a timer's thread. */
static uint64_t time_asleep(struct walk *walk, const struct stretch *stretch)
{
    const struct stretch *last = last_linked(walk, stretch);
    const uint64_t since = last ? last->to : walk->profile->threads.at[walk->thread].start;
    const struct stretch *first = &walk->stretches.all.at[walk->stretches.first.at[walk->thread]];
    const uint64_t span = stretch->to - MIN(since, stretch->to);
    uint64_t running = span;
    for (const struct stretch *each = last ? last + 1 : first; each <= stretch; each++) {
        for (uint32_t i = 0; i < each->count; i++) {
            const struct wait *wait = wait_at(walk, each->first + i);
            running -= MIN(running, wait->blocked + wait->delayed);
        }
    }
    return running < span / INCIDENTAL ? stretch->until.all - (last ? last->until.all : 0)
                                       : wait_at(walk, stretch->first)->blocked;
}

/* Before a long wait for something outside: goes back to a thread that has only just been left, and
 * had only just begun to wait. Stores whether there is one. */
static struct error *come_back(struct walk *walk, const struct stretch *outside, bool *came_back)
{
    *came_back = false;
    if (wait_at(walk, outside->first)->blocked < LEAST_LOOK_BACK || !walk->departures)
        return NULL;
    const uint64_t asleep = time_asleep(walk, outside);
    for (size_t back = 1; back <= MIN(walk->departures, ARRAY_SIZE(walk->left_at)); back++) {
        uint32_t id = walk->left_at[(walk->departures - back) % ARRAY_SIZE(walk->left_at)];
        const struct wait *wait = &walk->profile->waits.at[id];
        uint64_t detour = wait->from + wait->blocked - MIN(wait->from, walk->time);
        if (detour >= asleep / INCIDENTAL ||
            (wait->from > walk->time &&
             awaits_another(walk, task_thread_id(walk->profile, wait->task))))
            continue;
        *came_back = true;
        walk->departures = 0;
        walk->thread = task_thread_id(walk->profile, wait->task);
        return step_back(walk, STEP_BLOCKED, id, wait->from);
    }
    return NULL;
}

/* The steps since the waker stopped are taken back. Returns whether there is one. */
static bool move_to_unseen_waker(struct walk *walk, const struct stretch *stretch)
{
    path_steps *steps = walk->steps;
    uint64_t awake_until = walk->time;
    for (size_t i = steps->len; i-- > 0 && steps->at[i].from == awake_until;) {
        const struct path_step *step = &steps->at[i];
        if (step->thread != walk->thread ||
            (step->kind != STEP_RUNNING && step->kind != STEP_DELAYED))
            break;
        awake_until = step->to;
    }
    const struct wait *stop =
        unseen_waker_stop(&walk->stretches, stretch, MIN(awake_until, walk->last_return));
    if (walk->return_at || !stop || stop->from <= walk->time)
        return false;
    while (vec_last(steps)->to <= stop->from)
        steps->len--;
    vec_last(steps)->from = walk->time = walk->last_return = stop->from;
    vec_last(steps)->length = vec_last(steps)->to - stop->from;
    walk->thread = task_thread_id(walk->profile, stop->task);
    walk->departures = 0;
    return true;
}

/* Crosses a wait that no recorded thread is known to have ended. */
static struct error *cross_unlinked(struct walk *walk, const struct stretch *stretch)
{
    const uint32_t id = walk->stretches.order.at[stretch->first];
    const struct wait *wait = &walk->profile->waits.at[id];
    enum step_kind kind = kind_of_blocking(walk, wait);
    if (wait->cause == WAKE_NOT_NEEDED)
        return step_back(walk, STEP_DELAYED, id, wait->from);
    bool from_outside = kind == STEP_BLOCKED && wait->cause != WAKE_PAUSED;
    bool came_back = from_outside && move_to_unseen_waker(walk, stretch);
    if (from_outside && !came_back)
        TRY(come_back(walk, stretch, &came_back));
    if (came_back)
        return NULL;
    const struct sample *last =
        kind == STEP_UNKNOWN && wait->cause == WAKE_UNKNOWN
            ? likely_waker(&walk->stretches.blames.kinds, walk->samples, wait)
            : NULL;
    if (!last || last->time >= walk->time)
        return step_back(walk, kind, id, wait->from);
    TRY(step_back(walk, kind, id, last->time));
    plan_return(walk, stretch, task_thread_id(walk->profile, last->task));
    walk->thread = task_thread_id(walk->profile, last->task);
    walk->guessing = true;
    return NULL;
}

static struct error *cross_wait(struct walk *walk, const struct stretch *stretch, bool may_leave)
{
    const uint32_t id = walk->stretches.order.at[stretch->first];
    const struct wait *wait = &walk->profile->waits.at[id];
    const uint64_t woken = wait->from + wait->blocked;
    uint32_t link = may_leave ? stretches_link_of(&walk->stretches, wait) : NO_ID;
    const bool is_incidental =
        link != NO_ID && stretches_is_incidental(&walk->stretches, stretch, walk->start);
    const bool behind = link != NO_ID && !is_incidental && wait_is_behind_waker(wait) &&
                        walk->time == wait->from + wait->span;
    if (!behind)
        TRY(step_back(walk, STEP_DELAYED, id, woken));
    /* In the middle of a wait, the waker may still be waiting for this thread. */
    if (link != NO_ID && !behind &&
        (walk->time == woken ? wait->cause == WAKE_NOT_NEEDED : awaits_another(walk, link)))
        link = NO_ID;
    if (link == NO_ID)
        return cross_unlinked(walk, stretch);
    if (is_incidental)
        return step_back(walk, STEP_BLOCKED, id, wait->from);
    /* A thread that is woken on its way to block still runs up to its switch, and by then the waker
     * may have begun a wait of its own. */
    const struct stretch *wakers = stretches_before(&walk->stretches, link, walk->time);
    bool in_convoy = wakers && wakers->until.on_locks != wakers->before.on_locks &&
                     wakers->to + CONVOY * wait->blocked >= woken &&
                     !stretches_is_incidental(&walk->stretches, wakers, walk->start);
    if (!in_convoy)
        plan_return(walk, stretch, link);
    if ((behind || !wait->blocked) && wakers && wakers->to > walk->time &&
        !stretches_is_summed(&walk->stretches, wakers) && wait->cause != WAKE_BY_BIRTH)
        TRY(step_back(walk, behind ? STEP_DELAYED : STEP_RUNNING, behind ? id : NO_ID,
                      wakers->from));
    if (wait->cause != WAKE_BY_BIRTH)
        walk->left_at[walk->departures++ % ARRAY_SIZE(walk->left_at)] = id;
    walk->thread = link;
    walk->links.to_ended_children += wait->waker == NO_WAKER;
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
    if (stretch->links && !stretches_is_incidental(&walk->stretches, stretch, walk->start) &&
        walk->hops++ < MOST_HOPS)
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
        uint32_t link = stretches_link_of(&walk->stretches, wait);
        if (link != NO_ID) {
            walk->thread = link;
            chosen -= wait->count;
        }
    }
}

/* The spinning sample itself is not on the path. */
static void cross_spin(struct walk *walk, const struct spin_end *spin)
{
    walk->time = spin->time;
    if (!awaits_another(walk, spin->waker)) {
        walk->thread = spin->waker;
        walk->departures = 0;
        walk->links.from_spins++;
        walk->links.from_brief_spins += spin->is_brief;
    }
}

/* If the walk has entered a pause, takes it to the other side. */
static void cross_pause(struct walk *walk)
{
    const struct profile *profile = walk->profile;
    const size_t at = vec_upper_bound(&profile->pauses, to, walk->time);
    if (at >= walk->pauses_left || profile->pauses.at[at].from > walk->time)
        return;
    walk->pauses_left = at;
    walk->time = profile->pauses.at[at].from;
    walk->return_at = walk->departures = 0;
    if (path_end_suits(&walk->stretches, walk->thread, walk->time) ||
        (walk->hops += profile->threads.len) > MOST_HOPS)
        return;
    const uint32_t busiest = path_end_before_pause(
        &walk->stretches, at ? profile->pauses.at[at - 1].to : walk->start, walk->time);
    if (busiest == NO_ID || busiest == walk->thread)
        return;
    walk->thread = busiest;
    walk->is_sure.at[busiest] = false;
    walk->guessing = true;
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
        struct stretch *stretch = stretches_before(&walk->stretches, walk->thread, walk->time);
        const uint64_t running_since = stretch ? stretch->to : MAX(thread->start, start);
        const struct spin_end *spin = spin_end_before(walk->spins, walk->thread, walk->time);
        const bool is_summed = stretch && stretches_is_summed(&walk->stretches, stretch);
        if (spin && spin->time > MAX(is_summed ? stretch->from : running_since, walk->return_at)) {
            TRY(step_back(walk, STEP_RUNNING, NO_ID, MAX(running_since, spin->time + 1)));
            if (is_summed && spin->time < running_since)
                stretch->on_path += walk->time - spin->time;
            cross_spin(walk, spin);
            continue;
        }
        TRY(step_back(walk, STEP_RUNNING, NO_ID, running_since));
        if (has_returned(walk))
            continue;
        if (!stretch)
            break;
        if (is_summed)
            cross_sums(walk, stretch);
        else
            TRY(cross_wait(walk, stretch, standing < MOST_STANDING_HOPS));
        has_returned(walk);
        cross_pause(walk);
        standing = walk->time == before ? standing + 1 : 0;
    }
    return NULL;
}

/* Divides the path's time in a stretch of sums as the thread's own time there is divided. */
static struct error *add_summed_steps(struct walk *walk, const struct stretch *stretch)
{
    double part = (double)stretch->on_path / (double)MAX(stretch->own, 1);
    struct path_step step = {.thread =
                                 task_thread_id(walk->profile, wait_at(walk, stretch->first)->task),
                             .from = stretch->from,
                             .to = stretch->to,
                             .part = (float)part,
                             .summed = true,
                             .guessed = stretch->guessed};
    uint64_t left = stretch->on_path;
    for (uint32_t i = 0; i < 2 * stretch->count; i++) {
        const struct wait *wait = wait_at(walk, stretch->first + i / 2);
        bool is_linked = stretches_link_of(&walk->stretches, wait) != NO_ID;
        uint64_t time = i % 2 ? (is_linked && wait_is_behind_waker(wait) ? 0 : wait->delayed)
                              : (is_linked ? 0 : wait->blocked);
        step.kind = i % 2 ? STEP_DELAYED : kind_of_blocking(walk, wait);
        step.wait = walk->stretches.order.at[stretch->first + i / 2];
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

struct error *path_walk(const struct profile *profile, const sample_vec *samples,
                        const spin_ends *spins, path_steps *steps, struct path_links *links)
{
    CLEANUP(walk_deinit)
    struct walk walk = {.profile = profile, .samples = samples, .spins = spins, .steps = steps};
    TRY(vec_extend(&walk.is_sure, profile->threads.len, 0));
    TRY(stretches_init(&walk.stretches, profile));
    uint64_t start = UINT64_MAX, end = 0;
    vec_for_each (source, &profile->sources) {
        start = MIN(start, source->start);
        end = MAX(end, source->end);
    }
    vec_for_each (stretch, &walk.stretches.all)
        walk.hop_scale += stretches_is_summed(&walk.stretches, stretch)
                              ? (double)stretch->links / HOPS_WANTED
                              : 0;
    walk.hop_scale = MAX(walk.hop_scale, 1);
    TRY(path_end_choose(profile, start, end, &walk.thread));
    walk.links.last_thread = walk.thread;
    walk.time = profile->threads.at[walk.thread].end ? profile->threads.at[walk.thread].end : end;
    walk.start = start;
    walk.pauses_left = profile->pauses.len;
    walk.last_return = UINT64_MAX;
    TRY(walk_back(&walk, start));
    vec_for_each (stretch, &walk.stretches.all) {
        if (stretch->on_path)
            TRY(add_summed_steps(&walk, stretch));
    }
    *links = walk.links;
    return NULL;
}
