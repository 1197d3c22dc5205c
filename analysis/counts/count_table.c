#include "analysis/counts/count_table.h"

#include "analysis/counts/renamed_threads.h"

enum { MOST_CELLS = 1 << 27 }; /* twenty million threads with six events */

const char *event_scope_suffix(const struct event *event, enum event_flag user_only)
{
    return (event->flags & EVENT_NARROWED) && (event->flags & user_only) ? ":u" : "";
}

static struct error *find_row(struct count_table *counts, struct id_map *row_at,
                              enum count_owner owner, uint32_t id, struct count_row **row)
{
    *row = &counts->total;
    if (owner == COUNT_OF_TOTAL)
        return NULL;
    id = owner == COUNT_OF_REMAINDER ? 0 : id;
    return id_map_item(row_at, &counts->rows, pair_key(owner, id), row,
                       (struct count_row){owner, id, .hottest = NO_ID});
}

/* Threads come first, so a thread's id is the place of its row until they are sorted. */
static struct error *make_rows(struct count_table *counts, struct id_map *row_at)
{
    const struct profile *profile = counts->profile;
    struct count_row *row;
    for (uint32_t id = 0; id < profile->threads.len; id++)
        TRY(find_row(counts, row_at, COUNT_OF_THREAD, id, &row));
    vec_for_each (count, &profile->counts)
        TRY(find_row(counts, row_at, count->owner, count->id, &row));
    TRY(find_row(counts, row_at, COUNT_OF_REMAINDER, 0, &row));

    size_t events = MAX(profile->events.len, 1);
    if ((counts->rows.len + 1) * events > MOST_CELLS)
        return error_new(ERROR_BAD_DATA,
                         "%zu threads with %zu events are far more than a table of counts can "
                         "hold\nRead fewer files at once.",
                         counts->rows.len, events);
    TRY_ALLOC(counts->cells = calloc((counts->rows.len + 1) * events, sizeof(*counts->cells)));
    for (size_t i = 0; i < counts->rows.len; i++)
        counts->rows.at[i].cells = counts->cells + i * events;
    counts->total.cells = counts->cells + counts->rows.len * events;
    return NULL;
}

static void cell_add(struct count_cell *sum, const struct count_cell *part)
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

static void mark_incomplete(struct count_cell *cell)
{
    cell->status = MAX(cell->status, COUNT_INCOMPLETE);
}

/* A sum that lacks a part is only a lower bound. */
static void cell_add_member(struct count_cell *sum, const struct count_cell *part)
{
    if (count_cell_known(part))
        cell_add(sum, part);
    else
        mark_incomplete(sum);
}

static struct error *add_counts(struct count_table *counts, struct id_map *row_at)
{
    vec_for_each (count, &counts->profile->counts) {
        struct count_row *row;
        TRY(find_row(counts, row_at, count->owner, count->id, &row));
        cell_add(&row->cells[count->event],
                 &(struct count_cell){true, count->status, count->value, count->enabled,
                                      count->running, count->to});
    }
    return NULL;
}

/* Of the rows that have a value. */
static struct count_cell sum_rows(const struct count_table *counts, enum count_owner owner,
                                  uint32_t event)
{
    struct count_cell sum = {0};
    vec_for_each (row, &counts->rows) {
        if (row->owner == owner && count_cell_known(&row->cells[event]))
            cell_add(&sum, &row->cells[event]);
    }
    return sum;
}

static void mark_rows(struct count_table *counts, enum count_owner owner, uint32_t event)
{
    vec_for_each (row, &counts->rows) {
        if (row->owner == owner)
            mark_incomplete(&row->cells[event]);
    }
}

