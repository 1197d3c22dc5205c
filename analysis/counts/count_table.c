#include "analysis/counts/count_table.h"

const char *event_scope_suffix(const struct event *event, enum event_flag user_only)
{
    return (event->flags & EVENT_NARROWED) && (event->flags & user_only) ? ":u" : "";
}

static struct error *find_row(struct ledger *ledger, struct id_map *row_at, enum count_owner owner,
                              uint32_t id, struct ledger_row **row)
{
    *row = &ledger->total;
    if (owner == COUNT_OF_TOTAL)
        return NULL;
    id = owner == COUNT_OF_REMAINDER ? 0 : id;
    return id_map_item(row_at, &ledger->rows, pair_key(owner, id), row,
                       (struct ledger_row){owner, id, .hottest = NO_ID});
}

/* Threads come first, so a thread's id is the place of its row until they are sorted. */
static struct error *make_rows(struct ledger *ledger, struct id_map *row_at)
{
    const struct profile *profile = ledger->profile;
    struct ledger_row *row;
    for (uint32_t id = 0; id < profile->threads.len; id++)
        TRY(find_row(ledger, row_at, COUNT_OF_THREAD, id, &row));
    vec_for_each (count, &profile->counts)
        TRY(find_row(ledger, row_at, count->owner, count->id, &row));
    TRY(find_row(ledger, row_at, COUNT_OF_REMAINDER, 0, &row));

    size_t events = MAX(profile->events.len, 1);
    TRY_ALLOC(ledger->cells = calloc((ledger->rows.len + 1) * events, sizeof(*ledger->cells)));
    for (size_t i = 0; i < ledger->rows.len; i++)
        ledger->rows.at[i].cells = ledger->cells + i * events;
    ledger->total.cells = ledger->cells + ledger->rows.len * events;
    return NULL;
}

static void cell_add(struct ledger_cell *sum, const struct ledger_cell *part)
{
    sum->present = true;
    sum->status = MAX(sum->status, part->status);
    if (__builtin_add_overflow(sum->value, part->value, &sum->value)) {
        sum->value = UINT64_MAX;
        sum->status = MAX(sum->status, COUNT_INCOMPLETE);
    }
    sum->enabled += part->enabled;
    sum->running += part->running;
    sum->until = MAX(sum->until, part->until);
}

static void mark_incomplete(struct ledger_cell *cell)
{
    cell->status = MAX(cell->status, COUNT_INCOMPLETE);
}

/* A sum that lacks a part is only a lower bound. */
static void cell_add_member(struct ledger_cell *sum, const struct ledger_cell *part)
{
    if (ledger_cell_known(part))
        cell_add(sum, part);
    else
        mark_incomplete(sum);
}

static struct error *add_counts(struct ledger *ledger, struct id_map *row_at)
{
    vec_for_each (count, &ledger->profile->counts) {
        struct ledger_row *row;
        TRY(find_row(ledger, row_at, count->owner, count->id, &row));
        cell_add(&row->cells[count->event],
                 &(struct ledger_cell){true, count->status, count->value, count->enabled,
                                       count->running, count->to});
    }
    return NULL;
}

/* Of the rows that have a value. */
static struct ledger_cell sum_rows(const struct ledger *ledger, enum count_owner owner,
                                   uint32_t event)
{
    struct ledger_cell sum = {0};
    vec_for_each (row, &ledger->rows) {
        if (row->owner == owner && ledger_cell_known(&row->cells[event]))
            cell_add(&sum, &row->cells[event]);
    }
    return sum;
}

static void mark_rows(struct ledger *ledger, enum count_owner owner, uint32_t event)
{
    vec_for_each (row, &ledger->rows) {
        if (row->owner == owner)
            mark_incomplete(&row->cells[event]);
    }
}

