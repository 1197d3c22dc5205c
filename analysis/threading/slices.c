#include "analysis/threading/slices.h"

#include "analysis/times/cpu_clock.h"

enum item_kind {
    ITEM_SAMPLE,    /* stands for the time before it */
    ITEM_LASTING,   /* a sample of a wait: for the time after it */
    ITEM_UNSAMPLED, /* has only a rough time */
    ITEM_WAIT,
    ITEM_HIDDEN_WAIT /* filtered out, but the thread did not run in it either */
};

struct item {
    uint32_t thread, stack;
    uint64_t time, length;
    const struct wait *wait;
    enum item_kind kind;
};

/* A sample's or an unsampled piece's place on the thread's own clock. */
struct run {
    uint64_t from, to;
    const struct item *item;
};

/* One thread at a time. Times are of its own clock. */
struct layout {
    VEC(struct item) items, samples, unsampled, waits;
    VEC(struct run) runs;
    uint64_t start, end, now;
    size_t next_unsampled;
};

static void layout_deinit(struct layout *layout)
{
    vec_free(&layout->items);
    vec_free(&layout->samples);
    vec_free(&layout->unsampled);
    vec_free(&layout->waits);
    vec_free(&layout->runs);
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->stack, b->stack);
}

static struct error *list_samples(struct layout *layout, const struct view *view)
{
    struct cpu_clock clock;
    const bool of_time = cpu_clock_init(&clock, view->profile, view->event);
    vec_for_each (sample, &view->graph->aggregate->samples) {
        if (!view_has_sample(view, sample))
            continue;
        struct item item = {.thread = task_thread_id(view->profile, sample->task),
                            .stack = sample->stack,
                            .time = sample->time,
                            .length = of_time ? cpu_clock_time(&clock, sample) : NS_PER_US,
                            .kind = sample->unsampled                  ? ITEM_UNSAMPLED
                                    : view_event_is(view, EVENT_WAITS) ? ITEM_LASTING
                                                                       : ITEM_SAMPLE};
        item.time -= sample->unsampled ? MIN(item.time, item.length / 2) : 0;
        TRY(vec_push(&layout->items, item));
    }
    return NULL;
}

/* Summed waits have no place of their own in time. */
static struct error *list_waits(struct layout *layout, const struct view *view, uint64_t origin)
{
    vec_for_each (wait, &view->profile->waits) {
        const struct sample like = {.task = wait->task, .stack = wait->stack};
        const bool shown = !view->options.filter.cpus.len && view_filters_pass(view, &like);
        struct item item = {.thread = task_thread_id(view->profile, wait->task),
                            .stack = wait->stack,
                            .time = wait->from,
                            .length = wait->span,
                            .wait = wait,
                            .kind = shown ? ITEM_WAIT : ITEM_HIDDEN_WAIT};
        if (wait_is_single(wait) && !wait_is_hole(wait) &&
            time_window_clip(&view->options.filter.time, origin, &item.time, &item.length))
            TRY(vec_push(&layout->items, item));
    }
    return NULL;
}

/* Sorts a thread's items by kind, and moves their times and the layout's end to its own clock. */
static struct error *stop_clock_in_waits(struct layout *layout, const struct item *items,
                                         size_t count)
{
    uint64_t waited = 0, resumed = 0;
    layout->samples.len = layout->unsampled.len = layout->waits.len = 0;
    for (size_t i = 0; i < count; i++) {
        struct item item = items[i];
        const uint64_t time = MAX(item.time, resumed);
        item.time = time - waited;
        if (item.wait) {
            resumed = MAX(time, items[i].time + item.length);
            item.length = resumed - time;
            waited += item.length;
            TRY(vec_push(&layout->waits, item));
        } else if (item.kind == ITEM_UNSAMPLED) {
            TRY(vec_push(&layout->unsampled, item));
        } else {
            TRY(vec_push(&layout->samples, item));
        }
    }
    layout->end = MAX(layout->end, resumed) - waited;
    return NULL;
}

static struct error *add_run(struct layout *layout, const struct item *item, uint64_t from,
                             uint64_t length)
{
    layout->now = from + length;
    return vec_push(&layout->runs, (struct run){from, layout->now, item});
}

/* [unsampled] takes the room that the samples leave, up to `limit`. */
static struct error *place_unsampled(struct layout *layout, uint64_t limit)
{
    while (layout->next_unsampled < layout->unsampled.len) {
        struct item *piece = &layout->unsampled.at[layout->next_unsampled];
        const uint64_t from = MAX(layout->now, piece->time);
        if (from >= limit)
            break;
        const uint64_t length = MIN(piece->length, limit - from);
        TRY(add_run(layout, piece, from, length));
        piece->length -= length;
        layout->next_unsampled += !piece->length;
    }
    return NULL;
}