/* Each recording ends with its totals. Where one is missing, so may be any row's last interval. */
static void check_ending(struct count_table *counts, uint32_t event, size_t totals)
{
    const struct profile *profile = counts->profile;
    if (totals >= profile->sources.len || (totals && profile_finished(profile)))
        return;
    struct count_cell *total = &counts->total.cells[event];
    for (enum count_owner owner = 0; owner < COUNT_OWNERS; owner++) {
        struct count_cell sum = sum_rows(counts, owner, event);
        if (sum.present && (!total->present || sum.value > total->value))
            *total = sum;
    }
    mark_incomplete(total);
    mark_rows(counts, COUNT_OF_CPU, event);
    mark_rows(counts, COUNT_OF_REMAINDER, event);
    for (size_t id = 0; id < profile->threads.len; id++) {
        struct count_cell *cell = &counts->rows.at[id].cells[event];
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

static void check_balance(struct count_table *counts, enum count_owner owner, uint32_t event,
                          struct count_cell *remainder)
{
    const struct count_cell *total = &counts->total.cells[event];
    struct count_cell sum = sum_rows(counts, owner, event);
    if (!sum.present || !total->present || total->status >= COUNT_INCOMPLETE)
        return;
    if (remainder && count_cell_known(remainder))
        cell_add(&sum, remainder);
    /* Estimates are scaled row by row, so they need only come near. */
    bool estimated = sum.status == COUNT_ESTIMATED || total->status == COUNT_ESTIMATED;
    uint64_t missing = total->value - MIN(sum.value, total->value);
    if (estimated ? missing <= total->value / 10 : sum.value == total->value)
        return;
    if (missing && remainder && has_source_without_rows(counts->profile)) {
        cell_add(remainder, &(struct count_cell){true, MAX(sum.status, total->status), missing});
        return;
    }
    counts->unbalanced = true;
    if (!missing)
        mark_rows(counts, owner, event);
    else if (remainder)
        cell_add(remainder, &(struct count_cell){true, COUNT_INCOMPLETE, missing});
}

static struct error *check_counts(struct count_table *counts, struct id_map *row_at)
{
    const struct profile *profile = counts->profile;
    struct count_row *remainder;
    TRY(find_row(counts, row_at, COUNT_OF_REMAINDER, 0, &remainder));
    AUTO_VEC u64_vec totals = {0};
    TRY(vec_extend(&totals, profile->events.len, 0));
    vec_for_each (count, &profile->counts)
        totals.at[count->event] += count->owner == COUNT_OF_TOTAL;
    for (uint32_t event = 0; event < profile->events.len; event++) {
        bool by_thread = sum_rows(counts, COUNT_OF_THREAD, event).present;
        check_ending(counts, event, totals.at[event]);
        check_balance(counts, COUNT_OF_THREAD, event, &remainder->cells[event]);
        check_balance(counts, COUNT_OF_CPU, event, by_thread ? NULL : &remainder->cells[event]);
    }
    return NULL;
}

struct routine_weight {
    uint64_t weight;
    uint32_t routine;
};

/* `weights` has a zero for each routine, before and after. */
static void find_hottest(struct count_row *row, const struct routine_weight *parts, size_t count,
                         uint64_t *weights)
{
    uint64_t best = 0;
    for (const struct routine_weight *part = parts; part < parts + count; part++) {
        weights[part->routine] += part->weight;
        if (weights[part->routine] > best) {
            best = weights[part->routine];
            row->hottest = part->routine;
        }
    }
    for (size_t i = 0; i < count; i++)
        weights[parts[i].routine] = 0;
}

/* The entries are sorted by thread, by counting: a table of pairs would miss the cache at each. */
static struct error *add_samples(struct count_table *counts, const struct view *view)
{
    const struct task *tasks = counts->profile->tasks.at;
    AUTO_VEC id_vec next = {0};
    AUTO_VEC VEC(struct routine_weight) parts = {0};
    AUTO_VEC u64_vec weights = {0};
    TRY(vec_extend(&next, counts->rows.len + 1, 0));
    TRY(vec_reserve(&parts, view->entries.len + 1));
    TRY(vec_extend(&weights, view->graph->routines.len + 1, 0));
    vec_for_each (entry, &view->entries)
        next.at[tasks[entry->task].thread + 1]++;
    for (size_t thread = 1; thread < next.len; thread++)
        next.at[thread] += next.at[thread - 1];
    vec_for_each (entry, &view->entries) {
        uint32_t thread = tasks[entry->task].thread;
        uint32_t routine = view->graph->calls.at[entry->call].routine;
        struct count_row *row = &counts->rows.at[thread];
        cost_add(&row->sampled, &entry->cost);
        if (!entry->cost.samples && unsampled_has_marker(view->graph->routines.at[routine].name))
            row->unsampled += entry->cost.weight;
        parts.at[next.at[thread]++] = (struct routine_weight){entry->cost.weight, routine};
    }
    for (size_t thread = 0, first = 0; thread < counts->rows.len; first = next.at[thread++])
        find_hottest(&counts->rows.at[thread], parts.at + first, next.at[thread] - first,
                     weights.at);
    counts->total.sampled = view->total;
    return NULL;
}

static void row_add(const struct count_table *counts, struct count_row *sum,
                    const struct count_row *row)
{
    for (size_t event = 0; event < counts->profile->events.len; event++)
        cell_add_member(&sum->cells[event], &row->cells[event]);
    cost_add(&sum->sampled, &row->sampled);
    sum->unsampled += row->unsampled;
    sum->members++;
}

static struct error *share_out_by_name(struct count_table *counts, const struct view *view)
{
    AUTO_VEC renamed_threads parts = {0};
    TRY(renamed_threads_find(view, &parts));
    vec_for_each (part, &parts) {
        counts->rows.at[part->thread].is_left_out = part->is_left_out;
        for (size_t event = 0; event < counts->profile->events.len; event++) {
            struct count_cell *cell = &counts->rows.at[part->thread].cells[event];
            cell->value = (uint64_t)((double)cell->value * part->share);
            cell->status = cell->present ? MAX(cell->status, COUNT_ESTIMATED) : cell->status;
        }
    }
    return NULL;
}

/* Where whole CPUs were watched, most threads of the machine did nothing. */
static void keep_rows(struct count_table *counts, const struct view *view)
{
    bool chosen = view && filter_selects_threads(&view->options.filter);
    bool has_cpus = false;
    vec_for_each (row, &counts->rows)
        has_cpus |= row->owner == COUNT_OF_CPU;
    if (chosen) {
        memset(counts->total.cells, 0, counts->profile->events.len * sizeof(*counts->cells));
        counts->total.sampled = (struct cost){0};
    }
    size_t kept = 0;
    vec_for_each (row, &counts->rows) {
        bool thread = row->owner == COUNT_OF_THREAD;
        bool empty = cost_is_empty(&row->sampled) && !count_row_has_counts(counts, row);
        /* A weighting makes up a thread for the idle time, which means nothing in other views. */
        if (thread && empty && !counts->profile->threads.at[row->id].tid)
            continue;
        if (chosen ? !thread || !view_has_thread(view, row->id) || row->is_left_out
                   : empty && (has_cpus || !thread))
            continue;
        if (chosen)
            row_add(counts, &counts->total, row);
        counts->threads += thread;
        counts->cpus += row->owner == COUNT_OF_CPU;
        counts->rows.at[kept++] = *row;
    }
    counts->rows.len = kept;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    static const int ranks[COUNT_OWNERS] = {[COUNT_OF_THREAD] = 1, [COUNT_OF_REMAINDER] = 2};
    const struct count_row *a = left, *b = right;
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

struct error *count_table_group(const struct count_table *counts, const struct count_row *rows,
                                const uint32_t *group_of, size_t count, struct count_groups *groups)
{
    const struct profile *profile = counts->profile;
    for (size_t i = 0; i < count; i++)
        TRY(vec_extend(&groups->rows, group_of[i] + (size_t)1, 0));
    size_t events = profile->events.len;
    TRY_ALLOC(groups->cells = calloc(groups->rows.len * events + 1, sizeof(*groups->cells)));
    for (size_t i = 0; i < count; i++) {
        struct count_row *group = &groups->rows.at[group_of[i]];
        const struct thread *thread = &profile->threads.at[rows[i].id];
        if (!group->members || thread->tid == thread->pid)
            group->id = rows[i].id;
        group->cells = groups->cells + group_of[i] * events;
        group->hottest = group->members ? group->hottest : rows[i].hottest;
        row_add(counts, group, &rows[i]);
    }
    uint32_t event = counts->main_event;
    vec_sort_with(&groups->rows, compare_rows, &event);
    return NULL;
}

void count_groups_deinit(struct count_groups *groups)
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

static struct error *add_processes(struct count_table *counts)
{
    const struct profile *profile = counts->profile;
    AUTO_VEC id_vec process_of = {0};
    AUTO_VEC id_vec group_of_process = {0};
    AUTO_VEC id_vec group_of = {0};
    TRY(number_processes(profile, &process_of));
    TRY(vec_extend(&group_of_process, process_of.len, FILL_NO_ID));
    uint32_t groups = 0;
    for (size_t i = 0; i < counts->threads && process_of.len; i++) {
        uint32_t *group = &group_of_process.at[process_of.at[counts->rows.at[counts->cpus + i].id]];
        *group = *group == NO_ID ? groups++ : *group;
        TRY(vec_push(&group_of, *group));
    }
    if (groups < 2)
        return NULL;
    TRY(count_table_group(counts, counts->rows.at + counts->cpus, group_of.at, group_of.len,
                          &counts->processes));
    /* Then a process may have had threads that nothing tells of. */
    bool unknown_threads = count_table_remainder(counts) && profile->losses[LOSS_TASK_RECORDS];
    vec_for_each (row, &counts->processes.rows) {
        for (size_t event = 0; event < profile->events.len; event++) {
            if (unknown_threads || counts->total.cells[event].status == COUNT_INCOMPLETE)
                mark_incomplete(&row->cells[event]);
        }
    }
    return NULL;
}

/* Shares of counts and shares of samples must not meet in one column. */
static bool counts_cover_samples(const struct count_table *counts)
{
    const struct count_row *remainder = count_table_remainder(counts);
    const struct count_cell *total = &counts->total.cells[counts->main_event];
    if (remainder && total->status == COUNT_EXACT &&
        remainder->cells[counts->main_event].value < total->value / 100)
        return true; /* the lower bounds lack next to nothing */
    vec_for_each (row, &counts->rows) {
        const struct count_cell *cell = &row->cells[counts->main_event];
        if (!counts->cpus && row->sampled.samples &&
            (!cell->present || cell->status >= COUNT_INCOMPLETE))
            return false;
    }
    return true;
}

static struct error *build(struct count_table *counts, const struct profile *profile,
                           const struct view *view, bool check)
{
    *counts = (struct count_table){profile, .total = {COUNT_OF_TOTAL, .hottest = NO_ID}};
    CLEANUP(id_map_deinit) struct id_map row_at = {0};
    TRY(make_rows(counts, &row_at));
    TRY(add_counts(counts, &row_at));
    if (check)
        TRY(check_counts(counts, &row_at));
    if (view)
        TRY(add_samples(counts, view));
    if (view)
        TRY(share_out_by_name(counts, view));
    keep_rows(counts, view);

    counts->main_event = NO_ID;
    for (uint32_t event = 0; event < profile->events.len; event++) {
        const struct count_cell *total = &counts->total.cells[event];
        bool preferred = counts->main_event == NO_ID || (view && event == view->event);
        if (preferred && count_cell_known(total) && total->value)
            counts->main_event = event;
    }
    /* No count says who has most of the waits, or of the samples that a filter keeps. */
    if (view && view->event != NO_ID &&
        (view_event_is(view, EVENT_WAITS) || filter_narrows_samples(&view->options.filter)))
        counts->main_event = NO_ID;
    if (counts->main_event != NO_ID && !counts_cover_samples(counts))
        counts->main_event = NO_ID;
    vec_sort_with(&counts->rows, compare_rows, &counts->main_event);
    return add_processes(counts);
}

struct error *count_table_init(struct count_table *counts, const struct profile *profile,
                               const struct view *view)
{
    return build(counts, profile, view, true);
}

struct error *count_table_init_unchecked(struct count_table *counts, const struct profile *profile)
{
    return build(counts, profile, NULL, false);
}

void count_table_deinit(struct count_table *counts)
{
    vec_free(&counts->rows);
    count_groups_deinit(&counts->processes);
    free(TAKE(counts->cells));
}

const struct count_row *count_table_remainder(const struct count_table *counts)
{
    return counts->rows.len > counts->cpus + counts->threads ? vec_last(&counts->rows) : NULL;
}

bool count_row_has_counts(const struct count_table *counts, const struct count_row *row)
{
    for (size_t event = 0; event < counts->profile->events.len; event++) {
        if (row->cells[event].present)
            return true;
    }
    return false;
}