/* Each recording ends with its totals. Where one is missing, so may be any row's last interval. */
static void check_ending(struct ledger *ledger, uint32_t event, size_t totals)
{
    const struct profile *profile = ledger->profile;
    if (totals >= profile->sources.len || (totals && profile_finished(profile)))
        return;
    struct ledger_cell *total = &ledger->total.cells[event];
    for (enum count_owner owner = 0; owner < COUNT_OWNERS; owner++) {
        struct ledger_cell sum = sum_rows(ledger, owner, event);
        if (sum.present && (!total->present || sum.value > total->value))
            *total = sum;
    }
    mark_incomplete(total);
    mark_rows(ledger, COUNT_OF_CPU, event);
    mark_rows(ledger, COUNT_OF_REMAINDER, event);
    for (size_t id = 0; id < profile->threads.len; id++) {
        struct ledger_cell *cell = &ledger->rows.at[id].cells[event];
        if (!profile->threads.at[id].end || cell->until < profile->threads.at[id].end)
            mark_incomplete(cell);
    }
}

static bool has_source_without_rows(const struct profile *profile)
{
    vec_for_each (source, &profile->sources) {
        if (strcmp(profile_string(profile, source->engine), "off") == 0)
            return true;
    }
    return false;
}

static void check_balance(struct ledger *ledger, enum count_owner owner, uint32_t event,
                          struct ledger_cell *remainder)
{
    const struct ledger_cell *total = &ledger->total.cells[event];
    struct ledger_cell sum = sum_rows(ledger, owner, event);
    if (!sum.present || !total->present || total->status >= COUNT_INCOMPLETE)
        return;
    if (remainder && ledger_cell_known(remainder))
        cell_add(&sum, remainder);
    /* Estimates are scaled row by row, so they need only come near. */
    bool estimated = sum.status == COUNT_ESTIMATED || total->status == COUNT_ESTIMATED;
    uint64_t missing = total->value - MIN(sum.value, total->value);
    if (estimated ? missing <= total->value / 10 : sum.value == total->value)
        return;
    if (missing && remainder && has_source_without_rows(ledger->profile)) {
        cell_add(remainder, &(struct ledger_cell){true, MAX(sum.status, total->status), missing});
        return;
    }
    ledger->unbalanced = true;
    if (!missing)
        mark_rows(ledger, owner, event);
    else if (remainder)
        cell_add(remainder, &(struct ledger_cell){true, COUNT_INCOMPLETE, missing});
}

static struct error *check_counts(struct ledger *ledger, struct id_map *row_at)
{
    const struct profile *profile = ledger->profile;
    struct ledger_row *remainder;
    TRY(find_row(ledger, row_at, COUNT_OF_REMAINDER, 0, &remainder));
    AUTO_VEC u64_vec totals = {0};
    TRY(vec_extend(&totals, profile->events.len, 0));
    vec_for_each (count, &profile->counts)
        totals.at[count->event] += count->owner == COUNT_OF_TOTAL;
    for (uint32_t event = 0; event < profile->events.len; event++) {
        bool by_thread = sum_rows(ledger, COUNT_OF_THREAD, event).present;
        check_ending(ledger, event, totals.at[event]);
        check_balance(ledger, COUNT_OF_THREAD, event, &remainder->cells[event]);
        check_balance(ledger, COUNT_OF_CPU, event, by_thread ? NULL : &remainder->cells[event]);
    }
    return NULL;
}

static struct error *add_samples(struct ledger *ledger, const struct view *view)
{
    CLEANUP(id_map_deinit) struct id_map weight_at = {0};
    AUTO_VEC u64_vec weights = {0};
    AUTO_VEC u64_vec best = {0};
    TRY(vec_extend(&best, ledger->rows.len, 0));
    vec_for_each (entry, &view->entries) {
        uint32_t thread = ledger->profile->tasks.at[entry->task].thread;
        uint32_t routine = view->calls.at[entry->call].routine;
        uint64_t *weight;
        TRY(id_map_item(&weight_at, &weights, pair_key(thread, routine), &weight, 0));
        struct ledger_row *row = &ledger->rows.at[thread];
        cost_add(&row->sampled, &entry->cost);
        *weight += entry->cost.weight;
        if (*weight > best.at[thread]) {
            best.at[thread] = *weight;
            row->hottest = routine;
        }
    }
    ledger->total.sampled = view->total;
    return NULL;
}

