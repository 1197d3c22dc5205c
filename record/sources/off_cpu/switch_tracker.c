#include "record/sources/off_cpu/switch_tracker.h"

#define SHORTEST_WINDOW (5 * NS_PER_MS)

enum {
    WINDOWS = 200,       /* in the time recorded so far */
    SWEEP_WINDOWS = 64,  /* so that a recording that is cut short has most of its long waits */
    MOST_OPEN_WAITS = 64 /* distinct stacks of one thread */
};

static uint64_t window_at(const struct books *books, uint64_t time)
{
    return MAX((time - MIN(time, books->opened)) / WINDOWS, SHORTEST_WINDOW);
}

void books_open(struct books *books, uint64_t time)
{
    books->opened = time;
    books->sweep_at = time + SWEEP_WINDOWS * SHORTEST_WINDOW;
}

void books_deinit(struct books *books)
{
    vec_for_each (sheet, &books->sheets)
        vec_free(&sheet->waits);
    vec_free(&books->sheets);
    id_map_deinit(&books->sheet_of_tid);
}

/* `last` writes the zeros too, so that every state has a count that reaches the thread's end. */
static struct error *write_sheet(struct books *books, struct timesheet *sheet, bool last)
{
    uint32_t thread;
    TRY(tasks_thread(books->tasks, sheet->pid, sheet->tid, sheet->since, &thread));
    for (uint32_t state = 0; state < THREAD_STATES; state++) {
        struct count count = {COUNT_OF_THREAD,
                              thread,
                              books->first_event + state,
                              sheet->incomplete ? COUNT_INCOMPLETE : COUNT_EXACT,
                              sheet->from,
                              sheet->since,
                              sheet->spent[state]};
        if (count.value || last)
            TRY(vec_push(&books->tasks->profile->counts, count));
        books->totals[state] += count.value;
        sheet->spent[state] = 0;
    }
    vec_for_each (wait, &sheet->waits)
        TRY(books->add_wait(books->context, thread, wait));
    sheet->waits.len = 0;
    sheet->from = sheet->since;
    return NULL;
}

static struct error *add_wait(struct timesheet *sheet, uint64_t length)
{
    vec_for_each (wait, &sheet->waits) {
        if (wait->stack == sheet->stack && wait->state == sheet->state) {
            wait->length += length;
            return NULL;
        }
    }
    return vec_push(&sheet->waits, (struct wait){sheet->stack, sheet->state, sheet->since, length});
}

/* Leaves the time up to `time` out. */
static void skip(struct books *books, struct timesheet *sheet, uint64_t time)
{
    sheet->since = MAX(sheet->since, time);
    sheet->incomplete |= books->measuring;
    books->incomplete |= books->measuring;
}

/* The thread has been in its state up to `time`. */
static struct error *advance(struct books *books, struct timesheet *sheet, uint64_t time)
{
    if (time <= sheet->since)
        return NULL;
    if (!books->measuring) {
        sheet->from = sheet->since = time;
        return NULL;
    }
    uint64_t stay = time - sheet->since, window = window_at(books, time);
    if (stay >= window)
        TRY(write_sheet(books, sheet, false));
    sheet->spent[sheet->state] += stay;
    if (sheet->state != STATE_RUNNING && books->add_wait)
        TRY(add_wait(sheet, stay));
    sheet->since = time;
    bool full = time - sheet->from >= window || sheet->waits.len >= MOST_OPEN_WAITS;
    return full ? write_sheet(books, sheet, false) : NULL;
}

/* The same without a record to show it. A thread seldom runs for long without one, so after a loss
 * its switch or its exit is likelier to be missing. */
static struct error *presume(struct books *books, struct timesheet *sheet, uint64_t time)
{
    if (sheet->doubtful && sheet->state == STATE_RUNNING)
        skip(books, sheet, time);
    return advance(books, sheet, time);
}

static struct error *drop_sheet(struct books *books, struct timesheet *sheet)
{
    vec_free(&sheet->waits);
    id_map_remove(&books->sheet_of_tid, sheet->tid);
    size_t at = (size_t)(sheet - books->sheets.at);
    *sheet = books->sheets.at[--books->sheets.len];
    return at < books->sheets.len ? id_map_put(&books->sheet_of_tid, sheet->tid, (uint32_t)at)
                                  : NULL;
}

