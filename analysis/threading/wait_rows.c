#include "analysis/threading/wait_rows.h"

struct builder {
    struct wait_rows *rows;
    struct blames blames;
    struct own_calls own;
    struct id_map row_of, place_of;
    struct index waker_index;
};

static void builder_deinit(struct builder *builder)
{
    blames_deinit(&builder->blames);
    own_calls_deinit(&builder->own);
    id_map_deinit(&builder->row_of);
    id_map_deinit(&builder->place_of);
    index_deinit(&builder->waker_index);
}

static uint32_t routine_of(const struct view *view, uint32_t call)
{
    return call >= EXIT_CALL ? call : view->graph->calls.at[call].routine;
}

const char *wait_call_name(const struct view *view, uint32_t call)
{
    if (call == EXIT_CALL)
        return "[exit]";
    const char *name = call == NO_ID ? "" : view->graph->routines.at[routine_of(view, call)].name;
    bool unseen = !*name || strcmp(name, "[blocked]") == 0 || strcmp(name, "[preempted]") == 0;
    return unseen ? "[unknown]" : name;
}

uint32_t wait_common_callers(const struct view *view, uint32_t a, uint32_t b)
{
    const struct call *calls = view->graph->calls.at;
    for (uint32_t count = 0; a != b; count++) {
        if (a >= EXIT_CALL || b >= EXIT_CALL || (a = calls[a].parent) < STACK_ROOTS ||
            (b = calls[b].parent) < STACK_ROOTS || calls[a].routine != calls[b].routine)
            return count;
    }
    return UINT32_MAX;
}

const char *wake_cause_text(enum wake_cause cause)
{
    switch (cause) {
    case WAKE_BY_INTERRUPT:
        return "ended by a timer or a device";
    case WAKE_BY_OUTSIDER:
        return "ended from outside: by a timer, a device or another program";
    case WAKE_NOT_YET:
        return "still waiting at the end";
    default:
        return "and its waker was not recorded";
    }
}

struct error *wait_waker_call(struct own_calls *own, const struct blame *blame, uint32_t *call)
{
    *call = EXIT_CALL;
    return blame->stack == NO_ID
               ? NULL
               : own_call_of(own, own->graph->call_of_stack.at[blame->stack], call);
}

/* The part of `length` that lies in the view's time range. Of sums, only the span is known. */
static uint64_t clip(const struct view *view, const struct wait *wait, uint64_t offset,
                     uint64_t length)
{
    const struct time_window *window = &view->options.filter.time;
    if (!window->text || !length)
        return length;
    bool alone = wait_is_single(wait);
    uint64_t time = wait->from + (alone ? offset : 0), whole = alone ? length : wait->span;
    uint64_t inside = whole;
    time_window_clip(window, view->profile->sources.at[0].start, &time, &inside);
    return inside == whole ? length : (uint64_t)((double)length * (double)inside / (double)whole);
}

static struct error *add_waker(struct builder *builder, uint32_t row, const struct blame *blame,
                               uint64_t length)
{
    struct wait_rows *rows = builder->rows;
    struct wait_waker key = {.row = row, .thread = blame->thread, .common_callers = UINT32_MAX};
    TRY(wait_waker_call(&builder->own, blame, &key.call));
    uint32_t routine = routine_of(rows->view, key.call), at;
    uint32_t hash = hash_pair(pair_key(row, key.thread), routine);
    TRY(index_intern(&builder->waker_index, &rows->wakers, hash, &at, known,
                     known->row == row && known->thread == key.thread &&
                         routine_of(rows->view, known->call) == routine,
                     key));
    struct wait_waker *waker = &rows->wakers.at[at];
    waker->total += length;
    waker->common_callers =
        MIN(waker->common_callers, wait_common_callers(rows->view, waker->call, key.call));
    return NULL;
}

/* No work came of it: it never ended, or only so that the thread could, or it is the timer of a
 * runtime's own thread. */
static bool is_in_vain(const struct builder *builder, const struct wait *wait, enum wait_kind kind,
                       enum wake_cause cause, uint32_t call)
{
    const uint64_t soon = 5 * NS_PER_MS;
    const struct view *view = builder->rows->view;
    const struct thread *thread = view_thread_of(view, wait->task);
    if (kind != WAIT_CONDITION || cause == WAKE_NOT_YET)
        return cause == WAKE_NOT_YET;
    if (call >= EXIT_CALL || routine_is_own(&view->graph->routines.at[routine_of(view, call)]))
        return false;
    return cause == WAKE_BY_INTERRUPT || cause == WAKE_BY_OUTSIDER ||
           (thread->end && thread->end < wait->from + wait->span + soon);
}