static void row_add(const struct ledger *ledger, struct ledger_row *sum,
                    const struct ledger_row *row)
{
    for (size_t event = 0; event < ledger->profile->events.len; event++)
        cell_add_member(&sum->cells[event], &row->cells[event]);
    cost_add(&sum->sampled, &row->sampled);
    sum->members++;
}

/* Where whole CPUs were watched, most threads of the machine did nothing. */
static void keep_rows(struct ledger *ledger, const struct view *view)
{
    bool chosen = view && filter_selects_threads(&view->options.filter);
    bool has_cpus = false;
    vec_for_each (row, &ledger->rows)
        has_cpus |= row->owner == COUNT_OF_CPU;
    if (chosen) {
        memset(ledger->total.cells, 0, ledger->profile->events.len * sizeof(*ledger->cells));
        ledger->total.sampled = (struct cost){0};
    }
    size_t kept = 0;
    vec_for_each (row, &ledger->rows) {
        bool thread = row->owner == COUNT_OF_THREAD;
        bool empty = !row->sampled.samples && !ledger_row_has_counts(ledger, row);
        if (chosen ? !thread || !view_has_thread(view, row->id) : empty && (has_cpus || !thread))
            continue;
        if (chosen)
            row_add(ledger, &ledger->total, row);
        ledger->threads += thread;
        ledger->cpus += row->owner == COUNT_OF_CPU;
        ledger->rows.at[kept++] = *row;
    }
    ledger->rows.len = kept;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    static const int ranks[COUNT_OWNERS] = {[COUNT_OF_THREAD] = 1, [COUNT_OF_REMAINDER] = 2};
    const struct ledger_row *a = left, *b = right;
    uint32_t event = *(const uint32_t *)context;
    if (a->owner != b->owner)
        return COMPARE(ranks[a->owner], ranks[b->owner]);
    if (a->owner == COUNT_OF_CPU)
        return COMPARE(a->id, b->id);
    if (event != NO_ID && a->cells[event].value != b->cells[event].value)
        return COMPARE(b->cells[event].value, a->cells[event].value);
    if (a->sampled.weight != b->sampled.weight)
        return COMPARE(b->sampled.weight, a->sampled.weight);
    return COMPARE(a->id, b->id);
}

struct error *ledger_group(const struct ledger *ledger, const struct ledger_row *rows,
                           const uint32_t *group_of, size_t count, struct ledger_groups *groups)
{
    const struct profile *profile = ledger->profile;
    for (size_t i = 0; i < count; i++)
        TRY(vec_extend(&groups->rows, group_of[i] + (size_t)1, 0));
    size_t events = profile->events.len;
    TRY_ALLOC(groups->cells = calloc(groups->rows.len * events + 1, sizeof(*groups->cells)));
    for (size_t i = 0; i < count; i++) {
        struct ledger_row *group = &groups->rows.at[group_of[i]];
        const struct thread *thread = &profile->threads.at[rows[i].id];
        if (!group->members || thread->tid == thread->pid)
            group->id = rows[i].id;
        group->cells = groups->cells + group_of[i] * events;
        group->hottest = group->members ? group->hottest : rows[i].hottest;
        row_add(ledger, group, &rows[i]);
    }
    uint32_t event = ledger->main_event;
    vec_sort_with(&groups->rows, compare_rows, &event);
    return NULL;
}

void ledger_groups_deinit(struct ledger_groups *groups)
{
    vec_free(&groups->rows);
    free(TAKE(groups->cells));
}

/* Numbers each thread's process. A pid that comes back after all its threads ended is a new one. */
static struct error *number_processes(const struct profile *profile, id_vec *process_of)
{
    CLEANUP(id_map_deinit) struct id_map process_at = {0};
    AUTO_VEC u64_vec ends = {0};
    vec_for_each (thread, &profile->threads) {
        uint64_t key = pair_key(thread->host, thread->pid), *end;
        uint32_t known = id_map_get(&process_at, key);
        if (known < ends.len && thread->tid == thread->pid && ends.at[known] < thread->start)
            id_map_remove(&process_at, key);
        TRY(id_map_item(&process_at, &ends, key, &end, 0));
        *end = MAX(*end, thread->end ? thread->end : UINT64_MAX);
        TRY(vec_push(process_of, (uint32_t)(end - ends.at)));
    }
    return NULL;
}