/* Its exit was lost, and the session has found it gone. */
static bool has_vanished(const struct books *books, const struct timesheet *sheet, uint64_t time)
{
    uint32_t thread = tasks_find(books->tasks, sheet->tid);
    uint64_t end = thread == NO_ID ? 1 : books->tasks->profile->threads.at[thread].end;
    return end && end < time;
}

static struct error *sweep(struct books *books, uint64_t time, bool last)
{
    for (size_t i = books->sheets.len; i-- > 0;) {
        struct timesheet *sheet = &books->sheets.at[i];
        if (has_vanished(books, sheet, time)) {
            skip(books, sheet, time);
            TRY(drop_sheet(books, sheet));
            continue;
        }
        TRY(presume(books, sheet, time));
        TRY(write_sheet(books, sheet, last));
    }
    books->sweep_at = time + SWEEP_WINDOWS * window_at(books, time);
    return NULL;
}

static struct error *reach(struct books *books, uint64_t time)
{
    if (books->toggle_at && books->toggle_at <= time) {
        TRY(sweep(books, books->toggle_at, false));
        books->measuring = !books->measuring;
        books->toggle_at = 0;
    }
    return time >= books->sweep_at ? sweep(books, time, false) : NULL;
}

struct error *books_enable(struct books *books, bool enable, uint64_t time)
{
    if (books->toggle_at && enable == books->measuring) /* no record has come since the last */
        TRY(reach(books, books->toggle_at));
    if (!books->toggle_at && enable != books->measuring)
        books->toggle_at = time;
    return NULL;
}

static struct timesheet *find_sheet(const struct books *books, uint32_t tid)
{
    uint32_t at = id_map_get(&books->sheet_of_tid, tid);
    return at < books->sheets.len ? &books->sheets.at[at] : NULL;
}

/* Finds the sheet of a thread, or starts one in `state`. */
static struct error *get_sheet(struct books *books, uint32_t pid, uint32_t tid,
                               enum thread_state state, uint64_t time, struct timesheet **sheet)
{
    time = MAX(time, books->opened);
    return id_map_item(
        &books->sheet_of_tid, &books->sheets, tid, sheet,
        (struct timesheet){pid, tid, state, WAIT_UNSEEN, WAIT_UNSEEN, .from = time, .since = time});
}

static struct error *end_sheet(struct books *books, struct timesheet *sheet)
{
    TRY(write_sheet(books, sheet, true));
    return drop_sheet(books, sheet);
}

struct error *books_guess(struct books *books, uint32_t pid, uint32_t tid, enum thread_state state,
                          uint32_t stack, uint64_t time)
{
    struct timesheet *sheet;
    TRY(get_sheet(books, pid, tid, state, 0, &sheet));
    sheet->stack = stack;
    sheet->guessed_at = time;
    return NULL;
}

/* A record shows whether the thread was running just before `time`. */
static struct error *confirm(struct books *books, struct timesheet *sheet, bool running,
                             uint64_t time)
{
    bool agrees = running == (sheet->state == STATE_RUNNING);
    if (time < sheet->guessed_at) /* what was looked up is a later wait */
        sheet->stack = WAIT_UNSEEN;
    if (!agrees && sheet->guessed_at)
        sheet->state = running ? STATE_RUNNING : STATE_PREEMPTED;
    else if (!agrees)
        skip(books, sheet, time);
    sheet->guessed_at = 0;
    sheet->doubtful = false;
    return advance(books, sheet, time);
}

static struct error *see_switch(struct books *books, const struct record *record, uint64_t time)
{
    bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    struct timesheet *sheet = find_sheet(books, record->tid);
    if (!sheet) {
        /* Whole CPUs also tell of their idle task, and of the last steps of one that has exited. */
        uint32_t thread;
        if (!record->tid || record->tid == NO_ID || record->pid == NO_ID)
            return NULL;
        TRY(tasks_thread(books->tasks, record->pid, record->tid, time, &thread));
        if (books->tasks->profile->threads.at[thread].end)
            return NULL;
        TRY(get_sheet(books, record->pid, record->tid, out ? STATE_RUNNING : STATE_BLOCKED, time,
                      &sheet));
    }
    TRY(confirm(books, sheet, out, time));
    bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    sheet->state = !out ? STATE_RUNNING : preempted ? STATE_PREEMPTED : STATE_BLOCKED;
    sheet->stack = out ? sheet->next_stack : WAIT_UNSEEN;
    sheet->next_stack = WAIT_UNSEEN;
    return NULL;
}