/* Adds the time that it was blocked, or else the time that it then waited for a CPU. */
static struct error *add_part(struct builder *builder, const struct wait *wait, bool delayed)
{
    struct wait_rows *rows = builder->rows;
    uint64_t whole = delayed ? wait->delayed : wait->blocked;
    uint64_t length = clip(rows->view, wait, delayed ? wait->blocked : 0, whole);
    if (!length)
        return NULL;
    enum wait_kind kind = delayed ? wait_delay_kind(rows->view->profile, wait)
                                  : wait_kind_of(&builder->blames.kinds, wait);
    uint32_t call = rows->view->graph->call_of_stack.at[wait->stack];
    struct wait_row *row;
    struct wait_place *place;
    if (kind != WAIT_PROF) /* which no function has caused, so it is one row */
        TRY(own_call_of(&builder->own, call, &call));
    TRY(id_map_item(&builder->row_of, &rows->all, pair_key(routine_of(rows->view, call), kind),
                    &row, (struct wait_row){.kind = kind}));
    uint32_t id = (uint32_t)(row - rows->all.at);
    TRY(id_map_item(&builder->place_of, &rows->places, pair_key(id, call), &place,
                    (struct wait_place){.row = id, .call = call}));
    place->total += length;
    row->total += length;
    row->count += MAX((uint64_t)((double)wait->count * (double)length / (double)whole + 0.5), 1);
    row->longest =
        MAX(row->longest, MIN(delayed ? wait->longest_delayed : wait->longest_blocked, length));
    rows->total += length;
    rows->by_kind[kind] += length;
    if (delayed)
        return NULL;
    struct blame blame = blame_for(&builder->blames, wait);
    row->by_cause[blame.cause] += length;
    row->in_vain += is_in_vain(builder, wait, kind, blame.cause, call) ? length : 0;
    return blame.thread == NO_ID ? NULL : add_waker(builder, id, &blame, length);
}

static int compare_wakers(const void *left, const void *right)
{
    const struct wait_waker *a = left, *b = right;
    if (a->row != b->row)
        return COMPARE(a->row, b->row);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->thread, b->thread);
}

static int compare_places(const void *left, const void *right)
{
    const struct wait_place *a = left, *b = right;
    if (a->row != b->row)
        return COMPARE(a->row, b->row);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->call, b->call);
}

static int compare_rows(const void *left, const void *right)
{
    const struct wait_row *a = left, *b = right;
    if (a->idle != b->idle)
        return COMPARE(a->idle, b->idle);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->call, b->call);
}

static struct error *finish_rows(struct builder *builder)
{
    struct wait_rows *rows = builder->rows;
    vec_sort(&rows->places, compare_places);
    vec_for_each (place, &rows->places) {
        struct wait_row *row = &rows->all.at[place->row];
        row->places = row->place_count++ ? row->places : place;
        row->call = row->places->call;
    }
    vec_sort(&rows->wakers, compare_wakers);
    vec_for_each (waker, &rows->wakers) {
        struct wait_row *row = &rows->all.at[waker->row];
        row->wakers = row->waker_count++ ? row->wakers : waker;
    }
    /* A lock that is never given up is the very thing to show. */
    vec_for_each (row, &rows->all)
        row->idle = row->kind == WAIT_SLEEP ||
                    (!wait_kind_is_lock(row->kind) && row->in_vain > row->total / 4 * 3);
    vec_sort(&rows->all, compare_rows);
    return NULL;
}

struct error *wait_rows_init(struct wait_rows *rows, const struct view *view)
{
    *rows = (struct wait_rows){.view = view};
    CLEANUP(builder_deinit) struct builder builder = {.rows = rows, .own.graph = view->graph};
    TRY(blames_init(&builder.blames, view->profile));
    if (view->options.filter.cpus.len) /* a waiting thread is on none */
        return NULL;
    vec_for_each (wait, &view->profile->waits) {
        if (wait_is_hole(wait) ||
            !view_filters_pass(view, &(struct sample){.task = wait->task, .stack = wait->stack}))
            continue;
        TRY(add_part(&builder, wait, false));
        TRY(add_part(&builder, wait, true));
    }
    return finish_rows(&builder);
}

void wait_rows_deinit(struct wait_rows *rows)
{
    vec_free(&rows->all);
    vec_free(&rows->wakers);
    vec_free(&rows->places);
}
