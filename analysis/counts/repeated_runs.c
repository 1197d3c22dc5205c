#include "analysis/counts/repeated_runs.h"

#include <math.h>

static void moments_add(struct moments *moments, uint64_t value)
{
    struct spread *spread = &moments->spread;
    spread->least = moments->count ? MIN(spread->least, value) : value;
    spread->most = MAX(spread->most, value);
    long double step = (long double)value - moments->mean;
    moments->mean += step / (long double)++moments->count;
    moments->squares += step * ((long double)value - moments->mean);
    if (moments->count > 1)
        spread->deviation = sqrt((double)moments->squares / (double)(moments->count - 1));
}

static struct error *copy_string(struct profile *to, const struct profile *from, uint32_t *id)
{
    return profile_intern(to, profile_string(from, *id), id);
}

static struct error *start_series(struct profile *means, const struct profile *run)
{
    TRY(profile_init(means));
    struct source source = {.finished = true, .command = run->sources.at[0].command};
    TRY(copy_string(means, run, &source.command));
    TRY(vec_push(&means->sources, source));
    vec_for_each (event, &run->events) {
        TRY(vec_push(&means->events, *event));
        TRY(copy_string(means, run, &vec_last(&means->events)->name));
    }
    return NULL;
}

static int compare_births(const void *left, const void *right, void *threads)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct thread *all = threads;
    return all[a].start != all[b].start ? COMPARE(all[a].start, all[b].start) : COMPARE(a, b);
}

/* Fills `match` with the series' id for each of the run's threads. */
static struct error *match_threads(struct series *series, const struct profile *run, id_vec *match)
{
    AUTO_VEC id_vec births = {0};
    AUTO_VEC id_vec namesakes = {0};
    TRY(vec_extend(match, run->threads.len, 0));
    for (uint32_t id = 0; id < run->threads.len; id++)
        TRY(vec_push(&births, id));
    vec_sort_with(&births, compare_births, run->threads.at);
    vec_for_each (id, &births) {
        const struct thread *own = &run->threads.at[*id];
        struct thread thread = {own->pid, own->tid, own->name}, *known;
        TRY(copy_string(&series->profile, run, &thread.name));
        TRY(vec_extend(&namesakes, thread.name + (size_t)1, 0));
        uint64_t key = pair_key(thread.name, namesakes.at[thread.name]++);
        TRY(id_map_item(&series->thread_at, &series->profile.threads, key, &known, thread));
        match->at[*id] = (uint32_t)(known - series->profile.threads.at);
    }
    return NULL;
}

static struct error *add_row(struct series *series, const struct ledger_row *row, uint32_t id)
{
    for (uint32_t event = 0; event < series->profile.events.len; event++) {
        const struct ledger_cell *counted = &row->cells[event];
        struct series_cell *cell;
        TRY(id_map_item(&series->cell_at[row->owner], &series->cells, pair_key(id, event), &cell,
                        (struct series_cell){.count = {row->owner, id, event}}));
        cell->missed |= !counted->present && row->owner != COUNT_OF_REMAINDER;
        if (!counted->present)
            continue;
        cell->runs++;
        moments_add(&cell->values, counted->value);
        cell->count.status = MAX(cell->count.status, counted->status);
        cell->count.enabled += counted->enabled;
        cell->count.running += counted->running;
    }
    return NULL;
}

struct error *series_add(struct series *series, const struct ledger *run, uint64_t elapsed)
{
    const struct profile *profile = run->profile;
    if (!series->elapsed.count)
        TRY(start_series(&series->profile, profile));
    bool alike = profile->events.len == series->profile.events.len;
    for (size_t id = 0; alike && id < profile->events.len; id++)
        alike = profile->events.at[id].flags == series->profile.events.at[id].flags;
    if (!alike)
        return error_new(ERROR_FAILED, "what this machine lets prof count changed between the "
                                       "runs\nStart them again.");
    AUTO_VEC id_vec match = {0};
    TRY(match_threads(series, profile, &match));
    TRY(add_row(series, &run->total, 0));
    vec_for_each (row, &run->rows)
        TRY(add_row(series, row, row->owner == COUNT_OF_THREAD ? match.at[row->id] : row->id));
    vec_for_each (remark, &profile->remarks)
        TRY(profile_add_remark(&series->profile, "%s", profile_string(profile, *remark)));
    moments_add(&series->elapsed, elapsed);
    series->unbalanced |= run->unbalanced;
    return NULL;
}

static void attach_spreads(struct series *series, struct ledger_row *row)
{
    for (uint32_t event = 0; event < series->profile.events.len; event++) {
        uint32_t at = id_map_get(&series->cell_at[row->owner], pair_key(row->id, event));
        if (at != NO_ID && series->elapsed.count > 1)
            row->cells[event].spread = &series->cells.at[at].values.spread;
    }
}

struct error *series_finish(struct series *series)
{
    vec_for_each (cell, &series->cells) {
        if (!cell->runs)
            continue;
        while (cell->values.count < series->elapsed.count)
            moments_add(&cell->values, 0);
        cell->count.value = (uint64_t)(cell->values.mean + 0.5L);
        if (cell->missed)
            cell->count.status = MAX(cell->count.status, COUNT_INCOMPLETE);
        TRY(vec_push(&series->profile.counts, cell->count));
    }
    TRY(ledger_init_unchecked(&series->ledger, &series->profile));
    series->ledger.unbalanced = series->unbalanced;
    /* Matched threads come from different runs, so their process ids say nothing. */
    if (series->elapsed.count > 1)
        ledger_groups_deinit(&series->ledger.processes);
    attach_spreads(series, &series->ledger.total);
    vec_for_each (row, &series->ledger.rows)
        attach_spreads(series, row);
    return NULL;
}

void series_deinit(struct series *series)
{
    ledger_deinit(&series->ledger);
    profile_deinit(&series->profile);
    vec_free(&series->cells);
    id_map_deinit(&series->thread_at);
    for (size_t owner = 0; owner < COUNT_OWNERS; owner++)
        id_map_deinit(&series->cell_at[owner]);
}