/* A sample moves up to the one before it over a short gap, so that their callers stay open. */
static struct error *place_samples(struct layout *layout)
{
    layout->runs.len = layout->next_unsampled = 0;
    layout->now = layout->start;
    vec_for_each (sample, &layout->samples) {
        const bool lasts = sample->kind == ITEM_LASTING;
        const uint64_t from = sample->time - (lasts ? 0 : MIN(sample->length, sample->time));
        const uint64_t slack = lasts ? MIN(sample->length, NS_PER_MS) : sample->length;
        TRY(place_unsampled(layout, from));
        TRY(add_run(layout, sample, from <= layout->now + slack ? layout->now : from,
                    sample->length));
    }
    return place_unsampled(layout, UINT64_MAX);
}

/* The samples of a burst push each other on, and may have passed the thread's end. */
static void pull_back(struct layout *layout)
{
    uint64_t limit = layout->start;
    vec_for_each (run, &layout->runs)
        limit += run->to - run->from;
    limit = MAX(limit, layout->end);
    for (size_t i = layout->runs.len; i-- && layout->runs.at[i].to > limit;) {
        struct run *run = &layout->runs.at[i];
        run->from -= run->to - limit;
        run->to = limit;
        limit = run->from;
    }
}

/* Where a single wait lies between two samples, each belongs on its own side of it. A boundary
 * moves by at most one sample, and takes no other with it, so the errors do not add up. */
static void snap_to_waits(struct layout *layout)
{
    const struct item *waits = layout->waits.at;
    size_t first = 0;
    for (size_t i = 0; layout->runs.len && i <= layout->runs.len; i++) {
        struct run *before = i ? &layout->runs.at[i - 1] : NULL;
        struct run *after = i < layout->runs.len ? &layout->runs.at[i] : NULL;
        if ((before && before->item->kind != ITEM_SAMPLE) ||
            (after && after->item->kind != ITEM_SAMPLE))
            continue;
        while (before && first < layout->waits.len && waits[first].time < before->item->time)
            first++;
        size_t end = first;
        while (end < layout->waits.len && (!after || waits[end].time <= after->item->time))
            end++;
        if (end != first + 1)
            continue;
        const uint64_t wait = waits[first].time;
        const uint64_t reach =
            MAX(before ? before->item->length : 0, after ? after->item->length : 0);
        const bool ends = before && wait + reach >= before->to && wait <= before->to + reach;
        const bool starts = after && wait + reach >= after->from && wait <= after->from + reach;
        if (ends && wait >= before->from && (!after || wait <= (starts ? after->to : after->from)))
            before->to = wait;
        if (starts && wait <= after->to && (!before || wait >= before->to))
            after->from = wait;
    }
}

static struct error *add_slice(slice_vec *slices, const struct item *item, uint64_t from,
                               uint64_t to)
{
    if (from >= to || item->kind == ITEM_HIDDEN_WAIT)
        return NULL;
    return vec_push(slices, (struct slice){item->thread, item->stack, from, to, item->wait});
}

static struct error *cut_waits_in(struct layout *layout, slice_vec *slices)
{
    uint64_t waited = 0;
    size_t next = 0;
    for (size_t i = 0; i <= layout->waits.len; i++) {
        const struct item *wait = i < layout->waits.len ? &layout->waits.at[i] : NULL;
        for (; next < layout->runs.len; next++) {
            struct run *run = &layout->runs.at[next];
            const uint64_t to = wait ? MIN(run->to, wait->time) : run->to;
            TRY(add_slice(slices, run->item, run->from + waited, to + waited));
            run->from = MAX(run->from, to);
            if (to < run->to)
                break;
        }
        if (wait) {
            TRY(add_slice(slices, wait, wait->time + waited, wait->time + waited + wait->length));
            waited += wait->length;
        }
    }
    return NULL;
}

struct error *slices_lay_out(const struct view *view, const struct timeline *timeline,
                             slice_vec *slices)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    TRY(list_samples(&layout, view));
    if (!view_event_is(view, EVENT_WAITS))
        TRY(list_waits(&layout, view, timeline->origin));
    vec_sort(&layout.items, compare_items);
    const struct item *items = layout.items.at;
    for (size_t first = 0, end = 0; first < layout.items.len; first = end) {
        const struct thread *thread = &view->profile->threads.at[items[first].thread];
        while (end < layout.items.len && items[end].thread == items[first].thread)
            end++;
        layout.start = MAX(thread->start, timeline->start);
        layout.end = MIN(thread->end ? thread->end : UINT64_MAX,
                         timeline->start + timeline->step * timeline->steps);
        TRY(stop_clock_in_waits(&layout, items + first, end - first));
        TRY(place_samples(&layout));
        pull_back(&layout);
        snap_to_waits(&layout);
        TRY(cut_waits_in(&layout, slices));
    }
    return NULL;
}