static struct error *see_birth(struct books *books, const struct record *record, uint64_t time)
{
    struct timesheet *sheet = find_sheet(books, record->tid);
    /* Unless it was born while the threads were being listed, the tid's last holder lost its exit.
     */
    if (sheet && !sheet->guessed_at) {
        skip(books, sheet, time);
        TRY(drop_sheet(books, sheet));
    }
    if (books->tasks->ignores_births)
        return NULL;
    TRY(get_sheet(books, record->pid, record->tid, STATE_PREEMPTED, time, &sheet));
    sheet->state = STATE_PREEMPTED;
    sheet->stack = WAIT_AT_BIRTH;
    return NULL;
}

/* A thread other than the first that calls exec goes on under the first one's tid. */
static struct error *see_exec(struct books *books, const struct record *record, uint64_t time)
{
    if (find_sheet(books, record->tid))
        return NULL;
    uint32_t thread = tasks_find(books->tasks, record->tid);
    if (thread == NO_ID)
        return NULL;
    struct timesheet *sheet = find_sheet(books, books->tasks->profile->threads.at[thread].tid);
    if (sheet) {
        TRY(advance(books, sheet, time));
        TRY(end_sheet(books, sheet));
    }
    return get_sheet(books, record->pid, record->tid, STATE_RUNNING, time, &sheet);
}

struct error *books_see(struct books *books, const struct record *record, uint64_t time)
{
    TRY(reach(books, time));
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        return see_switch(books, record, time);
    if (record->type == PERF_RECORD_FORK)
        return see_birth(books, record, time);
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return see_exec(books, record, time);
    struct timesheet *sheet =
        record->type == PERF_RECORD_EXIT ? find_sheet(books, record->tid) : NULL;
    if (!sheet)
        return NULL;
    TRY(confirm(books, sheet, true, time));
    return end_sheet(books, sheet);
}

struct error *books_see_stack(struct books *books, uint32_t tid, uint32_t stack, uint64_t time)
{
    TRY(reach(books, time));
    struct timesheet *sheet = find_sheet(books, tid);
    if (!sheet)
        return NULL;
    /* With a coarse clock, the switch can be told first. */
    bool told = sheet->state != STATE_RUNNING && sheet->since == time;
    *(told ? &sheet->stack : &sheet->next_stack) = stack;
    return NULL;
}

void books_see_running(struct books *books, uint32_t tid, uint64_t time)
{
    struct timesheet *sheet = find_sheet(books, tid);
    if (!sheet || !sheet->doubtful)
        return;
    if (sheet->state != STATE_RUNNING)
        skip(books, sheet, time);
    sheet->state = STATE_RUNNING;
    sheet->doubtful = false;
}

struct error *books_lose(struct books *books, uint64_t from, uint64_t to)
{
    TRY(reach(books, from));
    vec_for_each (sheet, &books->sheets) {
        TRY(presume(books, sheet, from));
        skip(books, sheet, to);
        sheet->doubtful = true;
        sheet->guessed_at = 0;
        sheet->next_stack = WAIT_UNSEEN;
    }
    books->incomplete |= books->measuring;
    return NULL;
}

struct error *books_close(struct books *books, uint64_t time)
{
    TRY(reach(books, time));
    TRY(sweep(books, time, true));
    for (uint32_t state = 0; state < THREAD_STATES; state++) {
        TRY(vec_push(&books->tasks->profile->counts,
                     (struct count){COUNT_OF_TOTAL, 0, books->first_event + state,
                                    books->incomplete ? COUNT_INCOMPLETE : COUNT_EXACT,
                                    books->opened, MAX(time, books->opened),
                                    books->totals[state]}));
        books->totals[state] = 0;
    }
    books->incomplete = false;
    vec_for_each (sheet, &books->sheets)
        sheet->incomplete = false;
    books_open(books, time);
    return NULL;
}