static struct error *add_processes(struct ledger *ledger)
{
    const struct profile *profile = ledger->profile;
    AUTO_VEC id_vec process_of = {0};
    AUTO_VEC id_vec group_of_process = {0};
    AUTO_VEC id_vec group_of = {0};
    TRY(number_processes(profile, &process_of));
    TRY(vec_extend(&group_of_process, process_of.len, FILL_NO_ID));
    uint32_t groups = 0;
    for (size_t i = 0; i < ledger->threads && process_of.len; i++) {
        uint32_t *group = &group_of_process.at[process_of.at[ledger->rows.at[ledger->cpus + i].id]];
        *group = *group == NO_ID ? groups++ : *group;
        TRY(vec_push(&group_of, *group));
    }
    if (groups < 2)
        return NULL;
    TRY(ledger_group(ledger, ledger->rows.at + ledger->cpus, group_of.at, group_of.len,
                     &ledger->processes));
    /* Then a process may have had threads that nothing tells of. */
    bool unknown_threads = ledger_remainder(ledger) && profile->losses[LOSS_TASK_RECORDS];
    vec_for_each (row, &ledger->processes.rows) {
        for (size_t event = 0; event < profile->events.len; event++) {
            if (unknown_threads || ledger->total.cells[event].status == COUNT_INCOMPLETE)
                mark_incomplete(&row->cells[event]);
        }
    }
    return NULL;
}

/* Shares of counts and shares of samples must not meet in one column. */
static bool counts_cover_samples(const struct ledger *ledger)
{
    vec_for_each (row, &ledger->rows) {
        const struct ledger_cell *cell = &row->cells[ledger->main_event];
        if (!ledger->cpus && row->sampled.samples &&
            (!cell->present || cell->status >= COUNT_INCOMPLETE))
            return false;
    }
    return true;
}

static struct error *build(struct ledger *ledger, const struct profile *profile,
                           const struct view *view, bool check)
{
    *ledger = (struct ledger){profile, .total = {COUNT_OF_TOTAL, .hottest = NO_ID}};
    CLEANUP(id_map_deinit) struct id_map row_at = {0};
    TRY(make_rows(ledger, &row_at));
    TRY(add_counts(ledger, &row_at));
    if (check)
        TRY(check_counts(ledger, &row_at));
    if (view)
        TRY(add_samples(ledger, view));
    keep_rows(ledger, view);

    ledger->main_event = NO_ID;
    for (uint32_t event = 0; event < profile->events.len; event++) {
        const struct ledger_cell *total = &ledger->total.cells[event];
        bool preferred = ledger->main_event == NO_ID || (view && event == view->event);
        if (preferred && ledger_cell_known(total) && total->value)
            ledger->main_event = event;
    }
    /* No count says who has most of the waits, or of the samples that a filter keeps. */
    if (view && view->event != NO_ID &&
        (view_event_is(view, EVENT_WAITS) || filter_narrows_samples(&view->options.filter)))
        ledger->main_event = NO_ID;
    if (ledger->main_event != NO_ID && !counts_cover_samples(ledger))
        ledger->main_event = NO_ID;
    vec_sort_with(&ledger->rows, compare_rows, &ledger->main_event);
    return add_processes(ledger);
}

struct error *ledger_init(struct ledger *ledger, const struct profile *profile,
                          const struct view *view)
{
    return build(ledger, profile, view, true);
}

struct error *ledger_init_unchecked(struct ledger *ledger, const struct profile *profile)
{
    return build(ledger, profile, NULL, false);
}

void ledger_deinit(struct ledger *ledger)
{
    vec_free(&ledger->rows);
    ledger_groups_deinit(&ledger->processes);
    free(TAKE(ledger->cells));
}

const struct ledger_row *ledger_remainder(const struct ledger *ledger)
{
    return ledger->rows.len > ledger->cpus + ledger->threads ? vec_last(&ledger->rows) : NULL;
}

bool ledger_row_has_counts(const struct ledger *ledger, const struct ledger_row *row)
{
    for (size_t event = 0; event < ledger->profile->events.len; event++) {
        if (row->cells[event].present)
            return true;
    }
    return false;
}
