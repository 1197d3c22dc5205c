#include "analysis/counts/repeated_runs.h"

#include <math.h>

void moments_add(struct moments *moments, uint64_t value)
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

static struct error *start_means(struct profile *means, const struct profile *run)
{
    TRY(profile_init(means));
    TRY(profile_copy_description(means, run));
    means->sources.at[0] =
        (struct source){.command = means->sources.at[0].command, .finished = true};
    return NULL;
}

static int compare_births(const void *left, const void *right, void *threads)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct thread *all = threads;
    return all[a].start != all[b].start ? COMPARE(all[a].start, all[b].start) : COMPARE(a, b);
}

/* Fills `match` with the series' id for each of the run's threads. */
static struct error *match_threads(struct repeated_runs *repeated, const struct profile *run,
                                   id_vec *match)
{
    AUTO_VEC id_vec births = {0};
    AUTO_VEC id_vec namesakes = {0};
    TRY(vec_extend(match, run->threads.len, 0));
    for (uint32_t id = 0; id < run->threads.len; id++)
        TRY(vec_push(&births, id));
    vec_sort_with(&births, compare_births, run->threads.at);
    vec_for_each (id, &births) {
        const struct thread *own = &run->threads.at[*id];
        struct thread thread = {.pid = own->pid, .tid = own->tid, .name = own->name}, *known;
        TRY(profile_copy_string(&repeated->profile, run, &thread.name));
        TRY(vec_extend(&namesakes, thread.name + (size_t)1, 0));
        uint64_t key = pair_key(thread.name, namesakes.at[thread.name]++);
        TRY(id_map_item(&repeated->thread_at, &repeated->profile.threads, key, &known, thread));
        match->at[*id] = (uint32_t)(known - repeated->profile.threads.at);
    }
    return NULL;
}

static struct error *add_row(struct repeated_runs *repeated, const struct count_row *row,
                             uint32_t id)
{
    for (uint32_t event = 0; event < repeated->profile.events.len; event++) {
        const struct count_cell *counted = &row->cells[event];
        struct repeated_cell *cell;
        TRY(id_map_item(
            &repeated->cell_at[row->owner], &repeated->cells, pair_key(id, event), &cell,
            (struct repeated_cell){.count = {.owner = row->owner, .id = id, .event = event}}));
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

struct error *repeated_runs_add(struct repeated_runs *repeated, const struct count_table *run,
                                uint64_t elapsed)
{
    const struct profile *profile = run->profile;
    if (!repeated->elapsed.count)
        TRY(start_means(&repeated->profile, profile));
    bool alike = profile->events.len == repeated->profile.events.len;
    for (size_t id = 0; alike && id < profile->events.len; id++)
        alike = profile->events.at[id].flags == repeated->profile.events.at[id].flags;
    if (!alike)
        return error_new(ERROR_FAILED, "what this machine lets prof count changed between the "
                                       "runs\nStart them again.");
    AUTO_VEC id_vec match = {0};
    TRY(match_threads(repeated, profile, &match));
    TRY(add_row(repeated, &run->total, 0));
    vec_for_each (row, &run->rows)
        TRY(add_row(repeated, row, row->owner == COUNT_OF_THREAD ? match.at[row->id] : row->id));
    TRY(warnings_copy(&repeated->profile.warnings, &profile->warnings, SCOPE_INTERVAL));
    moments_add(&repeated->elapsed, elapsed);
    repeated->unbalanced |= run->unbalanced;
    return NULL;
}

static void attach_spreads(struct repeated_runs *repeated, struct count_row *row)
{
    for (uint32_t event = 0; event < repeated->profile.events.len; event++) {
        uint32_t at = id_map_get(&repeated->cell_at[row->owner], pair_key(row->id, event));
        if (at != NO_ID && repeated->elapsed.count > 1)
            row->cells[event].spread = &repeated->cells.at[at].values.spread;
    }
}

struct error *repeated_runs_finish(struct repeated_runs *repeated)
{
    vec_for_each (cell, &repeated->cells) {
        if (!cell->runs)
            continue;
        while (cell->values.count < repeated->elapsed.count)
            moments_add(&cell->values, 0);
        cell->count.value = (uint64_t)(cell->values.mean + 0.5L);
        if (cell->missed)
            cell->count.status = MAX(cell->count.status, COUNT_INCOMPLETE);
        TRY(vec_push(&repeated->profile.counts, cell->count));
    }
    TRY(count_table_init_unchecked(&repeated->counts, &repeated->profile));
    repeated->counts.unbalanced = repeated->unbalanced;
    /* Matched threads come from different runs, so their process ids say nothing. */
    if (repeated->elapsed.count > 1)
        count_groups_deinit(&repeated->counts.processes);
    attach_spreads(repeated, &repeated->counts.total);
    vec_for_each (row, &repeated->counts.rows)
        attach_spreads(repeated, row);
    return NULL;
}

void repeated_runs_deinit(struct repeated_runs *repeated)
{
    count_table_deinit(&repeated->counts);
    profile_deinit(&repeated->profile);
    vec_free(&repeated->cells);
    id_map_deinit(&repeated->thread_at);
    for (size_t owner = 0; owner < COUNT_OWNERS; owner++)
        id_map_deinit(&repeated->cell_at[owner]);
}
